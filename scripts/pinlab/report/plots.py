"""The plots that a scenario declares, and those that suit one which declares none."""

from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import PurePosixPath
from statistics import median

from pinlab.analysis import growth
from pinlab.analysis.verdict import central
from pinlab.report import figure, wording
from pinlab.report.figure import Figure, Json, label
from pinlab.report.runs import Runs
from pinlab.results import metrics, traces
from pinlab.results.model import Cell, Metric
from pinlab.results.presentation import Plot
from pinlab.results.selection import short_name, varying_axes

_ROWS = 32  # In one picture.
_MOST_SLICES = 5000
_MOST_POINTS = 2000


def usual(cells: Sequence[Cell]) -> dict[str, Plot]:
    first = metrics.headline(cells)[:1]
    plots = {}
    if first and (sizes := growth.size_axes(cells)):
        plots[f"{first[0]} by {sizes[0]}"] = Plot(kind="sweep", metrics=first, axis=sizes[0])
    elif first and cells[0].backend == "native":
        plots[first[0]] = Plot(kind="distribution", metrics=first)
    elif first and cells[0].backend == "exact" and len(cells) > 1:
        plots["Headline"] = Plot(kind="bars", metrics=metrics.headline(cells))
    for name in dict.fromkeys(name for cell in cells for name in cell.series):
        plots[f"Series {name}"] = Plot(kind="series", series=[name])
    return plots


def draw(runs: Runs, title: str, plot: Plot, cells: list[Cell], detailed: list[Cell]) -> Iterator[Figure]:
    """Plots with a picture for each cell are drawn for the `detailed` ones only."""
    axes = varying_axes(cells)
    if plot.kind in ("series", "timeline"):
        for cell in detailed:
            heading = f"{title}: {short_name(cell, axes)}" if axes else title
            yield from (_series if plot.kind == "series" else _timeline)(runs, heading, plot, cell)
        return
    passed = [cell for cell in cells if cell.status == "ok"]
    if plot.axis and passed and not any(plot.axis in cell.axes for cell in passed):
        runs.complain(f"the plot '{title}' names the axis '{plot.axis}', which {cells[0].scenario} lacks")
        return
    by_unit: dict[str, list[tuple[str, Cell]]] = {}
    for name, cell in ((name, cell) for name in plot.metrics for cell in passed if name in cell.metrics):
        by_unit.setdefault(wording.unit_and_clock(cell.metrics[name]), []).append((name, cell))
    painter = {"bars": _bars, "distribution": _distributions, "sweep": _sweeps}[plot.kind]
    for unit, members in by_unit.items():
        names = list(dict.fromkeys(name for name, _ in members))
        heading = title if len(by_unit) == 1 else f"{title}: {', '.join(names)}"
        yield from painter(heading, unit, plot, members, axes)


def _legend(name: str, cell: Cell, members: list[tuple[str, Cell]], axes: list[str]) -> str:
    several = any(other != name for other, _ in members)
    return " ".join([*([short_name(cell, axes)] if axes else []), *([name] if several or not axes else [])])


def _across(unit: str, plot: Plot, data: list[Json]) -> Json:
    return figure.log_axis(unit, (x for trace in data for x in trace["x"])) if plot.log else figure.axis(unit)


def _bar_groups(
    members: list[tuple[str, Cell]], axes: list[str], along: list[str]
) -> dict[str, dict[str, Metric]]:
    """By legend, and then by row."""
    others = [axis for axis in axes if axis not in along]
    groups: dict[str, dict[str, Metric]] = {}
    for name, cell in members:
        row = short_name(cell, along)
        groups.setdefault(_legend(name, cell, members, others), {})[row] = cell.metrics[name]
    return groups


