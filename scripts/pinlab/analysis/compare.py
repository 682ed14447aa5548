"""Compares two sets of results, cell by cell. Whether that is good enough is for `judge` to say."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any

from pinlab.analysis import growth, matching, parts, paths, provenance, suites, verdict
from pinlab.analysis.cycles import CycleDiff
from pinlab.analysis.explanation import Explanation, Reader
from pinlab.analysis.functions import FunctionChange, FunctionDiff, Totals
from pinlab.analysis.parts import WHOLE, Part
from pinlab.analysis.paths import PathDiff
from pinlab.analysis.provenance import Difference
from pinlab.errors import InputError, unknown
from pinlab.results import benchmarks, store
from pinlab.results import metrics as metric_names
from pinlab.results.detail import Calls, Lines
from pinlab.results.memory import Memory
from pinlab.results.model import Cell
from pinlab.results.profile import Profile
from pinlab.results.selection import Selection, architecture, describe, select
from pinlab.results.timeline import CriticalPath

_EVERYTHING = parts.Filter()


@dataclass
class CellComparison:
    base: Cell
    new: Cell
    metrics: dict[str, verdict.MetricChange] = field(default_factory=dict)
    """Headline first. Empty if either cell failed."""
    one_sided_metrics: list[str] = field(default_factory=list)
    explanation: Explanation | None = None
    """None unless both cells have a profile, and ran alike."""
    explained: list[Part] = field(default_factory=lambda: [WHOLE])
    """What `functions` are summed over."""
    provenance: list[Difference] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return "failed" in (self.base.status, self.new.status)

    @property
    def functions(self) -> FunctionDiff | None:
        return self.explanation.diff(self.explained) if self.explanation else None

    @property
    def mismatch(self) -> str | None:
        """Why the two cells' counts cannot be compared, and the fix."""
        before, after = verdict.scheduler(self.base), verdict.scheduler(self.new)
        if self.failed or before == after:
            return None
        return (
            f"the base ran under the scheduler '{before}' and the new side under '{after}', which changes "
            f"the cost by itself; run the base again with --scheduler {after}, or the new side with "
            f"--scheduler {before}"
        )

    def explain(self, base_reader: Reader, new_reader: Reader) -> None:
        alike = not self.mismatch and not suites.unlike_iterations(self.base, self.new)
        if self.base.profile and self.new.profile and not self.failed and alike:
            self.explanation = Explanation(self.base, self.new, base_reader, new_reader)

    def cycles(self, chosen: Collection[Part] = (WHOLE,)) -> CycleDiff | None:
        """None unless a compared figure of the model has moved by more than a little."""
        moved = any(
            change.clock == "estimated"
            and change.doubt != "different models"
            and abs(change.change_percent) > verdict.SMALL_PERCENT
            and (change.changed or not change.small)
            for name, change in self.metrics.items()
            if name == metric_names.CYCLES or metric_names.CYCLES not in self.metrics
        )
        return self.explanation.cycles(chosen) if moved and self.explanation else None

    def path(self, chosen: Collection[Part] = (WHOLE,)) -> PathDiff | None:
        """None unless the estimated time has moved, and not just with the cycles."""
        time, cycles = self.metrics.get(metric_names.TIME), self.metrics.get(metric_names.CYCLES)
        moved = time is not None and paths.has_own_cause(time, cycles)
        return self.explanation.path(chosen) if moved and self.explanation else None

    def behind(self, name: str) -> tuple[Part, list[FunctionChange]] | None:
        """The part of the cell that a metric counts, and the functions that changed there."""
        if self.explanation and (part := self.explanation.part_of(name)):
            return part, self.explanation.diff([part]).changes
        return None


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
    only: parts.Filter

    def require_pairs(self) -> None:
        if not self.cells:
            raise InputError(_nothing_in_common(self.base, self.new))

    @property
    def failures(self) -> list[tuple[str, Cell]]:
        sides = (("base", self.base), ("new", self.new))
        return [(name, cell) for name, side in sides for cell in side.cells if cell.status == "failed"]


class Profiles:
    """The selected part of one folder's profiles. Keeps the last few, since a base is asked for often."""

    def __init__(self, folder: Path, only: parts.Filter = _EVERYTHING) -> None:
        self._folder, self._only = folder, only
        self._load = lru_cache(16)(lambda name: store.load_profile(folder, name))
        self._details: dict[tuple[str | None, type], Any] = {}

    def whole(self, cell: Cell) -> Profile:
        return self._load(cell.profile)

    def selected(self, cell: Cell) -> Profile:
        return self._only.apply(self.whole(cell)) if any(self._only) else self.whole(cell)

    def detail[Kind: (Calls, Lines, Memory, CriticalPath)](self, cell: Cell, kind: type[Kind]) -> Kind | None:
        """Keeps the last cell's, which each part of an explanation asks for."""
        if (key := (cell.profile, kind)) not in self._details:
            self._details = {known: one for known, one in self._details.items() if known[0] == cell.profile}
            self._details[key] = self._selected_detail(cell, kind)
        found: Kind | None = self._details[key]
        return found

    def _selected_detail[Kind: (Calls, Lines, Memory, CriticalPath)](
        self, cell: Cell, kind: type[Kind]
    ) -> Kind | None:
        found = store.load_detail(self._folder, cell, kind)
        if isinstance(found, Calls) and any(self._only):
            found.calls = self._only.of_table(found.calls)
        elif isinstance(found, Lines) and any(self._only):
            found.lines, found.own = self._only.of_table(found.lines), self._only.of_table(found.own)
        elif isinstance(found, CriticalPath) and any(self._only):
            found.steps = self._only.of_table(found.steps)
        elif isinstance(found, Memory) and any(self._only):
            found.figures, found.holders = (
                self._only.of_figures(found.figures),
                self._only.of_table(found.holders),
            )
        return found

    def __call__(self, cell: Cell) -> Totals | None:
        return Totals.of(self.selected(cell)) if cell.profile else None


