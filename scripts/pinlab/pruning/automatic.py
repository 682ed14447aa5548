"""Prunes the cache when a command ends, and between the parts of a long one."""

from collections.abc import Iterator
from contextlib import contextmanager

from pinlab.errors import LabError
from pinlab.host import cache_bound, cache_use
from pinlab.progress import Progress

_LEFT = 0.9
"""Of the bound. The room spares the next commands a pruning each."""
_estimates: list[cache_bound.Estimate] = []


def _prune_if_due(limit: float) -> None:
    if not _estimates or _estimates[-1].update() <= limit:
        return
    from pinlab.pruning import prune  # Slow to import, and rarely needed.

    try:
        outcome = prune.prune(prune.Rules(limit, _LEFT * limit))
        cache_bound.note_size(outcome.size)
    except (LabError, OSError) as error:  # The command has done its work, and its status must say so.
        Progress().say(f"lab: warning: cannot prune the cache: {error}")
        return
    if outcome.freed and outcome.size + outcome.freed.total() > limit:
        freed, bound = map(cache_bound.spelled, (outcome.freed.total(), limit))
        Progress().say(f"Freed {freed} of the cache, which PINLAB_CACHE_LIMIT bounds to {bound}")


@contextmanager
def around_command() -> Iterator[None]:
    limit = cache_bound.limit()
    try:
        with cache_use.as_running_command():
            _estimates.append(cache_bound.Estimate())
            yield
    except (SystemExit, LabError):
        _prune_if_due(limit)
        raise
    except KeyboardInterrupt:  # Whoever stops a command does not want to wait.
        for estimate in _estimates:
            estimate.update()
        raise
    _prune_if_due(limit)


def between_parts() -> None:
    """The command still needs what it has used since the last call, and nothing older."""
    _prune_if_due(cache_bound.limit())
    cache_use.begin_again()
