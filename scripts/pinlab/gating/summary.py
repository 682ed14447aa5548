"""The gate's verdicts for people and for CI: a summary, a pull request's comment, and JUnit."""

import math
from collections import Counter
from dataclasses import dataclass, replace

from pinlab.gating.branch import TRAILER
from pinlab.gating.judgement import STATES, TRIPPING, Verdict
from pinlab.report import comparison, junit, table, wording
from pinlab.report.reasons import Reasons
from pinlab.report.table import Block, Line, Table
from pinlab.results.selection import describe

COMMENT_BYTES = 65_000
"""GitHub refuses a comment of more than 65,536 characters."""
MARK = "<!-- pinlab gate -->"
_CELLS_IN_OPENING, _FINDINGS_OF_A_CELL, _NOTES, _TOP = 8, 3, 8, 8
_WIDEST, _LOG_LINES = 240, 30


def _clipped(block: Block) -> Block:
    """A template's name or a build's log can be of any length."""

    def clip(text: str) -> str:
        return text if len(text) <= _WIDEST else f"{text[: _WIDEST - 1]}…"

    if isinstance(block, Table):
        return replace(block, rows=[[*map(clip, row)] for row in block.rows])
    return replace(block, text="\n".join(map(clip, block.text.splitlines()[:_LOG_LINES])))


def _culprits(verdict: Verdict) -> list[str]:
    if not verdict.compared or not (diff := verdict.compared.functions):
        return []
    sign = -1 if verdict.state == "better" else 1
    return Reasons(verdict.compared, verdict.compared.explained, diff.changes).culprits(sign)


@dataclass(frozen=True)
class Summary:
    verdicts: list[Verdict]
    percent: float
    base: str
    """Its short name and subject."""
    notes: list[str]

    @property
    def tripped(self) -> bool:
        return any(one.state in TRIPPING for one in self.verdicts)

    def _heading(self) -> str:
        limit, gravest = f"{self.percent:g}%", self.verdicts[0].state
        return {
            "failed": "Gate failed: a cell does not run",
            "worse": f"Gate failed: worse by more than {limit}",
            "unsure": f"Gate failed: unsure, may be worse by more than {limit}",
            "not compared": "Gate failed: a cell cannot be compared",
            "accepted": "Gate passed, with an accepted change",
            "better": "Gate passed: better",
            "new": f"Gate passed: nothing that the base has is worse by more than {limit}",
            "same": f"Gate passed: nothing is worse by more than {limit}",
        }[gravest]

    def _lines_of(self, verdict: Verdict) -> list[Block]:
        found = "; ".join(verdict.findings[:_FINDINGS_OF_A_CELL])
        lines: list[Block] = [
            Line(f"{describe(verdict.cell)}: {verdict.state}. {found}".rstrip(". "), "alarm")
        ]
        lines += [Line(text, "item") for text in _culprits(verdict)]
        if one := verdict.acceptance:
            lines.append(Line(f"{one.commit} accepts up to {one.percent:g}%: {one.reason}", "item"))
        return lines

    def _advice(self) -> list[Block]:
        sizes = [
            change.worst_loss_percent
            for one in self.verdicts
            if one.state in ("worse", "unsure") and one.compared
            for name, change in one.compared.metrics.items()
            if any(text.startswith(f"{name} ") for text in one.findings)
        ]
        largest = max(sizes, default=self.percent)
        if math.isinf(largest) or not any(one.state in TRIPPING[1:] for one in self.verdicts):
            return []
        line = f"{TRAILER}: {math.ceil(largest)}% THE REASON"
        return [Line("If this is meant, say so in a commit's message on this branch:"), Line(line, "log")]

    def opening(self) -> list[Block]:
        telling = [one for one in self.verdicts if one.state != "same"]
        states = Counter(one.state for one in self.verdicts)
        tally = ", ".join(f"{states[state]} {state}" for state in STATES if states[state])
        doubts = [f"In doubt: {describe(one.cell)}: {text}" for one in self.verdicts for text in one.doubts]
        blocks: list[Block] = [Line(self._heading(), "heading")]
        blocks += [line for one in telling[:_CELLS_IN_OPENING] for line in self._lines_of(one)]
        blocks.append(Line(f"{wording.plural(len(self.verdicts), 'cell')}: {tally}. The base is {self.base}"))
        blocks += [Line(text) for text in [*self.notes[:_NOTES], *doubts[:_NOTES]]]
        return [*map(_clipped, [*blocks, *self._advice()])]

    @staticmethod
    def detail(verdict: Verdict) -> list[Block]:
        if verdict.compared:
            return [*map(_clipped, comparison.cell_blocks(verdict.compared, _TOP))]
        blocks: list[Block] = [Line(f"{describe(verdict.cell)}: {verdict.state}", "heading")]
        return [*map(_clipped, blocks + [Line(verdict.error or "", "log")] * bool(verdict.error))]

    def comment(self) -> str:
        text = f"{table.markdown(self.opening())}\n<details><summary>Figures, functions and lines</summary>\n"
        room = COMMENT_BYTES - len(text.encode())
        for shown, verdict in enumerate(self.verdicts):
            section = f"\n{table.markdown(self.detail(verdict))}"
            if (room := room - len(section.encode())) < 0:
                text += f"\nThe report has {wording.plural(len(self.verdicts) - shown, 'more cell')}.\n"
                break
            text += section
        return f"{text}\n</details>\n\n{MARK}\n"

    def junit(self) -> str:
        def case(one: Verdict) -> junit.Case:
            said = [*one.findings, *(_culprits(one) if one.state in TRIPPING else ()), *one.doubts]
            text = "\n".join([f"{one.state}: {said[0]}" if said else one.state, *said[1:], one.error or ""])
            return junit.Case(one.cell, one.state in TRIPPING, text.strip())

        return junit.document([*map(case, self.verdicts)])
