"""The script's `log`: an indented record of what the driver did."""

import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TextIO


class Logger:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._depth = 0
        self._start = time.monotonic()

    def log(self, message: str, attributes: Mapping[str, str] | None = None) -> None:
        machine = f"{attributes['machine']}: " if attributes and "machine" in attributes else ""
        elapsed = time.monotonic() - self._start
        print(f"[{elapsed:8.3f}] {'  ' * self._depth}{machine}{message}", file=self._stream, flush=True)

    def info(self, message: str) -> None:
        self.log(message)

    def warning(self, message: str) -> None:
        self.log(f"warning: {message}")

    def error(self, message: str) -> None:
        self.log(f"error: {message}")
        sys.exit(message)

    @contextmanager
    def nested(self, message: str, attributes: Mapping[str, str] | None = None) -> Iterator[None]:
        self.log(message, attributes)
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
