"""An ELF file that holds only a running kernel's symbols, for gdb. Debian's kernels come without any."""

import struct

from pinlab.architectures import ARCHITECTURES

_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_SECTION_NAMES = b"\0.text\0.symtab\0.strtab\0"
# Where the kernel and its modules lie, with `nokaslr`.
_SPANS = {
    "x86_64": (0xFFFFFFFF80000000, 0xFFFFFFFFFF000000),
    "aarch64": (0xFFFF800000000000, 0xFFFF800100000000),
}
_GLOBAL_OBJECT, _GLOBAL_FUNCTION = 0x11, 0x12
_SYMTAB, _STRTAB, _NOBITS = 2, 3, 8
_ALLOCATED_CODE = 6


def elf(kallsyms: str, arch: str) -> bytes:
    start, end = _SPANS[arch]
    machine = ARCHITECTURES[arch].elf_machine
    rows = [line.split()[:3] for line in kallsyms.splitlines()]
    symbols = sorted(
        (int(address, 16), kind, name)
        for address, kind, name in rows
        if start <= int(address, 16) < end and not name.startswith("__pfx_")
    )
    names, table = bytearray(_SECTION_NAMES), bytearray(_SYMBOL.size)
    for address, kind, name in symbols:
        table += _SYMBOL.pack(
            len(names), _GLOBAL_FUNCTION if kind in "tTwW" else _GLOBAL_OBJECT, 0, 1, address, 0
        )
        names += name.encode() + b"\0"
    table_at = _HEADER.size + 4 * _SECTION.size
    sections = [
        (0,) * 10,
        (1, _NOBITS, _ALLOCATED_CODE, start, 0, end - start, 0, 0, 1, 0),
        (7, _SYMTAB, 0, 0, table_at, len(table), 3, 1, 8, _SYMBOL.size),
        (15, _STRTAB, 0, 0, table_at + len(table), len(names), 0, 0, 1, 0),
    ]
    # A little-endian executable without segments, whose sections follow its header.
    header = _HEADER.pack(
        b"\x7fELF\2\1\1", 2, machine, 1, 0, 0, _HEADER.size, 0, _HEADER.size, 0, 0, _SECTION.size, 4, 3
    )
    return header + b"".join(_SECTION.pack(*section) for section in sections) + table + names
