"""The table that ends a run."""

from itertools import batched
from pathlib import Path

from pinlab.analysis import growth
from pinlab.analysis.verdict import central
from pinlab.report import memory, time_spent, wording
from pinlab.report.runs import Runs
from pinlab.report.table import COLUMNS, Block, Line, Table, print_blocks
from pinlab.results import benchmarks, metrics
from pinlab.results.model import Cell
from pinlab.results.selection import by_experiment, describe, select, varying_axes
from pinlab.results.timeline import CriticalPath

_CELLS_WITH_TIME, _STEPS = 2, 5


def print_table(cells: list[Cell]) -> None:
    print_blocks(summary(benchmarks.apart(cells), COLUMNS))


def print_news(shown: list[Cell], cells: list[Cell]) -> None:
    """What the tracing passes have added to the cells that were shown."""
    for before, cell in zip(shown, cells, strict=True):
        print_blocks([line for line in _troubles(cell) if line not in _troubles(before)])


def print_growth(folder: Path) -> None:
    """What a sweep was run for, and no table shows."""
    runs = Runs([select(folder)])
    if found := growth.find(runs.cells, runs.totals):
        print_blocks([Line("Growth", "heading"), *(Line(wording.growth(each)) for each in found)])


def print_time_spent(folder: Path) -> None:
    """Of a run with few cells, and only of those that wait."""
    runs = Runs([select(folder)])
    for cell in runs.cells if len(runs.cells) <= _CELLS_WITH_TIME else ():
        if (path := runs.detail(cell, CriticalPath)) and time_spent.is_telling(path):
            title = "Where the time went" + f" in {describe(cell)}" * (len(runs.cells) > 1)
            print_blocks([Line(""), Line(title, "alarm"), *time_spent.blocks(path, _STEPS)])


def print_holders(folder: Path) -> None:
    """Who holds the memory of a run's only cell."""
    runs = Runs([select(folder)])
    if len(runs.cells) == 1 and (found := [*memory.of_one_cell(runs, runs.cells[0], 1)]):
        print_blocks([Line(""), Line("Who holds the memory", "alarm"), *found], wrap=True)


def summary(cells: list[Cell], width: int | None = None) -> list[Block]:
    blocks: list[Block] = []
    for group in by_experiment(cells):
        whole, labels = _headline_table(group), len(varying_axes(group)) + 1
        blocks += [
            Line(wording.experiment(group), "heading"),
            *(_fitted(whole, labels, width) if width else [whole]),
        ]
        blocks += [Line(note) for note in [*wording.legend(group), *wording.caveats(group)]]
        blocks += [line for cell in group for line in _troubles(cell)]
    return blocks or [Line("No cells.")]


def _troubles(cell: Cell) -> list[Block]:
    lines: list[Block] = [Line(f"Warning: {describe(cell)}: {text}") for text in wording.warnings(cell)]
    if cell.status == "failed":
        lines += [
            Line(f"Failed: {describe(cell)}", "alarm"),
            Line(cell.error or "no error was recorded", "log"),
        ]
    return lines


def _fitted(whole: Table, labels: int, width: int) -> list[Table]:
    """A figure and its spread share a column. Figures that do not fit go into a further table."""
    columns = [[whole.header[at], *(row[at] for row in whole.rows)] for at in range(len(whole.header))]

    def table(figures: list[list[str]]) -> Table:
        header, *rows = map(list, zip(*columns[:labels], *figures, strict=True))
        return Table(header, rows, "<" * labels + ">" * len(figures))

    parts: list[list[list[str]]] = [[]]
    for (heading, *values), (_, *spreads) in batched(columns[labels:], 2, strict=True):
        room = max(map(len, spreads))
        texts = (
            value + f" {spread:<{room}}" * bool(room) for value, spread in zip(values, spreads, strict=True)
        )
        figure = [heading, *texts]
        parts += [[]] * bool(parts[-1] and table([*parts[-1], figure]).width > width)
        parts[-1].append(figure)
    return [*map(table, parts)]


def _headline_table(cells: list[Cell]) -> Table:
    axes = varying_axes(cells)
    passed = [cell for cell in cells if cell.status == "ok"]
    # Should a metric's unit or clock differ between cells, each gets a column of its own.
    columns = dict.fromkeys(
        (name, wording.unit_and_clock(cell.metrics[name]))
        for name in metrics.headline(passed)
        for cell in passed
        if name in cell.metrics
    )
    rows = []
    for cell in cells:
        row = [*(cell.axes.get(axis, "-") for axis in axes), cell.status]
        for name, unit in columns:
            metric = cell.metrics.get(name) if cell.status == "ok" else None
            if metric and metric.samples and wording.unit_and_clock(metric) == unit:
                row += [wording.number(central(metric)), wording.uncertainty(metric)]
            else:
                row += ["-", ""]
        rows.append(row)
    header = [*axes, "status", *(text for name, unit in columns for text in (f"{name}\n({unit})", ""))]
    return Table(header, rows, "<" * (len(axes) + 1) + "><" * len(columns))
