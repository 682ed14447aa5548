"""Chooses the folder of a result, so that no run overwrites another's."""

import fcntl
import itertools
import json
import os
import re
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pinlab.errors import InputError, is_full_disk
from pinlab.files import replacing
from pinlab.results import record, store

DEFAULT_PARENT = Path("lab-results")
_EARLIER = "earlier"
_REPORT = "report.html"
_REPORT_TITLE = " · pinlab</title>".encode()
_RECORD_FILE = re.compile(
    "|".join([r"[0-9a-f]{64}\.tar\.gz", *map(re.escape, (record.FILE_NAME, *record.FOR_GUIX))])
)
_held: dict[Path, int] = {}
"""Locks of this process, which may run into one folder twice."""


def _is_ours(file: Path, name: str) -> bool:
    """For the files that `results.json` does not list."""
    if name == _REPORT:
        with file.open("rb") as page:
            return _REPORT_TITLE in page.read(1 << 14)
    if name.startswith("pins/"):
        with suppress(ValueError, TypeError, LookupError):
            return name == f"pins/{json.loads(file.read_bytes())['suite']}.json"
    return name == f"{record.FOLDER}/{file.name}" and bool(_RECORD_FILE.fullmatch(file.name))


def _own_files(out: Path, option: str) -> list[str]:
    """Those of the result in `out`. Refuses a folder where a run could overwrite, or publish, any other."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{option}: {out} is no folder")
    if not out.exists() or not any(out.iterdir()):
        return []
    refusal = f"{option}: {out} already holds something that is no result"
    try:
        cells = store.load(out).cells
    except InputError as error:
        cause = f" ({error})" if (out / store.FILE_NAME).exists() else ""
        raise InputError(f"{refusal}{cause}; name a new or empty folder") from None
    listed = {name for cell in cells for name in store.named_files(cell)}
    # A cell that was stopped has listed nothing.
    stopped = tuple(f"cells/{cell.scenario}" for cell in cells if store.UNFINISHED in (cell.error or ""))
    written = (
        path for folder in ("cells", "pins", record.FOLDER) for path in sorted((out / folder).rglob("*"))
    )
    own = []
    for file in (path for path in (out / _REPORT, *written) if path.is_file() or path.is_symlink()):
        name = str(file.relative_to(out))
        if file.is_symlink() or not (name in listed or name.startswith(stopped) or _is_ours(file, name)):
            # Our own writes go by way of hidden names, which a kill can leave.
            if not re.fullmatch(r"\..*\.\d+", file.name):
                raise InputError(f"{refusal}, {name}; move that away, or name a new or empty folder")
        else:
            own.append(name)
    return [*own, store.FILE_NAME]


def check_usable(out: Path) -> None:
    _own_files(out, "--out")


def _first_free(parent: Path, stem: str) -> Path:
    for number in itertools.count(1):
        try:
            (folder := parent / (f"{stem}-{number}" if number > 1 else stem)).mkdir(parents=True)
            return folder
        except FileExistsError:
            continue
    raise AssertionError


def _claim(out: Path) -> int:
    descriptor = _held.pop(out.resolve(), None) or os.open(out, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"--out: another run is writing to {out}; name another folder") from None
    return descriptor


def discard(out: Path) -> None:
    """Of a result that this very command is about to make with more seeds. What lies beside it stays."""
    _held[out.resolve()] = _claim(out)
    for name in _own_files(out, "--out"):
        (out / name).unlink()


def open_folder(out: Path | None, *, hold: bool = False, option: str = "--out") -> Path:
    """A folder that holds no result; one that was there is moved aside. `hold` keeps other runs out of it."""
    try:
        return _open(out, hold, option)
    except OSError as error:
        if is_full_disk(error):
            raise
        raise InputError(
            f"cannot write to {error.filename}: {error.strerror}; choose a folder with {option}"
        ) from None


def _open(out: Path | None, hold: bool, option: str) -> Path:
    stamp = datetime.now(UTC).strftime("%Y%m%d-%H%M%S")
    if out is None:
        out = _first_free(DEFAULT_PARENT, stamp)
        if (latest := DEFAULT_PARENT / "latest").is_symlink() or not latest.exists():
            with replacing(latest) as link:
                link.symlink_to(out.name)
    if out.exists() and not out.is_dir():
        raise InputError(f"{option}: {out} is no folder")
    out.mkdir(parents=True, exist_ok=True)
    discarded = out.resolve() in _held and not (out / store.FILE_NAME).exists()
    claim = _claim(out)
    if not discarded and (names := _own_files(out, option)):
        aside = _first_free(out / _EARLIER, stamp)
        for name in names:
            os.renames(out / name, aside / name)
        print(f"The result that was in {out} is now in {aside}", file=sys.stderr)
    if hold:
        _held[out.resolve()] = claim
    else:
        os.close(claim)
    return out
