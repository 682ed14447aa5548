"""What a stripped executable or shared object still tells: code, unwind ranges, exports and imports."""

import struct
from collections.abc import Iterator

import elf_file as elf
from machines import Field

# Version 1, with the encodings that every linker uses.
EH_FRAME_HDR_START = b"\x01\x1b\x03\x3b"
PLT_STUB_SIZE = 16


class LinkedImage:
    def __init__(self, file: elf.ElfFile) -> None:
        self.file = file
        self._loaded = [segment for segment in file.segments if segment.kind == elf.PT_LOAD]
        named = list(zip(file.section_names, file.sections, strict=True))
        self._code_sections = {
            index: section
            for index, (name, section) in enumerate(named)
            if section.flags & elf.SHF_EXECINSTR and not name.startswith(".plt")
        }
        self._plt_sections = {index: s for index, (name, s) in enumerate(named) if name.startswith(".plt")}
        symbols = file.symbols(elf.SHT_DYNSYM)
        self.exports = [symbol for symbol in symbols if 0 < symbol.section < elf.SHN_LORESERVE]
        self.imports = {symbol.name for symbol in symbols if symbol.section == elf.SHN_UNDEF}
        # The size of each range of code that has unwind information, by its start.
        self.frames = dict(self._read_frames())
        self._slot_symbols: dict[int, elf.Symbol] = {}
        self._got = dict(self._read_got(symbols))
        self._resolved: dict[int, int | str | None] = {}

    def _read_frames(self) -> Iterator[tuple[int, int]]:
        table = self.file.section_named(".eh_frame_hdr")
        if table is None or not (content := self.file.content(table)).startswith(EH_FRAME_HDR_START):
            return
        (count,) = struct.unpack_from("<I", content, 8)
        for start, entry in struct.iter_unpack("<ii", content[12 : 12 + 8 * count]):
            begin, size = struct.unpack("<iI", self.read(table.address + entry + 8, 8))
            # An entry in another encoding would not repeat the table's address.
            if entry + 8 + begin == start and self.code_section_at(table.address + start):
                yield table.address + start, size

    def _read_got(self, symbols: list[elf.Symbol]) -> Iterator[tuple[int, int | str | None]]:
        got = self.file.section_named(".got")
        slots = range(got.address, got.address + got.size) if got else range(0)
        for table in self.file.sections_of(elf.SHT_RELA):
            for slot, kind, index, addend in self.file.relocations(table):
                if kind in self.file.machine.filled_slots:
                    symbol = self._slot_symbols[slot] = symbols[index]
                    yield slot, symbol.name if symbol.section == elf.SHN_UNDEF else symbol.value
                elif slot in slots:
                    yield slot, addend if kind == self.file.machine.relative_slot else None

    def read(self, address: int, size: int) -> bytes:
        for segment in self._loaded:
            if 0 <= address - segment.address < segment.file_size:
                start = address - segment.address + segment.offset
                return self.file.data[start : min(start + size, segment.offset + segment.file_size)]
        return b""

    def code_section_at(self, address: int) -> int | None:
        for index, section in self._code_sections.items():
            if 0 <= address - section.address < section.size:
                return index
        return None

    def find_code(self, needle: bytes) -> Iterator[int]:
        for section in self._code_sections.values():
            found = section.offset - 1
            while (found := self.file.data.find(needle, found + 1, section.offset + section.size)) >= 0:
                yield found - section.offset + section.address

    def destination(self, code: bytes, start: int, field: Field) -> int | str | None:
        target = self.file.machine.target(code, start, field)
        return None if target is None else self.resolve(target)

    def resolve(self, address: int) -> int | str | None:
        """See through the PLT and the GOT, to an address, an imported name, or None if it is unknown."""
        if address not in self._resolved:
            self._resolved[address] = self._resolve(address)
        return self._resolved[address]

    def _resolve(self, address: int) -> int | str | None:
        if not any(0 <= address - plt.address < plt.size for plt in self._plt_sections.values()):
            return self._got.get(address, address)
        slot = self._slot_of_stub(address)
        return None if slot is None else self._got.get(slot)

    def _slot_of_stub(self, address: int) -> int | None:
        return self.file.machine.slot_of_stub(self.read(address, PLT_STUB_SIZE), address)

    def plt_symbols(self) -> Iterator[elf.Symbol]:
        """No linker names its stubs, yet libcrypto spends over 1% of some jobs in them."""
        for index, plt in self._plt_sections.items():
            size = plt.entry_size or PLT_STUB_SIZE
            for address in range(plt.address, plt.address + plt.size, size):
                if (slot := self._slot_of_stub(address)) and slot in self._slot_symbols:
                    name = f"{self._slot_symbols[slot].name}@plt"
                    yield elf.Symbol(name, elf.STB_LOCAL, elf.STT_FUNC, index, address, size)
