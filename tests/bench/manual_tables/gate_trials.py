"""Runs `lab gate` on changes that do nothing, and on planted ones, and counts its verdicts."""

import json
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any

import toy_project as toy
from lab_cli import cells_in, lab, profile
from pinlab.architectures import HOST
from pinlab.results.metrics import TIME

from .figures import StoredCell

WORKLOADS = {
    "process": "One process: gzip",
    "pipeline": "A pipeline of five",
    "threads": "Five threads, one queue",
    "phases": "Four threads in rounds",
    "xz": "xz with four threads",
    "make": "make with four jobs",
    "tcp": "TCP between two nodes",
    "dbus": "D-Bus method calls",
    "nginx": "nginx, 1% loss",
    "lua": "Lua, in three layouts",
}
SPACES = ("user", "kernel")
SERIAL = "serial"
_PARALLEL = ("pipeline", "threads", "phases", "xz", "make")
COUNTS = ("no-ops", "alarms", "unsure", "listing", "planted", "worse", "located")
_LAB = Path(__file__).parents[1] / "gate-workloads"
NO_OPS = ("none", "argument", "environment", "command-before", "files-before", "pause-before", "renamed")
_LAYOUTS = ("reordered", "padded")
"""Only Lua is built in these."""
_PLANTED, _PLANTED_TIME = 0.02, 0.05
_PROBE_CALLS, _PROBE_TURNS = 1000, 1_000_000

type Json = dict[str, Any]


class Repository:
    """The lab of workloads in git. A cell is cached by content, so each change runs once for all of its pairs."""

    def __init__(self, folder: Path, arch: str = HOST.name) -> None:
        self._arch = arch
        self._lab, self.out = folder.absolute() / "lab", folder.absolute() / "gate"
        shutil.copytree(_LAB, self._lab)
        toy.git(self._lab, "init", "-q")

    def _write(self, change: str, amounts: Mapping[str, int]) -> None:
        text = json.dumps({"change": change, "amounts": amounts})
        (self._lab / "tests/scenarios/gate/change.json").write_text(text)

    def gate(
        self,
        base: str,
        new: str,
        workloads: Sequence[str],
        amounts: Mapping[str, int] | None = None,
        *more: str,
    ) -> Iterator[tuple[str, Json]]:
        """Each workload with its cell's verdict."""
        self._write(base, {})
        toy.git(self._lab, "add", ".")
        toy.git(self._lab, "commit", "-q", "--allow-empty", "-m", base)
        self._write(new, amounts or {})
        shutil.rmtree(self.out, ignore_errors=True)
        options = ("--with", f"workload={','.join(workloads)}", "--json", "--out", self.out, *more)
        done = lab("gate", "HEAD", "--arch", self._arch, *options, cwd=self._lab, status=None)
        if done.returncode > 1:
            raise ChildProcessError(done.stderr)
        for cell in json.loads(done.stdout)["cells"]:
            if cell["error"]:
                raise ChildProcessError(cell["error"])
            yield cell["axes"]["workload"], cell


def _writes(result: Path) -> dict[str, float]:
    """By workload. With nothing planted, the loop takes three instructions for each."""

    def writes(cell: Json) -> float:
        rows = (
            row for site, row in profile(result, cell).instructions.items() if site.function == "planted_loop"
        )
        return sum(map(fmean, rows)) / 3

    return {cell["axes"]["workload"]: writes(cell) for cell in cells_in(result)}


def _cost_of_a_call(repository: Repository) -> float:
    """The instructions of one planted system call."""
    [(_, cell)] = repository.gate("none", "kernel", ["process"], {"process": 1000 * _PROBE_CALLS})
    calls = _PROBE_CALLS * _writes(repository.out / "base")["process"]
    return float(cell["metrics"]["instructions.total"]["delta"] / calls)


