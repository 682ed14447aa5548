"""Tells a change in an exact count from its spread over seeds.

That spread is often discrete (one timer tick more or less), and a t-test alone takes a lucky run of equal
steps for certainty. So every seed must also agree on the direction, and the step sets a least spread.
"""

import math
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from pinlab.analysis import student

type Samples = Sequence[float]


class Shift(NamedTuple):
    delta: float
    """The median of the differences if paired, else the difference of the medians."""
    spread: float | None
    """Half the range of what `delta` is held against; None with one seed on each side."""
    p_value: float
    separation: float
    """The distance between the two sides, in standard errors."""

    def exceeds_spread(self, level: float, sure_separation: float) -> bool:
        """Two or three seeds reach no small p-value, so a wide enough separation counts too."""
        return self.delta != 0 and (self.p_value < level or self.separation > sure_separation)


def pair_seeds(base: Sequence[int], new: Sequence[int]) -> list[tuple[int, int]] | None:
    """Positions of the seeds that both sides ran, or None where pairing would waste runs."""
    shared = [(index, new.index(seed)) for index, seed in enumerate(base) if seed in new]
    if shared and (len(shared) == len(base) == len(new) or 2 < len(shared) == min(len(base), len(new))):
        return shared
    return None


def varies(base: Samples, new: Samples) -> bool:
    return min(base) != max(base) or min(new) != max(new)


def shift(base: Samples, new: Samples, *, paired: bool) -> Shift:
    if len(base) == len(new) == 1:
        return Shift(new[0] - base[0], None, 1.0, 0.0)
    if not varies(base, new):
        delta = new[0] - base[0]
        return Shift(delta, 0, 0.0, math.inf) if delta else Shift(0, 0, 1.0, 0.0)

    least_deviation = _step(base, new) / 2
    separation = 0.0
    if min(new) > max(base) or max(new) < min(base):
        deviation = math.sqrt((_squares(base) + _squares(new)) / (len(base) + len(new) - 2))
        error = max(deviation, least_deviation) * math.sqrt(1 / len(base) + 1 / len(new))
        separation = _in_errors(sum(new) / len(new) - sum(base) / len(base), error)
    apart = student.p_value(separation, len(base) + len(new) - 2)
    if not paired:
        spread = max(max(base) - min(base), max(new) - min(new)) / 2
        return Shift(median(new) - median(base), spread, apart, separation)

    differences = sorted(after - before for before, after in zip(base, new, strict=True))
    # Pairing costs half the degrees of freedom, so take the better of both tests, and pay for trying two.
    p_value = min(1.0, 2 * min(apart, _paired_p_value(differences, least_deviation)))
    return Shift(median(differences), (differences[-1] - differences[0]) / 2, p_value, separation)


def _paired_p_value(differences: list[float], least_deviation: float) -> float:
    if differences[0] <= 0 <= differences[-1]:
        return 1.0
    middle = median(differences)
    if differences.count(middle) >= max(4, 0.8 * len(differences)):
        # Nearly every seed moved by the very same amount; a stray tick in the rest says nothing against it.
        differences = [middle] * differences.count(middle)
    count = len(differences)
    deviation = max(math.sqrt(_squares(differences) / (count - 1)), least_deviation)
    return student.p_value(_in_errors(sum(differences) / count, deviation / math.sqrt(count)), count - 1)


def _step(base: Samples, new: Samples) -> int:
    """The step by which whole counts move, if the change is made of the same steps as the noise."""
    values = [*base, *new]
    if not all(value == int(value) for value in values):
        return 0
    noise = math.gcd(*(int(v - side[0]) for side in (base, new) for v in side))
    return noise if noise and int(new[0] - base[0]) % noise == 0 else 0


def _squares(values: Samples) -> float:
    mean = sum(values) / len(values)
    return sum((value - mean) * (value - mean) for value in values)


def _in_errors(distance: float, error: float) -> float:
    return abs(distance) / error if error else math.inf
