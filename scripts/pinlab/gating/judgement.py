"""The gate's verdict on each cell, and on the branch."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from pinlab.analysis import gate, matching
from pinlab.analysis.compare import CellComparison, Comparison, compare
from pinlab.analysis.verdict import SMALL_PERCENT
from pinlab.gating.branch import Acceptance
from pinlab.results.model import Cell
from pinlab.results.selection import Selection, select

type State = Literal["failed", "worse", "unsure", "not compared", "accepted", "better", "new", "same"]

STATES: tuple[State, ...] = ("failed", "worse", "unsure", "not compared", "accepted", "better", "new", "same")
"""The gravest first."""
TRIPPING = STATES[:4]


@dataclass
class Verdict:
    cell: Cell
    state: State
    findings: list[str] = field(default_factory=list)
    """Without the cell's name."""
    error: str | None = None
    compared: CellComparison | None = None
    doubts: list[str] = field(default_factory=list)
    acceptance: Acceptance | None = None
    undecided: bool = False
    seeds_needed: int | None = None

    @property
    def size(self) -> float:
        changes = self.compared.metrics.values() if self.compared else ()
        return max((abs(one.loss_percent) for one in changes if one.changed), default=0)


@dataclass(frozen=True)
class Judge:
    percent: float
    metrics: tuple[str, ...]
    acceptances: list[Acceptance]

    def verdicts(self, base: Path | None, branch: Path) -> list[Verdict]:
        """The gravest first."""
        old, new = select(base) if base else None, select(branch)
        matched = matching.match(old.cells if old else [], new.cells)
        found = [self._failed(cell) or Verdict(cell, "new") for cell in matched.only_new]
        found += [self._gap(cell, "the branch no longer has it") for cell in matched.only_base]
        for before, after in matched.pairs:
            if failed := self._failed(after):
                found.append(failed)
            elif before.status == "failed":
                found.append(replace(self._gap(after, "it failed in the base"), error=before.error))
        if good := [pair for pair in matched.pairs if pair[0].status == pair[1].status == "ok"]:
            assert old
            whole = self._compare(old, new, good)
            found += [self._judge(replace(whole, cells=[cell])) for cell in whole.cells]
        return sorted(found, key=lambda one: (STATES.index(one.state), -one.size))

    def _compare(self, old: Selection, new: Selection, pairs: list[tuple[Cell, Cell]]) -> Comparison:
        before = replace(old, cells=list({id(cell): cell for cell, _ in pairs}.values()))
        after = replace(new, cells=[cell for _, cell in pairs])
        return compare(before, after, metrics=self.metrics, small_percent=min(SMALL_PERCENT, self.percent))

    def _acceptance(self, cell: Cell) -> Acceptance | None:
        return max((one for one in self.acceptances if one.covers(cell.scenario)), default=None)

    def _failed(self, cell: Cell) -> Verdict | None:
        if cell.status == "ok":
            return None
        error = (cell.error or "").strip() or "no error was recorded"
        return Verdict(cell, "failed", [error.splitlines()[0]], error)

    def _gap(self, cell: Cell, cause: str) -> Verdict:
        acceptance = self._acceptance(cell)
        return Verdict(cell, "accepted" if acceptance else "not compared", [cause], acceptance=acceptance)

    def _judge(self, comparison: Comparison) -> Verdict:
        [compared] = comparison.cells
        judged = gate.judge(comparison, self.percent, named=False)
        verdict = Verdict(compared.new, "same", compared=compared, doubts=judged.doubts)
        # A branch may add a figure, and --metric may name one that only some scenarios have.
        added = [name for name in compared.one_sided_metrics if name not in compared.base.metrics]
        if added or (self.metrics and not compared.metrics and not compared.one_sided_metrics):
            kept = replace(
                compared, one_sided_metrics=[n for n in compared.one_sided_metrics if n not in added]
            )
            if not kept.metrics and not kept.one_sided_metrics:
                return replace(
                    verdict, state="new" if added else "same", doubts=["no chosen metric is compared"]
                )
            comparison = replace(comparison, cells=[kept])
            judged = gate.judge(comparison, self.percent, named=False)
        verdict.findings = [*judged.regressions, *judged.undecided, *judged.gaps]
        if judged.tripped and (acceptance := self._acceptance(compared.new)):
            allowed = max(self.percent, acceptance.percent)
            judged = gate.judge(comparison, allowed, allow_missing=True, named=False)
            verdict.state, verdict.acceptance = "accepted", acceptance
            verdict.findings = [*judged.regressions, *judged.undecided, *judged.gaps] or verdict.findings
        verdict.undecided, verdict.seeds_needed = bool(judged.undecided), judged.seeds_needed
        if judged.tripped:
            verdict.state = (
                "worse" if judged.regressions else "unsure" if judged.undecided else "not compared"
            )
        elif judged.gains and verdict.state == "same":
            verdict.state, verdict.findings = "better", judged.gains
        return verdict
