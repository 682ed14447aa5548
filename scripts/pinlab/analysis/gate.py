"""Decides whether a comparison may pass in CI."""

from dataclasses import dataclass, field

from pinlab.analysis import counts, verdict
from pinlab.analysis.compare import CellComparison, Comparison
from pinlab.analysis.verdict import EXACT_CLOCKS, MetricChange
from pinlab.declarations.scenarios import DEFAULT_SEEDS, MAX_SEEDS
from pinlab.results import metrics
from pinlab.results.model import Metric
from pinlab.results.profile import CAUSES
from pinlab.results.selection import describe

_LEAST_REPEATS = 15
_NANOSECONDS = {"ns": 1, "us": 1e3, "µs": 1e3, "ms": 1e6, "s": 1e9}
_EVENT_UNITS = ("calls", "switches", "events")


@dataclass
class Gate:
    percent: float
    judged: int = 0
    regressions: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)
    """What may be past the threshold, and needs more seeds or repeats."""
    seeds_needed: int | None = None
    """What `--seeds` should be on both sides to decide them. None if no number is likely to."""
    gaps: list[str] = field(default_factory=list)
    """What could not be compared at all. `lab bisect` should skip a commit for these, not blame it."""
    doubts: list[str] = field(default_factory=list)
    """What passes, but deserves a look."""
    gains: list[str] = field(default_factory=list)
    """What is surely better by more than the threshold."""

    @property
    def tripped(self) -> bool:
        return bool(self.regressions or self.undecided or self.gaps)


def judge(comparison: Comparison, percent: float, *, allow_missing: bool = False, named: bool = True) -> Gate:
    """Trip on a metric that is or may be worse by more than `percent`, and on what could not be compared."""
    gate = Gate(percent)
    gate.gaps += [f"{describe(cell)} failed in {side}" for side, cell in comparison.failures]
    missing = gate.doubts if allow_missing else gate.gaps
    missing += [f"{describe(cell)} is only in base" for cell in comparison.only_base]
    missing += [f"{describe(cell)} is only in new" for cell in comparison.only_new]
    for cell in comparison.cells:
        label = f"{describe(cell.new)}: " * named
        if cell.mismatch:
            gate.gaps.append(f"{label}{cell.mismatch}")
            continue
        gated = _gated(cell, comparison.metrics_chosen)
        for name in filter(gated.__contains__, cell.one_sided_metrics):
            optional = name == metrics.CYCLES and (not comparison.metrics_chosen or bool(cell.metrics))
            (gate.doubts if optional else missing).append(f"{label}{name} is on one side only")
        for name, change in cell.metrics.items():
            if name not in gated:
                continue
            if change.doubt == "different models":
                gate.doubts.append(f"{label}{name} comes from different models, and is not judged")
                continue
            gate.judged += 1
            finding = f"{label}{name} {change.change_percent:+.4g}%"
            at_risk = change.worst_loss_percent > percent
            if at_risk and not comparison.metrics_chosen and _pays_off(cell, name):
                gate.doubts.append(f"{finding}, but the total that it belongs to is lower")
            elif at_risk and not metrics.is_breakdown(name) and _takes_fewer_cycles(cell, name, percent):
                gate.doubts.append(f"{finding}, but the estimated cycles are lower")
            elif at_risk and name == metrics.CYCLES and (diff := cell.cycles()) and diff.causes:
                _judge_metric(
                    gate, change, f"{finding}, an estimate, mostly from {CAUSES[diff.causes[0][0]]}"
                )
            else:
                _judge_metric(gate, change, finding)
    if not gate.judged and not gate.gaps:
        gate.gaps.append(
            "no metric can be gated: one needs a better direction, "
            "and emulated time and the breakdown of a total count only when --metric names them"
        )
    return gate


def _judge_metric(gate: Gate, change: MetricChange, finding: str) -> None:
    past = change.loss_percent > gate.percent
    if change.changed and change.loss_percent < -gate.percent:
        gate.gains.append(finding)
    if past and change.changed:
        gate.regressions.append(finding + (f" ({change.doubt})" if change.doubt else ""))
    elif change.clock == "estimated" and not past:
        # Layout spreads an estimate more than a count, and the count is judged too.
        if change.worst_loss_percent > gate.percent:
            gate.doubts.append(f"{finding}: the estimate's interval reaches past the threshold")
    elif change.clock in EXACT_CLOCKS:
        if change.worst_loss_percent > gate.percent:
            _ask_for(gate, _seeds_needed(change, gate.percent), change, finding)
        elif change.spread is None and change.delta:
            gate.doubts.append(f"{finding}: one seed, so the spread is unknown")
    elif past and not change.small:
        _ask_for(gate, min(MAX_SEEDS, max(_LEAST_REPEATS, 2 * change.samples)), change, finding)
    elif past or change.doubt:
        gate.doubts.append(
            f"{finding}: {change.doubt or 'past the threshold, but within the noise of a timing'}"
        )


