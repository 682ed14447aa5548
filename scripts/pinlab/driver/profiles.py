"""Puts the counts of a cell's passes together: its metrics, and the files of its profile."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pinlab.backends.base import Counts, Detail
from pinlab.results import callgrind, disk, massif
from pinlab.results.detail import Calls, Lines, OwnLine, Stacks
from pinlab.results.memory import Memory, Usage
from pinlab.results.metrics import estimated
from pinlab.results.model import Metric
from pinlab.results.profile import ESTIMATES, Profile
from pinlab.results.tables import Table

FILE = "profile.json.gz"
_CALL_COSTS = ("calls", "instructions", "user")


def _totals(counts: Counts) -> Counter[str]:
    totals = Counter({"instructions.user": 0, "instructions.kernel": 0, "syscalls": 0, "context_switches": 0})
    for site, count in counts.instructions.items():
        totals[f"instructions.{site.space}"] += count
        totals["instructions.total"] += count
        for part in (f"region.{site.region}", f"node.{site.node.strip('[]')}"):
            for space in (
                ("user", "kernel") if not part.endswith((".interrupts", ".kthreads")) else ("kernel",)
            ):
                totals[f"{part}.instructions.{space}"] += count if space == site.space else 0
    for event, count in counts.events.items():
        totals["context_switches" if event.name == "switch" else "syscalls"] += count
    return totals


def _by_seed[Key](tables: Sequence[dict[Key, int]]) -> dict[Key, list[int]]:
    """What was never counted under a seed did not happen, so here zero is the figure."""
    keys = dict.fromkeys(key for table in tables for key in table)
    return {key: [table.get(key, 0) for table in tables] for key in keys}


def metrics(counts: Sequence[Counts], profile: Profile) -> dict[str, Metric]:
    units = {"syscalls": "calls", "context_switches": "switches"}
    return (
        {
            name: Metric(
                unit=units.get(name, "instructions"), clock="instructions", better="lower", samples=[*totals]
            )
            for name, totals in sorted(_by_seed([_totals(one) for one in counts]).items())
        }
        | estimated(profile)
        | disk.metrics(profile.disk, len(counts))
    )


def _own_lines(details: Sequence[Detail], estimate: list[str]) -> Table[OwnLine]:
    """Empty if the calls of only some seeds have lines, since the seeds' costs would then differ in kind."""
    if all(one.calls_have_lines for one in details):
        return Table.of_seeds([*_CALL_COSTS, *estimate], [one.own for one in details])
    if any(one.calls_have_lines for one in details):
        return Table()
    costs = [{line: row[1:] for line, row in one.own.items()} for one in details]
    return Table.of_seeds([*_CALL_COSTS[1:], *estimate], costs)


def save(folder: Path, seeds: list[int], counts: Sequence[Counts], details: Sequence[Detail]) -> Profile:
    """`details` has one entry for each seed, or none."""
    profile = Profile(
        seeds, _by_seed([one.instructions for one in counts]), _by_seed([one.events for one in counts])
    )
    profile.disk = Table.of_seeds(disk.COLUMNS, [one.disk for one in counts])
    calls = lines = None
    cycles = any(one.estimates for one in details)
    estimate = ["cycles"] * cycles
    if cycles:
        profile.estimates = Table.of_seeds(ESTIMATES, [one.estimates for one in details])
        profile.chains = Table.of_seeds(["cycles"], [one.chains for one in details])
    profile.save(folder / FILE)
    if details and all(one.calls for one in details):
        calls = Calls(seeds, Table.of_seeds([*_CALL_COSTS, *estimate], [one.calls for one in details]))
        calls.save(folder / Calls.FILE)
        Stacks(seeds[:1], Table.of_seeds(["instructions", *estimate], [details[0].frames])).save(
            folder / Stacks.FILE
        )
    if any(one.lines or one.own for one in details):
        table = Table.of_seeds(["instructions", *profile.estimates.columns], [one.lines for one in details])
        lines = Lines(seeds, table, [*{text for one in details for text in one.source}])
        lines.own = _own_lines(details, estimate)
        lines.save(folder / Lines.FILE)
    callgrind.write(folder / callgrind.FILE, profile, calls, lines)
    return profile


def save_memory(folder: Path, seeds: list[int], usages: Sequence[Usage | None]) -> dict[str, Metric]:
    memory = Memory.of_seeds(seeds, [one or Usage() for one in usages])
    memory.save(folder / Memory.FILE)
    massif.write(folder, memory)
    return memory.metrics()
