"""`lab check`"""

import sys
import time
from collections.abc import Callable

import click

from pinlab import paths
from pinlab.checks import flake, linters, tests
from pinlab.checks.ledger import Ledger
from pinlab.checks.scope import Scope
from pinlab.checks.tally import Tally
from pinlab.errors import InputError
from pinlab.host import cache_use, readiness
from pinlab.sharding import splitting

PARTS = ("linters", "flake", "tests")


def _give_up_cache() -> None:
    """Pruning may now drop what the check has used. What every check needs goes last: the ledger has the rest."""
    flake.mark_as_used()
    cache_use.mark(*(paths.cache() / "tools").glob("host+dev-*/"))
    time.sleep(0.05)  # Longer than a tick of the clock that files have.
    cache_use.begin_again()


@click.command()
@click.option(
    "--full", is_flag=True, help="Also build every variant, run every full-size cell, and the slow tests."
)
@click.option("--only", type=click.Choice(PARTS), multiple=True, help="Run this part alone.")
@click.option(
    "--all-linters", is_flag=True, help="Fail where a linter is not installed, instead of skipping it."
)
@click.option(
    "--match",
    "patterns",
    metavar="GLOB",
    multiple=True,
    help="Run only the checks with such a name, as in 'cells.keystore*' or 'tests/full/*'.",
)
@click.option("--shard", metavar="I/N", default="1/1", help="Run the Ith of N parts, for one of N CI jobs.")
@click.option("--fresh", is_flag=True, help="Run the slow tests again, although they have passed before.")
def command(
    full: bool, only: tuple[str, ...], all_linters: bool, patterns: tuple[str, ...], shard: str, fresh: bool
) -> None:
    """Check pinlab itself: linters, every scenario at quick size, and the tests.

    Run again, it passes over the builds and slow tests that have passed with the same inputs. A full check takes hours.

    \b
    Examples:
      lab check
      lab check --full --shard 2/4
      lab check --full --match 'cells.dbus-*'
    """
    if not (paths.ROOT / "tests/unit").is_dir():
        raise InputError("this pinlab was installed without its tests; run scripts/lab check in a checkout")
    scope = Scope(splitting.parse(shard), Ledger(paths.cache() / "passed", fresh), patterns, full)
    readiness.require_usable_host()
    tally = Tally()
    steps: dict[str, Callable[[], None]] = {
        "linters": lambda: linters.run(tally, all_linters) if scope.take(["linters"]) else None,
        "flake": lambda: flake.run(tally, scope),
        "tests": lambda: tests.run(tally, scope),
    }
    for part in only or PARTS:
        start = time.monotonic()
        steps[part]()
        print(f"({part}: {time.monotonic() - start:.0f} s)\n")
    if "flake" in (only or PARTS):
        _give_up_cache()
    for pattern in set(patterns) - scope.matched:
        tally.add(f"--match {pattern}", "no check has such a name; cells.* and tests/full/* need --full")
    for name in tally.failures:
        print(f"FAILED {name}")
    if full:
        print(scope.ledger)
    print(tally)
    sys.exit(1 if tally.failures else 0)
