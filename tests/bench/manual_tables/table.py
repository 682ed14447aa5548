"""What a table's definition is written in."""

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pinlab import paths
from pinlab.declarations import matrix
from pinlab.declarations.catalogue import Catalogue
from pinlab.results.model import Cell

from .figures import Figures, StoredCell

_CATALOGUE = Catalogue((paths.ROOT,))

type Rows = list[list[str]]
type Layout = Callable[[Figures], Rows]
type Entry = Callable[[Figures], str]
type Cells = Mapping[str, Mapping[str, str]]
"""A label for each cell, and the values of axes that select it."""


@dataclass(frozen=True)
class Table:
    name: str
    commands: Mapping[str, str]
    """Arguments of `lab`, by label. They run in turn in one folder, each with `--out LABEL`; a `compare` is
    kept as JSON. `{root}` is the checkout."""
    layout: Layout
    """The heading, and then the rows."""
    extract: Callable[[Path, Cell], Mapping[str, float]] | None = None
    """More metrics for a cell, from the files in its result folder."""
    prepare: Callable[[Path], None] | None = None
    """Fills the folder before the first command."""
    gather: Callable[[Path], list[StoredCell]] | None = None
    """Takes the place of running `commands` once each, for a table that runs them its own way."""


def run(scenario: str, options: str = "", **axes: str) -> str:
    return " ".join(["run", scenario, *(f"--with {k}={v}" for k, v in axes.items()), options]).strip()


def counted(scenario: str, options: str = "", **axes: str) -> str:
    """Cells of the full size, as `lab check --full` leaves them in the store. Other axes have their default."""
    declared = _CATALOGUE.scenario(scenario)
    choices = matrix.default_choices(declared, matrix.axis_values(declared, _CATALOGUE))
    defaults = {name: value for name, [value] in choices.items()}
    return run(scenario, f"--size full --seeds 1 {options}", **defaults | axes)


def timed(scenario: str, **axes: str) -> str:
    return run(scenario, "--backend native --budget 3", **axes)


def each(axis: str, values: str, label: str = "={}=") -> Cells:
    return {label.format(value): {axis: value} for value in values.split(",")}


def row_for_each(corner: str, cells: Cells, columns: Mapping[str, Entry]) -> Layout:
    return lambda figures: [
        [corner, *columns],
        *(
            [label, *(entry(figures.at(**axes)) for entry in columns.values())]
            for label, axes in cells.items()
        ),
    ]


def column_for_each(corner: str, cells: Cells, rows: Mapping[str, Entry]) -> Layout:
    turned = row_for_each(corner, cells, rows)
    return lambda figures: [list(row) for row in zip(*turned(figures), strict=True)]


def count(metric: str, digits: int = 0, *, unit: str = "", per: float = 1, **axes: str) -> Entry:
    return lambda figures: f"{figures.at(**axes).mean(metric, unit) / per:,.{digits}f}"


def spread(metric: str) -> Entry:
    return lambda figures: f"±{figures.spread_percent(metric):.3f}%"


def change(metric: str, axis: str, base: str, new: str) -> Entry:
    def entry(figures: Figures) -> str:
        before, after = (figures.at(**{axis: value}).mean(metric) for value in (base, new))
        return f"{after / before - 1:+.1%}"

    return entry


def timing(metric: str, unit: str, digits: int = 0, **axes: str) -> Entry:
    def entry(figures: Figures) -> str:
        median, interval_percent = figures.at(**axes).timing(metric, unit)
        return f"{median:,.{digits}f} ±{interval_percent:.0f}%"

    return entry


def joined(separator: str, *entries: Entry) -> Entry:
    return lambda figures: separator.join(filter(None, (entry(figures) for entry in entries)))


def of_run(label: str, entry: Entry) -> Entry:
    return lambda figures: entry(figures.at(run=label))


def only(entry: Entry, axis: str, values: str) -> Entry:
    """Blank for the axis's other values."""
    return lambda figures: entry(figures) if figures.where[axis] in values.split(",") else ""


def published(scenario: str, name: str, per: float = 1) -> Entry:
    """A figure that the scenario declares. Blank for a cell that has none. `name` may hold `{AXIS}`."""

    def entry(figures: Figures) -> str:
        file = paths.ROOT / "tests/scenarios" / scenario / "scenario.toml"
        declared = tomllib.loads(file.read_text())["published"][name.format_map(figures.where)]
        value = (
            declared["values"].get(figures.where[declared["axis"]])
            if "axis" in declared
            else declared["value"]
        )
        return "" if value is None else f"{value / per:,.10g}"

    return entry
