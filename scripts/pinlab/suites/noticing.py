"""Tells whether an unknown command's work depends on the clock, from its run and one with a clock twice as fast.

A loop that the clock ends then lasts as long, and makes half the turns. One that only reads the clock, or has a limit
that it stays within, makes the same turns or lasts longer.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from pinlab.backends.exact.clocks import Log, Loop

HURRY_NS = 100_000
"""After each so long, the fast clock skips as much."""
_LEAST_SHARE = 0.1
_MOST_LEFT = 0.75
"""Of work that should halve."""
_LEAST_SAVED = 0.35
"""Of the time in timed loops, half of which should be."""


class Finding(NamedTuple):
    loops: Sequence[Loop] = ()
    """That read the clock until a time is up."""
    alarms: bool = False
    calibrates: bool = False
    """It chooses its work by the clock, in rounds that differ."""


def _waits(log: Log) -> int:
    return sum(ring.rung - ring.set for ring in log.rings)


def is_suspect(log: Log, elapsed: int) -> bool:
    # Without calls, the reads that time the command have one reader, and look like a turn of a loop.
    looped = sum(loop.duration for loop in log.loops if loop.longest_turn < elapsed)
    return max(_waits(log), looped) >= _LEAST_SHARE * elapsed


def _by_reader(log: Log) -> dict[int, list[Loop]]:
    ordered = sorted(log.loops, key=lambda loop: loop.key)
    return {key: [*loops] for key, loops in groupby(ordered, lambda loop: loop.key)}


def _is_timed(usual: Loop, hurried: Loop) -> bool:
    slack = usual.duration / 10 + 2 * usual.longest_turn + 2 * HURRY_NS
    return abs(hurried.duration - usual.duration) <= slack and hurried.turns <= _MOST_LEFT * usual.turns


def _is_uneven(loop: Loop) -> bool:
    return loop.longest_turn >= max(2 * loop.duration / loop.turns, loop.duration / 50, 10 * HURRY_NS)


def compare(usual: Log, hurried: Log) -> Finding:
    saved = usual.work - hurried.work
    if usual.rings and len(usual.rings) == len(hurried.rings) and saved >= (1 - _MOST_LEFT) * _waits(usual):
        return Finding(alarms=True)
    partners = _by_reader(hurried)
    timed = sorted(
        loop
        for key, loops in _by_reader(usual).items()
        for loop, partner in zip(loops, partners.get(key, ()), strict=False)
        if _is_timed(loop, partner) and not _is_uneven(loop)
    )
    outermost = [a for a in timed if not any(b.first < a.first and a.last < b.last for b in timed)]
    # A runtime's collector has loops that look so by chance, or that pace themselves. The command then works as much.
    spent = sum(loop.duration for loop in outermost)
    if spent >= _LEAST_SHARE * usual.work and saved >= _LEAST_SAVED * min(spent, usual.work):
        return Finding(outermost)
    uneven = any(map(_is_uneven, usual.loops))
    return Finding(calibrates=uneven and saved >= (1 - _MOST_LEFT) * usual.work)
