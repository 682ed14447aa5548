"""Sums the costs of the counter's bytecode.c by the lines of the user's own Python code."""

import json
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from pinlab.backends.exact.code_pages import Function
from pinlab.backends.exact.own_lines import ITSELF
from pinlab.backends.exact.source_files import SourceFiles
from pinlab.results.detail import OwnLine

_FOLDER = "/work"


class _Listed(NamedTuple):
    """As modules/measure/pinlab_bytecode.py describes a function."""

    path: str
    name: str
    first_line: int
    spans: list[tuple[int, int, int | None]]

    @property
    def function(self) -> Function:
        return "user", self.path, self.name

    def line_at(self, offset: int) -> int:
        """What the compiler adds of its own has no line, and counts as part of the line before it."""
        before = self.spans[: bisect_right(self.spans, offset, key=lambda span: span[0])]
        return next((line for _, _, line in reversed(before) if line), self.first_line)


class _Spot(NamedTuple):
    caller: "_Spot | None"
    listed: _Listed
    line: int


class Bytecode:
    def __init__(self, sources: SourceFiles) -> None:
        self._listed: list[_Listed] = []
        self._spots: list[_Spot | None] = [None]
        self._file = cache(lambda node, path: sources.name(node, path, _FOLDER, path))

    def add_function(self, description: str) -> None:
        self._listed.append(_Listed(*json.loads(description)))

    def add_spot(self, caller: int, function: int, offset: int) -> None:
        listed = self._listed[function - 1]
        self._spots.append(_Spot(self._spots[caller], listed, listed.line_at(offset)))

    def own_lines(
        self, context: tuple[str, str, str], number: int, calls: int, *cost: int
    ) -> Iterator[tuple[OwnLine, list[int]]]:
        """A spot's cost is its own line's, and that of each line that called it."""
        spot, callee, made = self._spots[number], ITSELF, 0
        while spot:
            file = self._file(context[1], spot.listed.path)
            yield OwnLine(*context, *spot.listed.function, file, spot.line, "", *callee), [made, *cost]
            callee, made, calls = spot.listed.function, calls, 0
            spot = spot.caller
