"""Finds damage to a file that a store keeps between runs. A store checks nothing when it is read."""

import zlib
from pathlib import Path

from pinlab.errors import LabError

SUFFIX = ".crc32"


def _checksum(file: Path) -> bytes:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return b"%08x\n" % checksum


def record(file: Path) -> None:
    Path(f"{file}{SUFFIX}").write_bytes(_checksum(file))


def verify(file: Path) -> None:
    try:
        if Path(f"{file}{SUFFIX}").read_bytes() == _checksum(file):
            return
    except FileNotFoundError:
        pass
    raise LabError(f"{file} is damaged; `lab doctor --repair` removes it, and the next run makes it again")
