"""`lab gc`"""

import math

import click

from pinlab import paths
from pinlab.errors import InputError
from pinlab.host import cache_bound
from pinlab.host.cache_bound import spelled
from pinlab.pruning import prune

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def _age(text: str) -> float:
    if not text[:-1].isdecimal() or text[-1] not in _SECONDS:
        raise InputError(f"--older-than: '{text}' is no age; give one with its unit, such as 30m, 12h or 7d")
    return int(text[:-1]) * _SECONDS[text[-1]]


@click.command()
@click.option(
    "--limit",
    metavar="SIZE",
    help=f"What to leave at most.  [default: $PINLAB_CACHE_LIMIT, or {cache_bound.DEFAULT}]",
)
@click.option("--older-than", metavar="AGE", help="Also drop what has not been used for so long.")
@click.option("--downloads", is_flag=True, help="Also drop all downloads. What was made from them stays.")
def command(limit: str | None, older_than: str | None, downloads: bool) -> None:
    """Drop from the cache what was least recently used, and say what that freed.

    Nothing that a running command needs is dropped. All that is can be fetched or built again.

    \b
    Examples:
      lab gc --limit 3GB
      lab gc --older-than 14d
    """
    bound = cache_bound.limit() if limit is None else cache_bound.parse(limit, "--limit")
    outcome = prune.prune(prune.Rules(bound, bound, _age(older_than) if older_than else math.inf, downloads))
    cache_bound.note_size(outcome.size)
    print(f"Freed {spelled(outcome.freed.total())}." if outcome.freed else "Nothing was freed.")
    for kind, size in outcome.freed.most_common():
        print(f"  {spelled(size):>8}  {kind}")
    print(f"{paths.cache()} takes {spelled(outcome.size)}, of a bound of {spelled(bound)}.")
    if outcome.held_back:
        print("What a running command may need was left.")