def compare(
    base: Selection | Path,
    new: Selection | Path,
    *,
    metrics: Sequence[str] = (),
    only: parts.Filter = _EVERYTHING,
    noise_percent: float | None = None,
    small_percent: float = verdict.SMALL_PERCENT,
) -> Comparison:
    """`metrics` are names or globs; without any, all are compared."""
    base, new = (select(side) if isinstance(side, Path) else side for side in (base, new))
    base_profiles, new_profiles = Profiles(base.folder, only), Profiles(new.folder, only)
    if any(only):
        base, new = _narrowed(only, (base, base_profiles), (new, new_profiles))
    # Choosing a back end narrows a side; it never makes two clocks comparable.
    matched = matching.match(base.cells, new.cells, {*base.choices, *new.choices} - {"backend"})
    matched = suites.with_renamed(matched)
    stored = (
        benchmarks.stored_name(cell, name) for cell in [*base.cells, *new.cells] for name in cell.metrics
    )
    present = [*dict.fromkeys([*metric_names.names([*base.cells, *new.cells]), *stored])]
    wanted = set() if metrics else set(present)
    for pattern in metrics:
        found = set(named_by(pattern, present))
        if present and not found:
            raise InputError(unknown("metric", pattern, present) + (f" (in {only})" if any(only) else ""))
        wanted |= found

    same_run = base.folder.samefile(new.folder)
    cells = []
    for before, after in matched.pairs:
        names = metric_names.in_order([after, before])
        names = [name for name in names if not wanted.isdisjoint((name, benchmarks.stored_name(after, name)))]
        noise = verdict.usual_noise(after, same_run=same_run) if noise_percent is None else noise_percent
        cell = compare_cells(before, after, names, noise, small_percent)
        cell.provenance = provenance.differences(before.provenance, after.provenance)
        cell.explain(base_profiles, new_profiles)
        if metrics and names and cell.explanation:
            cell.explained = list(dict.fromkeys(cell.explanation.part_of(name) or WHOLE for name in names))
        cells.append(cell)
    verdict.settle_timings(change for cell in cells for change in cell.metrics.values())
    suite = [cell for cell in cells if cell.new.benchmark and cell.metrics]
    suites.share_one_level((change for cell in suite for change in cell.metrics.values()), len(suite))
    growths = (growth.find(base.cells, base_profiles), growth.find(new.cells, new_profiles))
    return Comparison(base, new, cells, matched.only_base, matched.only_new, *growths, bool(metrics), only)


def named_by(pattern: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if name == pattern or fnmatchcase(name, pattern)]


def _narrowed(only: parts.Filter, *sides: tuple[Selection, Profiles]) -> list[Selection]:
    """The sides with each cell's counts taken again, from the selected part of its profile."""
    places: set[tuple[str, str, str]] = set()
    narrowed = []
    for side, profiles in sides:
        cells = []
        for cell in side.cells:
            if cell.status == "ok" and cell.profile:
                whole = profiles.whole(cell)
                places |= parts.places_of(whole)
                memory = profiles.detail(cell, Memory)
                cell = parts.recounted(cell, only.apply(whole))
                cell.metrics |= memory.metrics() if memory else {}
                if cell.benchmark:
                    cell.metrics = benchmarks.per_iteration(cell.metrics, cell.benchmark.iterations)
                # Nodes and processes overlap, so only regions have a time of their own.
                if not only.node and not only.process and (path := profiles.detail(cell, CriticalPath)):
                    cell.metrics[metric_names.TIME] = paths.total(path)
            elif cell.status == "ok":
                raise InputError(
                    f"{side}: {describe(cell)} has no profile to select from; "
                    "--node, --region and --process need results of --backend exact"
                )
            cells.append(cell)
        narrowed.append(replace(side, cells=cells))
    if places:
        only.check(places)
    return narrowed


def compare_cells(
    base: Cell,
    new: Cell,
    names: Sequence[str],
    noise_percent: float,
    small_percent: float = verdict.SMALL_PERCENT,
) -> CellComparison:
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
            comparison.metrics[name] = verdict.measure(base, new, name, noise_percent, small_percent)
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
    if {*map(architecture, base.cells)}.isdisjoint(map(architecture, new.cells)):
        return (
            f"{base} ran on {architecture(first)} and {new} on {architecture(second)}; "
            "figures of different architectures are never compared, so run both with one --arch"
        )
    return (
        f"{base} and {new} have no cell in common: one has '{describe(first)}' ({first.size} size), "
        f"the other '{describe(second)}' ({second.size} size); "
        "to compare across an axis, write DIR:AXIS=VALUE for each"
    )


def _clocks(side: Selection) -> str:
    backends = sorted({cell.backend for cell in side.cells})
    clocks = sorted({metric.clock for cell in side.cells for metric in cell.metrics.values()})
    return f"{' and '.join(backends)} (clock: {', '.join(clocks) or 'none'})"
