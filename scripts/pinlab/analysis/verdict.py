"""The verdict on one metric of two cells."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

from pinlab.analysis import counts, timing
from pinlab.results.model import Better, Cell, Clock, Metric

type Verdict = Literal["better", "worse", "same"]
type Doubt = Literal["spread unknown", "too noisy to tell"]

EXACT_CLOCKS = ("instructions", "virtual")
NOISE_PERCENT = 5.0
"""Two runs of one binary differ by this much in ways that neither run's own repeats show."""
INTERLEAVED_NOISE_PERCENT = 2.0
"""The `native` cells of one run take turns, so the host's drift hits them alike."""
_TIMING_LEVEL = 0.05
_TOO_NOISY_PERCENT = 10.0  # An interval that reaches this far cannot vouch for `same`.
_COUNT_LEVEL = 1e-4  # Small, since every cell has dozens of metrics.
_SURE_SEPARATION = 12
_USUAL_SPREAD_PERCENT = 0.3  # What one seed is held against, for want of its own spread.


@dataclass(slots=True)
class MetricChange:
    unit: str
    clock: Clock
    better: Better
    base: float
    new: float
    delta: float
    changed: bool = False
    doubt: Doubt | None = None
    paired: bool = False
    spread: float | None = None
    interval_percent: tuple[float, float] | None = None
    p_value: float | None = None
    noise_percent: float | None = None

    @property
    def change_percent(self) -> float:
        """Infinite if the base is zero and the new value is not."""
        return 100 * timing.fraction(self.delta, self.base)

    @property
    def loss_percent(self) -> float:
        """The change, counted positive in the bad direction."""
        if self.better == "neither":
            return 0.0
        return self.change_percent if self.better == "lower" else -self.change_percent

    @property
    def verdict(self) -> Verdict:
        if not self.changed or self.better == "neither":
            return "same"
        return "worse" if self.loss_percent > 0 else "better"


def usual_noise(cell: Cell, *, same_run: bool) -> float:
    return INTERLEAVED_NOISE_PERCENT if same_run and cell.backend == "native" else NOISE_PERCENT


def measure(base: Cell, new: Cell, name: str, noise_percent: float = NOISE_PERCENT) -> MetricChange:
    """A count's verdict is final. A timing's waits for `settle_timings`, which must see them all."""
    before, after = base.metrics[name], new.metrics[name]
    if before.clock not in EXACT_CLOCKS:
        return _timing_change(before, after, max(noise_percent, _host_change_percent(base, new)))
    per_seed = (len(before.samples), len(after.samples)) == (len(base.seeds), len(new.seeds))
    return _count_change(before, after, counts.pair_seeds(base.seeds, new.seeds) if per_seed else None)


def settle_timings(changes: Iterable[MetricChange]) -> None:
    """Correct the timings' p-values for their number, and give their verdicts."""
    timings = [
        change for change in changes if change.clock not in EXACT_CLOCKS and change.p_value is not None
    ]
    for change, p_value in zip(timings, timing.holm([c.p_value or 0.0 for c in timings]), strict=True):
        assert change.interval_percent and change.noise_percent is not None
        (low, high), noise = change.interval_percent, change.noise_percent
        change.p_value = p_value
        change.changed = p_value < _TIMING_LEVEL and (low > noise or high < -noise)
        if not change.changed and max(-low, high) > _TOO_NOISY_PERCENT:
            change.doubt = "too noisy to tell"


def _host_change_percent(base: Cell, new: Cell) -> float:
    """What change the host's own speed may explain. A program can feel it more than the yardstick does."""
    if not base.yardstick or not new.yardstick:
        return 0.0
    slow, fast = sorted((median(base.yardstick), median(new.yardstick)), reverse=True)
    return 2 * 100 * (slow / fast - 1) if fast > 0 else 0.0


def _between(metric: Metric, base: Sequence[float], new: Sequence[float], delta: float) -> MetricChange:
    return MetricChange(metric.unit, metric.clock, metric.better, median(base), median(new), delta)


def _count_change(before: Metric, after: Metric, pairs: list[tuple[int, int]] | None) -> MetricChange:
    base, new = before.samples, after.samples
    if pairs:
        base, new = [base[index] for index, _ in pairs], [new[index] for _, index in pairs]
    shift = counts.shift(base, new, paired=bool(pairs))
    change = _between(before, base, new, shift.delta)
    change.paired, change.spread = bool(pairs), shift.spread
    if shift.spread is None:
        change.doubt = "spread unknown"
        change.changed = abs(change.change_percent) > _USUAL_SPREAD_PERCENT
    else:
        change.changed = shift.exceeds_spread(_COUNT_LEVEL, _SURE_SEPARATION)
    return change


def _timing_change(before: Metric, after: Metric, noise_percent: float) -> MetricChange:
    base, new = before.samples, after.samples
    change = _between(before, base, new, median(new) - median(base))
    if min(len(base), len(new)) < timing.LEAST_REPEATS:
        change.doubt = "spread unknown"
        return change
    shift = timing.shift(base, new)
    low, high = (100 * timing.fraction(edge, change.base) for edge in shift.interval)
    change.interval_percent, change.p_value = (low, high), shift.p_value
    change.noise_percent = max(noise_percent, 100 * shift.unrest)
    return change


def finite(value: float) -> float | None:
    """JSON has no infinity."""
    return value if math.isfinite(value) else None
