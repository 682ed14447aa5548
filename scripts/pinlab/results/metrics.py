"""The lab's own metrics, and which of a cell's come first."""

from collections.abc import Sequence

from pinlab.results import disk, memory
from pinlab.results.model import Cell, Metric
from pinlab.results.profile import MODEL_EVENTS, Profile

CYCLES = "cycles.total"
TIME = "time.estimated"
PROCESSORS, SECOND_PASS = "processors", "time_estimated_on_processors"
"""In the provenance of a cell of `exact` that ran on several, or whose time is from a pass that did."""
_USUAL_HEADLINE = ("instructions.total", CYCLES, TIME, "instructions.user", "instructions.kernel")
_BY_SPACE = ("instructions.user", "instructions.kernel")
_MOST_UNDECLARED = 4


def is_split(name: str) -> bool:
    """Whether the metric is one region's or one node's part of a total."""
    by_place = name.startswith(("region.", "node.")) and name.endswith((*_BY_SPACE, TIME))
    return by_place or memory.is_split(name)


def is_breakdown(name: str) -> bool:
    """Whether the metric is one of the lab's own that explain a total, and are no cost of their own."""
    own = (*_BY_SPACE, "syscalls", "context_switches", "cycles.user", "cycles.kernel", *MODEL_EVENTS)
    return name in (*own, disk.SYNCS, disk.WRITTEN, memory.BYTES, memory.ALLOCATIONS) or is_split(name)


def estimated(profile: Profile) -> dict[str, Metric]:
    """The model's totals, if it ran."""

    def total(column: str, unit: str, space: str | None = None) -> Metric:
        rows = [row for site, row in profile.estimates.column(column).items() if space in (None, site.space)]
        samples = [sum(row[index] for row in rows) for index in range(len(profile.seeds))]
        return Metric(unit=unit, clock="estimated", better="lower", samples=[*samples])

    if not profile.estimates.columns:
        return {}
    return {
        CYCLES: total("cycles", "cycles"),
        **{f"cycles.{space}": total("cycles", "cycles", space) for space in ("user", "kernel")},
        **{
            name: total(name, "misses" if "." in name else "branches")
            for name in MODEL_EVENTS
            if name in profile.estimates.columns
        },
    }


def names(cells: Sequence[Cell]) -> list[str]:
    return list(dict.fromkeys(name for cell in cells for name in cell.metrics))


def headline(cells: Sequence[Cell]) -> list[str]:
    """The declared headline metrics that these cells have; failing that, the totals or the first few."""
    present = names(cells)
    declared = [name for cell in cells for name in _declared(cell) if name in present]
    return (
        list(dict.fromkeys(declared))
        or [name for name in _USUAL_HEADLINE if name in present]
        or sorted(present, key=is_split)[:_MOST_UNDECLARED]
    )


def in_order(cells: Sequence[Cell]) -> list[str]:
    """Every metric: the headline, the other totals, then the splits."""
    return list(dict.fromkeys([*headline(cells), *sorted(names(cells), key=is_split)]))


def _declared(cell: Cell) -> list[str]:
    declared = cell.presentation.get("headline")
    return declared if isinstance(declared, list) else []
