"""What each figure of a compared cell says against a threshold, and which figure may excuse another."""

from dataclasses import dataclass, replace
from typing import Literal

from pinlab.analysis import counts, verdict
from pinlab.analysis.compare import CellComparison
from pinlab.analysis.verdict import EXACT_CLOCKS, MetricChange
from pinlab.declarations.scenarios import DEFAULT_SEEDS, MAX_SEEDS
from pinlab.results import metrics
from pinlab.results.model import Cell, Metric
from pinlab.results.profile import CAUSES
from pinlab.results.timeline import STATES

CYCLES_ERROR_PERCENT = 6.4
"""The model's median error against real time, from the table `cycles-and-time`. A smaller gain excuses nothing."""
TIME_ERROR_PERCENT = 9.7
"""The same for the estimate of time, from the table `estimated-and-real-time`."""
ERRORS_PERCENT = {metrics.CYCLES: CYCLES_ERROR_PERCENT, metrics.TIME: TIME_ERROR_PERCENT}
_INSTRUCTIONS = "instructions.total"
_VIRTUAL_TIME = "time"
_EXCUSES = {
    metrics.CYCLES: ("the estimated cycles are", "the estimated cycles may be"),
    metrics.TIME: ("the estimated time is", "the estimated time may be"),
}
_TIME_REACH = 4
"""In thresholds. Threads meet in another order under each seed, and to narrow that to one takes dozens of seeds."""
TIME_FLOOR_NS = 30_000
"""On several processors. What ran before leaves the kernel's caches for each one warm, under every seed alike."""
_PLACEMENT_FLOOR_NS = 100_000
"""A few microseconds can decide a race for a processor, and the loser goes on in another's cold caches."""
_LEAST_REPEATS = 15
_NANOSECONDS = {"ns": 1, "us": 1e3, "µs": 1e3, "ms": 1e6, "s": 1e9}
_EVENT_UNITS = ("calls", "switches", "events")

type Kind = Literal["worse", "gap", "at risk", "unsure", "better", "doubt"]
"""What is `at risk` may be worse by more than the threshold; what is only `unsure` may be better. A `gap` could not
be compared at all. A `doubt` passes, but deserves a look."""


@dataclass(frozen=True)
class Finding:
    kind: Kind
    text: str
    """Without the cell's name."""
    metric: str | None = None
    change: MetricChange | None = None
    seeds_needed: int | None = None
    """What `--seeds` should be on both sides to decide it. None if no number is likely to."""
    advice: str = ""


def is_gated(cell: Cell, name: str, *, chosen: bool) -> bool:
    """Unless the user chose them, the breakdown of a total and emulated time decide nothing."""
    metric = cell.metrics[name]
    explains = metric.clock == "emulated" or (cell.backend == "exact" and metrics.is_breakdown(name))
    return metric.better != "neither" and (chosen or not explains)


