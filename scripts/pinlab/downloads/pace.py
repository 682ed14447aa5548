"""How hard a server is pressed, and how long it is waited for."""

import sys
import threading
import time
import tomllib
from collections.abc import Callable

from pinlab import paths

_POLICY = tomllib.loads((paths.ROOT / "scripts/bootstrap/retries.conf").read_text())
RETRY_PAUSES = (0.2, 1.0)
PATIENT_PAUSES = tuple(map(int, _POLICY["patient_pauses"].split()))
"""For a server that has answered before, when there is no other to turn to."""
_LONGEST_WAIT = 10


class TransferError(Exception):
    """One request failed."""

    def __init__(self, cause: str, *, refused: bool = False, passing: bool = False, wait: float = 0) -> None:
        super().__init__(cause)
        self.refused = refused
        """The server answered, and asking again is useless."""
        self.passing = passing
        """It is what an overloaded server does."""
        self.wait = wait
        """The seconds of its Retry-After."""
        self.advanced = False
        """A good part of the file came first."""


class Pace:
    """Of one server, for all threads together."""

    def __init__(self, name: str, connections: int) -> None:
        self.answered = False
        self._name, self._connections = name, threading.Semaphore(connections)
        self._not_before = 0.0

    def retrying[Result](self, transfer: Callable[[], Result], *, patient: bool) -> Result:
        failures = 0
        while True:
            with self._connections:
                while (left := self._not_before - time.monotonic()) > 0:
                    time.sleep(left)
                try:
                    return transfer()
                except TransferError as error:
                    waiting = patient and error.passing and self.answered
                    pauses = PATIENT_PAUSES if waiting else RETRY_PAUSES
                    longest = _POLICY["longest_retry_after"] if patient else _LONGEST_WAIT
                    if error.refused or error.wait > longest or failures >= len(pauses):
                        raise
                    self._pause(max(error.wait, pauses[failures]), error)
                    failures += not error.advanced

    def _pause(self, seconds: float, error: TransferError) -> None:
        until = time.monotonic() + seconds
        if until - max(self._not_before, time.monotonic()) > _POLICY["worth_saying"]:
            print(f"Waiting {seconds:.0f} s for {self._name}: {error}", file=sys.stderr)
        self._not_before = max(self._not_before, until)
