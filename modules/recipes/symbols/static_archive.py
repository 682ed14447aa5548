"""The members of an `ar` archive, and its index of the names that they define."""

import struct
from pathlib import Path

MAGIC = b"!<arch>\n"
MEMBER_HEADER_SIZE = 60
SIZE_FIELD = slice(48, 58)
INDEX_NAME = b"/ "


def is_archive(path: Path) -> bool:
    """Some files called *.a are linker scripts."""
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


class StaticArchive:
    def __init__(self, path: Path) -> None:
        self._data = path.read_bytes()

    def _member_at(self, offset: int) -> bytes:
        start = offset + MEMBER_HEADER_SIZE
        return self._data[start : start + int(self._data[offset:start][SIZE_FIELD])]

    def members(self) -> list[bytes]:
        members, offset = [], len(MAGIC)
        while offset < len(self._data):
            members.append(self._member_at(offset))
            offset += MEMBER_HEADER_SIZE + len(members[-1]) + len(members[-1]) % 2
        return members

    def members_by_definition(self) -> dict[str, bytes]:
        if not self._data.startswith(INDEX_NAME, len(MAGIC)):
            return {}
        index = self._member_at(len(MAGIC))
        (count,) = struct.unpack_from(">I", index)
        offsets = struct.unpack_from(f">{count}I", index, 4)
        names = index[4 + 4 * count :].decode("latin-1").split("\0")
        members = {offset: self._member_at(offset) for offset in set(offsets)}
        return {name: members[offset] for name, offset in zip(names, offsets, strict=False)}