@dataclass(frozen=True)
class Scales:
    cell: CellComparison
    percent: float
    chosen: bool
    """Whether the user named the metrics."""
    spent: int
    """Once no more seeds can be had, how many cells would have needed them."""

    def findings(self, names: list[str]) -> list[Finding]:
        weighed = sorted((name for name in names if not self._is_superseded(name, names)), key=self._rank)
        return [found for name in weighed if (found := self._with_floor(name)._weigh(name))]

    def _with_floor(self, name: str) -> "Scales":
        """A benchmark has been warmed up, and needs none."""
        sides, base = (self.cell.base, self.cell.new), self.cell.metrics[name].base
        several = any(side.provenance.keys() & {metrics.PROCESSORS, metrics.SECOND_PASS} for side in sides)
        if name != metrics.TIME or not several or self.cell.new.benchmark or not base:
            return self
        if self.percent >= 100 * _PLACEMENT_FLOOR_NS / base:  # No floor matters, so the paths are not read.
            return self
        floor = _PLACEMENT_FLOOR_NS if self._may_be_placement() else TIME_FLOOR_NS
        return replace(self, percent=max(self.percent, 100 * floor / base))

    def _may_be_placement(self) -> bool:
        """The time has moved with no wait to explain that, and with less than an instruction for each nanosecond."""
        path = self.cell.path()
        totals = [one.metrics.get(_INSTRUCTIONS) for one in (self.cell.base, self.cell.new)]
        if not path or path.leading_state not in ("running", "processor") or not all(totals):
            return False
        before, after = (verdict.central(total) for total in filter(None, totals))
        return (after - before) / path.delta < 1

    def _is_superseded(self, name: str, names: list[str]) -> bool:
        virtual = name == _VIRTUAL_TIME and self.cell.metrics[name].clock == "virtual"
        return virtual and metrics.TIME in names and not self.chosen

    def _rank(self, name: str) -> tuple[int, float]:
        """A count goes before an estimate. A figure that moved far more than the count has a cause of its own."""
        size = abs(self.cell.metrics[name].change_percent)
        total = self.cell.metrics.get(metrics.CYCLES if name == metrics.TIME else _INSTRUCTIONS)
        apart = total is not None and size > 2 * abs(total.change_percent) + self.percent
        return {_INSTRUCTIONS: 1, metrics.CYCLES: 2}.get(name, 0 if apart else 3), -size

    def _is_sure(self, change: MetricChange) -> bool:
        return change.changed or (self.spent > 0 and not change.may_be_zero(self.spent))

    def _weigh(self, name: str) -> Finding | None:
        change = self.cell.metrics[name]
        found = Finding("doubt", f"{name} {change.change_percent:+.4g}%", name, change)
        if change.worst_loss_percent <= self.percent:
            return self._by_itself(found, change)
        if not self.chosen and _pays_off(self.cell, name):
            return _continued(found, ", but the total that it belongs to is lower")
        excuses = {
            by: truer
            for by, truer in _truer_figures(self.cell, name, self.percent).items()
            if truer.doubt != "different models" and truer.loss_percent < -ERRORS_PERCENT[by]
        }
        for by in sorted(excuses, key=lambda by: not self._is_sure(excuses[by])):
            if self._is_sure(excuses[by]):
                return _continued(found, f", but {_EXCUSES[by][0]} lower")
            if not self.spent:
                found = _continued(found, f", though {_EXCUSES[by][1]} lower")
                return self._undecided(found, excuses[by], "at risk")
        if name == metrics.CYCLES and (diff := self.cell.cycles()) and diff.causes:
            found = _continued(found, f", an estimate, mostly from {CAUSES[diff.causes[0][0]]}")
        if name == metrics.TIME and (path := self.cell.path()) and (state := path.leading_state):
            cause = "work on the critical path" if state == "running" else STATES[state]
            found = _continued(found, f", mostly from {cause}" * (change.delta > 0))
        return self._by_itself(found, change)

    def _by_itself(self, found: Finding, change: MetricChange) -> Finding | None:
        past = abs(change.loss_percent) > self.percent
        losing = change.loss_percent > 0
        reaches_past = max(map(abs, change.interval_percent or [change.loss_percent])) > self.percent
        if past and self._is_sure(change):
            doubt = change.doubt if change.changed or not change.interval_percent else "by its mean"
            found = replace(found, kind="worse" if losing else "better")
            return _continued(found, f" ({doubt})" * bool(doubt))
        if change.clock not in EXACT_CLOCKS:
            if not change.small and not change.changed:
                return self._undecided(found, change, "at risk" if past and losing else "unsure")
            within_noise = past and losing
            return (
                _continued(found, ": past the threshold, but within a timing's noise")
                if within_noise
                else None
            )
        if not reaches_past:
            one_seed = change.spread is None and change.delta
            return _continued(found, ": one seed, so the spread is unknown") if one_seed else None
        at_risk = change.worst_loss_percent > self.percent
        if not past and (self._mean_is_enough(found, change) or (self.spent and self._is_sure(change))):
            return _continued(found, ": its interval reaches past the threshold") if at_risk else None
        return self._undecided(found, change, "at risk" if at_risk else "unsure")

    def _mean_is_enough(self, found: Finding, change: MetricChange) -> bool:
        """Layout spreads an estimate more than a count, and the count is judged too. No count stands for waits."""
        if found.metric == metrics.TIME:
            return max(map(abs, change.interval_percent or [0])) <= _TIME_REACH * self.percent
        return change.clock == "estimated"

    def _undecided(self, found: Finding, change: MetricChange, kind: Kind) -> Finding:
        if change is found.change and change.interval_percent:
            found = _continued(found, " (between {:+.3g}% and {:+.3g}%)".format(*change.interval_percent))
        seeds: int | None
        if change.clock not in EXACT_CLOCKS:
            seeds = min(MAX_SEEDS, max(_LEAST_REPEATS, 2 * change.samples))
            advice = f"run both sides with --seeds {seeds} on a quiet host, or count with --backend exact"
        elif not change.paired:
            # The spread of paired seeds is not known yet, and is often a small part of this one.
            seeds = min(self._seeds_needed(change) or MAX_SEEDS, max(DEFAULT_SEEDS, 2 * change.samples))
            advice = f"run both sides with --seeds {seeds} and the same --seed, so that their luck cancels"
        elif seeds := self._seeds_needed(change):
            advice = f"run both sides with --seeds {seeds}"
        else:
            advice = f"not even {MAX_SEEDS} seeds would decide; raise the threshold, or choose with --metric"
        return replace(found, kind=kind, seeds_needed=seeds, advice=advice)

    def _seeds_needed(self, change: MetricChange) -> int | None:
        """To make a change past the threshold sure, or to bring the interval of a smaller one under it."""
        if change.spread is None:
            return DEFAULT_SEEDS
        if abs(change.loss_percent) > self.percent:
            distance, level = abs(change.delta), counts.LEVEL / 2
        else:
            distance, level = abs(change.base) * self.percent / 100 - abs(change.delta), 1 - counts.CONFIDENCE
        return counts.seeds_needed(change.samples, change.error, distance, level, MAX_SEEDS)


