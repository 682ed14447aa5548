"""Finds the steps and the drift along first parents, and follows a step at a merge into its branch."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import pairwise

from pinlab.errors import LabError
from pinlab.experiments.commits import Commits, describe
from pinlab.history import sampling
from pinlab.history.changes import Change, Changes
from pinlab.inputs.sources import git
from pinlab.progress import Progress, quietly

_EXPLAINED = 0.25
"""A branch's steps stand for its merge if they add up to the merge's within this part of it."""


@dataclass(frozen=True)
class Step:
    before: str
    commit: str
    change: Change
    suspects: list[str] = field(default_factory=list)
    """Commits before it that fail or were not tried, and may as well have made the step."""
    merge: str | None = None
    """The commit of the main line that brought it in."""


@dataclass
class History:
    line: list[str]
    works: dict[str, bool]
    """Of the commits of `line` that were measured, in its order."""
    steps: list[Step]
    drifts: list[Step]
    """From `before` to `commit`, with no step between."""


class Search:
    def __init__(self, commits: Commits, changes: Changes, known: Collection[str], everything: bool) -> None:
        self._commits, self._changes, self._known, self._everything = commits, changes, known, everything
        self.errors: dict[str, str | None] = {}
        """Of each commit that was measured."""

    def _git(self, *arguments: str) -> list[str]:
        return git(self._commits.checkout, *arguments).split()

    def _run(self, commit: str) -> bool:
        if commit not in self.errors:
            name = describe(self._commits.checkout, commit)
            with Progress() as progress:
                progress.say(f"[{len(self.errors) + 1}] {name}")
                # The first may have much to fetch and build.
                with quietly(bool(self.errors)):
                    self.errors[commit] = self._commits.failure(commit)
                if error := self.errors[commit]:
                    progress.say(f"  skipped: {error.strip().splitlines()[0]}")
        return not self.errors[commit]

    def _between(self, before: str, after: str) -> Change | None:
        with quietly():
            return self._changes.between(before, after)

    def _explore(self, line: list[str]) -> tuple[dict[int, bool], list[Step]]:
        known = (index for index, commit in enumerate(line) if commit in self._known)
        works = sampling.explore(
            range(len(line)) if self._everything else sampling.first_samples(len(line), known),
            lambda index: self._run(line[index]),
            lambda low, high: self._between(line[low], line[high]) is not None,
        )
        steps = [
            Step(line[low], line[high], change, line[low + 1 : high])
            for low, high in pairwise(index for index in works if works[index])
            if (change := self._between(line[low], line[high]))
        ]
        return works, steps

    def _within(self, step: Step) -> list[Step]:
        """The step itself, or those of the branch that it merged."""
        mainline, *merged = self._git("rev-parse", f"{step.commit}^@")
        if step.suspects or not step.change.sure or len(merged) != 1:
            return [step]
        branch = self._git("rev-list", "--first-parent", "--reverse", merged[0], f"^{mainline}")
        if not branch or not (start := self._git("rev-parse", f"{branch[0]}^@")[:1]):
            return [step]
        _, steps = self._explore([*start, *branch])
        # What the branch took from the main line is a step there.
        own = [one for one in steps if self._brings_news(one.commit, mainline)]
        inner = [part for one in own for part in self._within(one)]
        total = 100 * math.prod(1 + _same_figure(one, step) / 100 for one in inner) - 100
        if inner and abs(total - step.change.percent) <= _EXPLAINED * abs(step.change.percent):
            return [replace(one, merge=step.commit) for one in inner]
        return [step]

    def _brings_news(self, commit: str, mainline: str) -> bool:
        merged = self._git("rev-parse", f"{commit}^@")[1:]
        return not merged or bool(self._git("rev-list", "-1", *merged, f"^{mainline}"))

    def run(self, first: str, last: str) -> History:
        # Where `first` lies on a branch, the main line's commits before its merge do not follow from it.
        later = set(self._git("rev-list", "--ancestry-path", last, f"^{first}"))
        mainline = self._git("rev-list", "--first-parent", "--reverse", last, f"^{first}")
        line = [first, *filter(later.__contains__, mainline)]
        if not self._run(first) and not self._run(last):
            name = describe(self._commits.checkout, last)
            raise LabError(f"neither end of the range works. At {name}:\n{self.errors[last]}")
        works, steps = self._explore(line)
        good = [line[index] for index in works if works[index]]
        edges = [good[0], *(end for one in steps for end in (one.before, one.commit)), good[-1]]
        drifts = [
            Step(start, end, change)
            for start, end in zip(edges[::2], edges[1::2], strict=True)
            if start != end and (change := self._between(start, end)) and change.sure
        ]
        found = [part for step in steps for part in self._within(step)]
        return History(line, {line[index]: ok for index, ok in works.items()}, found, drifts)


def _same_figure(part: Step, whole: Step) -> float:
    """The part's change, in the cell and the metric that stand for the whole."""
    wanted = whole.change.cell.new
    for cell in part.change.comparison.cells:
        if (cell.new.scenario, cell.new.axes) == (wanted.scenario, wanted.axes):
            return cell.metrics[whole.change.metric].change_percent
    return 0
