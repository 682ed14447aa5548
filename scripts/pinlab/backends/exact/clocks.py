"""The driver's half of modules/programs/counter/clocks. docs/reference/clocks.org describes what they say."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from pinlab.backends.exact.code_pages import CodePages
from pinlab.backends.exact.debug_files import DebugFiles
from pinlab.backends.exact.elf import Functions
from pinlab.backends.exact.emulator import Emulator
from pinlab.results.symbols import function_name

ALARM = 0
"""The key of every system call that sets an alarm."""
_ENTRIES = {"clock_gettime": 1, "gettimeofday": 0, "time": 0}
"""Of the vDSO, with whether the first argument names a clock."""
_SYSTEM_CALLS = {
    "r": ("clock_gettime", "gettimeofday", "time", "times", "getrusage"),
    "a": ("alarm", "setitimer", "timer_settime"),
    "p": ("write", "writev"),
    "s": ("nanosleep", "clock_nanosleep"),
    "e": ("rt_sigreturn",),
}


class Reader(NamedTuple):
    """A place that reads a clock."""

    key: int
    clock: int
    callers: list[str]
    """From the innermost, with those that were inlined."""


class Read(NamedTuple):
    key: int
    time: int
    timed: int
    """For how long timers have run so far, less the interrupts."""
    turns: int


class Loop(NamedTuple):
    first: int
    last: int
    key: int
    turns: int
    longest_turn: int

    @property
    def duration(self) -> int:
        return self.last - self.first


class Ring(NamedTuple):
    """An alarm that a handler took, or a long sleep while others worked."""

    set: int
    rung: int
    test: int
    """The key of the instruction that learned of it, or 0."""


class Log(NamedTuple):
    loops: list[Loop]
    rings: list[Ring]
    work: int
    """All instructions of the guest, counted or not."""
    end: Read


class Clocks:
    """Times are nanoseconds on the guest's clock."""

    def __init__(
        self, emulator: Emulator, pages: CodePages, vdso: Path, system_calls: Mapping[int, str]
    ) -> None:
        self._emulator, self._pages = emulator, pages
        self._callers: list[str] = []
        self._actions_of: Callable[[Reader], str] = lambda _: ""
        self.on_read: Callable[[Read], None] = lambda _: None
        """Called while the guest stands still, and may `tell` the counter more."""
        self._work = 0
        emulator.on_clock = self._hear
        for start in (functions := Functions(vdso, DebugFiles())).starts:
            if (name := functions.at(start).removeprefix("__vdso_").removeprefix("__kernel_")) in _ENTRIES:
                self.tell(f"entry {start} {_ENTRIES[name]}")
        for number, name in system_calls.items():
            for event in (event for event, names in _SYSTEM_CALLS.items() if name in names):
                self.tell(f"call {number} {event}")

    def tell(self, command: str) -> None:
        self._emulator.tell_counter(f"clock {command}")

    def ask_about_readers(self, actions_of: Callable[[Reader], str]) -> None:
        self._actions_of = actions_of
        self.tell("readers 1")

    def watch_only(self, actions: Mapping[int, str]) -> None:
        """By the key of a reader, or of an alarm's test."""
        self.tell("readers 0")
        for key, words in actions.items():
            self.tell(f"reader {key} {words}")

    def log(self) -> Log:
        """Of what has happened since the last."""
        self.tell("log")
        rows: dict[bytes, list[list[int]]] = {b"loop": [], b"ring": [], b"read": [], b"work": []}
        for kind, *numbers in map(bytes.split, self._emulator.counter_lines(b"done\n")):
            rows[kind].append([*map(int, numbers)])
        before, self._work = self._work, rows[b"work"][0][0]
        loops = sorted(map(Loop._make, rows[b"loop"]))
        return Log(loops, [*map(Ring._make, rows[b"ring"])], self._work - before, Read(*rows[b"read"][0]))

    def _hear(self, line: str) -> None:
        kind, *fields = line.split("\t")
        if kind == "frame":
            inlined = filter(None, fields[4::3])
            self._callers += map(function_name, [*inlined, self._pages.function(fields[0])[2]])
        elif kind == "reader":
            callers, self._callers = self._callers, []
            self._emulator.tell_counter(self._actions_of(Reader(int(fields[0]), int(fields[1]), callers)))
        else:
            self.on_read(Read._make(map(int, fields)))
            self._emulator.tell_counter("go")
