"""Packs files into archives in the cache, where result folders link to them.

A large tree is cut into several archives, at places that depend on names alone. An edit to a kernel's tree then
costs one small archive, in time and on disk.
"""

import hashlib
import os
import shutil
import stat
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from pinlab import paths
from pinlab.files import replacing, sha256_of, short_key, write_atomically
from pinlab.host import cache_use
from pinlab.results.record import archive_in

_FILES_IN_A_PIECE = 1024
"""On average. A tree with no more than this stays whole."""

type Files = Mapping[str, str]


def folder() -> Path:
    return paths.cache() / "records/packed"


def pack(files: Files) -> list[str]:
    """The archives' hashes. While no file has been touched, none is read."""
    key = short_key(*(f"{name} {_stamp(place)}" for name, place in sorted(files.items())))
    if known := _recall(key):
        return known
    from concurrent.futures import ThreadPoolExecutor  # Not needed on a warm run.

    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        archives = list(pool.map(_pack_piece, _pieces(files)))
    _note(key, archives)
    return archives


def place(source: Path, target: Path) -> None:
    """A hard link where one can be made, so that a hundred results hold one copy."""
    with replacing(target) as temporary:
        try:
            os.link(source, temporary)
        except OSError:
            shutil.copyfile(source, temporary)


def _stamp(place: str) -> str:
    status = os.lstat(place)
    if stat.S_ISDIR(status.st_mode):
        return "folder"
    return f"{place} {status.st_size} {status.st_ctime_ns} {status.st_ino}"


def _pieces(files: Files) -> list[Files]:
    pieces: list[dict[str, str]] = [{}]
    for name in sorted(files):
        if (
            len(files) > _FILES_IN_A_PIECE
            and pieces[-1]
            and not zlib.crc32(os.fsencode(name)) % _FILES_IN_A_PIECE
        ):
            pieces.append({})
        pieces[-1][name] = files[name]
    return [*pieces]


def _identity(place: str) -> str:
    """All that Nix sees of a file."""
    mode = os.lstat(place).st_mode
    if stat.S_ISLNK(mode):
        return f"link {os.readlink(place)}"
    if stat.S_ISDIR(mode):
        return "folder"
    with open(place, "rb") as file:
        digest = hashlib.sha256()
        while block := file.read(1 << 20):
            digest.update(block)
    return f"{mode & stat.S_IXUSR} {digest.hexdigest()}"


def _pack_piece(files: Files) -> str:
    key = short_key(*(f"{name}\0{_identity(place)}" for name, place in files.items()))
    if known := _recall(key):
        return known[0]
    with replacing(written := folder() / f"{key}.{os.getpid()}.new") as temporary:
        _write(files, temporary)
    sha256 = sha256_of(written)
    written.replace(archive_in(folder(), sha256))
    _note(key, [sha256])
    return sha256


def _write(files: Files, target: Path) -> None:
    """With no owner and no time, so that equal files give equal bytes."""
    import gzip
    import tarfile

    with (
        target.open("wb") as raw,
        gzip.GzipFile("", "wb", compresslevel=3, fileobj=raw, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive,
    ):
        for name, place in files.items():
            member, status = tarfile.TarInfo(name), os.lstat(place)
            member.mode = 0o755 if status.st_mode & stat.S_IXUSR else 0o644
            if stat.S_ISREG(status.st_mode):
                member.size = status.st_size
                with open(place, "rb") as file:
                    archive.addfile(member, file)
            elif stat.S_ISLNK(status.st_mode):
                member.type, member.linkname = tarfile.SYMTYPE, os.readlink(place)
                archive.addfile(member)
            else:
                member.type = tarfile.DIRTYPE
                archive.addfile(member)


def _state(archives: Iterable[str]) -> str:
    """Changes if an archive is written to, which can happen through a result's link to it."""
    statuses = ((name, archive_in(folder(), name).stat()) for name in archives)
    return "".join(f"{name} {status.st_size} {status.st_mtime_ns}\n" for name, status in statuses)


def _note(key: str, archives: list[str]) -> None:
    write_atomically(folder() / f"{key}.note", _state(archives).encode())


def _recall(key: str) -> list[str]:
    cache_use.mark(folder() / f"{key}.note")
    try:
        noted = (folder() / f"{key}.note").read_text()
        archives = [line.partition(" ")[0] for line in noted.splitlines()]
        return archives if _state(archives) == noted else []
    except FileNotFoundError:
        return []
