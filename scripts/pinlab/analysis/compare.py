"""Compares two sets of results, cell by cell.

For one metric, a threshold and the functions behind it, as `lab bisect` needs:

    comparison = compare(good_folder, folder, metrics=["instructions.total"])
    gate.judge(comparison, percent).tripped
    comparison.cells[0].functions
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from pinlab.analysis import functions, growth, matching, provenance, verdict
from pinlab.analysis.functions import FunctionChange
from pinlab.analysis.provenance import Difference
from pinlab.errors import InputError, unknown
from pinlab.results import metrics as metric_names
from pinlab.results import store
from pinlab.results.model import Cell
from pinlab.results.selection import Selection, describe, select


@dataclass
class CellComparison:
    base: Cell
    new: Cell
    metrics: dict[str, verdict.MetricChange] = field(default_factory=dict)
    """Headline first. Empty if either cell failed."""
    one_sided_metrics: list[str] = field(default_factory=list)
    functions: list[FunctionChange] | None = None
    """None if either cell has no profile."""
    provenance: list[Difference] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return "failed" in (self.base.status, self.new.status)


@dataclass
class Comparison:
    base: Selection
    new: Selection
    cells: list[CellComparison]
    only_base: list[Cell]
    only_new: list[Cell]
    base_growth: list[growth.Growth]
    new_growth: list[growth.Growth]
    metrics_chosen: bool

    @property
    def failures(self) -> list[tuple[str, Cell]]:
        sides = (("base", self.base), ("new", self.new))
        return [(name, cell) for name, side in sides for cell in side.cells if cell.status == "failed"]


class Profiles:
    """The per-function totals of one folder's cells. Keeps the last few, since a base is asked for often."""

    def __init__(self, folder: Path) -> None:
        self._load = lru_cache(16)(lambda name: functions.Totals.of(store.load_profile(folder, name)))

    def __call__(self, cell: Cell) -> functions.Totals | None:
        return self._load(cell.profile) if cell.profile else None


def compare(
    base: Selection | Path,
    new: Selection | Path,
    *,
    metrics: Sequence[str] = (),
    noise_percent: float | None = None,
) -> Comparison:
    """`metrics` are names or globs; without any, all are compared."""
    base, new = (select(side) if isinstance(side, Path) else side for side in (base, new))
    # Choosing a back end narrows a side; it never makes two clocks comparable.
    matched = matching.match(base.cells, new.cells, {*base.choices, *new.choices} - {"backend"})
    if not matched.pairs:
        raise InputError(_nothing_in_common(base, new))
    present = metric_names.names([*base.cells, *new.cells])
    wanted = set() if metrics else set(present)
    for pattern in metrics:
        found = {name for name in present if name == pattern or fnmatchcase(name, pattern)}
        if present and not found:
            raise InputError(unknown("metric", pattern, present))
        wanted |= found

    base_totals, new_totals = Profiles(base.folder), Profiles(new.folder)
    same_run = base.folder.samefile(new.folder)
    cells = []
    for before, after in matched.pairs:
        names = [name for name in metric_names.in_order([after, before]) if name in wanted]
        usual = verdict.usual_noise(after, same_run=same_run)
        cell = compare_cells(before, after, names, usual if noise_percent is None else noise_percent)
        cell.provenance = provenance.differences(before.provenance, after.provenance)
        if not cell.failed and (old := base_totals(before)) and (now := new_totals(after)):
            cell.functions = functions.diff(old, now)
        cells.append(cell)
    verdict.settle_timings(change for cell in cells for change in cell.metrics.values())
    growths = (growth.find(base.cells, base_totals), growth.find(new.cells, new_totals))
    return Comparison(base, new, cells, matched.only_base, matched.only_new, *growths, bool(metrics))


def compare_cells(base: Cell, new: Cell, names: Sequence[str], noise_percent: float) -> CellComparison:
    """The metrics alone. The caller settles the timings of all its cells together."""
    comparison = CellComparison(base, new)
    if comparison.failed:
        return comparison
    for name in names:
        before, after = base.metrics.get(name), new.metrics.get(name)
        if before and after:
            if (before.clock, before.unit) != (after.clock, after.unit):
                raise InputError(
                    f"{describe(new)}: {name} is in {before.unit} on the {before.clock} clock in the base, "
                    f"and in {after.unit} on the {after.clock} clock here; "
                    "figures on different clocks or in different units are never compared"
                )
            comparison.metrics[name] = verdict.measure(base, new, name, noise_percent)
        elif before or after:
            comparison.one_sided_metrics.append(name)
    return comparison


def _nothing_in_common(base: Selection, new: Selection) -> str:
    for side in (base, new):
        if not side.cells:
            return f"{side} has no cells"
    if not {cell.backend for cell in base.cells} & {cell.backend for cell in new.cells}:
        return (
            f"{base} ran on {_clocks(base)} and {new} on {_clocks(new)}; "
            "figures on different clocks are never compared, so run both on one back end"
        )
    first, second = base.cells[0], new.cells[0]
    return (
        f"{base} and {new} have no cell in common: one has '{describe(first)}' ({first.size} size), "
        f"the other '{describe(second)}' ({second.size} size); "
        "to compare across an axis, write DIR:AXIS=VALUE for each"
    )


def _clocks(side: Selection) -> str:
    backends = sorted({cell.backend for cell in side.cells})
    clocks = sorted({metric.clock for cell in side.cells for metric in cell.metrics.values()})
    return f"{' and '.join(backends)} (clock: {', '.join(clocks) or 'none'})"
