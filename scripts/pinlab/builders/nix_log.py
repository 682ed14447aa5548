"""Reads what Nix prints, and picks out what a person needs."""

import json
import re
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from pinlab.progress import Progress

# From Nix's logging.hh.
ACTIVITY_BUILD, RESULT_LOG_LINE, LEVEL_ERROR = 105, 101, 0

ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f]")
TELLING = re.compile(
    r"\berror\b ?:|\*\*\* |undefined reference|multiple definition|cannot find -l|No space left"
    r"|Hunk #\d+ FAILED|hunks? (FAILED|ignored)|can't find file to patch|malformed patch|previously applied"
    r"|Only garbage|unrecognized option|: not found|command not found|^CMake Error|^ERROR|^Traceback",
    re.IGNORECASE,
)
# GCC quotes the source under its message, and patch names the file before its hunks.
QUOTED_SOURCE = re.compile(r"\s*\d* \|")
PATCHED_FILE = re.compile(r"(patching|checking) file ")
MOST_TELLING, LAST_LINES, WIDEST = 25, 12, 300


class Excerpt:
    """The lines of a build log that matter, in bounded memory: the first errors, and the end."""

    def __init__(self) -> None:
        self._count = 0
        self._telling: dict[int, str] = {}
        self._last: deque[tuple[int, str]] = deque(maxlen=LAST_LINES)
        self._patched: dict[int, str] = {}

    def add(self, line: str) -> None:
        self._count += 1
        line = line[:WIDEST]
        self._last.append((self._count, line))
        if PATCHED_FILE.match(line):
            self._patched = {self._count: line}
        elif len(self._telling) < MOST_TELLING and (
            TELLING.search(line) or (self._count - 1 in self._telling and QUOTED_SOURCE.match(line))
        ):
            self._telling |= self._patched if "hunk" in line.lower() else {}
            self._telling[self._count] = line

    def lines(self) -> list[str]:
        ending = list(self._last)[-3:] if self._telling else self._last
        return [line for _, line in sorted((self._telling | dict(ending)).items())]


@dataclass
class Build:
    log: Path
    excerpt: Excerpt = field(default_factory=Excerpt)


class BuildMonitor:
    """Follows `--log-format internal-json`: shows progress, and keeps each build's log in `logs`."""

    def __init__(self, expected: int, logs: Path, progress: Progress) -> None:
        self.builds: dict[str, Build] = {}
        self.errors: list[str] = []
        self._left = expected
        self._logs = logs
        self._progress = progress
        self._running: dict[int, tuple[str, TextIO]] = {}

    def feed(self, line: str) -> None:
        try:
            event = json.loads(line.removeprefix("@nix "))
            action = event["action"]
        except (ValueError, TypeError, KeyError):
            self.errors.append(plain(line).strip())
            return
        if action == "start" and event["type"] == ACTIVITY_BUILD:
            self._start(event["id"], event["fields"][0])
        elif action == "stop" and event["id"] in self._running:
            self._running.pop(event["id"])[1].close()
            self._left = max(0, self._left - 1)
            self._show()
        elif action == "result" and event["type"] == RESULT_LOG_LINE and event["id"] in self._running:
            derivation, log = self._running[event["id"]]
            text = plain(event["fields"][0])
            print(text, file=log)
            self.builds[derivation].excerpt.add(text)
            self._show(text)
        elif action == "msg" and event["level"] == LEVEL_ERROR:
            self.errors.append(plain(event["msg"]))

    def close(self) -> None:
        for _, log in self._running.values():
            log.close()

    def _start(self, activity: int, derivation: str) -> None:
        self._logs.mkdir(parents=True, exist_ok=True)
        build = self.builds[derivation] = Build(self._logs / f"{Path(derivation).stem}.log")
        self._running[activity] = derivation, build.log.open("w", buffering=1, errors="replace")
        self._show()

    def _show(self, last_line: str = "") -> None:
        # The newest first, since Nix reports the end of a build that was asked for by name only when all have ended.
        names = ", ".join(name_of(derivation) for derivation, _ in reversed(self._running.values()))
        said = f"  {last_line.expandtabs()}" * self._progress.interactive
        self._progress.status(f"{self._left} left. Building {names}{said}" if names else "")


def name_of(store_path: str) -> str:
    return Path(store_path).name.partition("-")[2].removesuffix(".drv")


def plain(text: str) -> str:
    return ESCAPES.sub("", text)


def last_error(stderr: str) -> str:
    """The message at the bottom of an evaluation trace, with its position if it has one."""
    text = plain(stderr)
    starts = [match.end() for match in re.finditer(r"^\s*error: ?", text, re.MULTILINE)]
    message = text[starts[-1] :] if starts else text
    # Quoted source and Nix's advice on its own options are noise here.
    noise = re.compile(r"\s*(\d*\s*\|.*|\(use '--show-trace'.*|)")
    lines = [line for line in message.splitlines() if not noise.fullmatch(line)]
    return "\n".join(line.removeprefix(" " * 7).rstrip() for line in lines).removesuffix(":")
