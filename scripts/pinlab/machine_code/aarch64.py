"""Decodes AArch64. An address is built over several instructions, so this follows the registers that hold one."""

import ctypes
import re
import struct
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from pinlab.machine_code import libraries
from pinlab.machine_code.instructions import Decoding, Instruction, Number

ERRATUM_VENEER = "e843419"
BEYOND_THE_GUEST = {
    "SME": r"sm(start|stop)\b|.*\bza\d*[hv.\[]",
    "SVE": r".*\b[zp]\d+\b|(rd|add)[vp]l |(cnt|inc|dec)[bhwd] ",
    "SHA-512": "sha512",
    "SHA-3": "(eor3|rax1|xar|bcax) ",
    "SM3": "sm3",
    "SM4": "sm4",
    "I8MM": "([su]|us)mmla |(us|su)dot ",
    "BF16": "bf(cvt|dot|mlal|mmla)",
    "FHM": "fml[as]l",
    "FCMA": "fc(add|mla) ",
    "JSCVT": "fjcvtzs",
    "FRINTTS": "frint(32|64)",
    "PAuth": r"(ret|br|blr|ldr)a[ab]|(pac|aut)[idg]z?[ab] |xpac[id] ",
    "RCpc2": "ldapur|stlur",
    "FlagM": "cfinv|rmif|setf(8|16)|(ax|xa)flag",
    "MTE": r"(irg|gmi|addg|subg|subps?|ldgm?|stz?2?g[mp]?) ",
    "MOPS": r"(cpyf?|setg?)[pme]\w* \[",
}
"""The extensions that a Neoverse N1 lacks, by how Capstone writes their instructions."""

# Where Capstone 5's cs_insn has its two texts. The soname holds its layout.
_LIBRARY, _ARM64, _MNEMONIC_AT, _OPERANDS_AT = "libcapstone.so.5", 1, 42, 74
# By an instruction's highest byte.
_LITERAL_LOAD = re.compile(rb"[\x18\x58\x98\x1c\x5c\x9c]")
_PAGE, _STACK, _FRAME = 4096, 31, 29
# A compiler that knows the callee keeps values in any of the others.
_RESULTS = (0, 1)
# Work on vectors, branches, and conditional comparisons.
_WITHOUT_RESULT = ((0x0E000000, 0x0E000000), (0x1C000000, 0x14000000), (0x3FE00000, 0x3A400000))


class _Field(NamedTuple):
    lowest: int
    bits: int
    scale: int = 1
    signed: bool = True

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1 << self.lowest

    def of(self, word: int) -> int:
        value = (word & self.mask) >> self.lowest
        return (value - (value >> self.bits - 1 << self.bits if self.signed else 0)) * self.scale


class _Address(NamedTuple):
    value: int
    is_page: bool


type _Held = dict[int | tuple[int, int], _Address]
"""By a register's number, or by a place in the frame."""


def _is_adr(word: int) -> bool:
    return word & 0x1F000000 == 0x10000000


