"""Runs what users run on each kind of host, and prints the table. Needs root.

scripts/dev python3 tests/hosts/matrix.py [--keep FOLDER] [--step NAME]... [HOST]...
"""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from hosts import roots
from hosts.kinds import HOSTS
from hosts.running import Running

STEPS = list(dict.fromkeys(step for host in HOSTS.values() for step in host.steps))


def _counts(results):
    [cell] = json.loads(results.read_text())["cells"]
    return tuple(cell["metrics"][f"instructions.{space}"]["samples"][0] for space in ("user", "kernel"))


def visit(name, folder, wanted, counts):
    """Whether each step passed. What it counted goes into `counts`, and what it printed into `folder`."""
    host, root, passed = HOSTS[name], folder / name, {}
    if not root.exists():
        shutil.rmtree(work := root.with_suffix(".work"), ignore_errors=True)
        host.lay_out(work, host.packages, host.suite)
        work.rename(root)
    roots.furnish(root)
    roots.write(root, host.files)
    with ExitStack() as cleanup:
        running = Running(host, root, cleanup)
        assert not (done := running.run(host.set_up, as_root=True)).returncode, done.stdout
        for step in (step for step in host.steps if step in wanted):
            start, function = time.monotonic(), re.sub(r"\W", "_", step)
            shutil.rmtree(place := root / "var/tmp" / function, ignore_errors=True)
            enter = f"mkdir /var/tmp/{function}; cd /var/tmp/{function}; . $PINLAB/tests/hosts/steps.sh"
            done = running.run(f"{enter}; step_{function}")
            (folder / f"{name}.{function}.log").write_text(done.stdout)
            passed[step] = not done.returncode
            said = "ok" if passed[step] else f"FAILED\n{done.stdout[-2500:]}"
            print(f"{name}, {step}, {time.monotonic() - start:.0f} s: {said}", file=sys.stderr)
            if passed[step] and (place / "counted").exists():
                counts[step][name] = _counts(place / "counted/results.json")
        print(
            f"{name}: turned away {sum(one.turned_away for one in running.archives)} times", file=sys.stderr
        )
    return passed


def show(table, counts):
    steps = [step for step in STEPS if any(step in row for row in table.values())]
    print("| Step | " + " | ".join(table) + " |")
    for step in steps:
        cells = ({True: "ok", False: "FAILED", None: "-"}[row.get(step)] for row in table.values())
        print(f"| {step} | {' | '.join(cells)} |")
    for step, by_host in counts.items():
        for user, kernel in set(by_host.values()):
            hosts = ", ".join(name for name in by_host if by_host[name] == (user, kernel))
            print(f"{step}: {user:,} user and {kernel:,} kernel instructions on {hosts}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hosts", nargs="*", choices=HOSTS)
    parser.add_argument("--step", action="append", choices=STEPS)
    parser.add_argument("--keep", type=Path, help="keep the roots and logs there, and reuse them")
    options = parser.parse_args()
    if os.geteuid():
        sys.exit("the hosts have daemons and build users, so this needs root")
    table, counts = {}, defaultdict(dict)
    with tempfile.TemporaryDirectory() as scratch:
        (folder := (options.keep or Path(scratch)).absolute()).mkdir(exist_ok=True)
        for name in options.hosts or HOSTS:
            table[name] = visit(name, folder, options.step or STEPS, counts)
            if not options.keep:
                shutil.rmtree(folder / name)
    show(table, counts)
    equal = all(len(set(by_host.values())) == 1 for by_host in counts.values())
    return 0 if equal and all(all(row.values()) for row in table.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