def _seeds_needed(change: MetricChange, percent: float) -> int | None:
    """To make a change past the threshold sure, or to bring the interval of a smaller one under it."""
    if change.spread is None:
        return DEFAULT_SEEDS
    if change.loss_percent > percent:
        distance, level = abs(change.delta), counts.LEVEL / 2
    else:
        loss = change.delta if change.better == "lower" else -change.delta
        distance, level = abs(change.base) * percent / 100 - loss, 1 - counts.CONFIDENCE
    return counts.seeds_needed(change.samples, change.error, distance, level, MAX_SEEDS)


def _ask_for(gate: Gate, seeds: int | None, change: MetricChange, finding: str) -> None:
    if change.interval_percent:
        finding += " (between {:+.3g}% and {:+.3g}%)".format(*change.interval_percent)
    if change.clock not in EXACT_CLOCKS:
        advice = f"run both sides with --seeds {seeds} on a quiet host, or count with --backend exact"
    elif not change.paired:
        # The spread of paired seeds is not known yet, and is often a small part of this one.
        seeds = min(seeds or MAX_SEEDS, max(DEFAULT_SEEDS, 2 * change.samples))
        advice = f"run both sides with --seeds {seeds} and the same --seed, so that their luck cancels"
    elif seeds is None:
        advice = f"not even {MAX_SEEDS} seeds would decide; raise the threshold, or choose with --metric"
    else:
        advice = f"run both sides with --seeds {seeds}"
    gate.undecided.append(f"{finding}; {advice}")
    gate.seeds_needed = max(gate.seeds_needed or 0, seeds or 0) or None


def _gated(cell: CellComparison, chosen: bool) -> set[str]:
    """Unless the user chose them, the breakdown of a total and emulated time decide nothing."""
    counted = cell.new.backend == "exact"
    return {
        name
        for name, metric in (cell.new.metrics | cell.base.metrics).items()
        if metric.better != "neither"
        and (chosen or not (metric.clock == "emulated" or (counted and metrics.is_breakdown(name))))
    }


def _pays_off(cell: CellComparison, name: str) -> bool:
    """Whether a script's metric restates the breakdown of a total, and that total is surely lower."""
    change, total = cell.metrics[name], cell.metrics.get("instructions.total")
    if change.clock == "instructions" and change.unit in _EVENT_UNITS:
        return bool(total and total.verdict == "better")
    if not cell.explanation or not (part := cell.explanation.part_of(name)) or not part.space:
        return False
    return _change_in(cell, cell.explanation.counts(part._replace(space=None))).worst_loss_percent < 0


def _change_in(cell: CellComparison, sides: tuple[list[int], list[int]]) -> MetricChange:
    before, after = (Metric(unit="", clock="instructions", better="lower", samples=[*side]) for side in sides)
    return verdict.count_change(before, after, counts.pair_seeds(cell.base.seeds, cell.new.seeds))


def _takes_fewer_cycles(cell: CellComparison, name: str, percent: float) -> bool:
    """Whether the metric only follows a rise in instructions that surely take fewer cycles."""
    change, cycles = cell.metrics[name], cell.metrics.get(metrics.CYCLES)
    if not cycles or cycles.doubt == "different models":
        return False
    if change.clock == "virtual":
        total = cell.metrics.get("instructions.total")
        return cycles.verdict == "better" and total is not None and not _waits_longer(change, total, percent)
    if change.clock != "instructions" or not change.unit.startswith("instructions"):
        return False
    if name != "instructions.total" and cell.explanation and (part := cell.explanation.part_of(name)):
        cycles = _change_in(cell, cell.explanation.cycle_counts(part))
    return cycles.verdict == "better"


def _waits_longer(change: MetricChange, instructions: MetricChange, percent: float) -> bool:
    """An instruction takes a virtual nanosecond. A time or a rate has lost more than that explains, or has not."""
    better, worse = sorted((abs(change.base), abs(change.new)))
    if worse > better * (1 + (instructions.change_percent + percent) / 100):
        return True
    nanoseconds = _NANOSECONDS.get(change.unit)
    return (
        nanoseconds is not None and (change.delta - worse * percent / 100) * nanoseconds > instructions.delta
    )
