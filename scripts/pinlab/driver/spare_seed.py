"""A long job hardly differs between seeds, and each takes long. So if its first seeds agree, the next is left out."""

from collections.abc import Sequence

from pinlab.backends.plan import Plan
from pinlab.driver import second_pass
from pinlab.driver.passes import Pass

_LEAST_INSTRUCTIONS = 500_000_000
_MOST_APART = 0.0025
"""A quarter of the gate's default threshold."""


def _agree(figures: Sequence[int]) -> bool:
    return max(figures) - min(figures) <= _MOST_APART * min(figures)


def is_needless(plan: Plan, before: Sequence[Pass]) -> bool:
    """These totals say nothing of a suite's single benchmarks, nor of the time on several processors."""
    counts = [sum(one.counts.instructions.values()) if one.counts else 0 for one in before]
    timings = [one.timing for one in before if one.timing]
    return (
        min(counts) >= _LEAST_INSTRUCTIONS
        and _agree(counts)
        and not any(one.findings.benchmarks or second_pass.is_wanted(plan, one) for one in before)
        and _agree([sum(one.nanoseconds.values()) for one in timings] or [0])
    )