def _adr_target(word: int, address: int) -> _Address:
    distance = _Field(5, 19, 4).of(word) + (word >> 29 & 3)
    if word >> 31:
        return _Address((address // _PAGE + distance) * _PAGE, True)
    return _Address(address + distance, False)


def _distance(word: int) -> _Field | None:
    """Of a branch, or a load from beside the code."""
    if word & 0x7C000000 == 0x14000000:
        return _Field(0, 26, 4)
    if word & 0x7E000000 == 0x36000000:
        return _Field(5, 14, 4)
    is_near = word & 0x7E000000 == 0x34000000 or word >> 24 == 0x54 or word & 0x3B000000 == 0x18000000
    return _Field(5, 19, 4) if is_near else None


def _is_pair(word: int) -> bool:
    return word & 0x3A000000 == 0x28000000


def _offset(word: int) -> _Field | None:
    """Of an addition, or of an access that leaves its base alone."""
    if word & 0xFF800000 == 0x91000000:
        return _Field(10, 12, _PAGE if word >> 22 & 1 else 1, signed=False)
    if word & 0x3B000000 == 0x39000000:
        return _Field(10, 12, 16 if word & 0x04800000 == 0x04800000 else 1 << (word >> 30), signed=False)
    if word & 0x3B200C00 == 0x38000000:
        return _Field(12, 9)
    if word & 0x3B800000 == 0x29000000:
        return _Field(15, 7, 4 << (word >> 30 if word >> 26 & 1 else word >> 31))
    return None


def _after_access(word: int, held: _Held) -> _Held:
    """A compiler may keep a page in the frame."""
    base, field, after = word >> 5 & 31, _offset(word), dict(held)
    loads = word >> 22 & (1 if _is_pair(word) else 3)
    for index, register in enumerate([word & 31, word >> 10 & 31][: 1 + _is_pair(word)]):
        place = (base, field.of(word) + 8 * index) if field and base in (_STACK, _FRAME) else (base, 1)
        source, target = (place, register) if loads else (register, place)
        if not word >> 26 & 1:
            after.pop(target, None)
            after |= {target: held[source]} if source in held and place[1] != 1 else {}
    if not field and (_is_pair(word) or word & 0x3B200400 == 0x38000400):
        after.pop(base, None)
    return after


def _after(word: int, address: int, held: _Held) -> _Held:
    result, base = word & 31, held.get(word >> 5 & 31)
    if _is_adr(word):
        return held | {result: _adr_target(word, address)}
    if word & 0xFC000000 == 0x94000000 or word & 0xFEFF0000 == 0xD63F0000:
        return {key: one for key, one in held.items() if key not in _RESULTS}
    if not held or any(word & mask == value for mask, value in _WITHOUT_RESULT):
        return held
    if word & 0x0A000000 == 0x08000000:
        return _after_access(word, held)
    if word & 0xFFE0FFE0 == 0xAA0003E0 and word >> 16 & 31 in held:
        return held | {result: held[word >> 16 & 31]}
    if base and (field := _offset(word)):
        return held | {result: _Address(base.value + field.of(word), False)}
    return {key: one for key, one in held.items() if key != result}


def _successors(word: int, index: int) -> Iterator[int]:
    is_call = word & 0xFC000000 == 0x94000000
    if (field := _distance(word)) and word & 0x1C000000 == 0x14000000 and not is_call:
        yield index + field.of(word) // 4
    if word & 0xFC000000 != 0x14000000 and word & 0xFEBF0000 != 0xD61F0000:
        yield index + 1


def _met(known: _Held, arriving: _Held) -> _Held:
    """Only an address's low part is ever added to a page, so it is one on any path that uses it so."""
    pages = {key: one for some in (arriving, known) for key, one in some.items() if one.is_page}
    return {key: one for key, one in known.items() if arriving.get(key) == one} | pages


@lru_cache(maxsize=4)
def _addresses(code: bytes, start: int) -> dict[int, _Held]:
    """What the registers hold before each instruction, by its index."""
    words = struct.unpack_from(f"<{len(code) // 4}I", code)
    held: dict[int, _Held] = {}
    at_indirect_jump: _Held = {}
    for first in range(len(words)):
        # What no branch leads to is a case of a switch.
        waiting = [] if first in held else [first]
        held.setdefault(first, at_indirect_jump)
        while waiting:
            word = words[index := waiting.pop()]
            after = _after(word, start + 4 * index, held[index])
            if word & 0xFEFF0000 == 0xD61F0000:
                at_indirect_jump = after
            for successor in _successors(word, index):
                merged = _met(held[successor], after) if successor in held else after
                if 0 <= successor < len(words) and merged != held.get(successor):
                    held[successor] = merged
                    waiting.append(successor)
    return held


def without_erratum_fixes(code: bytes, start: int, read: Callable[[int, int], bytes]) -> bytes:
    """For the Cortex-A53, a linker rewrites an `adrp` at the end of a page, or moves an access after it away."""
    fixed = bytearray(code)
    for end in range(-start % _PAGE, len(code) + 8, _PAGE):
        for at in range(max(end - 8, 0), min(end + 12, len(code) - 3), 4):
            word, address = int.from_bytes(code[at : at + 4], "little"), start + at
            if (
                at < end
                and word >> 31 == 0
                and _is_adr(word)
                and not (page := _adr_target(word, address).value) % _PAGE
            ):
                pages = (page // _PAGE - address // _PAGE) % (1 << 21)
                struct.pack_into(
                    "<I", fixed, at, 0x90000000 | (pages & 3) << 29 | pages >> 2 << 5 | word & 31
                )
            elif at >= end and word & 0xFC000000 == 0x14000000:
                veneer = address + _Field(0, 26, 4).of(word)
                back = struct.pack("<I", 0x14000000 | (address - veneer) // 4 % (1 << 26))
                if veneer - start not in range(len(code)) and (moved := read(veneer, 8))[4:] == back:
                    fixed[at : at + 4] = moved[:4]
    return bytes(fixed)


def literals(code: bytes, start: int, read: Callable[[int, int], bytes]) -> bytes:
    """The constants that it loads from beside the code, which other architectures hold in an instruction."""
    return b"".join(
        read(start + at + _Field(5, 19, 4).of(word), 4 << (word >> 30 if word >> 26 & 1 else word >> 30 & 1))
        for match in _LITERAL_LOAD.finditer(code[3::4])
        for at in [4 * match.start()]
        for word in struct.unpack_from("<I", code, at)
    )


class Decoder(Decoding):
    def __init__(self) -> None:
        self._capstone, self._handle = libraries.load(_LIBRARY), ctypes.c_size_t()
        self._capstone.cs_open(_ARM64, 0, ctypes.byref(self._handle))
        self._capstone.cs_malloc.restype = ctypes.c_void_p
        self._capstone.cs_disasm_iter.restype = ctypes.c_bool
        self._decoded = self._capstone.cs_malloc(self._handle)
        self._named = cache(self._name)

    def _name(self, code: bytes) -> tuple[str, str]:
        """Its mnemonic and its instruction set, or nothing."""
        place = map(ctypes.byref, (ctypes.c_char_p(code), ctypes.c_size_t(len(code)), ctypes.c_uint64()))
        if not self._capstone.cs_disasm_iter(self._handle, *place, ctypes.c_void_p(self._decoded)):
            return "", ""
        mnemonic, operands = (
            ctypes.string_at(self._decoded + at).decode() for at in (_MNEMONIC_AT, _OPERANDS_AT)
        )
        sets = (name for name, form in BEYOND_THE_GUEST.items() if re.match(form, f"{mnemonic} {operands}"))
        return mnemonic, next(sets, "A64")

    def length(self, code: bytes, at: int) -> int:
        return 4

    def instruction(self, code: bytes, at: int, start: int) -> Instruction:
        word = int.from_bytes(own := code[at : at + 4], "little")
        if own and not word:
            return Instruction(4, "nop", b"", (), "A64")
        mnemonic, family = self._named(own)
        mask, numbers = _numbers(word, code, at, start) if mnemonic else (0, ())
        # An alias goes by the number, as `mov` does for the addition of 0.
        name = "" if mask else mnemonic
        return Instruction(4, name, (word & ~mask).to_bytes(4, "little"), numbers, family)


def _numbers(word: int, code: bytes, at: int, start: int) -> tuple[int, tuple[Number, ...]]:
    """With the bits that hold them. A page is no number: the instructions that complete it have the address."""
    if _is_adr(word):
        target = _adr_target(word, start + at)
        return 0x60FFFFE0, () if target.is_page else (Number("target", target.value),)
    if field := _distance(word):
        return field.mask, (Number("target", start + at + field.of(word)),)
    if field := _offset(word):
        base = _addresses(code, start)[at // 4].get(word >> 5 & 31)
        number = Number("target", base.value + field.of(word)) if base else Number("offset", field.of(word))
        return field.mask, (number,)
    if word & 0x7FE00000 == 0x52800000:
        return 0x1FFFE0, (Number("argument", word >> 5 & 0xFFFF),)
    if word & 0xFFE00000 == 0xF2800000:  # A `movk`, with which a linker may place a thread's variable.
        return 0x1FFFE0, (Number("constant", word >> 5 & 0xFFFF),)
    return 0, ()


decoder = cache(Decoder)
