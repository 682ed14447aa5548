"""`lab bisect`"""

import sys
from pathlib import Path
from typing import Any

import click

from pinlab.bisection import search
from pinlab.bisection.trials import Trials
from pinlab.cli import _experiment, _numbers, _running
from pinlab.cli._command_input import input_options
from pinlab.errors import LabError
from pinlab.experiments.commits import Commits, describe, ends_of_range
from pinlab.host.scratch import scratch_in_cache
from pinlab.report import comparison, table
from pinlab.results import out_folder
from pinlab.runs import execute
from pinlab.runs.jobs import RunOptions

_FUNCTIONS_SHOWN = 15


def _search(commits: Commits, good: str, bad: str, metric: str | None, threshold: float) -> int:
    checkout, trials = commits.checkout, Trials(commits, metric, threshold)
    for commit in (good, bad):
        if error := commits.failure(commit):
            raise LabError(f"both ends must work, and {describe(checkout, commit)} does not:\n{error}")

    def judge(commit: str) -> search.Verdict:
        verdict, note = trials.judge(good, commit)
        print(f"{verdict}: {describe(checkout, commit)} ({note})")
        return verdict

    if (at_end := judge(bad)) == "skip":
        raise LabError("--bad cannot be told from --good; the line above says why")
    if at_end == "good":
        raise LabError(
            f"{metric or 'the cost'} is not worse by more than {threshold:g}% at --bad, "
            "so there is nothing to find"
        )
    with scratch_in_cache():
        outcome = search.search(checkout, good, bad, judge)
    if len(outcome.suspects) == 1:
        print(f"\nThe first bad commit is {outcome.suspects[0]}\n  {describe(checkout, outcome.suspects[0])}")
    else:
        print("\nSkipped commits hide the first bad one. It is one of:")
        print(*(f"  {describe(checkout, commit)}" for commit in outcome.suspects), sep="\n")
    print(f"Against {describe(checkout, outcome.last_good)}:\n")
    step = trials.compare(outcome.last_good, outcome.first_known_bad)
    table.print_blocks(comparison.blocks(step, None, top=_FUNCTIONS_SHOWN))
    return 0 if len(outcome.suspects) == 1 else 1


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--source", required=True, metavar="SUBJECT=DIR", help="Your git checkout, which is only read.")
@click.option("--good", required=True, metavar="REV", help="A revision without the regression.")
@click.option("--bad", default="HEAD", show_default=True, metavar="REV", help="A later one with it.")
@click.option(
    "--metric",
    help="What got worse.  [default: instructions.total and cycles.total, as the gate weighs them]",
)
@click.option(
    "--threshold",
    type=_numbers.percentage,
    default=1,
    show_default=True,
    metavar="PERCENT",
    help="A commit is bad if it is worse than --good by more.",
)
@click.option("--scenario", metavar="NAME", help="Run this, instead of a command.")
@click.option("--flags", multiple=True, metavar="SUBJECT=FLAGS", help="Add flags to every build.")
@click.option(
    "--out", type=click.Path(path_type=Path), metavar="DIR", help="Gets a result folder per commit."
)
@_running.scenario_options
@_running.command_options
@input_options
@_running.cell_options
@_running.exact_options
@click.argument("arguments", nargs=-1, metavar="[-- COMMAND...]")
def command(
    source: str,
    good: str,
    bad: str,
    metric: str | None,
    threshold: float,
    scenario: str | None,
    out: Path | None,
    budget: float,
    **given: Any,
) -> None:
    """Find the commit that made a metric worse, and the functions that account for it.

    Commits that do not build or run are skipped. Where the seeds cannot decide, more are run.

    \b
    Examples:
      lab bisect --source mylib=. --good v1.0 --threshold 0.5 -- mylib-bench
      lab bisect --source wolfssl=../wolfssl --good v5.7.0-stable --scenario tls-throughput --with tls=wolfssl-plain
    """
    subject, checkout, asked = _experiment.over_commits(source, scenario, metric, given)
    good, bad = ends_of_range(checkout, {"--good": good, "--bad": bad})
    options = RunOptions(budget=budget)
    execute.check_host(options)
    parent = out or out_folder.open_folder(None)
    status = _search(Commits(asked, options, subject, checkout, parent), good, bad, metric, threshold)
    print(f"\nResults by commit: {parent}")
    sys.exit(status)
