"""What of the cache is in use. An entry's time is that of its last use, and a command needs all used since it began."""

import fcntl
import math
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pinlab import paths
from pinlab.files import locked, write_atomically

LARGE_COPY = 16_000_000
"""Bytes. A smaller copy is worth its room, since making it again would slow every run."""
_own: list[Path] = []
_copied: list[int] = []


def _open(name: str) -> int:
    (folder := paths.cache() / "running").mkdir(parents=True, exist_ok=True)
    return os.open(folder / name, os.O_RDWR | os.O_CREAT, 0o666)


@contextmanager
def _holding(name: str, how: int) -> Iterator[None]:
    descriptor = _open(name)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


def mark(*entries: Path) -> None:
    """Comes before the look at whether they exist, so that none goes between the two."""
    with _holding("entries.lock", fcntl.LOCK_SH):
        for entry in entries:
            with suppress(FileNotFoundError):
                os.utime(entry)


@contextmanager
def building() -> Iterator[None]:
    """What a builder is about to read is not known, so its whole store stays."""
    with _holding("store.lock", fcntl.LOCK_SH):
        yield


def hand_over_to_builder() -> None:
    """The same until a program that replaces this one ends. Later commands find out how much that one has written."""
    fcntl.flock(descriptor := _open("store.lock"), fcntl.LOCK_SH)
    os.set_inheritable(descriptor, True)
    for file in _own:
        os.set_inheritable(descriptor := os.open(file, os.O_RDONLY), True)
        fcntl.flock(descriptor, fcntl.LOCK_SH)
    with locked(size_note().with_suffix(".lock")):
        if not _handed_over().exists():
            write_atomically(_handed_over(), b"%d" % shutil.disk_usage(paths.cache()).used)


def _handed_over() -> Path:
    return paths.cache() / "running/handed-over"


def disk_use_at_hand_over(now: int) -> int:
    """The use from which a builder's program has not been accounted for, or `now`. It needs the size note's lock."""
    if not (note := _handed_over()).exists():
        return now
    before = int(note.read_bytes())
    try:
        with _holding("store.lock", fcntl.LOCK_EX | fcntl.LOCK_NB):
            note.unlink()
    except BlockingIOError:
        write_atomically(note, b"%d" % now)
    return before


def size_note() -> Path:
    return paths.cache() / "running/size"


def note_copy(size: int) -> None:
    _copied.append(size)


@contextmanager
def as_running_command() -> Iterator[None]:
    with _holding("entries.lock", fcntl.LOCK_SH):
        descriptor, name = tempfile.mkstemp(prefix="command-", dir=paths.cache() / "running")
        fcntl.flock(descriptor, fcntl.LOCK_SH)
    _own.append(Path(name))
    try:
        begin_again()
        yield
    finally:
        _own.pop().unlink(missing_ok=True)
        if sum(_copied) >= LARGE_COPY:  # Pruning is then due, and drops the doubles.
            size_note().unlink(missing_ok=True)
        _copied.clear()
        os.close(descriptor)


def begin_again() -> None:
    """This command needs nothing that it has used so far, but its Python."""
    python = Path(sys.prefix).parent
    mark(*_own, *[python] * python.is_relative_to(paths.cache().resolve()))


def tools_in_use() -> set[Path]:
    """The trees that some process runs from, such as a test under `scripts/dev`."""
    tools, found = paths.cache().resolve() / "tools", set()
    for link in Path("/proc").glob("[0-9]*/exe"):
        with suppress(OSError, ValueError):
            found.add(tools / link.readlink().relative_to(tools).parts[0])
    return found


def _needed_since() -> float:
    starts = [math.inf]
    for file in (paths.cache() / "running").glob("command-*"):
        with suppress(FileNotFoundError), file.open("rb") as held:
            try:
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                file.unlink()  # Its command was killed.
            except BlockingIOError:
                starts.append(file.stat().st_mtime)
    return min(starts)


@contextmanager
def removing() -> Iterator[tuple[float, bool]]:
    """The time from which all that was used must stay, and whether a store may be touched at all."""
    with _holding("entries.lock", fcntl.LOCK_EX):
        descriptor = _open("store.lock")
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                idle = True
            except BlockingIOError:
                idle = False
            yield _needed_since(), idle
        finally:
            os.close(descriptor)
