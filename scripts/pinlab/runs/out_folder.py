"""Chooses the folder of a result, so that no run overwrites another's."""

import fcntl
import itertools
import os
import sys
from datetime import UTC, datetime
from pathlib import Path

from pinlab.errors import InputError, is_full_disk
from pinlab.host.files import replacing
from pinlab.results import store

DEFAULT_PARENT = Path("lab-results")
_EARLIER = "earlier"
_OURS = (store.FILE_NAME, "report.html", "cells", "pins", "record")


def check_usable(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"--out: {out} is no folder")
    if out.exists() and any(out.iterdir()) and not (out / store.FILE_NAME).is_file():
        raise InputError(
            f"--out: {out} already holds something that is no result; name a new or empty folder"
        )


def _first_free(parent: Path, stem: str) -> Path:
    for number in itertools.count(1):
        try:
            (folder := parent / (f"{stem}-{number}" if number > 1 else stem)).mkdir(parents=True)
            return folder
        except FileExistsError:
            continue
    raise AssertionError


def _claim(out: Path) -> int:
    descriptor = os.open(out, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"--out: another run is writing to {out}; name another folder") from None
    return descriptor


def open_folder(out: Path | None, *, hold: bool = False, option: str = "--out") -> Path:
    """A folder that holds no result; one that was there is moved aside. `hold` keeps other runs out of it."""
    try:
        return _open(out, hold)
    except OSError as error:
        if is_full_disk(error):
            raise
        raise InputError(
            f"cannot write to {error.filename}: {error.strerror}; choose a folder with {option}"
        ) from None


def _open(out: Path | None, hold: bool) -> Path:
    stamp = datetime.now(UTC).strftime("%Y%m%d-%H%M%S")
    if out is None:
        out = _first_free(DEFAULT_PARENT, stamp)
        with replacing(DEFAULT_PARENT / "latest") as link:
            link.symlink_to(out.name)
    check_usable(out)
    out.mkdir(parents=True, exist_ok=True)
    claim = _claim(out)
    if (out / store.FILE_NAME).exists():
        aside = _first_free(out / _EARLIER, stamp)
        for name in _OURS:
            if (out / name).exists():
                (out / name).rename(aside / name)
        print(f"The result that was in {out} is now in {aside}", file=sys.stderr)
    if not hold:
        os.close(claim)
    return out
