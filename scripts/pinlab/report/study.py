"""The questions that a scenario declares, answered from its cells."""

from collections.abc import Iterable
from dataclasses import dataclass

from pinlab.analysis import verdict
from pinlab.analysis.compare import compare_cells
from pinlab.analysis.verdict import MetricChange, central
from pinlab.architectures import AXIS
from pinlab.report import wording
from pinlab.report.runs import Runs
from pinlab.report.table import Table
from pinlab.results.model import Cell
from pinlab.results.presentation import Finding
from pinlab.results.selection import short_name, spell, varying_axes

_MOST_CELLS = 12


@dataclass(frozen=True)
class Answer:
    title: str
    table: Table
    published: str


def answers(runs: Runs, declared: Iterable[Finding], cells: list[Cell]) -> list[Answer]:
    """None for a question whose cells or metrics this run lacks."""
    found = []
    for finding in declared:
        fitting = [cell for cell in cells if _fits(cell, finding)]
        for group in _groups(fitting, finding):
            names = [name for name in finding.metrics if all(name in cell.metrics for cell in group)]
            # Without a comparison, what a guest has merely counted is a figure even on an emulated clock.
            if names := [n for n in names if not finding.axis or group[0].metrics[n].clock != "emulated"]:
                others = [axis for axis in varying_axes(fitting) if axis not in varying_axes(group)]
                fixed = {axis: group[0].axes[axis] for axis in others if axis in group[0].axes}
                title = finding.title + (f" ({spell(fixed)})" if fixed else "")
                found.append(Answer(title, _table(runs, finding, group, names), finding.published))
    return found


def _fits(cell: Cell, finding: Finding) -> bool:
    """A cell on the default kernel has no such axis, but names it among its variants."""
    variants = cell.provenance.get("variants")
    return all(
        cell.axes.get(axis) == value
        or (axis == "kernel" and isinstance(variants, dict) and f"linux-{value}" in variants)
        for axis, value in finding.where.items()
    )


def _groups(cells: list[Cell], finding: Finding) -> list[list[Cell]]:
    """Cells that are compared differ on that axis alone. The first value must be among them."""
    if not (axis := finding.axis):
        # The title may claim something of all of them.
        return [cells] if 0 < len(cells) <= _MOST_CELLS and all(c.status == "ok" for c in cells) else []
    groups: dict[frozenset[tuple[str, str]], list[Cell]] = {}
    for value in finding.values:
        for cell in (cell for cell in cells if cell.axes.get(axis) == value and cell.status == "ok"):
            groups.setdefault(frozenset(cell.axes.items() - {(axis, value)}), []).append(cell)
    return [group for group in groups.values() if group[1:] and group[0].axes[axis] == finding.values[0]]


def _table(runs: Runs, finding: Finding, cells: list[Cell], names: list[str]) -> Table:
    base, axes, rows = cells[0], varying_axes(cells), []
    for cell in cells:
        changes: dict[str, MetricChange] = {}
        if finding.axis not in (None, AXIS) and cell is not base:
            noise = verdict.usual_noise(cell, same_run=runs.folder(base) == runs.folder(cell))
            changes = compare_cells(base, cell, names, noise).metrics
            verdict.settle_timings(changes.values())
        figures = (
            wording.number(central(cell.metrics[name])) + _against(changes.get(name)) for name in names
        )
        rows.append([short_name(cell, axes)] * bool(axes) + [*figures])
    heads = [f"{name}\n{wording.unit_and_clock(base.metrics[name])}" for name in names]
    return Table([finding.axis or "cell"] * bool(axes) + heads, rows, "<" * bool(axes) + ">" * len(names))


def _against(change: MetricChange | None) -> str:
    """A large change is a factor, as studies give it."""
    if change is None:
        return ""
    low, high = sorted((change.base, change.new))
    if low > 0 and high >= 1.25 * low:
        size = f"{high / low:,.2f} times {'as much' if change.new > change.base else 'less'}"
    else:
        size = wording.percent(change.change_percent)
    return f"\n{size}" + ("" if change.changed else f", {change.verdict}")
