"""What the driver needs of a back end."""

import time
from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path
from typing import ClassVar, NamedTuple

from pinlab.architectures import FIRST
from pinlab.backends import disks
from pinlab.backends.console import Console
from pinlab.backends.errors import Unsupported
from pinlab.backends.plan import LateNames, Plan
from pinlab.backends.timing import Timing
from pinlab.results.detail import Call, Frame, Line, OwnLine, Text
from pinlab.results.disk import DiskUse
from pinlab.results.memory import Usage
from pinlab.results.model import Clock
from pinlab.results.profile import Chain, Event, Site

INSPECT_SECONDS = 60


class Counts(NamedTuple):
    instructions: dict[Site, int]
    events: dict[Event, int]
    unbalanced: list[str]
    """Complaints about regions that are still open, or that ended without beginning."""
    disk: dict[DiskUse, list[int]]


class Detail(NamedTuple):
    """One pass's rows of the tables in results/profile.py and results/detail.py."""

    estimates: dict[Site, list[int]]
    lines: dict[Line, list[int]]
    calls: dict[Call, list[int]]
    frames: dict[Frame, list[int]]
    own: dict[OwnLine, list[int]]
    chains: dict[Chain, list[int]]
    warnings: list[str]
    source: tuple[Text, ...] = ()
    calls_have_lines: bool = True


class Guest(ABC):
    """One node. Several threads may use it at once."""

    def __init__(self, name: str, backend: str) -> None:
        self.name = name
        self.backend = backend
        self.arch = FIRST
        self.console = Console()
        self.booted = False
        self.connected = False
        self.awaited = False
        """The driver is waiting for its boot to end."""

    @property
    def is_up(self) -> bool:
        return self.booted and self.connected

    @abstractmethod
    def start(self, allow_reboot: bool = False) -> None: ...

    @abstractmethod
    def connect(self) -> None:
        """Starts it if need be, and waits until it takes commands."""

    @abstractmethod
    def run(self, command: str, timeout: float | None) -> tuple[int, bytes]:
        """The status and output of a bash command. The status is 124 after `timeout` seconds."""

    def inspect(self, command: str) -> tuple[int, bytes]:
        """Like `run`, for a quick look at a connected node, even after the scenario's time has run out."""
        return self.run(command, INSPECT_SECONDS)

    @abstractmethod
    def launch(self, command: str, timeout: float | None) -> None:
        """Starts a command without waiting for it."""

    @abstractmethod
    def pipe(self, command: str, stdin: bytes) -> tuple[int, bytes]:
        """Like `run`, for bulk data in either direction."""

    @abstractmethod
    def shutdown(self) -> None: ...

    @abstractmethod
    def crash(self) -> None: ...

    @abstractmethod
    def wait_for_shutdown(self, timeout: float | None = None) -> None: ...

    @abstractmethod
    def set_link(self, up: bool) -> None:
        """Plugs or unplugs `eth1`."""

    def refresh_console(self) -> None:  # noqa: B027
        """For back ends where output does not arrive by itself."""


class Backend(ABC):
    """Runs the nodes of one pass. All that it starts is registered in `cleanup`."""

    name: ClassVar[str]
    clock: Clock
    """The clock of the times measured on it."""

    def __init__(self, plan: Plan, seed: int, scratch: Path, cleanup: ExitStack) -> None:
        self.plan = plan
        self.seed = seed
        self.scratch = scratch
        self.cleanup = cleanup
        self.guests: dict[str, Guest] = {}
        self.provenance: dict[str, str] = {}
        self.late_names: LateNames = {}
        self.warnings: list[str] = []
        disks.refuse(plan.scenario, self.name)

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def consoles(self) -> dict[str, Console]:
        return {name: guest.console for name, guest in self.guests.items()}

    def mark(self, edge: str, region: str) -> None:  # noqa: B027
        """Lets a region `begin` or `end`, on a back end that counts."""

    def restart_random_numbers(self, name: str) -> None:  # noqa: B027
        """As a region of that name would, but for work outside the regions too."""

    def counts(self) -> Counts:
        raise Unsupported("counting instructions", self.name, "exact")

    def memory(self) -> Usage:
        raise Unsupported("following memory", self.name, "exact")

    def detail(self) -> Detail | None:
        """Ask for the counts first. None if neither calls nor cycles are on."""
        raise Unsupported("following calls", self.name, "exact")

    def timing(self, found: Detail) -> Timing | None:
        """None without cycles."""
        raise Unsupported("estimating time", self.name, "exact")

    def create_guest(self, command: str, name: str | None, keep_state: bool) -> Guest:
        raise Unsupported("create_machine", self.name)
