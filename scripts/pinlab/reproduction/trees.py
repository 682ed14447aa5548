"""Hashes a store item, and shows how two differ. What counts is what a store keeps: no times, no owners."""

import difflib
import filecmp
import hashlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

_CHUNK = 1 << 20
_LONGEST_TEXT, _TEXT_LINES, _ROW = 1 << 20, 20, 16


def _kind(path: Path) -> str:
    if path.is_symlink():
        return f"a link to {path.readlink()}"
    if path.is_dir():
        return "a folder"
    if not path.exists():
        return "missing"
    return "an executable file" if path.stat().st_mode & 0o100 else "a plain file"


def _framed(*words: bytes) -> bytes:
    return b"".join(len(word).to_bytes(8, "little") + word + bytes(-len(word) % 8) for word in words)


def _archived(path: Path) -> Iterator[bytes]:
    yield _framed(b"(", b"type")
    if path.is_symlink():
        yield _framed(b"symlink", b"target", os.readlink(bytes(path)))
    elif path.is_dir():
        yield _framed(b"directory")
        for name in sorted(os.listdir(bytes(path))):
            yield _framed(b"entry", b"(", b"name", name, b"node")
            yield from _archived(path / os.fsdecode(name))
            yield _framed(b")")
    else:
        status = path.stat()
        yield _framed(b"regular", *((b"executable", b"") if status.st_mode & 0o100 else ()), b"contents")
        yield status.st_size.to_bytes(8, "little")
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK):
                yield chunk
        yield bytes(-status.st_size % 8)
    yield _framed(b")")


def archive_hash(path: Path) -> str:
    """What `nix hash path --base16` and `guix hash -S nar -f hex` print."""
    digest = hashlib.sha256(_framed(b"nix-archive-1"))
    for piece in _archived(path):
        digest.update(piece)
    return digest.hexdigest()


def differences(sides: dict[str, Path], name: str = "") -> Iterator[list[str]]:
    """Some lines on each file that differs. `sides` has two trees, by what to call each."""
    (left, one), (right, other) = ((side, root / name) for side, root in sides.items())
    shown = name or "the file"
    if _kind(one) != _kind(other):
        yield [f"{shown}: {_kind(one)} from {left}, {_kind(other)} from {right}"]
    elif _kind(one) == "a folder":
        for entry in sorted({*os.listdir(one), *os.listdir(other)}):
            yield from differences(sides, os.path.join(name, entry))
    elif not one.is_symlink() and not filecmp.cmp(one, other, shallow=False):
        files = {left: one, right: other}
        headline, *rest = _as_text(files) or _as_bytes(files)
        yield [f"{shown}: {headline}", *(f"  {line}" for line in rest)]


def _as_text(files: dict[str, Path]) -> list[str]:
    if any(file.stat().st_size > _LONGEST_TEXT for file in files.values()):
        return []
    before, after = (file.read_text(errors="surrogateescape").split("\n") for file in files.values())
    if not all(line.expandtabs().isprintable() for line in before + after):
        return []
    left, right = files
    diff = difflib.unified_diff(before, after, left, right, n=1, lineterm="")
    return ["other text", *(line[:200] for line in itertools.islice(diff, _TEXT_LINES))]


def _first_difference(one: Path, other: Path) -> int:
    with one.open("rb") as left, other.open("rb") as right:
        offset = 0
        while (before := left.read(_CHUNK)) == (after := right.read(_CHUNK)) and before:
            offset += len(before)
    pairs = enumerate(zip(before, after, strict=False))
    return offset + next((index for index, (a, b) in pairs if a != b), min(len(before), len(after)))


def _section_at(file: Path, offset: int) -> str:
    with file.open("rb") as stream:
        try:
            for section in ELFFile(stream).iter_sections():
                if (
                    section["sh_type"] != "SHT_NOBITS"
                    and 0 <= offset - section["sh_offset"] < section["sh_size"]
                ):
                    return f", in the section {section.name}"
        except ELFError:
            pass
    return ""


def _as_bytes(files: dict[str, Path]) -> list[str]:
    one, other = files.values()
    offset = _first_difference(one, other)
    lines = [f"other bytes from offset {offset:#x}{_section_at(one, offset)}"]
    for side, path in files.items():
        with path.open("rb") as file:
            file.seek(offset)
            row = file.read(_ROW)
        letters = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)
        lines.append(f"{side:5}{row.hex(' '):{3 * _ROW}} {letters:{_ROW}}  of {path.stat().st_size:,} bytes")
    return lines
