"""The gate's verdicts for people and for CI: a summary, a pull request's comment, and JUnit."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace

from pinlab.analysis.judge import STATES, CellVerdict, Verdict
from pinlab.analysis.memory_rules import is_memory, worst_rise
from pinlab.analysis.not_run import NotRun
from pinlab.report import junit, memory, table, verdicts, wording
from pinlab.report.table import Block, Line, Table
from pinlab.results.selection import describe
from pinlab.revisions.branch import TRAILER, scope

COMMENT_BYTES = 65_000
"""GitHub refuses a comment of more than 65,536 characters."""
MARK = "<!-- pinlab gate -->"
_CELLS_IN_OPENING, _CELLS_WITH_FIGURES, _NOTES, _TOP = 8, 2, 8, 8
_WIDEST, _LOG_LINES = 240, 30


def _clipped(block: Block) -> Block:
    """A template's name or a build's log can be of any length."""

    def clip(text: str) -> str:
        return text if len(text) <= _WIDEST else f"{text[: _WIDEST - 1]}…"

    if isinstance(block, Table):
        return replace(block, rows=[[*map(clip, row)] for row in block.rows])
    return replace(block, text="\n".join(map(clip, block.text.splitlines()[:_LOG_LINES])))


@dataclass(frozen=True)
class Summary:
    verdict: Verdict
    base: str
    """Its short name and subject."""
    notes: list[str]
    not_run: NotRun = field(default_factory=NotRun)

    def heading(self) -> str:
        if not self.not_run.functions:
            same_on = " or ".join(self.not_run.same_on)
            return self._outcome() + f"; no changed code ran on {same_on}, where no function differs" * bool(
                same_on
            )
        unseen = verdicts.not_run_headline(self.not_run)
        if self.verdict.state in ("same", "new", "renamed"):
            return f"Gate passed, but {unseen}"
        return f"{self._outcome()}; {unseen}"

    def _outcome(self) -> str:
        limit = f"{self.verdict.rules.percent:g}%"
        return {
            "failed": "Gate failed: a cell does not run",
            "worse": f"Gate failed: worse by more than {limit}",
            "not compared": "Gate failed: a cell cannot be compared",
            "removed": "Gate failed: a benchmark was removed",
            "renamed": f"Gate passed: nothing is worse by more than {limit}",
            "unsure": f"Gate passed, but unsure: {verdicts.unsure(self.verdict)}",
            "accepted": "Gate passed, with an accepted change",
            "better": "Gate passed: better",
            "new": f"Gate passed: nothing that the base has is worse by more than {limit}",
            "same": f"Gate passed: nothing is worse by more than {limit}",
        }[self.verdict.state]

    def _advice(self) -> list[Block]:
        acceptable = [one for one in self.verdict.cells if one.state in ("worse", "not compared", "removed")]
        grounds = [(each, is_memory(one.cell, each.metric)) for one in acceptable for each in one.grounds]
        others = [each for each, of_memory in grounds if not of_memory]
        sizes = (each.change.worst_loss_percent for each in others if each.change)
        if math.isinf(largest := max(sizes, default=self.verdict.rules.percent)) or not acceptable:
            return []
        only = acceptable[0].cell.benchmark if len(acceptable) == 1 else None
        lines = [f"{TRAILER}: {math.ceil(largest)}% {scope(only.name) if only else ''}THE REASON"] * bool(
            others
        )
        if rises := [worst_rise(each.change) for each, of_memory in grounds if of_memory and each.change]:
            lines.append(f"{TRAILER}: {memory.size(max(rises), up=True)} of memory: THE REASON")
        advice = "If this is meant, say so in a commit's message on this branch:"
        return [Line(advice), Line("\n".join(lines), "log")]

    def opening(self, *, figures: bool = False) -> list[Block]:
        cells = self.verdict.cells
        telling = [
            one
            for one in cells
            if one.state != "same" and not (one.cell.benchmark and one.state == "not judged")
        ]
        blocks: list[Block] = [Line(self.heading(), "heading")]
        for index, one in enumerate(telling[:_CELLS_IN_OPENING]):
            blocks += verdicts.lines(one) + (
                verdicts.figures(one) * (figures and index < _CELLS_WITH_FIGURES)
            )
        if figures and len(cells) == 1 and not telling:
            blocks += verdicts.figures(cells[0])
        blocks += verdicts.not_run_lines(self.not_run)
        states = Counter(one.state for one in cells)
        tally = ", ".join(f"{states[state]} {state}" for state in STATES if states[state])
        most = max(len(one.cell.seeds) for one in cells)
        seeds = f", up to {wording.plural(most, 'seed')}" * (cells[0].cell.backend == "exact" and most > 0)
        doubts = [
            f"In doubt: {describe(one.cell)}: {each.text}" for one in cells for each in one.of_kind("doubt")
        ]
        kind = "benchmark" if all(one.cell.benchmark for one in cells) else "cell"
        blocks.append(Line(f"{wording.plural(len(cells), kind)}{seeds}: {tally}. The base is {self.base}"))
        blocks += [
            Line(text) for text in [*self.notes[:_NOTES], *doubts[:_NOTES], *self._warnings()[:_NOTES]]
        ]
        return [*map(_clipped, [*blocks, *self._advice()])]

    def _warnings(self) -> list[str]:
        sides = (self.verdict.comparison.base, self.verdict.comparison.new)
        said = (
            f"Warning: {text}" for side in sides for cell in side.cells for text in wording.warnings(cell)
        )
        return [*dict.fromkeys(said)]

    def comment(self) -> str:
        text = f"{table.markdown(self.opening())}\n<details><summary>Figures, functions and lines</summary>\n"
        room = COMMENT_BYTES - len(text.encode())
        for shown, one in enumerate(self.verdict.cells):
            section = f"\n{table.markdown([*map(_clipped, verdicts.details(one, _TOP))])}"
            if (room := room - len(section.encode())) < 0:
                text += f"\nThe report has {wording.plural(len(self.verdict.cells) - shown, 'more cell')}.\n"
                break
            text += section
        return f"{text}\n</details>\n\n{MARK}\n"

    def junit(self) -> str:
        def case(one: CellVerdict) -> junit.Case:
            failed = self.verdict.fails(one)
            first = f"{verdicts.state(one)}: {verdicts.grounds(one)}".removesuffix(": ")
            said = [first, *(verdicts.culprits(one) if failed else ())]
            said += [each.text for each in one.of_kind("doubt")]
            return junit.Case(one.cell, failed, "\n".join([*said, one.error or ""]).strip())

        return junit.document([*map(case, self.verdict.cells)])
