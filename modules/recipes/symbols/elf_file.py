"""The tables of an ELF file, read with struct: an archive holds too many for pyelftools."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from machines import MACHINES, Machine

HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
SEGMENT = struct.Struct("<IIQQQQQQ")
SECTION = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")
RELOCATION = struct.Struct("<QIIq")

ET_REL, ET_EXEC, ET_DYN = 1, 2, 3
PT_LOAD, PT_NOTE = 1, 4
SHT_SYMTAB, SHT_STRTAB, SHT_RELA, SHT_DYNAMIC, SHT_NOTE, SHT_NOBITS, SHT_DYNSYM = 2, 3, 4, 6, 7, 8, 11
SHF_ALLOC, SHF_EXECINSTR, SHF_STRINGS, SHF_INFO_LINK = 0x2, 0x4, 0x20, 0x40
SHN_UNDEF, SHN_LORESERVE = 0, 0xFF00
STB_LOCAL, STB_GLOBAL, STB_WEAK = 0, 1, 2
STT_NOTYPE, STT_OBJECT, STT_FUNC, STT_SECTION, STT_GNU_IFUNC = 0, 1, 2, 3, 10


class DamagedFileError(Exception):
    pass


class Header(NamedTuple):
    identity: bytes
    kind: int
    machine: int
    version: int
    entry: int
    segments_offset: int
    sections_offset: int
    flags: int
    size: int
    segment_size: int
    segment_count: int
    section_size: int
    section_count: int
    names_section: int


class Segment(NamedTuple):
    kind: int
    flags: int
    offset: int
    address: int
    physical_address: int
    file_size: int
    memory_size: int
    alignment: int


class Section(NamedTuple):
    name_offset: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


class Symbol(NamedTuple):
    name: str
    binding: int
    kind: int
    section: int
    value: int
    size: int


def is_known_elf(start: bytes) -> bool:
    return (
        len(start) >= HEADER.size
        and start.startswith(b"\x7fELF\x02\x01")
        and Header(*HEADER.unpack_from(start)).machine in MACHINES
    )


def string_at(table: bytes, offset: int) -> str:
    # Latin-1 gives every byte back unchanged when the name is written again.
    return table[offset : table.index(0, offset)].decode("latin-1")


class ElfFile:
    def __init__(self, data: bytes) -> None:
        self.data = data
        try:
            self._read_headers(data)
        except (struct.error, IndexError, ValueError) as error:
            raise DamagedFileError(error) from error

    def _read_headers(self, data: bytes) -> None:
        self.header = header = Header(*HEADER.unpack_from(data))
        self.segments = [
            Segment(*SEGMENT.unpack_from(data, header.segments_offset + index * SEGMENT.size))
            for index in range(header.segment_count)
        ]
        self.sections = [
            Section(*SECTION.unpack_from(data, header.sections_offset + index * SECTION.size))
            for index in range(header.section_count)
        ]
        names = self.content(self.sections[header.names_section]) if self.sections else b""
        self.section_names = [string_at(names, section.name_offset) for section in self.sections]

    @property
    def machine(self) -> Machine:
        return MACHINES[self.header.machine]

    def content(self, section: Section) -> bytes:
        return self.data[section.offset : section.offset + section.size]

    def sections_of(self, kind: int) -> list[Section]:
        return [section for section in self.sections if section.kind == kind]

    def section_named(self, name: str) -> Section | None:
        return self.sections[self.section_names.index(name)] if name in self.section_names else None

    def symbols(self, table_kind: int) -> list[Symbol]:
        for table in self.sections_of(table_kind):
            names = self.content(self.sections[table.link])
            return [
                Symbol(string_at(names, name), info >> 4, info & 0xF, section, value, size)
                for name, info, _, section, value, size in SYMBOL.iter_unpack(self.content(table))
            ]
        return []

    def relocations(self, table: Section) -> Iterator[tuple[int, int, int, int]]:
        """Offset, type, symbol index and addend of each."""
        return RELOCATION.iter_unpack(self.content(table))

    def dynamic_strings(self, wanted_tag: int) -> list[str]:
        return [
            string_at(self.content(self.sections[table.link]), value)
            for table in self.sections_of(SHT_DYNAMIC)
            for tag, value in struct.iter_unpack("<qQ", self.content(table))
            if tag == wanted_tag
        ]

    def build_id(self) -> str | None:
        section = self.section_named(".note.gnu.build-id")
        if section is None:
            return None
        note = self.content(section)
        (size,) = struct.unpack_from("<I", note, 4)
        return note[16 : 16 + size].hex()
