"""Runs `lab gate` on changes that do nothing, to see how far they move memory, and on planted memory."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from pinlab.architectures import HOST
from pinlab.results.memory import HEAP_PEAK, JUDGED, PEAK

from . import gate_trials
from .figures import StoredCell
from .gate_trials import NO_OPS, Json, Repository

_LARGE = "strings"
WORKLOADS = gate_trials.WORKLOADS | {_LARGE: "Lua, 11 MB of strings"}
COUNTS = ("no-ops", "alarms", "unsure", "planted", "worse", "located")
_PLANTED = 0.05
_MUST_FAIL = {"heap": {PEAK, HEAP_PEAK}, "pages": {PEAK}}


def _figures(cell: Json, *kinds: str) -> set[str]:
    return {one["metric"] for one in cell["findings"] if one["kind"] in kinds}.intersection(JUDGED)


def _plant(repository: Repository, peak: float, counts: Counter[str]) -> None:
    for kind, figures in _MUST_FAIL.items():
        for base in NO_OPS:
            [(_, cell)] = repository.gate(base, kind, [_LARGE], {_LARGE: round(_PLANTED * peak)})
            first = [cell["memory"].get(name, [{}])[0].get("function") for name in figures]
            worse, located = _figures(cell, "worse") == figures, set(first) == {"planted_memory"}
            counts.update({"planted": 1, "worse": worse, "located": located})


def tallies(folder: Path, chosen: Sequence[str] = (), arch: str = HOST.name) -> list[StoredCell]:
    workloads, repository = chosen or [*WORKLOADS], Repository(folder, arch)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    amounts: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for change in NO_OPS[1:]:
        for workload, cell in repository.gate(NO_OPS[0], change, workloads):
            alarm, unsure = _figures(cell, "worse", "better"), _figures(cell, "at risk", "unsure")
            counts[workload].update({"no-ops": 1, "alarms": bool(alarm), "unsure": bool(unsure)})
            for name in JUDGED:
                figure = cell["metrics"][name]
                amounts[workload].setdefault(name, [figure["base"]]).append(figure["new"])
    if _LARGE in workloads:
        _plant(repository, amounts[_LARGE][PEAK][0], counts[_LARGE])

    def samples(workload: str) -> dict[str, list[int | float]]:
        found = {name: seen[0] for name, seen in amounts[workload].items()}
        found |= {f"{name}.range": max(seen) - min(seen) for name, seen in amounts[workload].items()}
        return {
            name: [round(one)]
            for name, one in (found | {kind: counts[workload][kind] for kind in COUNTS}).items()
        }

    return [
        StoredCell(run="gates", backend="gate", axes={"workload": one}, samples=samples(one))
        for one in workloads
    ]
