"""Judges one commit against another for `lab bisect`, with as many seeds as that takes."""

from pinlab.analysis import gate
from pinlab.analysis.compare import Comparison
from pinlab.bisection.search import Verdict
from pinlab.experiments.commits import MOST_SEEDS, Commits, more_seeds
from pinlab.progress import Progress


class Trials:
    def __init__(self, commits: Commits, metric: str | None, threshold: float) -> None:
        self._commits, self._metric, self._threshold = commits, metric, threshold
        self._counts: dict[str, int] = {}

    def compare(self, base: str, commit: str) -> Comparison:
        """With the most seeds that `commit` has run."""
        return self._commits.compare(base, commit, self._metric, self._count(commit))

    def judge(self, good: str, commit: str) -> tuple[Verdict, str]:
        """The verdict, and what it rests on."""
        while not (error := self._commits.failure(commit, self._count(commit))):
            compared = self.compare(good, commit)
            judged, count = gate.judge(compared, self._threshold), self._count(commit)
            changes = [item for cell in compared.cells for item in cell.metrics.items()]
            note = ", ".join(f"{name} {change.change_percent:+.4g}%" for name, change in changes)
            if judged.regressions or not judged.tripped:
                return "bad" if judged.regressions else "good", note
            if judged.gaps:
                return "skip", judged.gaps[0]
            if count >= MOST_SEEDS:
                return "skip", f"{note}, still unsure with {count} seeds; choose another --threshold"
            self._counts[commit] = more_seeds(count, judged.seeds_needed)
            Progress().say(f"{note} is unsure with {count} seeds; going on to {self._counts[commit]}")
        return "skip", error.partition("\n")[0]

    def _count(self, commit: str) -> int:
        return self._counts.get(commit, self._commits.first_count)
