"""Decodes x86-64 with Zydis."""

import ctypes
import re
import struct
from functools import cache
from typing import Literal

from pinlab.machine_code import libraries
from pinlab.machine_code.instructions import Decoding, Instruction, Number

# The fields that we read of Zydis 4.1's ZydisDecodedInstruction, whose soname holds its layout.
_LIBRARY, _DECODER_SIZE, _DECODED_SIZE = "libZydis.so.4.1", 12, 328
_LENGTH_AT = 8
_FIELDS = struct.Struct("<4x I B 23x Q 56x I 164x qBB 7x ? 6x qBB")
_LONG_MODE, _STACK_OF_64_BITS = 0, 2
_IS_RELATIVE, _THROUGH_FS = 1 << 7, 1 << 41
_LONGEST = 15
_FILLING = re.compile(b"\0{2,}")
_PADDING_PREFIXES = b"\x2e\x3e\x26\x36"


class Decoder(Decoding):
    def __init__(self) -> None:
        zydis = libraries.load(_LIBRARY)
        self._state, self._decoded = ctypes.create_string_buffer(_DECODER_SIZE), bytearray(_DECODED_SIZE)
        self._output = (ctypes.c_char * _DECODED_SIZE).from_buffer(self._decoded)
        zydis.ZydisDecoderInit(self._state, _LONG_MODE, _STACK_OF_64_BITS)
        zydis.ZydisMnemonicGetString.restype = zydis.ZydisISASetGetString.restype = ctypes.c_char_p
        self._decode = zydis.ZydisDecoderDecodeInstruction
        self._mnemonic = cache(lambda number: zydis.ZydisMnemonicGetString(number).decode())
        self._set = cache(lambda number: zydis.ZydisISASetGetString(number).decode())

    def length(self, code: bytes, at: int) -> int:
        window = code[at : at + _LONGEST]
        failed = self._decode(self._state, None, window, len(window), self._output) < 0
        return 0 if failed else self._decoded[_LENGTH_AT]

    def instruction(self, code: bytes, at: int, start: int) -> Instruction:
        if zeros := _FILLING.match(code, at):
            return Instruction(len(zeros[0]), "nop", b"", (), "I86")
        if not self.length(code, at):
            return Instruction(1, "", code[at : at + 1], (), "")
        (
            kind,
            length,
            attributes,
            family,
            offset,
            offset_bits,
            offset_at,
            jumps,
            constant,
            bits,
            constant_at,
        ) = _FIELDS.unpack_from(self._decoded)
        mnemonic, end, numbers = self._mnemonic(kind), start + at + length, list[Number]()
        if mnemonic == "jmp" and jumps and self._is_padding(code, at + length, constant):
            return Instruction(length + constant, "nop", b"", (), "I86")
        form = bytearray(code[at : at + length])
        if bits:
            del form[constant_at : constant_at + bits // 8]
            role: Literal["argument", "constant"] = "argument" if mnemonic in ("mov", "push") else "constant"
            numbers.append(Number("target", end + constant) if jumps else Number(role, constant))
            if jumps or mnemonic == "push":
                form.clear()  # The size of the number chooses the opcode.
        if offset_bits:
            del form[offset_at : offset_at + offset_bits // 8]
            if attributes & _IS_RELATIVE:
                numbers.append(Number("target", end + offset))
            elif not attributes & _THROUGH_FS:
                numbers.append(Number("offset", offset))
        plain = bytes(form).lstrip(_PADDING_PREFIXES)
        return Instruction(length, mnemonic, plain, tuple(numbers), self._set(family))

    def _is_padding(self, code: bytes, at: int, size: int) -> bool:
        """An assembler starts long padding with a jump over it."""
        skipped = code[at : at + size]
        return 0 < size == len(skipped) and all(one.is_padding for one in self.instructions(skipped, 0))


decoder = cache(Decoder)
