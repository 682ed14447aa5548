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

R_PC32, R_PLT32, R_GOTPCREL, R_GOTPCRELX, R_REX_GOTPCRELX = 2, 4, 9, 41, 42
PC_RELATIVE = {R_PC32, R_PLT32, R_GOTPCREL, R_GOTPCRELX, R_REX_GOTPCRELX}

# The bytes that a linker may rewrite, relative to a relocation. Relaxation changes the opcode too.
FIELD_ONLY = (0, 4)
REWRITTEN = {
    0: (0, 0),  # NONE
    1: (0, 8),  # 64
    R_GOTPCREL: (-2, 4),
    19: (-4, 12),  # TLSGD
    20: (-3, 9),  # TLSLD
    22: (-3, 4),  # GOTTPOFF
    24: (0, 8),  # PC64
    25: (0, 8),  # GOTOFF64
    34: (-3, 4),  # GOTPC32_TLSDESC
    35: (0, 2),  # TLSDESC_CALL
    R_GOTPCRELX: (-2, 4),
    R_REX_GOTPCRELX: (-3, 4),
}
LEA, CALL = 0x8D, 0xE8

# What may be a call, jump or lea with a 32-bit displacement under 16 MB. The match ends where that starts.
DISPLACEMENT = re.compile(
    rb"(?:[\xe8\xe9]|\x0f[\x80-\x8f]|\x8d[\x05\x0d\x15\x1d\x25\x2d\x35\x3d])(?=...[\x00\xff])", re.DOTALL
)


def displacement_target(code: bytes, offset: int) -> int:
    return offset + 4 + int.from_bytes(code[offset : offset + 4], "little", signed=True)


class Reference(NamedTuple):
    """A 32-bit displacement, `offset` bytes into a function, that leads `inside` bytes into its target.

    The target is a function of the same object, a global name, or the content of a string.
    """

    offset: int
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

    def __init__(self, name: str, code: bytes, symbols: list[elf.Symbol]) -> None:
        self.name = name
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
            and not label.name.startswith(".L")
            and not any(0 < label.value - function.value < function.size for function in typed)
        ]
        if not labels:
            return typed
        called = {
            displacement_target(self.code, match.end())
            for match in DISPLACEMENT.finditer(self.code)
            if match[0][0] == CALL
        }
        return typed + [label for label in labels if label.binding != elf.STB_LOCAL or label.value in called]

    def function_at(self, offset: int) -> Function | None:
        position = bisect_right(self._starts, offset) - 1
        if position >= 0 and offset < self._starts[position] + self.functions[position].size:
            return self.functions[position]
        return None

    def ignore(self, start: int, end: int) -> None:
        start, end = max(start, 0), min(end, len(self.code))
        self.mask[start:end] = bytes(end - start)

    def refer(self, offset: int, target: Function | str | bytes, inside: int = 0) -> None:
        if function := self.function_at(offset):
            function.references.append(Reference(offset - function.offset, target, inside))

    def find_resolved_references(self) -> None:
        """The assembler resolves calls within a section, yet they change with the code in between."""
        starts = dict(zip(self._starts, self.functions, strict=True))
        for match in DISPLACEMENT.finditer(self.code):
            offset = match.end()
            target = starts.get(displacement_target(self.code, offset))
            if target and self.mask[offset] and target.offset != offset + 4:
                self.ignore(offset, offset + 4)
                self.refer(offset, target)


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
            index: CodeSection(file.section_names[index], file.content(section), by_section[index])
            for index, section in enumerate(file.sections)
            if section.flags & elf.SHF_EXECINSTR and section.size
        }
        for table in file.sections_of(elf.SHT_RELA):
            if table.info in self.sections:
                self._read_relocations(self.sections[table.info], table)
        for section in self.sections.values():
            section.find_resolved_references()

    def _read_relocations(self, section: CodeSection, table: elf.Section) -> None:
        for offset, kind, symbol, addend in self._file.relocations(table):
            start, end = REWRITTEN.get(kind, FIELD_ONLY)
            if kind == R_PC32 and section.code[offset - 2] == LEA:
                # Compiled for a shared object, this may have been a load from the GOT.
                start = -2
            section.ignore(offset + start, offset + end)
            if kind in PC_RELATIVE:
                self._add_reference(section, offset, self._symbols[symbol], addend + 4)

    def _add_reference(self, section: CodeSection, offset: int, symbol: elf.Symbol, inside: int) -> None:
        destination = symbol.value + inside
        if symbol.binding != elf.STB_LOCAL:
            if inside == 0:
                section.refer(offset, symbol.name)
        elif symbol.section in self.sections:
            if function := self.sections[symbol.section].function_at(destination):
                section.refer(offset, function, destination - function.offset)
        elif symbol.section < elf.SHN_LORESERVE and section.code[offset - 2] == LEA:
            home = self._file.sections[symbol.section]
            is_name = (symbol.section, destination) in self._function_names
            if (home.flags & elf.SHF_STRINGS or is_name) and 0 <= destination < home.size:
                start = home.offset + destination
                section.refer(offset, self._file.data[start : self._file.data.index(0, start) + 1])
