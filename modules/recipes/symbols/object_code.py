"""The functions of object files: their bytes, which of those survive linking, and what they refer to."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import elf_file as elf
from machines import Field, Machine, Patch


class Reference(NamedTuple):
    """A field of a function that leads `inside` bytes into its target.

    The target is a function of the same object, a global name, or the content of a string.
    """

    field: Field
    target: Function | str | bytes
    inside: int = 0


@dataclass
class Pattern:
    code: bytes
    mask: bytes

    @cached_property
    def fixed_bytes(self) -> int:
        return self.mask.count(0xFF)

    @cached_property
    def _as_numbers(self) -> tuple[int, int]:
        mask = int.from_bytes(self.mask)
        return int.from_bytes(self.code) & mask, mask

    def matches(self, code: bytes) -> bool:
        wanted, mask = self._as_numbers
        return len(code) == len(self.code) and int.from_bytes(code) & mask == wanted

    def fixed_runs(self) -> Iterator[tuple[int, bytes]]:
        return (
            (run.start(), self.code[run.start() : run.end()]) for run in re.finditer(rb"\xff+", self.mask)
        )


@dataclass(eq=False)
class Function:
    aliases: list[elf.Symbol]
    section: CodeSection
    position: int
    offset: int
    size: int
    references: list[Reference] = field(default_factory=list)

    @cached_property
    def symbol(self) -> elf.Symbol:
        """The alias that a programmer would most likely use."""
        return min(
            self.aliases,
            key=lambda alias: (
                alias.kind == elf.STT_NOTYPE,
                alias.binding == elf.STB_LOCAL,
                len(alias.name) - len(alias.name.lstrip("_")),
                alias.name,
            ),
        )

    @cached_property
    def pattern(self) -> Pattern:
        extent = slice(self.offset, self.offset + self.size)
        return Pattern(self.section.code[extent], bytes(self.section.mask[extent]))


class CodeSection:
    """An executable section of one object. A linker moves it as a whole."""

    def __init__(self, name: str, code: bytes, symbols: list[elf.Symbol], machine: Machine) -> None:
        self.name = name
        self.machine = machine
        self.code = code
        self.mask = bytearray(b"\xff" * len(code))
        self.functions: list[Function] = []
        self._add_functions(symbols)
        self._starts = [function.offset for function in self.functions]

    def _add_functions(self, symbols: list[elf.Symbol]) -> None:
        by_offset: defaultdict[int, list[elf.Symbol]] = defaultdict(list)
        for symbol in self._function_symbols(symbols):
            by_offset[symbol.value].append(symbol)
        data = [symbol.value for symbol in symbols if symbol.kind == elf.STT_OBJECT]
        boundaries = sorted({*by_offset, *data, len(self.code)})
        for offset, aliases in sorted(by_offset.items()):
            if offset < len(self.code):
                size = max(alias.size for alias in aliases)
                size = size or boundaries[bisect_right(boundaries, offset)] - offset
                self.functions.append(Function(aliases, self, len(self.functions), offset, size))

    def _function_symbols(self, symbols: list[elf.Symbol]) -> list[elf.Symbol]:
        """Assembly often omits types. An untyped label is a function if it is global or called."""
        typed = [symbol for symbol in symbols if symbol.kind in (elf.STT_FUNC, elf.STT_GNU_IFUNC)]
        labels = [
            label
            for label in symbols
            if label.kind == elf.STT_NOTYPE
            and not label.name.startswith((".L", "$"))
            and not any(0 < label.value - function.value < function.size for function in typed)
        ]
        if not labels:
            return typed
        fields = self.machine.fields(self.code)
        called = {self.machine.target(self.code, 0, one) for one, kind in fields if kind == "call"}
        return typed + [label for label in labels if label.binding != elf.STB_LOCAL or label.value in called]

    def function_at(self, offset: int) -> Function | None:
        position = bisect_right(self._starts, offset) - 1
        if position >= 0 and offset < self._starts[position] + self.functions[position].size:
            return self.functions[position]
        return None

    def ignore(self, start: int, end: int) -> None:
        start, end = max(start, 0), min(end, len(self.code))
        self.mask[start:end] = bytes(end - start)

    def refer(self, source: Field, target: Function | str | bytes, inside: int = 0) -> None:
        if function := self.function_at(source.offset):
            function.references.append(Reference(source.moved(-function.offset), target, inside))

    def find_resolved_references(self) -> None:
        """The assembler resolves calls within a section, yet they change with the code in between."""
        starts: dict[int | None, Function] = dict(zip(self._starts, self.functions, strict=True))
        for source, _ in self.machine.fields(self.code):
            offset, target = source.offset, starts.get(self.machine.target(self.code, 0, source))
            if target and self.mask[offset] and target.offset != offset + 4:
                self.ignore(offset, offset + 4)
                self.refer(source, target)


class ObjectCode:
    def __init__(self, data: bytes) -> None:
        self._file = file = elf.ElfFile(data)
        self._symbols = file.symbols(elf.SHT_SYMTAB)
        self._function_names = {(s.section, s.value) for s in self._symbols if s.name.startswith("__func__")}
        by_section: defaultdict[int, list[elf.Symbol]] = defaultdict(list)
        for symbol in self._symbols:
            by_section[symbol.section].append(symbol)
        self.undefined = {symbol.name for symbol in by_section[elf.SHN_UNDEF]}
        self.defined = {s.name for s in self._symbols if s.binding != elf.STB_LOCAL} - self.undefined
        self.sections = {
            index: CodeSection(
                file.section_names[index], file.content(section), by_section[index], file.machine
            )
            for index, section in enumerate(file.sections)
            if section.flags & elf.SHF_EXECINSTR and section.size
        }
        for table in file.sections_of(elf.SHT_RELA):
            if table.info in self.sections:
                self._read_relocations(self.sections[table.info], table)
        for section in self.sections.values():
            section.find_resolved_references()

    def _read_relocations(self, section: CodeSection, table: elf.Section) -> None:
        relocations = [*self._file.relocations(table)]
        patches = section.machine.patches(section.code, relocations)
        for (_, _, symbol, _), patch in zip(relocations, patches, strict=True):
            section.ignore(*patch.rewritten)
            if patch.field:
                self._add_reference(section, patch.field, self._symbols[symbol], patch)

    def _add_reference(self, section: CodeSection, source: Field, symbol: elf.Symbol, patch: Patch) -> None:
        destination = symbol.value + patch.inside
        if symbol.binding != elf.STB_LOCAL:
            if patch.inside == 0:
                section.refer(source, symbol.name)
        elif symbol.section in self.sections:
            if function := self.sections[symbol.section].function_at(destination):
                section.refer(source, function, destination - function.offset)
        elif symbol.section < elf.SHN_LORESERVE and patch.takes_address:
            home = self._file.sections[symbol.section]
            is_name = (symbol.section, destination) in self._function_names
            if (home.flags & elf.SHF_STRINGS or is_name) and 0 <= destination < home.size:
                start = home.offset + destination
                section.refer(source, self._file.data[start : self._file.data.index(0, start) + 1])
