"""Writes a separate debug file, shaped like that of `objcopy --only-keep-debug`, that holds only symbols."""

import elf_file as elf

ALIGNMENT = 8


class _Strings:
    def __init__(self) -> None:
        self.table = bytearray(1)

    def add(self, text: str) -> int:
        offset = len(self.table)
        self.table += text.encode("latin-1") + b"\0"
        return offset


def _symbol_tables(symbols: list[elf.Symbol]) -> tuple[bytes, bytes]:
    names = _Strings()
    # ELF wants the local symbols first.
    ordered = sorted(set(symbols), key=lambda s: (s.binding != elf.STB_LOCAL, s.value, s))
    entries = [
        elf.SYMBOL.pack(names.add(s.name), s.binding << 4 | s.kind, 0, s.section, s.value, s.size)
        for s in ordered
    ]
    return bytes(elf.SYMBOL.size) + b"".join(entries), bytes(names.table)


def debug_file(stripped: elf.ElfFile, symbols: list[elf.Symbol]) -> bytes:
    output = bytearray(elf.HEADER.size + len(stripped.segments) * elf.SEGMENT.size)

    def append(content: bytes | bytearray) -> int:
        output.extend(bytes(-len(output) % ALIGNMENT))
        output.extend(content)
        return len(output) - len(content)

    # perf takes a symbol's section index to the stripped file, so every loaded section keeps its index.
    loaded = max(index for index, section in enumerate(stripped.sections) if section.flags & elf.SHF_ALLOC)
    names = _Strings()
    sections = [stripped.sections[0]]
    for name, section in zip(stripped.section_names[1:], stripped.sections[1 : loaded + 1], strict=False):
        section = section._replace(name_offset=names.add(name), link=0, info=0)
        if section.kind == elf.SHT_NOTE:
            sections.append(section._replace(offset=append(stripped.content(section))))
        else:
            sections.append(section._replace(kind=elf.SHT_NOBITS, flags=section.flags & ~elf.SHF_INFO_LINK))

    segments = [
        segment._replace(offset=append(stripped.data[segment.offset : segment.offset + segment.file_size]))
        if segment.kind == elf.PT_NOTE
        else segment._replace(file_size=0)
        for segment in stripped.segments
    ]

    def add_table(name_offset: int, kind: int, content: bytes | bytearray) -> None:
        sections.append(elf.Section(name_offset, kind, 0, 0, append(content), len(content), 0, 0, 1, 0))

    entries, symbol_names = _symbol_tables(symbols)
    add_table(names.add(".symtab"), elf.SHT_SYMTAB, entries)
    sections[-1] = sections[-1]._replace(
        link=len(sections),
        info=1 + sum(symbol.binding == elf.STB_LOCAL for symbol in set(symbols)),
        alignment=ALIGNMENT,
        entry_size=elf.SYMBOL.size,
    )
    add_table(names.add(".strtab"), elf.SHT_STRTAB, symbol_names)
    add_table(names.add(".shstrtab"), elf.SHT_STRTAB, names.table)

    header = stripped.header._replace(
        segments_offset=elf.HEADER.size,
        sections_offset=append(b"".join(elf.SECTION.pack(*section) for section in sections)),
        section_count=len(sections),
        names_section=len(sections) - 1,
    )
    front = elf.HEADER.pack(*header) + b"".join(elf.SEGMENT.pack(*segment) for segment in segments)
    return front + output[len(front) :]
