"""Turns the clients' running totals and the link's steps into rates."""

from bisect import bisect_left
from itertools import pairwise

type Curve = list[tuple[float, float]]


def total_at(totals: Curve, time: float) -> float:
    """Between two samples, a total is taken to grow evenly."""
    if not totals[0][0] <= time <= totals[-1][0]:
        raise ValueError(f"no sample reaches {time} s; they span {totals[0][0]} to {totals[-1][0]} s")
    index = max(1, bisect_left(totals, (time, 0)))
    (before, low), (after, high) = totals[index - 1 : index + 1]
    return low + (high - low) * (time - before) / (after - before)


def megabits_per_second(totals: Curve, start: float, end: float) -> float:
    return 8e-6 * (total_at(totals, end) - total_at(totals, start)) / (end - start)


def by_second(totals: Curve, seconds: int) -> Curve:
    return [(second + 0.5, megabits_per_second(totals, second, second + 1)) for second in range(seconds)]


def capacity(rates: Curve, end: float) -> Curve:
    """The running total of bytes that a link could have carried, from its rate in bit/s at each step."""
    totals = [(rates[0][0], 0.0)]
    for (start, rate), (stop, _) in pairwise([*rates, (end, 0)]):
        totals.append((stop, totals[-1][1] + rate / 8 * (stop - start)))
    return totals
