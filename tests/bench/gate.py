"""How often `lab gate` errs at its default settings. `tables.py --measure gate-errors` puts that into the manual.

scripts/dev python3 tests/bench/gate.py [--out DIR] [--arch ARCH] [--memory] [WORKLOAD]...

The status is 1 if a no-op raised an alarm or listed a function, or a planted change did not fail as `worse`.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from manual_tables import gate_trials, memory_trials, pages
from manual_tables.definitions import gate, memory
from manual_tables.figures import Figures, Measured

from pinlab.architectures import ARCHITECTURES, HOST


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workloads", nargs="*", choices=memory_trials.WORKLOADS, help="by default all")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the results here")
    parser.add_argument("--memory", action="store_true", help="only the trials of memory")
    parser.add_argument("--arch", choices=ARCHITECTURES, default=HOST.name, help="of the guests")
    options = parser.parse_args()
    chosen, erred = options.workloads or memory_trials.WORKLOADS, False
    usual = [name for name in chosen if name in gate_trials.WORKLOADS and not options.memory]
    parts = (("costs", gate_trials, gate, usual), ("memory", memory_trials, memory, [*chosen]))
    with tempfile.TemporaryDirectory() as scratch:
        for name, trials, table, workloads in (part for part in parts if part[-1]):
            cells = trials.tallies((options.out or Path(scratch)) / name, workloads, options.arch)
            figures = Figures(Measured(commands={}, revision="", processor="", cells=cells))
            print(*pages.aligned(table.errors(figures)), sep="\n", flush=True)
            erred |= table.has_erred(figures)
    return erred


if __name__ == "__main__":
    sys.exit(main())
