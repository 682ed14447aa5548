"""A picture as plotly.js takes it. The page adds the colours of its theme."""

import html
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched
from typing import Any

from pinlab.report.wording import printable

type Json = dict[str, Any]

# Okabe and Ito's colours, which stay apart under every common colour blindness. Shape repeats what they say.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999", "#b5a800")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "star", "triangle-down", "cross")
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
_PATTERNS = ("", "/", ".", "\\", "x", "-", "|", "+")
MOST_TRACES = len(_COLOURS)


@dataclass
class Figure:
    title: str
    data: list[Json]
    layout: Json = field(default_factory=dict)
    caption: str = ""
    height: int = 340
    wide: bool = False


def label(text: str) -> str:
    """plotly reads tags, links among them, in every label."""
    return html.escape(printable(text), quote=False)


def axis(title: str, *, log: bool = False, **more: object) -> Json:
    scale = {"type": "log", "tickformat": "~s"} if log else {"type": "linear"}
    return {"title": {"text": label(title)}, **scale, **more}


def log_axis(title: str, values: Iterable[float]) -> Json:
    """Left to itself, plotly labels every digit of a decade, and 90 runs into 100."""
    shown = [value for value in values if value > 0] or [1]
    span = max(shown) / min(shown)
    if span < 3:
        return axis(title, log=True, nticks=5)
    return axis(title, log=True, dtick="D2" if span < 1000 else 1)


def categories(names: Sequence[str], **more: object) -> Json:
    return {"type": "category", "categoryorder": "array", "categoryarray": [label(n) for n in names], **more}


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def point_style(index: int) -> Json:
    return {"color": colour(index), "symbol": _SYMBOLS[index % len(_SYMBOLS)], "size": 8}


def line_style(index: int) -> Json:
    return {"color": colour(index), "dash": _DASHES[index % len(_DASHES)], "width": 2}


def bar_style(index: int) -> Json:
    pattern = {"shape": _PATTERNS[index % len(_PATTERNS)], "fillmode": "overlay", "size": 6, "solidity": 0.15}
    return {"color": colour(index), "pattern": pattern}


def legible[T](traces: Sequence[T]) -> Iterator[tuple[T, ...]]:
    """Split what would need more colours than there are into several pictures."""
    return batched(traces, MOST_TRACES, strict=False)


def height_for(rows: int, each: int = 26) -> int:
    return 110 + rows * each
