"""The cache's bound, and an estimate of its size that costs a command nothing."""

import math
import os
import re
import shutil
import time
from contextlib import suppress

from pinlab import paths
from pinlab.errors import InputError
from pinlab.files import locked, write_atomically
from pinlab.host import cache_use

DEFAULT = "8GB"
_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?(?:([KMGT])(i?)B?)?", re.IGNORECASE)
_TRUSTED_SECONDS = 24 * 3600


def parse(text: str, where: str) -> float:
    found = _SIZE.fullmatch(text.strip())
    if not found or (float(found[1]) and not found[2]):
        raise InputError(f"{where}: '{text}' is no size; give one with its unit, such as 500MB or 20GB")
    power = "KMGT".index(found[2].upper()) + 1 if found[2] else 0
    return float(found[1]) * math.pow(1024 if found[3] else 1000, power)


def limit() -> float:
    return parse(os.environ.get("PINLAB_CACHE_LIMIT") or DEFAULT, "PINLAB_CACHE_LIMIT")


def spelled(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.{0 if size >= 1e7 else 1}f} MB"


class Estimate:
    """The size that was last measured, plus all that the disk has filled by while a command ran."""

    def __init__(self) -> None:
        self._disk = shutil.disk_usage(paths.cache()).used

    def update(self) -> float:
        """Infinite if there is nothing to go by."""
        before, self._disk = self._disk, shutil.disk_usage(paths.cache()).used
        note = cache_use.size_note()
        with locked(note.with_suffix(".lock")), suppress(FileNotFoundError, ValueError):
            before = min(before, cache_use.disk_use_at_hand_over(self._disk))
            size, measured = map(int, note.read_text().split())
            if time.time() - measured < _TRUSTED_SECONDS:
                size += max(0, self._disk - before)
                write_atomically(note, f"{size} {measured}".encode())
                return size
        return math.inf


def note_size(size: int) -> None:
    write_atomically(cache_use.size_note(), f"{size} {time.time():.0f}".encode())
