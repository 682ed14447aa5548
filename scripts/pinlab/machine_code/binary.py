"""A program, library or kernel module: its functions, and what lies at an address."""

import bisect
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

from pinlab import architectures
from pinlab.backends.exact.debug_files import DebugFiles
from pinlab.backends.exact.elf import Functions
from pinlab.machine_code import aarch64, x86
from pinlab.machine_code.dwarf import Dwarf
from pinlab.machine_code.instructions import Decoding, Instruction
from pinlab.results.symbols import function_name

_HEADER, _KIND, _RELOCATABLE = 20, slice(16, 18), b"\1\0"
_NOTYPE, _FUNCTION, _THREAD_LOCAL, _INDIRECT = 0, 2, 6, 10
_LOADED, _EXECUTABLE = 2, 4
_PAGE = 4096


def is_runnable(file: Path) -> bool:
    """An object file is not, unless it is a kernel module."""
    with file.open("rb") as stream:
        header = stream.read(_HEADER)
    return bool(architectures.of_elf(header)) and (header[_KIND] != _RELOCATABLE or file.suffix == ".ko")


def object_name(path: str) -> str:
    """The same for every version of a library. A kernel module is named as in a profile."""
    file = PurePosixPath(path)
    return f"[{file.stem.replace('-', '_')}]" if file.suffix == ".ko" else file.name.partition(".so")[0]


class _Section(NamedTuple):
    name: str
    span: range
    file_offset: int
    has_code: bool


class _Symbol(NamedTuple):
    name: str
    kind: int
    is_local: bool
    section: int
    value: int
    size: int


def _symbols(elf: ELFFile, table: int) -> Iterator[_Symbol]:
    section = elf.get_section(table)
    names = elf.get_section(section["sh_link"]).data()
    for at, info, _, home, value, size in struct.iter_unpack("<IBBHQQ", section.data()):
        name = names[at : names.index(0, at)].decode(errors="replace").partition("@")[0]
        yield _Symbol(name, info & 15, not info >> 4, home, value, size)


@dataclass(frozen=True, eq=False)
class Function:
    binary: "Binary"
    names: frozenset[str]
    """With its aliases, as people read them. A function's clones and its cold part have its name."""
    start: int
    code: bytes
    literals: bytes = b""

    @property
    def name(self) -> str:
        return min(self.names, key=lambda name: (name.startswith("_"), len(name), name))

    def instructions(self) -> Iterator[Instruction]:
        return self.binary.decoder.instructions(self.code, self.start)


