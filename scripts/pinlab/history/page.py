"""A history's page: the cost over commits, and each step's diff."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pinlab.analysis.verdict import central
from pinlab.history.findings import Findings
from pinlab.history.search import Step
from pinlab.inputs.sources import git
from pinlab.report import comparison, figure, html, wording
from pinlab.report.figure import Figure, Json
from pinlab.report.table import Block
from pinlab.results import store
from pinlab.results.metrics import CYCLES
from pinlab.results.model import Cell
from pinlab.results.selection import short_name, varying_axes

_TOP, _PATCH_LINES, _TICKS = 15, 200, 8


@dataclass
class Entry:
    anchor: str
    badge: str
    style: str
    title: str
    remarks: list[str]
    blocks: list[Block]
    patch: str
    results: list[str]


def _anchor(step: Step) -> str:
    return f"from-{step.before[:12]}-to-{step.commit[:12]}"


def _entry(findings: Findings, step: Step, *, drift: bool) -> Entry:
    change = step.change
    plain = (
        "--no-ext-diff",
        "--no-textconv",
        "--no-color",
        "--relative",
        "--stat=100",
        *["--patch"] * (not drift),
    )
    lines = git(findings.commits.checkout, "diff", *plain, step.before, step.commit).splitlines()
    more = [f"… and {len(lines) - _PATCH_LINES:,} more lines"] * (len(lines) > _PATCH_LINES)
    where = f"Drift over {findings.span(step)} commits, up to " if drift else ""
    return Entry(
        _anchor(step),
        f"{change.figure.verdict} {wording.percent(change.percent)}",
        change.figure.verdict,
        where + findings.name(step.commit),
        [findings.size(step), *findings.remarks(step)],
        comparison.cell_blocks(change.cell, _TOP, all_metrics=True)[1:],
        "\n".join([*lines[:_PATCH_LINES], *more]),
        [side.folder.name for side in (change.comparison.base, change.comparison.new)],
    )


def _marks(findings: Findings, height_at: dict[int, float]) -> Json:
    line = findings.history.line
    # The steps of one merged branch share a place, and the first stands for them.
    steps = {line.index(step.merge or step.commit): step for step in reversed(findings.history.steps)}
    link = '<a href="#{}" target="_self">{}</a>'
    annotations = [
        {
            "x": at,
            "y": height_at[at],
            "text": link.format(_anchor(step), step.commit[:7]),
            "ax": -24,
            "ay": -24,
        }
        for at, step in steps.items()
        if at in height_at
    ]
    band = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "line": {"width": 0}, "fillcolor": "#8884"}
    failed = (line.index(commit) for commit, works in findings.history.works.items() if not works)
    return {"annotations": annotations, "shapes": [band | {"x0": at - 0.5, "x1": at + 0.5} for at in failed]}


def _figures(findings: Findings, metric: str | None) -> Iterator[Figure]:
    line = findings.history.line
    by_cell: dict[str, dict[int, Cell]] = {}
    for commit in (commit for commit, works in findings.history.works.items() if works):
        cells = store.load(findings.commits.result(commit)).cells
        for cell in cells:
            by_cell.setdefault(short_name(cell, varying_axes(cells)), {})[line.index(commit)] = cell
    ticks = sorted({round(step * (len(line) - 1) / _TICKS) for step in range(_TICKS + 1)})
    across = figure.axis(
        "commits, oldest first", tickvals=ticks, ticktext=[line[at][:7] for at in ticks], zeroline=False
    )
    for name in findings.commits.metrics(next(iter(by_cell.values())).values(), metric):
        curves = {
            label: {at: central(cell.metrics[name]) for at, cell in cells.items() if name in cell.metrics}
            for label, cells in by_cell.items()
        }
        for some in figure.legible([item for item in curves.items() if item[1]]):
            data = [
                {
                    "name": figure.label(label),
                    "x": [*points],
                    "y": [*points.values()],
                    "text": [figure.label(findings.name(line[at])) for at in points],
                    "hovertemplate": "%{text}<br>%{y:,}<extra></extra>",
                    "mode": "lines+markers",
                    "marker": figure.point_style(index) | {"size": 6},
                    "line": figure.line_style(index),
                }
                for index, (label, points) in enumerate(some)
            ]
            layout = {"xaxis": across, "yaxis": figure.axis(name), **_marks(findings, some[0][1])}
            caption = "Each point is a measured commit, and a grey band one that fails."
            yield Figure(name + ", an estimate" * (name == CYCLES), data, layout, caption, wide=True)


def write(findings: Findings, subject: str, metric: str | None, target: Path) -> None:
    entries = [_entry(findings, step, drift=False) for step in findings.history.steps]
    entries += [_entry(findings, drift, drift=True) for drift in findings.history.drifts]
    html.write(
        "history.html",
        target,
        plots=True,
        title=f"History of {subject}",
        headline=findings.headline(),
        scope=findings.scope(),
        entries=entries,
        figures=[*_figures(findings, metric)],
        failed={findings.name(commit): error for commit, error in findings.errors.items() if error},
    )