def _bars(
    title: str, unit: str, plot: Plot, members: list[tuple[str, Cell]], axes: list[str]
) -> Iterator[Figure]:
    groups = _bar_groups(members, axes, [plot.axis] if plot.axis else axes)
    if len(groups) > figure.MOST_TRACES:
        # A row for each cell keeps its metrics together, and leaves no gaps in a sparse matrix.
        groups = _bar_groups(members, axes, axes)
    for some in figure.legible(list(groups.items())):
        for rows in batched(dict.fromkeys(row for _, bars in some for row in bars), _ROWS, strict=False):
            data = [
                _bar_trace(index, legend, {row: bars[row] for row in rows if row in bars})
                for index, (legend, bars) in enumerate(some)
            ]
            layout = {
                "xaxis": _across(unit, plot, data),
                "yaxis": figure.categories(rows, autorange="reversed"),
                "showlegend": len(groups) > 1,
            }
            height = figure.height_for(len(rows), 14 + 16 * len(some))
            yield Figure(title, data, layout, "Whiskers span all samples.", height)


def _bar_trace(index: int, legend: str, bars: dict[str, Metric]) -> Json:
    return {
        "type": "bar",
        "orientation": "h",
        "name": label(legend),
        "y": [label(row) for row in bars],
        "x": [central(bar) for bar in bars.values()],
        "error_x": {
            "array": [max(bar.samples) - central(bar) for bar in bars.values()],
            "arrayminus": [central(bar) - min(bar.samples) for bar in bars.values()],
            "thickness": 1,
            "width": 3,
        },
        "marker": figure.bar_style(index),
    }


def _distributions(
    title: str, unit: str, plot: Plot, members: list[tuple[str, Cell]], axes: list[str]
) -> Iterator[Figure]:
    for some in batched(members, _ROWS, strict=False):
        data = [
            {
                "type": "box",
                "name": label(_legend(name, cell, members, axes)),
                "x": cell.metrics[name].samples,
                "boxpoints": "all",
                "pointpos": 0,
                "jitter": 0.6,
                "marker": {"color": figure.colour(plot.metrics.index(name)), "size": 4, "opacity": 0.7},
            }
            for name, cell in some
        ]
        layout = {
            "xaxis": _across(unit, plot, data),
            "yaxis": {"type": "category", "autorange": "reversed"},
            "showlegend": False,
        }
        caption = "A dot for each sample; boxes span the quartiles."
        yield Figure(title, data, layout, caption, figure.height_for(len(some), 40))


def _sweeps(
    title: str, unit: str, plot: Plot, members: list[tuple[str, Cell]], axes: list[str]
) -> Iterator[Figure]:
    assert plot.axis
    others = [axis for axis in axes if axis != plot.axis]
    lines = [
        (name, line)
        for name in plot.metrics
        for line in growth.sweeps([cell for each, cell in members if each == name], plot.axis, name)
    ]
    if all(len(line) < 2 for _, line in lines):
        return
    if len(lines) > figure.MOST_TRACES:
        # Cells with one size would scatter the curves over several pictures.
        lines = [(name, line) for name, line in lines if len(line) > 1]
    for some in figure.legible(lines):
        data: list[Json] = []
        caption = "Medians. Dotted: constant + factor · size^exponent, fitted to the largest sizes."
        for index, (name, line) in enumerate(some):
            points = [(size, cell.metrics[name].samples) for size, cell in line]
            values = [median(samples) for _, samples in points]
            legend, fit = _legend(name, line[0][1], members, others), growth.fit(points)
            data.append(
                {
                    "name": label(f"{legend}: exponent {fit.exponent:.2f}" if fit else legend),
                    "x": [size for size, _ in points],
                    "y": values,
                    "mode": "lines+markers",
                    "marker": figure.point_style(index),
                    "line": {"color": figure.colour(index), "width": 1},
                    "legendgroup": str(index),
                }
            )
            if fit:
                sizes = [fit.smallest * (fit.largest / fit.smallest) ** (step / 16) for step in range(17)]
                curve = {
                    "x": sizes,
                    "y": [fit.at(size) for size in sizes],
                    "mode": "lines",
                    "hoverinfo": "skip",
                }
                style = {"color": figure.colour(index), "dash": "dot", "width": 3}
                data.append({**curve, "line": style, "showlegend": False, "legendgroup": str(index)})
            if min(values) <= 0 and "zero" not in caption:
                caption += " A value of zero has no place on this scale; see the table."
        ticks = {size: label(cell.axes[plot.axis]) for _, line in some for size, cell in line}
        across = figure.axis(plot.axis, log=True, tickvals=list(ticks), ticktext=list(ticks.values()))
        layout = {"xaxis": across, "yaxis": figure.log_axis(unit, (y for trace in data for y in trace["y"]))}
        yield Figure(title, data, {**layout, "showlegend": True}, caption, 380 + 12 * len(some))


