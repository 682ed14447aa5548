"""How a cost grows with a size axis, and which functions make it grow faster than the size."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import linear_regression, median
from typing import NamedTuple

from pinlab.analysis.functions import Totals
from pinlab.results import metrics
from pinlab.results.model import Cell
from pinlab.results.selection import by_experiment, varying_axes

SUPERLINEAR = 1.3
_SHAPES = ((0.8, "sublinear"), (SUPERLINEAR, "linear"), (1.7, "superlinear"), (2.4, "quadratic"))
# A fraction needs a unit, or versions such as 6.12 would pass for sizes.
_SIZE = re.compile(r"(\d{1,18})|(\d{1,18}(?:\.\d+)?) ?(?:([kKMG])(i?)B?|B)")
_FITTED_POINTS = 4
# A linear term that gives way to a quadratic one bends by under 0.5, even with sizes a factor of ten apart.
_LARGEST_BEND = 0.6


class Fit(NamedTuple):
    """`constant + factor * (size / largest) ** exponent`, from the size `smallest` on."""

    exponent: float
    shape: str
    constant: float
    factor: float
    smallest: float
    largest: float

    def at(self, size: float) -> float:
        return self.constant + self.factor * math.pow(size / self.largest, self.exponent)


class GrowingFunction(NamedTuple):
    name: str
    object: str
    exponent: float
    share_percent: float
    """Of all instructions at the largest size."""


@dataclass(frozen=True)
class Growth:
    scenario: str
    backend: str
    axes: dict[str, str]
    """The other axes, which stay fixed along the sweep."""
    axis: str
    metric: str
    fit: Fit
    functions: list[GrowingFunction]


def parse_size(text: str) -> float | None:
    """`256`, `16kB` (16,000) or `16KiB` (16,384) as a number; None for anything that is no positive size."""
    if not (found := _SIZE.fullmatch(text)):
        return None
    power = "KMG".index(found[3].upper()) + 1 if found[3] else 0
    return float(found[1] or found[2]) * math.pow(1024 if found[4] else 1000, power) or None


def size_axes(cells: Sequence[Cell]) -> list[str]:
    """The axes that have at least three sizes, spanning a factor of four."""
    found = []
    for axis in varying_axes(cells):
        sizes = {parse_size(value) for cell in cells if (value := cell.axes.get(axis, "")) != "0"}
        known = [size for size in sizes if size]
        if len(known) == len(sizes) >= 3 and max(known) >= 4 * min(known):
            found.append(axis)
    return found


def sweeps(cells: Sequence[Cell], axis: str, metric: str) -> list[list[tuple[float, Cell]]]:
    """The lines of cells that differ only on `axis`, each ordered by size."""
    lines: dict[frozenset[tuple[str, str]], dict[float, Cell]] = {}
    for cell in cells:
        if cell.status == "ok" and metric in cell.metrics and (size := parse_size(cell.axes.get(axis, ""))):
            others = frozenset(item for item in cell.axes.items() if item[0] != axis)
            lines.setdefault(others, {})[size] = cell
    return [sorted(line.items()) for line in lines.values()]


def fit(points: Sequence[tuple[float, Sequence[float]]]) -> Fit | None:
    """Fit samples by ascending size. None with under three sizes, or a value that is not positive.

    A constant is fitted too, since start-up flattens a plain log-log slope. Only the largest sizes count,
    since that is where the leading term shows.
    """
    points = points[-_FITTED_POINTS:]
    sizes, values = [size for size, _ in points], [median(samples) for _, samples in points]
    if len(points) < 3 or min(values) <= 0:
        return None
    ends = (sizes[0], sizes[-1])
    noise = max(
        median(abs(sample - middle) for sample in samples) / middle
        for (_, samples), middle in zip(points, values, strict=True)
    )
    if max(values) / min(values) - 1 <= max(0.02, 8 * noise):
        return Fit(0.0, "flat", 0.0, median(values), *ends)
    scaled = [size / sizes[-1] for size in sizes]
    if all(after > before for before, after in pairwise(values)):
        exponent = _exponent(scaled, values)
        if exponent < SUPERLINEAR or not _crosses_a_step(scaled, values):
            shape = next((name for limit, name in _SHAPES if exponent < limit), "worse than quadratic")
            return Fit(exponent, shape, *_least_squares(scaled, values, exponent)[1:], *ends)
    slope, offset = linear_regression([math.log(x) for x in scaled], [math.log(y) for y in values])
    falling = all(after <= before for before, after in pairwise(values))
    return Fit(slope, "falling" if falling else "irregular", 0.0, math.exp(offset), *ends)


def find(cells: Sequence[Cell], totals: Callable[[Cell], Totals | None]) -> list[Growth]:
    """The growth of each headline cost along each size axis, with the functions behind a superlinear one."""
    found = []
    for group in by_experiment(cells):
        wanted = dict.fromkeys([*metrics.headline(group), "instructions.total"])
        for axis, name in ((axis, name) for axis in size_axes(group) for name in wanted):
            for line in sweeps(group, axis, name):
                first = line[0][1]
                metric = first.metrics[name]
                if metric.better != "lower" or metric.clock == "emulated":
                    continue
                if fitted := fit([(size, cell.metrics[name].samples) for size, cell in line]):
                    steep = fitted.exponent >= SUPERLINEAR and metric.clock == "instructions"
                    others = {key: value for key, value in first.axes.items() if key != axis}
                    # The functions are the whole cell's, and would mislead beside PART.instructions.
                    whole = name.startswith("instructions") or "." not in name
                    functions = _growing_functions(line, totals) if steep and whole else []
                    found.append(Growth(first.scenario, first.backend, others, axis, name, fitted, functions))
    return found


def _exponent(sizes: list[float], values: list[float]) -> float:
    def best(exponents: list[float]) -> float:
        return min(exponents, key=lambda exponent: _least_squares(sizes, values, exponent)[0])

    rough = best([step / 10 for step in range(1, 41)])
    return round(best([rough + step / 100 for step in range(-9, 10)]), 2)


def _crosses_a_step(sizes: list[float], values: list[float]) -> bool:
    """A steep power fits a step closely, but not with one exponent at both ends."""
    return abs(_exponent(sizes[:3], values[:3]) - _exponent(sizes[-3:], values[-3:])) > _LARGEST_BEND


def _least_squares(sizes: list[float], values: list[float], exponent: float) -> tuple[float, float, float]:
    """Error, constant and factor of the best fit by relative error, with a constant that is not negative."""
    rows = [(1 / y, x**exponent / y) for x, y in zip(sizes, values, strict=True)]
    uu, uv, vv = sum(u * u for u, _ in rows), sum(u * v for u, v in rows), sum(v * v for _, v in rows)
    u1, v1 = sum(u for u, _ in rows), sum(v for _, v in rows)
    determinant = uu * vv - uv * uv
    constant = max(0.0, (u1 * vv - v1 * uv) / determinant) if determinant > 0 else 0.0
    factor = (v1 - constant * uv) / vv
    return sum((constant * u + factor * v - 1) ** 2 for u, v in rows), constant, factor


def _growing_functions(
    line: list[tuple[float, Cell]], totals: Callable[[Cell], Totals | None]
) -> list[GrowingFunction]:
    profiles = [(size, profile) for size, cell in line[-_FITTED_POINTS:] if (profile := totals(cell))]
    if not profiles:
        return []
    at_largest = {key: median(values) for key, values in profiles[-1][1].counts.items()}
    whole = sum(at_largest.values())
    growing = []
    for key in sorted(
        (k for k, count in at_largest.items() if count > whole / 100), key=lambda k: -at_largest[k]
    ):
        fitted = fit([(size, profile.counts.get(key, [0])) for size, profile in profiles])
        if fitted and fitted.exponent >= SUPERLINEAR:
            growing.append(
                GrowingFunction(key.name, key.object, fitted.exponent, 100 * at_largest[key] / whole)
            )
    return growing[:5]
