"""Whether the cost differs between two commits, in either direction, with as many seeds as that takes."""

from dataclasses import dataclass

from pinlab.analysis.compare import CellComparison, Comparison
from pinlab.analysis.verdict import MetricChange
from pinlab.experiments.commits import Commits, more_seeds
from pinlab.results.metrics import CYCLES


@dataclass(frozen=True)
class Change:
    """Of the cell and the metric that stand for it."""

    comparison: Comparison
    cell: CellComparison
    metric: str

    @property
    def figure(self) -> MetricChange:
        return self.cell.metrics[self.metric]

    @property
    def percent(self) -> float:
        return self.figure.change_percent

    @property
    def sure(self) -> bool:
        return self.figure.changed


def _leading(cell: CellComparison, threshold: float) -> str | None:
    """A count goes before an estimate, unless the estimate surely says the opposite."""
    past = [name for name, change in cell.metrics.items() if abs(change.change_percent) > threshold]
    sure = [name for name in past if cell.metrics[name].changed]
    if CYCLES in sure and any(cell.metrics[name].delta * cell.metrics[CYCLES].delta < 0 for name in sure):
        return CYCLES
    return min(sure or past, key=lambda name: name == CYCLES, default=None)


def _may_be_past(change: MetricChange, threshold: float) -> bool:
    """Layout spreads an estimate more than a count, and the count is judged too."""
    return change.clock != "estimated" and max(map(abs, change.interval_percent or [0])) > threshold


class Changes:
    def __init__(self, commits: Commits, metric: str | None, threshold: float, most_seeds: int) -> None:
        self._commits, self._metric, self._most = commits, metric, most_seeds
        self.threshold = threshold
        self._known: dict[tuple[str, str], Change | None] = {}

    def between(self, before: str, after: str) -> Change | None:
        """None if it is within the threshold."""
        if (before, after) not in self._known:
            self._known[before, after] = self._settle(before, after)
        return self._known[before, after]

    def _settle(self, before: str, after: str) -> Change | None:
        count = self._commits.first_count
        while True:
            comparison = self._commits.compare(before, after, self._metric, count)
            leading = ((cell, _leading(cell, self.threshold)) for cell in comparison.cells)
            found = [Change(comparison, cell, name) for cell, name in leading if name]
            largest = max(found, key=lambda one: (one.sure, abs(one.percent)), default=None)
            figures = (change for cell in comparison.cells for change in cell.metrics.values())
            decided = (
                largest.sure if largest else not any(_may_be_past(one, self.threshold) for one in figures)
            )
            if decided or count >= self._most:
                return largest
            count = more_seeds(count, None, self._most)
            if any(self._commits.failure(commit, count) for commit in (before, after)):
                return largest
