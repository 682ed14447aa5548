"""`lab history`"""

import json
from pathlib import Path
from typing import Any

import click

from pinlab.cli import _experiment, _numbers, _running
from pinlab.cli._command_input import input_options
from pinlab.declarations.scenarios import MAX_SEEDS
from pinlab.errors import InputError
from pinlab.experiments.commits import Commits, ends_of_range
from pinlab.files import locked, short_key
from pinlab.history import page
from pinlab.history.changes import Changes
from pinlab.history.findings import Findings
from pinlab.history.search import Search
from pinlab.report import overwriting, table
from pinlab.results import out_folder, store
from pinlab.runs import execute
from pinlab.runs.jobs import RunOptions

_PAGE, _DATA = "history.html", "history.json"


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--source", required=True, metavar="SUBJECT=DIR", help="Your git checkout, which is only read.")
@click.option("--from", "first", required=True, metavar="REV", help="The oldest commit.")
@click.option("--to", "last", default="HEAD", show_default=True, metavar="REV", help="The newest.")
@click.option(
    "--threshold",
    type=_numbers.percentage,
    default=1,
    show_default=True,
    metavar="PERCENT",
    help="A larger change by one commit is a step.",
)
@click.option("--metric", help="The cost.  [default: instructions.total and cycles.total]")
@click.option(
    "--all", "everything", is_flag=True, help="Measure every commit, so that no revert hides a step."
)
@click.option(
    "--max-seeds",
    type=click.IntRange(1, MAX_SEEDS),
    default=12,
    show_default=True,
    metavar="COUNT",
    help="Two commits that cannot be told apart get more seeds, up to so many.",
)
@click.option("--scenario", metavar="NAME", help="Run this, instead of a command.")
@click.option("--flags", multiple=True, metavar="SUBJECT=FLAGS", help="Add flags to every build.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Gets the page, and a result folder per commit.  [default: in lab-results]",
)
@_running.scenario_options
@_running.command_options
@input_options
@_running.cell_options
@_running.exact_options
@click.argument("arguments", nargs=-1, metavar="[-- COMMAND...]")
def command(
    source: str,
    first: str,
    last: str,
    threshold: float,
    metric: str | None,
    everything: bool,
    max_seeds: int,
    scenario: str | None,
    as_json: bool,
    out: Path | None,
    budget: float,
    **given: Any,
) -> None:
    """Find every commit in a range that changed the cost, and the functions and lines that account for it.

    It measures only as many commits as it takes. Run it again to go on after a stop, or to take in new commits.

    \b
    Examples:
      lab history --source mylib=. --from v1.0 -- mylib-bench
      lab history --source wolfssl=../wolfssl --from v5.7.0-stable --scenario tls-throughput --with tls=wolfssl-plain
    """
    subject, checkout, asked = _experiment.over_commits(source, scenario, metric, given)
    first, last = ends_of_range(checkout, {"--from": first, "--to": last})
    options = RunOptions(budget=budget)
    execute.check_host(options)
    out = out or out_folder.DEFAULT_PARENT / f"history-{short_key(subject, str(checkout), repr(asked))[:8]}"
    overwriting.check(out / _PAGE)
    if (out / _DATA).exists() and not (out / _PAGE).exists():
        raise InputError(f"{out / _DATA} has no {_PAGE} beside it; move it, or name another --out")
    out.mkdir(parents=True, exist_ok=True)
    commits = Commits(asked, options, subject, checkout, out)
    search = Search(commits, Changes(commits, metric, threshold, max_seeds), commits.measured(), everything)
    try:
        with locked(out, f"another `lab history` that writes to {out}"):
            findings = Findings(search.run(first, last), commits, threshold, search.errors)
    except KeyboardInterrupt as interrupt:
        interrupt.__notes__ = [f"The same command goes on from what is in {out}"]
        raise
    document = json.dumps(findings.as_json(), indent=1, allow_nan=False)
    page.write(findings, subject, metric, out / _PAGE)
    store.write_output(out / _DATA, f"{document}\n".encode())
    if as_json:
        print(document)
    else:
        table.print_blocks(findings.blocks())
    click.echo(f"\nPage: {out / _PAGE}", err=as_json)