class Binary:
    def __init__(self, file: Path, path: str, debug_roots: Sequence[Path] = ()) -> None:
        """`path` is where a node has the file."""
        self.path, self.name, self._data = path, object_name(path), file.read_bytes()
        self._dwarf_file = Functions(file, DebugFiles((*debug_roots,))).dwarf_file
        self._sections: dict[int, _Section] = {}
        self._extents: dict[int, tuple[set[str], int, _Section]] = {}
        self._imports: dict[int, str] = {}
        self.thread_locals: dict[tuple[str, bool], range] = {}
        """Each variable's offsets from the start of the file's block, and from the thread's pointer."""
        self.has_symbol_table = False
        with file.open("rb") as stream:
            self._read_layout(elf := ELFFile(stream))
            self._read_symbols(elf)
        if self._dwarf_file and self._dwarf_file != file:
            with self._dwarf_file.open("rb") as stream:
                self._read_symbols(ELFFile(stream))
        self._starts = sorted(self._extents)
        self.functions = [*map(self._function, self._starts, [*self._starts[1:], 1 << 64])]
        self.names = frozenset[str]().union(*(one.names for one in self.functions))

    def _read_layout(self, elf: ELFFile) -> None:
        self.is_linked, self._is_arm = elf["e_type"] != "ET_REL", elf["e_machine"] == "EM_AARCH64"
        self.arch = "aarch64" if self._is_arm else "x86_64"
        self.decoder: Decoding = aarch64.decoder() if self._is_arm else x86.decoder()
        imported = defaultdict[int, list[tuple[int, int]]](list)
        for index, section in enumerate(elf.iter_sections()):
            if not section["sh_flags"] & _LOADED:
                continue
            # A module's sections have no addresses yet, so their places in the file stand in.
            start = section["sh_addr" if self.is_linked else "sh_offset"]
            span, has_code = range(start, start + section["sh_size"]), bool(section["sh_flags"] & _EXECUTABLE)
            self._sections[index] = _Section(section.name, span, section["sh_offset"], has_code)
            if section["sh_type"] == "SHT_RELA":
                slots = struct.iter_unpack("<Q4xI8x", section.data())
                imported[section["sh_link"]] += ((slot, symbol) for slot, symbol in slots if symbol)
        tables = [one.span for one in self._sections.values() if one.name.startswith(".got")]
        for table, entries in imported.items():
            names = [one.name for one in _symbols(elf, table)] if entries else []
            self._imports |= {
                slot: function_name(names[symbol])
                for slot, symbol in entries
                if any(slot in one for one in tables)
            }
        spans = [one.span for one in self._sections.values()] if elf["e_type"] == "ET_EXEC" else []
        self.fixed_addresses = range(
            min((one.start for one in spans), default=0), max((one.stop + _PAGE for one in spans), default=0)
        )
        """Empty for a file that can be loaded anywhere."""
        # From the thread's pointer. On AArch64 two words come first.
        self._thread_block = sum(
            max(16, one["p_align"])
            if self._is_arm
            else -one["p_memsz"] - -one["p_memsz"] % (one["p_align"] or 1)
            for one in elf.iter_segments("PT_TLS")
        )

    def _read_symbols(self, elf: ELFFile) -> None:
        headers = list(elf.iter_sections())
        self.has_symbol_table |= any(one["sh_type"] == "SHT_SYMTAB" for one in headers)
        code = {one.name: one for one in self._sections.values() if one.has_code}
        homes = {index: code[one.name] for index, one in enumerate(headers) if one.name in code}
        tables = (
            index for index, one in enumerate(headers) if one["sh_type"] in ("SHT_SYMTAB", "SHT_DYNSYM")
        )
        for name, kind, is_local, home, value, size in (
            one for table in tables for one in _symbols(elf, table)
        ):
            if kind == _THREAD_LOCAL and home:
                for from_pointer, start in ((False, value), (True, value + self._thread_block)):
                    self.thread_locals[name, from_pointer] = range(start, start + size)
            elif home in homes and (kind in (_FUNCTION, _INDIRECT) or (kind == _NOTYPE and not is_local)):
                start = value if self.is_linked else value + homes[home].span.start
                if start in homes[home].span and name != aarch64.ERRATUM_VENEER:
                    names, known, _ = self._extents.get(start, (set(), 0, None))
                    self._extents[start] = names | {function_name(name)}, max(size, known), homes[home]

    def _function(self, start: int, next_start: int) -> Function:
        names, size, section = self._extents[start]
        size = size or min(next_start, section.span.stop) - start
        code = self._bytes(section, start, size)
        if not self._is_arm or not self.is_linked:
            return Function(self, frozenset(names), start, code)
        code = aarch64.without_erratum_fixes(code, start, read := partial(self._bytes, section))
        return Function(self, frozenset(names), start, code, aarch64.literals(code, start, read))

    @property
    def data(self) -> list[bytes]:
        """Its constants, and the first values of its variables."""
        sections = (one for one in self._sections.values() if one.name in (".rodata", ".data"))
        return [self._bytes(one, one.span.start, len(one.span)) for one in sections]

    def _bytes(self, section: _Section, address: int, size: int) -> bytes:
        offset = section.file_offset + address - section.span.start
        return self._data[offset : offset + size]

    def _section_at(self, address: int) -> _Section | None:
        return next((one for one in self._sections.values() if address in one.span), None)

    def text_at(self, address: int) -> bytes:
        section = self._section_at(address)
        return self._bytes(section, address, _PAGE).partition(b"\0")[0] if section else b""

    def names_at(self, address: int) -> frozenset[str]:
        """Those of the function there, or of the import that a stub or a slot there leads to. Data has none."""
        if index := bisect.bisect(self._starts, address):
            function = self.functions[index - 1]
            if address < function.start + len(function.code):
                return function.names
        imported = self._imports.get(address) or self._stubs.get(address)
        return frozenset([imported] if imported else [])

    @cached_property
    def _stubs(self) -> dict[int, str]:
        stubs = {}
        for section in (one for one in self._sections.values() if one.name.startswith(".plt")):
            entry = address = section.span.start
            for one in self.decoder.instructions(self._bytes(section, entry, len(section.span)), entry):
                if one.numbers and (imported := self._imports.get(one.numbers[0].value)):
                    stubs[entry] = imported
                address += one.length
                if one.mnemonic in ("jmp", "br") or one.is_padding:
                    entry = address
        return stubs

    @cached_property
    def dwarf(self) -> Dwarf:
        return Dwarf(self._dwarf_file if self.is_linked else None)
