"""`lab compare`."""

import json

import click

from pinlab.analysis import gate
from pinlab.analysis.compare import compare
from pinlab.analysis.verdict import INTERLEAVED_NOISE_PERCENT, NOISE_PERCENT
from pinlab.cli import _numbers
from pinlab.errors import InputError
from pinlab.report import comparison as rendering
from pinlab.report import table
from pinlab.results import selection


@click.command()
@click.argument("base")
@click.argument("new")
@click.option(
    "--fail-above",
    type=_numbers.percentage,
    metavar="PERCENT",
    help="Exit with 1 if a metric is worse by more than this, or something could not be compared.",
)
@click.option(
    "--metric", "metrics", multiple=True, metavar="NAME", help="Only this metric or glob. Repeatable."
)
@click.option("--allow-missing", is_flag=True, help="Let cells and metrics on one side only pass the gate.")
@click.option(
    "--noise",
    type=_numbers.percentage,
    metavar="PERCENT",
    help=f"The least change in a timing that is believed. By default {NOISE_PERCENT:g} between runs, "
    f"and {INTERLEAVED_NOISE_PERCENT:g} within one.",
)
@click.option(
    "--top", type=click.IntRange(1), default=15, metavar="N", help="Functions to show for each cell."
)
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull-request comment.")
def command(
    base: str,
    new: str,
    fail_above: float | None,
    metrics: tuple[str, ...],
    allow_missing: bool,
    noise: float | None,
    top: int,
    as_json: bool,
    markdown: bool,
) -> None:
    """Say what changed between two results, and in which functions.

    BASE and NEW are result folders, or some cells of one: DIR:AXIS=VALUE[,AXIS=VALUE].

    \b
    Examples:
      lab compare before after
      lab compare out:tls=openssl out:tls=gnutls
      lab compare main branch --fail-above 0.5 --metric instructions.total --markdown
    """
    if as_json and markdown:
        raise InputError("choose one of --json and --markdown")
    comparison = compare(selection.parse(base), selection.parse(new), metrics=metrics, noise_percent=noise)
    outcome = None if fail_above is None else gate.judge(comparison, fail_above, allow_missing=allow_missing)
    if as_json:
        click.echo(json.dumps(rendering.as_json(comparison, outcome), indent=1, allow_nan=False))
    elif markdown:
        click.echo(table.markdown(rendering.blocks(comparison, outcome, top)), nl=False)
    else:
        table.print_blocks(rendering.blocks(comparison, outcome, top))
    if comparison.failures or (outcome and outcome.tripped):
        raise SystemExit(1)