def _continued(finding: Finding, text: str) -> Finding:
    return replace(finding, text=finding.text + text)


def _pays_off(cell: CellComparison, name: str) -> bool:
    """Whether a script's metric restates the breakdown of a total, and that total is surely lower."""
    change, total = cell.metrics[name], cell.metrics.get(_INSTRUCTIONS)
    if change.clock == "instructions" and change.unit in _EVENT_UNITS:
        return bool(total and total.verdict == "better")
    if not cell.explanation or not (part := cell.explanation.part_of(name)) or not part.space:
        return False
    return _change_in(cell, cell.explanation.counts(part._replace(space=None))).worst_loss_percent < 0


def _change_in(cell: CellComparison, sides: tuple[list[int], list[int]]) -> MetricChange:
    before, after = (Metric(unit="", clock="instructions", better="lower", samples=[*side]) for side in sides)
    return verdict.count_change(before, after, counts.pair_seeds(cell.base.seeds, cell.new.seeds))


def _truer_figures(cell: CellComparison, name: str, percent: float) -> dict[str, MetricChange]:
    """Those that say better what the same work takes, if the metric is a measure of work or only follows one."""
    change, total = cell.metrics[name], cell.metrics.get(_INSTRUCTIONS)
    truer = {by: cell.metrics[by] for by in _EXCUSES if by in cell.metrics}
    if metrics.is_breakdown(name):
        return {}
    if name == metrics.CYCLES:
        return {by: one for by, one in truer.items() if by != name}
    if change.clock == "virtual":
        return truer if total and not _waits_longer(change, total, percent) else {}
    if change.clock != "instructions" or not change.unit.startswith("instructions"):
        return {}
    part = cell.explanation.part_of(name) if cell.explanation else None
    if part and any(part) and cell.explanation:
        # The time of the whole says nothing of one part.
        cycles = truer.get(metrics.CYCLES)
        if not cycles or cycles.doubt == "different models":
            return {}
        return {metrics.CYCLES: _change_in(cell, cell.explanation.cycle_counts(part))}
    return truer


def _waits_longer(change: MetricChange, instructions: MetricChange, percent: float) -> bool:
    """An instruction takes a virtual nanosecond. A script's time or rate has lost more than that explains, or not."""
    better, worse = sorted((abs(change.base), abs(change.new)))
    if worse > better * (1 + (instructions.change_percent + percent) / 100):
        return True
    nanoseconds = _NANOSECONDS.get(change.unit)
    return (
        nanoseconds is not None and (change.delta - worse * percent / 100) * nanoseconds > instructions.delta
    )
