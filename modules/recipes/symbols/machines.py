"""How the code of each architecture refers to other code and to data, and what of it a linker fills in."""

import re
import struct
from collections.abc import Iterator
from typing import Literal, NamedTuple, Protocol

type Relocation = tuple[int, int, int, int]
"""Offset, type, symbol index and addend."""


class Field(NamedTuple):
    """Four bytes at `offset` that lead somewhere. On AArch64, those at `page` may hold the upper part."""

    offset: int
    page: int | None = None

    def moved(self, distance: int) -> "Field":
        return Field(self.offset + distance, None if self.page is None else self.page + distance)


class Patch(NamedTuple):
    rewritten: tuple[int, int]
    field: Field | None = None
    """If it leads to its symbol, `inside` bytes further."""
    inside: int = 0
    takes_address: bool = False


class Machine(Protocol):
    filled_slots: tuple[int, int]
    """The dynamic relocations GLOB_DAT and JUMP_SLOT."""
    relative_slot: int

    def patches(self, code: bytes, relocations: list[Relocation]) -> Iterator[Patch]:
        """One for each."""

    def fields(self, code: bytes) -> Iterator[tuple[Field, Literal["call", "other"]]]:
        """What may be a call, a jump or the taking of an address."""

    def target(self, code: bytes, start: int, field: Field) -> int | None:
        """`code` lies at `start`."""

    def slot_of_stub(self, stub: bytes, start: int) -> int | None: ...


class X86:
    filled_slots, relative_slot = (6, 7), 8
    _PC32, _PLT32, _GOTPCREL, _GOTPCRELX, _REX_GOTPCRELX = 2, 4, 9, 41, 42
    _PC_RELATIVE = (_PC32, _PLT32, _GOTPCREL, _GOTPCRELX, _REX_GOTPCRELX)
    _LEA, _CALL = 0x8D, 0xE8
    # With a 32-bit displacement under 16 MB. The match ends where that starts.
    _DISPLACEMENT = re.compile(
        rb"(?:[\xe8\xe9]|\x0f[\x80-\x8f]|\x8d[\x05\x0d\x15\x1d\x25\x2d\x35\x3d])(?=...[\x00\xff])", re.DOTALL
    )
    _PLT_JUMP = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?\xf2?\xff\x25")

    def __init__(self) -> None:
        # The bytes that a linker may rewrite, relative to a relocation. Relaxation changes the opcode too.
        self._rewritten = {
            0: (0, 0),  # NONE
            1: (0, 8),  # 64
            self._GOTPCREL: (-2, 4),
            19: (-4, 12),  # TLSGD
            20: (-3, 9),  # TLSLD
            22: (-3, 4),  # GOTTPOFF
            24: (0, 8),  # PC64
            25: (0, 8),  # GOTOFF64
            34: (-3, 4),  # GOTPC32_TLSDESC
            35: (0, 2),  # TLSDESC_CALL
            self._GOTPCRELX: (-2, 4),
            self._REX_GOTPCRELX: (-3, 4),
        }

    def patches(self, code: bytes, relocations: list[Relocation]) -> Iterator[Patch]:
        for offset, kind, _, addend in relocations:
            start, end = self._rewritten.get(kind, (0, 4))
            is_lea = code[offset - 2] == self._LEA
            if kind == self._PC32 and is_lea:
                # Compiled for a shared object, this may have been a load from the GOT.
                start = -2
            field = Field(offset) if kind in self._PC_RELATIVE else None
            yield Patch((offset + start, offset + end), field, addend + 4, is_lea)

    def fields(self, code: bytes) -> Iterator[tuple[Field, Literal["call", "other"]]]:
        for match in self._DISPLACEMENT.finditer(code):
            yield Field(match.end()), "call" if match[0][0] == self._CALL else "other"

    def target(self, code: bytes, start: int, field: Field) -> int:
        end = field.offset + 4
        return start + end + int.from_bytes(code[field.offset : end], "little", signed=True)

    def slot_of_stub(self, stub: bytes, start: int) -> int | None:
        jump = self._PLT_JUMP.match(stub)
        return self.target(stub, start, Field(jump.end())) if jump else None


def _signed(number: int, bits: int) -> int:
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


class AArch64:
    """An address takes two instructions: `adrp` for its page, and `add`, or a load from the GOT, for the rest."""

    filled_slots, relative_slot = (1025, 1026), 1027
    _ABS64, _PREL64, _ADD_LOW, _JUMP, _CALL, _GOT_LOW = 257, 260, 277, 282, 283, 312
    _PAGE, _GOT_PAGE = 275, 311
    _ADD, _LOAD = 0x91000000 >> 22, 0xF9400000 >> 22

    def patches(self, code: bytes, relocations: list[Relocation]) -> Iterator[Patch]:
        pages: dict[tuple[int, int, int], list[int]] = {}
        for offset, kind, symbol, addend in relocations:
            pages.setdefault((kind, symbol, addend), []).append(offset)
        upper_parts = {self._ADD_LOW: self._PAGE, self._GOT_LOW: self._GOT_PAGE}
        for offset, kind, symbol, addend in relocations:
            field = Field(offset) if kind in (self._JUMP, self._CALL) else None
            if found := pages.get((upper_parts.get(kind, -1), symbol, addend)):
                field = Field(offset, min((abs(page - offset), page) for page in found)[1])
            size = 8 if kind in (self._ABS64, self._PREL64) else 4 if kind else 0
            yield Patch((offset, offset + size), field, addend, kind == self._ADD_LOW)

    def fields(self, code: bytes) -> Iterator[tuple[Field, Literal["call", "other"]]]:
        pages: dict[int, int] = {}
        for index, (word,) in enumerate(struct.iter_unpack("<I", code[: len(code) & -4])):
            if word & 0x7C000000 == 0x14000000:
                yield Field(4 * index), "call" if word >> 31 else "other"
            elif word & 0x9F000000 == 0x90000000:
                pages[word & 31] = 4 * index
            elif word >> 22 in (self._ADD, self._LOAD) and (base := word >> 5 & 31) in pages:
                yield Field(4 * index, pages[base]), "other"
                pages.pop(word & 31, None)

    def target(self, code: bytes, start: int, field: Field) -> int | None:
        word = int.from_bytes(code[field.offset : field.offset + 4], "little")
        if field.page is None:
            is_jump = word & 0x7C000000 == 0x14000000
            return start + field.offset + 4 * _signed(word, 26) if is_jump else None
        upper = int.from_bytes(code[field.page : field.page + 4], "little") if field.page >= 0 else 0
        # A linker may have made it an `adr`, or have relaxed the pair.
        if upper & 0x9F000000 != 0x90000000 or word >> 22 not in (self._ADD, self._LOAD):
            return None
        page = ((start + field.page >> 12) + _signed(upper >> 3 & 0x1FFFFC | upper >> 29 & 3, 21)) << 12
        return page + (word >> 10 & 0xFFF) * (8 if word >> 22 == self._LOAD else 1)

    def slot_of_stub(self, stub: bytes, start: int) -> int | None:
        return next(
            (self.target(stub, start, field) for field, _ in self.fields(stub) if field.page is not None),
            None,
        )


MACHINES: dict[int, Machine] = {62: X86(), 183: AArch64()}
"""By their number in an ELF header."""
