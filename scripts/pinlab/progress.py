"""Progress on stderr. The bootstrap uses it before any library is unpacked."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_QUIET_SECONDS, _WIDEST = 60, 98
_muted = [False]


@contextmanager
def quietly(muted: bool = True) -> Iterator[None]:
    """For the parts of a command that reports on them itself."""
    _muted.append(muted)
    try:
        yield
    finally:
        _muted.pop()


class Progress:
    """A status line that is redrawn on a terminal. A log gets it only after a long silence."""

    def __init__(self) -> None:
        self.interactive = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._lock = threading.Lock()
        self._last_line = time.monotonic()

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self.status("")

    def status(self, text: str) -> None:
        if self.interactive:
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            self._write(text[: width - 1])
        elif text and time.monotonic() - self._last_line > _QUIET_SECONDS:
            self.say(f"  {text[:_WIDEST]}")

    def say(self, text: str) -> None:
        self._last_line = time.monotonic()
        if not _muted[-1]:
            self._write(text + "\n")

    def _write(self, text: str) -> None:
        with self._lock:
            sys.stderr.write(("\r\x1b[K" if self.interactive else "") + text)
            sys.stderr.flush()


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
