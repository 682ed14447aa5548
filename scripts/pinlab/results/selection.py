"""Some cells of a result folder, as `DIR` or `DIR:AXIS=VALUE,AXIS=VALUE` names them."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pinlab.architectures import AXIS, FIRST
from pinlab.errors import InputError, unknown
from pinlab.results import benchmarks, store
from pinlab.results.model import Cell, Results

# A value may itself hold a comma, so only one that is followed by `NAME=` separates.
_NEXT_CHOICE = re.compile(r",(?=[\w.-]+=)")
_CHOICES = re.compile(r":(?=[\w.-]+=)")


@dataclass(frozen=True)
class Selection:
    folder: Path
    results: Results
    choices: Mapping[str, str]
    cells: list[Cell]

    def __str__(self) -> str:
        return self.spelled(self.folder)

    def spelled(self, folder: Path) -> str:
        return f"{folder}:{spell(self.choices, ',')}" if self.choices else str(folder)


def labels(selections: Sequence[Selection]) -> list[str]:
    """Names that tell the selections apart and can be published: as few of each path's last parts as will do."""
    paths = [Path(os.path.abspath(each.folder)).parts[1:] for each in selections]
    for depth in (1, 2):
        names = [each.spelled(Path(*path[-depth:])) for each, path in zip(selections, paths, strict=True)]
        if len(set(names)) == len(names):
            return names
    return [f"{Path(*path[-1:])} ({number})" for number, path in enumerate(paths, 1)]


def select(folder: Path, choices: Mapping[str, str] | None = None) -> Selection:
    """Besides axes, `scenario` and `backend` can be chosen."""
    results = store.load(folder)
    cells = benchmarks.apart(results.cells)
    for axis, value in (choices or {}).items():
        known = [coordinates(cell) for cell in cells]
        values = {point[axis] for point in known if axis in point}
        if not values:
            raise InputError(f"{folder}: " + unknown("axis", axis, {name for p in known for name in p}))
        if value not in values:
            raise InputError(f"{folder}: " + unknown(f"value of {axis}", value, values))
        cells = [cell for cell, point in zip(cells, known, strict=True) if point.get(axis) == value]
    return Selection(folder, results, choices or {}, cells)


def parse(text: str) -> Selection:
    choices: dict[str, str] = {}
    if not Path(text).exists():
        for colon in _CHOICES.finditer(text):
            if Path(text[: colon.start()]).exists():
                text, choices = text[: colon.start()], parse_choices(text[colon.end() :])
                break
    path = Path(text)
    return select(path.parent if path.name == store.FILE_NAME and path.is_file() else path, choices)


def parse_choices(text: str) -> dict[str, str]:
    choices = {}
    for choice in _NEXT_CHOICE.split(text):
        axis, _, value = choice.partition("=")
        if not axis or not value or axis in choices:
            raise InputError(f"'{text}' should be AXIS=VALUE or AXIS=VALUE,AXIS=VALUE, each axis once")
        choices[axis] = value
    return choices


def architecture(cell: Cell) -> str:
    return cell.axes.get(AXIS, FIRST)


def coordinates(cell: Cell) -> dict[str, str]:
    return {"scenario": cell.scenario, "backend": cell.backend, **cell.axes}


def spell(axes: Mapping[str, str], separator: str = " ") -> str:
    return separator.join(f"{axis}={value}" for axis, value in axes.items())


def describe(cell: Cell) -> str:
    if cell.benchmark:
        return f"{cell.benchmark.name} {spell(benchmarks.suite_axes(cell))}".rstrip()
    return f"{cell.scenario} {spell(cell.axes)}".rstrip() + f" on {cell.backend}"


def varying_axes(cells: Sequence[Cell]) -> list[str]:
    names = dict.fromkeys(name for cell in cells for name in cell.axes)
    return [name for name in names if len({cell.axes.get(name) for cell in cells}) > 1]


def short_name(cell: Cell, axes: Iterable[str]) -> str:
    """Tell a cell from its fellows, given the axes on which they vary."""
    values = {axis: cell.axes[axis] for axis in axes if axis in cell.axes}
    # A bare number says nothing without its axis.
    words = [f"{axis}={value}" if not value[:1].isalpha() else value for axis, value in values.items()]
    return " ".join(words) or cell.scenario


def by_experiment(cells: Iterable[Cell]) -> list[list[Cell]]:
    """Group the cells that belong in one table: same scenario, back end and size."""
    groups: dict[tuple[str, str, str], list[Cell]] = {}
    for cell in cells:
        groups.setdefault((cell.scenario, cell.backend, cell.size), []).append(cell)
    return list(groups.values())
