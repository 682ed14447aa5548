"""Whether two functions are the same code, but for addresses, padding and line numbers."""

import re
from collections.abc import Iterator
from itertools import chain

from pinlab.machine_code.binary import Binary, Function
from pinlab.machine_code.instructions import Instruction, Number

_LINES = range(1, 100_000)
_NEARBY_LINES = 30
_SOURCE_FILE = re.compile(rb"[ -~]+\.(c|cc|cpp|cxx|h|hh|hpp|rs|zig)")

type Offsets = tuple[int, int]
"""Into the old function and the new one."""


def is_same(old: Function, new: Function) -> bool:
    return old.literals == new.literals and (old.code == new.code or _Walk(old, new).finds_no_difference())


def _same_target(old: Binary, before: int, new: Binary, after: int) -> bool:
    was, now = old.names_at(before), new.names_at(after)
    renamed = was & old.names and now & new.names and not was & new.names and not now & old.names
    return was == now or bool(was & now or renamed)


def _same_thread_local(old: Binary, before: int, new: Binary, after: int) -> bool:
    return any(
        before in span and new.thread_locals[variable].start - span.start == after - before
        for variable, span in old.thread_locals.items()
        if variable in new.thread_locals
    )


def _names_a_source_file(function: Function) -> bool:
    values = (number.value for one in function.instructions() for number in one.numbers)
    return any(_SOURCE_FILE.fullmatch(function.binary.text_at(value)) for value in values)


class _Walk:
    """Goes through both functions in step, and looks closely only where their bytes differ."""

    def __init__(self, old: Function, new: Function) -> None:
        self._old, self._new = old, new
        self._met: set[Offsets] = set()
        self._jumps: set[Offsets] = set()
        self._maybe_lines: list[tuple[Offsets, int, int]] = []

    def finds_no_difference(self) -> bool:
        return (
            self._walk()
            and self._jumps <= self._met
            and all(self._is_line_number(*one) for one in self._maybe_lines)
        )

    def _walk(self) -> bool:
        old, new, decoder, i, j = self._old.code, self._new.code, self._old.binary.decoder, 0, 0
        while i < len(old) or j < len(new):
            self._met.add((i, j))
            length = decoder.length(old, i) or 1
            if old[i : i + length] == new[j : j + length]:
                i, j = i + length, j + length
                continue
            before = decoder.instruction(old, i, self._old.start)
            after = decoder.instruction(new, j, self._new.start)
            if before.is_padding:
                i += before.length
            elif after.is_padding:
                j += after.length
            elif self._same_instruction((i, j), before, after):
                i, j = i + before.length, j + after.length
            else:
                return False
        return True

    def _same_instruction(self, at: Offsets, before: Instruction, after: Instruction) -> bool:
        return (before.mnemonic, before.form, len(before.numbers)) == (
            after.mnemonic,
            after.form,
            len(after.numbers),
        ) and all(self._same_number(at, *pair) for pair in zip(before.numbers, after.numbers, strict=True))

    def _same_number(self, at: Offsets, before: Number, after: Number) -> bool:
        old, new, was, now = self._old.binary, self._new.binary, before.value, after.value
        if before.role != after.role:
            return False
        if before.role == "target":
            inner = was - self._old.start, now - self._new.start
            if 0 <= inner[0] < len(self._old.code) and 0 <= inner[1] < len(self._new.code):
                self._jumps.add(inner)
                return True
            return _same_target(old, was, new, now)
        if was == now or _same_thread_local(old, was, new, now):
            return True
        if was in old.fixed_addresses and now in new.fixed_addresses:
            return _same_target(old, was, new, now)
        # A static link gives a weak thread-local variable that is missing the distance to address zero.
        if -was in old.fixed_addresses and -now in new.fixed_addresses:
            return True
        if may_be_line := before.role == "argument" and was in _LINES and now in _LINES:
            self._maybe_lines.append((at, was, now))
        return may_be_line

    def _is_line_number(self, at: Offsets, before: int, after: int) -> bool:
        """Such as `assert` passes on: it is close to a line of the function, and has moved as far as that."""
        if not self._old.binary.dwarf.definition(self._old.start):
            return not self._old.binary.is_linked or _names_a_source_file(self._old)
        return any(
            abs(before - was) <= _NEARBY_LINES and now - was == after - before for was, now in self._lines(at)
        )

    def _lines(self, first: Offsets) -> Iterator[tuple[int, int]]:
        old, new = self._old, self._new
        for i, j in chain([first], self._met):
            yield old.binary.dwarf.line(old.start + i), new.binary.dwarf.line(new.start + j)
        was, now = (one.binary.dwarf.definition(one.start) for one in (old, new))
        if was and now:
            yield was.line, now.line
