"""A history for the terminal and for programs."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from pinlab.analysis.verdict import finite
from pinlab.experiments.commits import Commits
from pinlab.history.search import History, Step
from pinlab.inputs.sources import git
from pinlab.report import comparison, wording
from pinlab.report.reasons import Reasons
from pinlab.report.table import Block, Line
from pinlab.results.selection import describe

FORMAT = 1
_TOP = 10


@cache
def _subject(commits: Commits, commit: str) -> str:
    return git(commits.checkout, "log", "-1", "--no-show-signature", "--format=%s", commit).strip()


def _reasons(step: Step) -> Reasons | None:
    cell = step.change.cell
    return Reasons(cell, cell.explained, cell.functions.changes) if cell.functions else None


@dataclass(frozen=True)
class Findings:
    history: History
    commits: Commits
    threshold: float
    errors: dict[str, str | None]

    def name(self, commit: str) -> str:
        return wording.printable(f"{commit[:12]} {_subject(self.commits, commit)}")

    def size(self, step: Step) -> str:
        cell = step.change.cell
        names = sorted(cell.metrics, key=lambda name: name != step.change.metric)
        figures = ", ".join(f"{name} {wording.percent(cell.metrics[name].change_percent)}" for name in names)
        return figures + (f", in {describe(cell.new)}" if len(step.change.comparison.cells) > 1 else "")

    def remarks(self, step: Step) -> list[str]:
        reasons = _reasons(step)
        said = reasons.culprits(1 if step.change.percent > 0 else -1) if reasons else []
        said += [f"Merged by {self.name(step.merge)}"] if step.merge else []
        if step.suspects:
            count = wording.plural(len(step.suspects), "commit")
            said.append(
                f"Or the {count} before it, from {self.name(step.suspects[0])}, where the subject fails"
            )
        return said

    def span(self, drift: Step) -> int:
        return self.history.line.index(drift.commit) - self.history.line.index(drift.before)

    def headline(self) -> str:
        steps = wording.plural(sum(step.change.sure for step in self.history.steps), "step")
        return f"{steps} past {self.threshold:g}% in {wording.plural(len(self.history.line) - 1, 'commit')}"

    def scope(self) -> str:
        failed = sum(map(bool, self.errors.values()))
        text = f"{len(self.errors)} measured" + (f", of which {failed} failed" if failed else "")
        working = [commit for commit, works in self.history.works.items() if works]
        if (working[0], working[-1]) != (self.history.line[0], self.history.line[-1]):
            text += (
                f". Only {working[0][:12]} to {working[-1][:12]} is covered, since an end of the range fails"
            )
        hidden = ". A change and its revert can hide between two of them; --all measures each"
        return f"{text}{hidden * (len(self.history.works) < len(self.history.line))}."

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [Line(self.headline(), "heading")]
        for step in self.history.steps:
            blocks.append(Line(f"{self.name(step.commit)}: {wording.verdict(step.change.figure)}", "alarm"))
            blocks += [Line(text, "item") for text in [self.size(step), *self.remarks(step)]]
        for drift in self.history.drifts:
            where = f"{drift.before[:12]} to {drift.commit[:12]}"
            blocks.append(Line(f"Drift over {self.span(drift)} commits, {where}", "alarm"))
            blocks += [Line(text, "item") for text in [self.size(drift), *self.remarks(drift)]]
        return [*blocks, Line(self.scope())]

    def _change_json(self, step: Step) -> dict[str, Any]:
        leading = step.change.cell
        details = comparison.cell_json(leading, _TOP, all_functions=False)
        return {
            "change_percent": finite(step.change.percent),
            "metric": step.change.metric,
            "verdict": step.change.figure.verdict,
            **{key: details[key] for key in ("scenario", "axes", "metrics", "cycles")},
            "functions": details["functions"][:_TOP],
            "results": [
                str(side.folder.name) for side in (step.change.comparison.base, step.change.comparison.new)
            ],
        }

    def _step_json(self, step: Step) -> dict[str, Any]:
        named = {"commit": step.commit, "subject": wording.printable(_subject(self.commits, step.commit))}
        return (
            named
            | self._change_json(step)
            | {"before": step.before, "merge": step.merge, "suspects": step.suspects}
        )

    def as_json(self) -> dict[str, Any]:
        history = self.history
        return {
            "format": FORMAT,
            "from": history.line[0],
            "to": history.line[-1],
            "threshold_percent": self.threshold,
            "steps": [self._step_json(step) for step in history.steps if step.change.sure],
            "unsure": [self._step_json(step) for step in history.steps if not step.change.sure],
            "drift": [
                {"from": one.before, "to": one.commit, "commits": self.span(one), **self._change_json(one)}
                for one in history.drifts
            ],
            "measured": list(self.errors),
            "failed": [{"commit": commit, "error": error} for commit, error in self.errors.items() if error],
        }
