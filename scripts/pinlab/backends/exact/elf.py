"""Names the function at an offset of an ELF file."""

import bisect
import struct
from functools import cached_property
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from pinlab.backends.exact.debug_files import DebugFiles
from pinlab.results.profile import UNNAMED

PAGE = 4096
_NOTYPE, _FUNCTION, _INDIRECT = 0, 2, 10
_EXECUTABLE, _MAY_RUN = 4, 1
# On ARM, glibc has these as aliases of memcmp, strchr and strrchr.
_OBSOLETE = frozenset({"bcmp", "index", "rindex"})
_SORTED_TABLE = b"\x01\x1b\x03\x3b"


class Functions:
    """From the file's own symbols and its debug file's."""

    def __init__(self, file: Path, debug_files: DebugFiles) -> None:
        self._segments: list[tuple[int, int, int]] = []
        self._stubs: list[range] = []
        self._frames: list[int] = []
        self._symbols: dict[int, tuple[tuple[bool, int, bool, int, str], int]] = {}
        self.dwarf_file: Path | None = None
        self.file = file
        self.addresses: dict[str, int] = {}
        """By every name that a function has."""
        self.soname = ""
        self.is_go = False
        try:
            with file.open("rb") as stream:
                self._read_layout(elf := ELFFile(stream))
                self._read_symbols(elf, file)
                if debug := debug_files.of(file, elf):
                    with debug.open("rb") as stream:
                        self._read_symbols(ELFFile(stream), debug)
            self.dwarf_file = self.dwarf_file and debug_files.with_split_units(file, self.dwarf_file)
        except (ELFError, struct.error, ValueError, IndexError):
            pass  # Code can be run from any file. It then stays unnamed.
        self.starts = sorted(self._symbols)

    def _read_layout(self, elf: ELFFile) -> None:
        segments = sorted(elf.iter_segments("PT_LOAD"), key=lambda one: not one["p_flags"] & _MAY_RUN)
        self._segments = [(one["p_offset"], one["p_filesz"], one["p_vaddr"]) for one in segments]
        for section in elf.iter_sections():
            address = section["sh_addr"]
            if section.name.startswith((".plt", ".iplt")):
                self._stubs.append(range(address, address + section["sh_size"]))
            elif section.name.endswith(".gopclntab"):
                self.is_go = True
            elif section["sh_type"] == "SHT_DYNAMIC":
                self.soname = next((tag.soname for tag in section.iter_tags("DT_SONAME")), "")
            elif section.name == ".eh_frame_hdr" and (table := section.data()).startswith(_SORTED_TABLE):
                (count,) = struct.unpack_from("<I", table, 8)
                self._frames = [
                    address + start for start, _ in struct.iter_unpack("<2i", table[12 : 12 + 8 * count])
                ]

    def _read_symbols(self, elf: ELFFile, file: Path) -> None:
        sections = list(elf.iter_sections())
        if any(section.name in (".debug_line", ".zdebug_line") for section in sections):
            self.dwarf_file = file
        code = {index for index, section in enumerate(sections) if section["sh_flags"] & _EXECUTABLE}
        for table in sections:
            if table["sh_type"] not in ("SHT_SYMTAB", "SHT_DYNSYM") or elf.elfclass != 64:
                continue
            names = sections[table["sh_link"]].data()
            # pyelftools would take a second over a large library's symbols.
            for at, info, _, section, address, size in struct.iter_unpack("<IBBHQQ", table.data()):
                kind, is_local = info & 15, not info >> 4
                if section in code and (kind in (_FUNCTION, _INDIRECT) or (kind == _NOTYPE and not is_local)):
                    name = names[at : names.index(0, at)].decode(errors="replace").partition("@")[0]
                    if not is_local or name not in self.addresses:
                        self.addresses[name] = address
                    # Of several names for one address, the public and plain one.
                    rank = (is_local, len(name) - len(name.lstrip("_")), name in _OBSOLETE, len(name), name)
                    known_rank, known_size = self._symbols.get(address, (rank, 0))
                    self._symbols[address] = min(rank, known_rank), max(size, known_size)

    @cached_property
    def _bounds(self) -> list[int]:
        ends = [start + size for start, (_, size) in self._symbols.items()]
        stubs = [edge for stubs in self._stubs for edge in (stubs.start, stubs.stop)]
        return sorted({*self.starts, *ends, *self._frames, *stubs})

    def page_address(self, offset: int) -> int | None:
        """Where the page at that offset is loaded. Of two segments that share it, the one with code counts."""
        found = (
            base + offset - start for start, size, base in self._segments if -PAGE < offset - start < size
        )
        return next(found, None)

    def offset_of(self, address: int) -> int:
        return next(
            start + address - base for start, size, base in self._segments if 0 <= address - base < size
        )

    def bounds(self, start: int) -> list[int]:
        """The addresses of a page at which `named` may change."""
        first, last = (bisect.bisect(self._bounds, edge) for edge in (start, start + PAGE - 1))
        return [start, *self._bounds[first:last]]

    def at(self, offset: int) -> str:
        page = self.page_address(offset - offset % PAGE)
        return UNNAMED if page is None else self.named(page + offset % PAGE)

    def named(self, address: int) -> str:
        if any(address in stubs for stubs in self._stubs):
            return "[plt]"
        frame = self._frames[index - 1] if (index := bisect.bisect(self._frames, address)) else 0
        if index := bisect.bisect(self.starts, address):
            start = self.starts[index - 1]
            rank, size = self._symbols[start]
            # Hand-written assembly often gives no size. It then runs until the next function begins.
            if address < start + size or (not size and start >= frame):
                return rank[-1]
        return f"{UNNAMED} {frame:#x}" if frame else UNNAMED
