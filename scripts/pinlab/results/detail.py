"""The files beside a profile: calls, stacks and source lines."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

from pinlab.results import tables
from pinlab.results.symbols import function_name
from pinlab.results.tables import Table

INLINED = "inlined"
"""Stands for the space of a callee that the compiler has inlined."""


class Call(NamedTuple):
    region: str
    node: str
    process: str
    caller_space: str
    caller_object: str
    caller: str
    """Empty, like the two before it, where a stack begins."""
    space: str
    object: str
    function: str
    file: str = ""
    line: int = 0
    """Of the call, in the innermost inlined function. 0 where that is not known, as in format 2."""

    @property
    def enters_own_part(self) -> bool:
        """`f` is not called again when it enters `f.part.0`."""
        same_name = function_name(self.caller) == function_name(self.function)
        return same_name and self.caller != self.function and self.caller_object == self.object


class Frame(NamedTuple):
    number: int
    parent: int
    """The number of the frame that called it, which is lower, or 0."""
    region: str
    node: str
    process: str
    space: str
    object: str
    function: str


class Line(NamedTuple):
    region: str
    node: str
    process: str
    space: str
    object: str
    function: str
    file: str
    line: int
    inlined: str
    """The innermost function that was inlined here, if any."""


class OwnLine(NamedTuple):
    """A line of the user's own code, and what it calls. The callee is empty for the line's own instructions."""

    region: str
    node: str
    process: str
    space: str
    object: str
    function: str
    file: str
    line: int
    inlined: str
    """The function that the line was written in, if that was inlined."""
    callee_space: str
    callee_object: str
    callee: str


class Text(NamedTuple):
    node: str
    object: str
    file: str
    line: int
    text: str


@dataclass
class Calls:
    """`calls`, and inclusive `instructions`, `user` instructions and `cycles`. A recursive call adds no cost."""

    FILE: ClassVar = "calls.json.gz"
    seeds: list[int]
    calls: Table[Call]

    def save(self, path: Path) -> None:
        tables.save(path, self.seeds, calls=(Call, self.calls))

    @classmethod
    def load(cls, path: Path) -> Self:
        document = tables.Document(path)
        return cls(document.seeds, document.table("calls", Call))


@dataclass
class Stacks:
    """The first seed's inclusive `instructions` and `cycles`, without the thinnest frames."""

    FILE: ClassVar = "stacks.json.gz"
    seeds: list[int]
    frames: Table[Frame]

    def save(self, path: Path) -> None:
        tables.save(path, self.seeds, frames=(Frame, self.frames))

    @classmethod
    def load(cls, path: Path) -> Self:
        document = tables.Document(path)
        stacks = cls(document.seeds, document.table("frames", Frame))
        if {frame.parent for frame in stacks.frames.rows} - {
            0,
            *(frame.number for frame in stacks.frames.rows),
        }:
            raise ValueError("a frame lacks its parent")
        return stacks


@dataclass
class Lines:
    """`instructions` and the profile's estimates, wherever there is DWARF, and the text around what ran."""

    FILE: ClassVar = "lines.json.gz"
    seeds: list[int]
    lines: Table[Line]
    source: list[Text]
    own: Table[OwnLine] = field(default_factory=Table)
    """With the columns of `Calls`. It lacks `calls` if their lines are not known, and all before format 3."""

    def save(self, path: Path) -> None:
        source = Table[Text]((), {text: [] for text in self.source})
        tables.save(
            path, self.seeds, lines=(Line, self.lines), own=(OwnLine, self.own), source=(Text, source)
        )

    @staticmethod
    def files_with_text(path: Path) -> set[str]:
        """Of a file that `save` has written. It reads only the last table."""
        _, _, last = tables.read_gzipped(path).rpartition(b',"source":')
        return {Text(*row).file for row in json.loads(last.removesuffix(b"}"))}

    @classmethod
    def load(cls, path: Path) -> Self:
        document = tables.Document(path)
        source = [*document.table("source", Text).rows]
        return cls(document.seeds, document.table("lines", Line), source, document.table("own", OwnLine))
