"""An instruction, as what stays the same when code moves and the numbers that may not."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Literal, NamedTuple


class Number(NamedTuple):
    role: Literal["target", "offset", "argument", "constant"]
    """A target is an address. An argument is a constant that is only put somewhere, as a line number is."""
    value: int


class Instruction(NamedTuple):
    length: int
    mnemonic: str
    form: bytes
    """Its encoding without its numbers."""
    numbers: tuple[Number, ...]
    instruction_set: str

    @property
    def is_padding(self) -> bool:
        return self.mnemonic in ("nop", "int3")


class Decoding(ABC):
    @abstractmethod
    def length(self, code: bytes, at: int) -> int:
        """Zero for bytes that are no instruction, such as a table amid assembly."""

    @abstractmethod
    def instruction(self, code: bytes, at: int, start: int) -> Instruction:
        """`code` is loaded at `start`."""

    def instructions(self, code: bytes, start: int) -> Iterator[Instruction]:
        at = 0
        while at < len(code):
            yield (one := self.instruction(code, at, start))
            at += one.length
