"""How often the gate errs."""

from functools import partial

from .. import gate_trials
from ..figures import Figures
from ..gate_trials import COUNTS, SERIAL, SPACES, WORKLOADS
from ..table import Rows, Table

_OTHER_WORK = WORKLOADS["make"]
"""It copies each variable for each job, and its hash tables probe less after another command. So it lists some."""


def _workloads(figures: Figures) -> dict[str, Figures]:
    names = (cell.axes["workload"] for cell in figures.measured.cells)
    return {WORKLOADS[name]: figures.at(workload=name) for name in names}


def _total(figures: Figures, kind: str) -> int:
    return round(sum(one.mean(kind) for one in _workloads(figures).values()))


def _planted(figures: Figures) -> list[str]:
    [cell] = (one for one in figures.measured.cells if one.axes == figures.where)
    return [kind for kind in (*SPACES, SERIAL) if kind in cell.samples]


def errors(figures: Figures) -> Rows:
    counts = ("No-ops", "False alarms", "Unsure", "List functions", "Planted", "Worse", "Located")
    return [
        ["Workload", "Instructions", "Planted size", *counts],
        *(
            [
                label,
                f"{one.mean('instructions') / 1e6:.0f} M",
                ", ".join(f"{one.mean(kind):+.2f}%" for kind in _planted(one)),
                *(f"{one.mean(kind):.0f}" for kind in COUNTS),
            ]
            for label, one in _workloads(figures).items()
        ),
        ["All", "", "", *(str(_total(figures, kind)) for kind in COUNTS)],
    ]


def has_erred(figures: Figures) -> bool:
    missed = _total(figures, "planted") - _total(figures, "worse")
    listing = (one.mean("listing") for label, one in _workloads(figures).items() if label != _OTHER_WORK)
    return bool(_total(figures, "alarms") or any(listing) or missed)


TABLES = [
    Table(
        name,
        {"gates": f"gate HEAD --arch {arch} --json"},
        errors,
        gather=partial(gate_trials.tallies, arch=arch),
    )
    for name, arch in (("gate-errors", "x86_64"), ("gate-errors-arm", "aarch64"))
]
