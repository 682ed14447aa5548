"""An experiment on the commits of one subject, each in a result folder of its own."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pinlab.analysis.compare import Comparison, compare
from pinlab.declarations.catalogue import Catalogue
from pinlab.declarations.scenarios import DEFAULT_SEEDS
from pinlab.errors import InputError
from pinlab.experiments import experiment
from pinlab.experiments.experiment import Experiment
from pinlab.inputs.sources import commit_of, git, refuse_shallow
from pinlab.pruning import automatic
from pinlab.results import store
from pinlab.results.metrics import CYCLES
from pinlab.results.model import Cell
from pinlab.roots import roots
from pinlab.runs.jobs import RunOptions

MOST_SEEDS = 48
_GROWTH = 4  # A few seeds tell the spread only roughly, and may ask for far more than it takes.


def more_seeds(count: int, needed: int | None, most: int = MOST_SEEDS) -> int:
    return min(max(needed or most, count + 1), max(_GROWTH * count, DEFAULT_SEEDS), most)


def describe(checkout: Path, commit: str) -> str:
    return git(checkout, "log", "-1", "--no-show-signature", "--format=%h %s", commit).strip()


def ends_of_range(checkout: Path, revisions: dict[str, str]) -> tuple[str, str]:
    """The commits of the older and the newer revision, which come by the option that names each."""
    ends = {option: commit_of(checkout, revision) for option, revision in revisions.items()}
    older, newer = ends.values()
    if older == newer or git(checkout, "rev-list", "-1", older, f"^{newer}"):
        if older != newer:
            refuse_shallow(checkout, "the commits between the two")
        first, second = (f"{option} ({describe(checkout, commit)})" for option, commit in ends.items())
        raise InputError(f"{first} must come before {second}")
    return older, newer


class Commits:
    def __init__(
        self, asked: Experiment, options: RunOptions, subject: str, checkout: Path, parent: Path
    ) -> None:
        self.checkout, self.parent = checkout, parent
        self._asked, self._options, self._subject = asked, options, subject
        self._results: dict[tuple[str, int], Path] = {}
        declared = (Catalogue(roots()).scenario(name).seeds for name in asked.scenarios)
        self.first_count = asked.seeds or max(DEFAULT_SEEDS, *declared, 0)

    def result(self, commit: str, count: int | None = None) -> Path:
        if (key := (commit, count or self.first_count)) not in self._results:
            self._results[key] = self._run(*key)
        return self._results[key]

    def _run(self, commit: str, count: int) -> Path:
        automatic.between_parts()
        code = replace(self._asked.code, sources=[f"{self._subject}={self.checkout}@{commit}"])
        plan = replace(self._asked, code=code, seeds=count).plan()
        name = commit[:12] + (f"-{count}-seeds" if count != self.first_count else "")
        return experiment.run(plan, self._options, self.parent / name, reuse=True)

    def failure(self, commit: str, count: int | None = None) -> str | None:
        try:
            result = self.result(commit, count)
        except InputError as error:
            # Once another commit has run, it is this one's tree that is at fault, and not the options.
            if not self._results:
                raise
            return str(error)
        return next((cell.error for cell in store.load(result).cells if cell.error), None)

    def compare(self, base: str, commit: str, metric: str | None, count: int | None = None) -> Comparison:
        before, after = (self.result(each, count) for each in (base, commit))
        return compare(before, after, metrics=self.metrics(store.load(before).cells, metric))

    @staticmethod
    def metrics(cells: Iterable[Cell], chosen: str | None) -> list[str]:
        estimated = any(CYCLES in cell.metrics for cell in cells)
        return [chosen] if chosen else ["instructions.total", *[CYCLES] * estimated]

    def measured(self) -> set[str]:
        """The commits that an earlier run has left a good result of."""
        found = set()
        for folder in self.parent.glob("[0-9a-f]*/"):
            with suppress(InputError):
                results = store.load(folder)
                if all(cell.status == "ok" for cell in results.cells) and self._subject in results.subjects:
                    found.add(results.subjects[self._subject].commit)
        return found