def _serial_trials(repository: Repository, workloads: Sequence[str]) -> Iterator[tuple[str, str, Json, Json]]:
    """Each workload and base, with two verdicts on time that is added before the threads start.

    Added cycles may settle the default one before the time is sure. So the second is on time alone.
    """
    if not workloads:
        return
    [(_, probe)] = repository.gate("none", SERIAL, ["process"], {"process": _PROBE_TURNS})
    turns_in_a_nanosecond = _PROBE_TURNS / probe["metrics"][TIME]["delta"]
    amounts = {
        name: round(_PLANTED_TIME * cell["metrics"][TIME]["base"] * turns_in_a_nanosecond)
        for name, cell in repository.gate("none", "none", workloads)
    }
    for base in NO_OPS:
        by_time = dict(repository.gate(base, SERIAL, workloads, amounts, "--metric", TIME))
        for workload, cell in repository.gate(base, SERIAL, workloads, amounts):
            yield workload, base, cell, by_time[workload]


def _listed(cell: Json) -> list[Json]:
    return [*cell["functions"], *cell["inclusive"], *(cell["cycles"] or {"functions": []})["functions"]]


def _complain(workload: str, base: str, new: str, cell: Json) -> None:
    said = [
        cell["verdict"],
        *(one["text"] for one in cell["findings"]),
        *(one["name"] for one in _listed(cell)[:4]),
    ]
    print(f"{workload}, {new} against {base}: {'; '.join(said)}", file=sys.stderr)


def tallies(folder: Path, chosen: Sequence[str] = (), arch: str = HOST.name) -> list[StoredCell]:
    workloads, repository = chosen or [*WORKLOADS], Repository(folder, arch)
    found: dict[str, Counter[str]] = defaultdict(Counter)
    sizes: dict[str, dict[str, float]] = defaultdict(dict)
    changes = (*NO_OPS, *_LAYOUTS * ("lua" in workloads))

    def having(*pair: str) -> Sequence[str]:
        return ["lua"] if set(pair) & set(_LAYOUTS) else workloads

    # The judge is two-sided, so `better` is the alarm of the pair the other way round.
    for base, new in combinations(changes, 2):
        for workload, cell in repository.gate(base, new, having(base, new)):
            unsure, listing = cell["verdict"] == "unsure", bool(_listed(cell))
            alarm = cell["verdict"] != "same" and not unsure
            found[workload].update({"no-ops": 1, "alarms": alarm, "unsure": unsure, "listing": listing})
            if alarm or unsure or listing:
                _complain(workload, base, new, cell)

    costs = {"user": 2, "kernel": _cost_of_a_call(repository)}
    totals = {
        name: cell["metrics"]["instructions.total"]["base"]
        for name, cell in repository.gate("none", "none", workloads)
    }
    writes = _writes(repository.out / "base")
    for space in SPACES:
        amounts = {
            name: round(1000 * _PLANTED * totals[name] / writes[name] / costs[space]) for name in totals
        }
        for base in changes:
            for workload, cell in repository.gate(base, space, having(base), amounts):
                sizes[workload].setdefault(space, cell["metrics"]["instructions.total"]["change_percent"])
                first = next(iter(cell["functions"]), {"name": None, "space": None})
                located = first["name"] == "planted_loop" if space == "user" else first["space"] == "kernel"
                found[workload].update(
                    {"planted": 1, "worse": cell["verdict"] == "worse", "located": located}
                )
                if cell["verdict"] != "worse" or not located:
                    _complain(workload, base, space, cell)
    parallel = [name for name in workloads if name in _PARALLEL]
    for workload, base, cell, by_time in _serial_trials(repository, parallel):
        sizes[workload].setdefault(SERIAL, cell["metrics"][TIME]["change_percent"])
        worse = cell["verdict"] == by_time["verdict"] == "worse"
        firsts = [*(cell["time"] or {"steps": []})["steps"][:1], *cell["functions"][:1]]
        located = any(one.get("function", one.get("name")) == "planted_first" for one in firsts[:1])
        found[workload].update({"planted": 1, "worse": worse, "located": located})
        if not worse or not located:
            _complain(workload, base, SERIAL, cell)
    return [
        StoredCell(
            run="gates",
            backend="gate",
            axes={"workload": name},
            samples={
                "instructions": [round(totals[name])],
                **{space: [round(size, 4)] for space, size in sizes[name].items()},
                **{kind: [found[name][kind]] for kind in COUNTS},
            },
        )
        for name in workloads
    ]
