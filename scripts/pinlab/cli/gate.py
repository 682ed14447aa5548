"""`lab gate`"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from pinlab.cli import _completion, _judging, _running
from pinlab.cli._sections import WithSections
from pinlab.errors import InputError
from pinlab.judging import measuring, not_run, rounds
from pinlab.judging.checkout import Revision
from pinlab.judging.side import Side
from pinlab.progress import Progress
from pinlab.report import html, overwriting, verdicts
from pinlab.report.gate import GateOutcome
from pinlab.results import out_folder, store
from pinlab.revisions import branch, gate_summary
from pinlab.runs.jobs import RunOptions

_BASE, _BRANCH = "base", "branch"
_REPORT, _JUNIT, _COMMENT = "report.html", "junit.xml", "comment.md"
_FORMAT = 1


def _open(out: Path | None) -> Path:
    """An earlier verdict must not outlive a gate that stops half way."""
    if out is None:
        return out_folder.open_folder(None)
    for name in (_BASE, _BRANCH):
        out_folder.check_usable(out / name)
    for name in (_REPORT, _JUNIT):
        overwriting.check(out / name)
    if (out / _COMMENT).exists() and gate_summary.MARK.encode() not in (out / _COMMENT).read_bytes():
        raise InputError(f"{out / _COMMENT} was not written by `lab gate`; move it, or name another --out")
    if (out / store.FILE_NAME).exists():
        raise InputError(f"--out: {out} holds a result of another command; name a new or empty folder")
    for name in (_REPORT, _JUNIT, _COMMENT):
        (out / name).unlink(missing_ok=True)
    return out


def _measuring(name: str, side: Side, options: RunOptions, out: Path) -> measuring.Measure:
    def measure(seeds: measuring.Seeds, iterations: measuring.Iterations) -> Path:
        Progress().say(f"Measuring {name}")
        if seeds or iterations:
            out_folder.discard(out)
        return measuring.measure(side, seeds, iterations, options, out)

    return measure


class _Command(_running.CommandAfterDashes, WithSections):
    pass


@click.command(cls=_Command)
@click.argument("base")
@click.argument(
    "names", nargs=-1, metavar="[SCENARIO]... [-- COMMAND...]", shell_complete=_completion.scenarios
)
@_judging.options
def command(base: str, names: tuple[str, ...], out: Path | None, **given: Any) -> None:
    """Measure the working tree and its merge base with BASE, and fail if it costs more.

    BASE is a revision in the repository of --source, or else of the lab. With neither scenarios nor a command, it runs
    the lab's own scenarios. It leaves report.html, junit.xml, and comment.md for a pull request.

    \b
    Examples:
      lab gate origin/main --source mylib=. -- mylib-bench
      lab gate origin/main tls-throughput --source wolfssl=. --with tls=wolfssl-intelasm
      lab gate origin/main --threshold 0.5
    """
    asked = _judging.Question.of(given, names)
    checkout, found = asked.checkout, branch.find(asked.checkout.top, base)
    side, revision = checkout.tracked_only(asked.side), Revision(checkout, found.base)
    before, out = revision.with_everything(side), _open(out)
    verdict = rounds.settle(
        _measuring("the base", before, asked.options, out / _BASE),
        _measuring("the working tree", side, asked.options, out / _BRANCH),
        replace(asked.rules, acceptances=found.acceptances),
        asked.budget,
    )
    unseen = not_run.find(before, side, verdict.comparison)
    notes = [*found.notes, *revision.notes(side)]
    told = gate_summary.Summary(verdict, checkout.describe(found.base), notes, unseen)
    store.write_output(out / _COMMENT, told.comment().encode())
    store.write_output(out / _JUNIT, told.junit().encode())
    head = checkout.describe("HEAD")
    outcome = GateOutcome(
        verdict.passed, told.heading(), asked.rules.percent, told.base, head, told.opening()
    )
    measured = (verdict.comparison.base, verdict.comparison.new)
    html.write_report([one.folder for one in measured if one.cells], out / _REPORT, outcome)
    asked.answer(
        told.opening(figures=True),
        verdict.cells,
        lambda: {
            "format": _FORMAT,
            "base": found.base,
            **verdicts.as_json(verdict),
            "notes": notes,
            "headline": told.heading(),
            "not_run": verdicts.not_run_json(unseen),
        },
        f"Report:  {out / _REPORT}\nComment: {out / _COMMENT}",
    )
    sys.exit(0 if verdict.passed else 1)
