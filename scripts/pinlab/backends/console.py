"""What a node has printed."""

import re
import threading
from collections.abc import Callable
from pathlib import Path

_MAX_BYTES = 16 << 20
_ESCAPES = re.compile(
    r"\x1b(\[[0-9;?!]*[A-Za-z]|\][^\x07\x1b]*(\x07|\x1b\\)|[c78M])|[\x00-\x08\x0b-\x1f\x7f]"
)


def printable(data: bytes | bytearray) -> str:
    return _ESCAPES.sub("", data.decode(errors="replace"))


class Console:
    """Keeps the latest 16 MiB. One thread may add while another reads."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._consumed = 0
        self._lock = threading.Lock()
        self.echo: Callable[[str], None] | None = None

    def add(self, data: bytes) -> None:
        if self.echo and data.strip():
            self.echo(printable(data).rstrip())
        with self._lock:
            self._data += data
            if (excess := len(self._data) - _MAX_BYTES) > 0:
                del self._data[:excess]
                self._consumed = max(0, self._consumed - excess)

    def text(self) -> str:
        with self._lock:
            return printable(self._data)

    def next_line(self) -> str | None:
        with self._lock:
            end = self._data.find(b"\n", self._consumed) + 1
            if not end:
                return None
            line, self._consumed = self._data[self._consumed : end], end
            return printable(line)

    def save(self, file: Path) -> None:
        if text := self.text():
            file.write_text(text)
