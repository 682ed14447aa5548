"""The part of a change that no cell ran, and that a verdict therefore says nothing of."""

from collections.abc import Sequence
from typing import NamedTuple


class IdleFunction(NamedTuple):
    name: str
    files: Sequence[str]
    needs: Sequence[str]
    """Instruction sets that the guest lacks."""


class NotRun(NamedTuple):
    functions: Sequence[IdleFunction] = ()
    changed: int = 0
    """How many functions differ, those that ran included."""
    same_on: Sequence[str] = ()
    """The architectures for which the two sides were built apart, and came out with the same functions."""

    @property
    def needs(self) -> list[str]:
        return sorted({name for one in self.functions for name in one.needs})
