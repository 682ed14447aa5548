"""`lab gate`"""

import sys
from pathlib import Path
from typing import Any

import click

from pinlab.cli import _completion, _experiment, _numbers, _running
from pinlab.cli._command_input import input_options
from pinlab.declarations.catalogue import Catalogue
from pinlab.declarations.scenarios import MAX_SEEDS
from pinlab.errors import InputError
from pinlab.experiments import commits
from pinlab.gating import branch, rounds, sides, summary
from pinlab.gating.judgement import Judge
from pinlab.host.scratch import scratch_in_cache
from pinlab.report import html, overwriting, table
from pinlab.results import out_folder, store
from pinlab.roots import roots
from pinlab.runs import execute
from pinlab.runs.jobs import RunOptions

_REPORT, _JUNIT, _COMMENT = "report.html", "junit.xml", "comment.md"
_DETAILED_CELLS = 4


def _scenarios_of(lab: Path | None) -> tuple[str, ...]:
    folders = Catalogue(roots()).scenario_folders
    if not (
        own := [name for name, folder in folders.items() if lab and folder.is_relative_to(lab / "tests")]
    ):
        raise InputError(
            "say what to measure: scenarios after BASE, or -- COMMAND. `lab gate --help` has examples"
        )
    return tuple(sorted(own))


def _open(out: Path | None) -> Path:
    """An earlier verdict must not outlive a gate that stops half way."""
    if out is None:
        return out_folder.open_folder(None)
    for name in (rounds.BASE, rounds.BRANCH):
        out_folder.check_usable(out / name)
    for name in (_REPORT, _JUNIT):
        overwriting.check(out / name)
    if (out / _COMMENT).exists() and summary.MARK.encode() not in (out / _COMMENT).read_bytes():
        raise InputError(f"{out / _COMMENT} was not written by `lab gate`; move it, or name another --out")
    if (out / store.FILE_NAME).exists():
        raise InputError(f"--out: {out} holds a result of another command; name a new or empty folder")
    for name in (_REPORT, _JUNIT, _COMMENT):
        (out / name).unlink(missing_ok=True)
    return out


@click.command(cls=_running.CommandAfterDashes)
@click.argument("base")
@click.argument(
    "names", nargs=-1, metavar="[SCENARIO]... [-- COMMAND...]", shell_complete=_completion.scenarios
)
@click.option(
    "--fail-above",
    type=_numbers.percentage,
    default=1,
    show_default=True,
    metavar="PERCENT",
    help="Exit with 1 if a figure is or may be worse by more.",
)
@click.option("--metric", "metrics", multiple=True, metavar="NAME", help="Judge only this metric or glob.")
@click.option(
    "--max-seeds",
    type=click.IntRange(1, MAX_SEEDS),
    default=commits.MOST_SEEDS,
    show_default=True,
    metavar="COUNT",
    help="An unsure cell gets more seeds, up to so many.",
)
@click.option(
    "--max-time",
    type=_numbers.seconds,
    default=600,
    show_default=True,
    metavar="SECONDS",
    help="After so long, no more seeds are added.",
)
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="[default: lab-results/TIME]")
@_running.own_code_options
@_running.scenario_options
@_running.command_options
@input_options
@_running.cell_options
@_running.exact_options
def command(
    base: str,
    names: tuple[str, ...],
    fail_above: float,
    metrics: tuple[str, ...],
    max_seeds: int,
    max_time: float,
    out: Path | None,
    budget: float,
    **given: Any,
) -> None:
    """Measure the working tree and its merge base with BASE, and fail if it costs more.

    BASE is a revision in the repository of --source, or else of the lab. With neither scenarios nor a command, it runs
    the lab's own scenarios. It leaves report.html, junit.xml, and comment.md for a pull request.

    \b
    Examples:
      lab gate origin/main --source mylib=. -- mylib-bench
      lab gate origin/main tls-throughput --source wolfssl=. --with tls=wolfssl-intelasm
      lab gate origin/main --fail-above 0.5
    """
    lab = sides.own_lab()
    asked = _experiment.described(names or (() if given["arguments"] else _scenarios_of(lab)), given)
    options = RunOptions(budget=budget)
    found = branch.find(next(iter(sides.working_trees(asked.code.sources)), lab or Path.cwd()), base)
    execute.check_host(options)
    with scratch_in_cache():
        both = sides.Sides(asked, found)
        out = _open(out)
        judge = Judge(fail_above, metrics, found.acceptances)
        verdicts = rounds.settle(both, judge, rounds.Budget(max_seeds, max_time), options, out)
    told = summary.Summary(
        verdicts, fail_above, commits.describe(found.top, found.base), found.notes + both.notes
    )
    store.write_output(out / _COMMENT, told.comment().encode())
    store.write_output(out / _JUNIT, told.junit().encode())
    html.write_report([*[out / rounds.BASE] * bool(both.base), out / rounds.BRANCH], out / _REPORT)
    shown = [one for one in verdicts if one.state != "same" or len(verdicts) == 1][:_DETAILED_CELLS]
    table.print_blocks([*(block for one in shown for block in told.detail(one)), *told.opening()])
    print(f"\nReport:  {out / _REPORT}\nComment: {out / _COMMENT}")
    sys.exit(1 if told.tripped else 0)
