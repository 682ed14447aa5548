"""bpftrace's histograms and counts, with the cells side by side."""

import math
from collections import Counter
from collections.abc import Iterator

from pinlab.report import figure
from pinlab.report.figure import Figure, label
from pinlab.report.runs import Runs
from pinlab.results import traces
from pinlab.results.model import Cell
from pinlab.results.selection import short_name

_MOST_KEYS = 12


def draw(runs: Runs, cells: list[Cell], axes: list[str]) -> Iterator[Figure]:
    histograms: dict[str, dict[str, list[traces.Bucket]]] = {}
    counts: dict[str, dict[str, dict[str, float]]] = {}
    probed = [(cell, trace) for cell in cells for trace in cell.traces if trace.tool == "bpftrace"]
    for cell, trace in probed:
        if maps := runs.read(cell, trace.path, traces.bpftrace_maps):
            legend = short_name(cell, axes) + (" (lost events)" if trace.lost_events else "")
            for name, buckets in maps.histograms.items():
                histograms.setdefault(f"{name} ({trace.name} on {trace.node})", {})[legend] = buckets
            for name, values in maps.counts.items():
                counts.setdefault(f"{name} ({trace.name} on {trace.node})", {})[legend] = values
    for title, by_cell in counts.items():
        yield from (_counts(title, dict(some)) for some in figure.legible(list(by_cell.items())))
    for title, buckets_by_cell in histograms.items():
        yield from (_histogram(title, dict(some)) for some in figure.legible(list(buckets_by_cell.items())))


def _histogram(title: str, by_cell: dict[str, list[traces.Bucket]]) -> Figure:
    edges = sorted({(bucket.low, bucket.high) for buckets in by_cell.values() for bucket in buckets})
    data = [
        {
            "type": "bar",
            "name": label(legend),
            "x": [label(_bucket_name(bucket.low, bucket.high)) for bucket in buckets],
            "y": [bucket.events for bucket in buckets],
            "marker": figure.bar_style(index),
        }
        for index, (legend, buckets) in enumerate(by_cell.items())
    ]
    layout = {
        "xaxis": figure.categories([_bucket_name(*edge) for edge in edges]),
        "yaxis": figure.axis("events"),
    }
    return Figure(title, data, layout)


def _counts(title: str, by_cell: dict[str, dict[str, float]]) -> Figure:
    largest: Counter[str] = Counter()
    for values in by_cell.values():
        largest.update({key: math.ceil(abs(value)) for key, value in values.items()})
    keys = [key for key, _ in largest.most_common(_MOST_KEYS)]
    data = [
        {
            "type": "bar",
            "orientation": "h",
            "name": label(legend),
            "y": [label(key) for key in keys if key in values],
            "x": [values[key] for key in keys if key in values],
            "marker": figure.bar_style(index),
        }
        for index, (legend, values) in enumerate(by_cell.items())
    ]
    layout = {"yaxis": figure.categories(keys, autorange="reversed")}
    caption = f"The largest {len(keys)} of {len(largest)} keys." if len(keys) < len(largest) else ""
    return Figure(title, data, layout, caption, figure.height_for(len(keys), 12 + 8 * len(by_cell)))


def _bucket_name(low: float, high: float) -> str:
    if math.isinf(low):
        return f"≤ {_binary(high)}"
    if math.isinf(high):
        return f"≥ {_binary(low)}"
    return _binary(low) if low == high else f"[{_binary(low)}, {_binary(high + 1)})"


def _binary(value: float) -> str:
    """As bpftrace prints it: 16K for 16,384."""
    for suffix, size in (("G", 1 << 30), ("M", 1 << 20), ("K", 1 << 10)):
        if value and value % size == 0:
            return f"{value // size:.0f}{suffix}"
    return f"{value:.0f}"
