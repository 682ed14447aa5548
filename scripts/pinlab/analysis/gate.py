"""Decides whether a comparison may pass in CI."""

from dataclasses import dataclass, field

from pinlab.analysis.compare import CellComparison, Comparison
from pinlab.analysis.verdict import EXACT_CLOCKS
from pinlab.results import metrics
from pinlab.results.selection import describe


@dataclass
class Gate:
    percent: float
    judged: int = 0
    regressions: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    """What could not be compared at all. `lab bisect` should skip a commit for these, not blame it."""
    doubts: list[str] = field(default_factory=list)
    """What passes, but may hide a regression."""

    @property
    def tripped(self) -> bool:
        return bool(self.regressions or self.gaps)


def judge(comparison: Comparison, percent: float, *, allow_missing: bool = False) -> Gate:
    """Trip on a metric that is worse by more than `percent`, and on whatever could not be compared."""
    gate = Gate(percent)
    gate.gaps += [f"{describe(cell)} failed in {side}" for side, cell in comparison.failures]
    missing = gate.doubts if allow_missing else gate.gaps
    missing += [f"{describe(cell)} is only in base" for cell in comparison.only_base]
    missing += [f"{describe(cell)} is only in new" for cell in comparison.only_new]
    for cell in comparison.cells:
        label = describe(cell.new)
        gated = _gated(cell, comparison.metrics_chosen)
        missing += [
            f"{label}: {name} is on one side only" for name in cell.one_sided_metrics if name in gated
        ]
        for name, change in cell.metrics.items():
            if name not in gated:
                continue
            gate.judged += 1
            finding = f"{label}: {name} {change.change_percent:+.4g}%"
            # One seed repeats bit for bit, so the user's threshold is all that there is to go by.
            one_seed = change.doubt == "spread unknown" and change.clock in EXACT_CLOCKS
            if change.loss_percent > percent and (change.changed or one_seed):
                gate.regressions.append(finding + (" (spread unknown)" if one_seed else ""))
            elif change.loss_percent > percent or (change.doubt and not one_seed):
                gate.doubts.append(
                    f"{finding}: {change.doubt or 'above the threshold, but within the noise'}"
                )
    if not gate.judged and not gate.gaps:
        gate.gaps.append("no metric can be gated: emulated figures count only when --metric names them")
    return gate


def _gated(cell: CellComparison, chosen: bool) -> set[str]:
    """Unless the user chose them, splits and emulated time decide nothing."""
    headline = metrics.headline([cell.new, cell.base])
    return {
        name
        for name, metric in (cell.new.metrics | cell.base.metrics).items()
        if metric.better != "neither"
        and (chosen or (metric.clock != "emulated" and (name in headline or not metrics.is_split(name))))
    }