def _series(runs: Runs, title: str, plot: Plot, cell: Cell) -> Iterator[Figure]:
    curves = {name: cell.series[name] for name in plot.series if name in cell.series}
    units = list(dict.fromkeys(curve.unit for curve in curves.values()))
    times = {f"{curve.x_unit}, {curve.clock} clock" for curve in curves.values()}
    if len(units) > 2 or len(times) > 1:
        runs.complain(f"the plot '{title}' needs series with one time scale and at most two units")
    elif curves:
        data: list[Json] = []
        for index, (name, curve) in enumerate(curves.items()):
            points = _thinned(curve.points)
            data.append(
                {
                    "name": label(f"{name} ({curve.unit})"),
                    "x": [x for x, _ in points],
                    "y": [y for _, y in points],
                    "mode": "lines" if len(points) > 1 else "markers",
                    "line": figure.line_style(index),
                    "yaxis": "y" if curve.unit == units[0] else "y2",
                }
            )
        layout = {"xaxis": figure.axis(times.pop()), "showlegend": True, "hovermode": "x unified"}
        left = (y for trace in data if trace["yaxis"] == "y" for y in trace["y"])
        layout["yaxis"] = (
            figure.log_axis(units[0], left) if plot.log else figure.axis(units[0], rangemode="tozero")
        )
        if units[1:]:
            right = {"overlaying": "y", "side": "right", "showgrid": False, "rangemode": "tozero"}
            layout["yaxis2"] = {**figure.axis(units[1]), **right}
        yield Figure(title, data, layout, "From the first seed or repeat.")


def _thinned(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Keep the lowest and the highest of each stretch, so that no dip or peak is lost."""
    if len(points) <= _MOST_POINTS:
        return points
    stretches = batched(points, 2 * len(points) // _MOST_POINTS + 1, strict=False)
    return [p for some in stretches for p in sorted({f(some, key=lambda p: p[1]) for f in (min, max)})]


def _timeline(runs: Runs, title: str, plot: Plot, cell: Cell) -> Iterator[Figure]:
    for name in cell.artifacts:
        if not PurePosixPath(name).match(plot.artifact or ""):
            continue
        if not (slices := runs.read(cell, name, traces.trace_slices)):
            continue
        shown = slices[:_MOST_SLICES]
        lanes = list(dict.fromkeys(each.lane for each in shown))
        row_of = {lane: row for row, lane in enumerate(lanes)}
        bars = {
            "type": "bar",
            "orientation": "h",
            "y": [label(each.lane) for each in shown],
            "base": [each.start - shown[0].start for each in shown],
            "x": [each.duration for each in shown],
            "hovertext": [label(f"{each.name}: {wording.number(each.duration)} µs") for each in shown],
            "hoverinfo": "text",
            "marker": {"color": [figure.colour(row_of[each.lane]) for each in shown], "line": {"width": 0}},
        }
        layout = {
            "xaxis": figure.axis("µs, in the tracing pass"),
            "yaxis": figure.categories(lanes, autorange="reversed", fixedrange=True),
            "barmode": "overlay",
        }
        cut = f"The first {len(shown):,} of {len(slices):,} slices. " if len(shown) < len(slices) else ""
        caption = f"{cut}Drag to zoom. Perfetto opens {name}."
        yield Figure(title, [bars], layout, caption, figure.height_for(len(lanes), 20), wide=True)
