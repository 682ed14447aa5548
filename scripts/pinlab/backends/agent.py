"""The driver's half of the protocol of modules/programs/agent."""

import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, Protocol

from pinlab.backends.errors import GuestFailure

HUB = 0
MAX_OUTPUT = 256 << 20
_MAX_LOG = 1 << 20
_OUTPUT, _LOG, _DONE = 1, 2, 3


class Operation(IntEnum):
    CREATE = 1
    DESTROY = 2
    RUN = 3
    LAUNCH = 4
    SLEEP = 5


class Stream(Protocol):
    def write(self, data: bytes) -> None: ...
    def read(self, size: int) -> bytes: ...


class Reply(NamedTuple):
    status: int
    output: bytes
    log: bytes
    """What the node's processes wrote to standard error since its last reply."""


def too_much_output() -> GuestFailure:
    return GuestFailure(f"a command printed more than {MAX_OUTPUT >> 20} MiB; redirect its output")


class Agent:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self.now = 0.0
        """The guest's monotonic clock at its last reply."""
        self.answering = True
        """False once a request was left half done, after which the stream makes no sense."""

    def ask(
        self,
        operation: Operation,
        node: int = HUB,
        arguments: Sequence[str] = (),
        stdin: bytes = b"",
        seconds: float | None = None,
    ) -> Reply:
        if not self.answering:
            raise GuestFailure("the guest no longer answers")
        if any("\0" in argument for argument in arguments):
            raise ValueError("a command cannot hold a NUL character")
        packed = b"".join(argument.encode(errors="surrogateescape") + b"\0" for argument in arguments)
        timeout = -1 if seconds is None else max(0, round(seconds * 1e9))
        self.answering = False
        self._stream.write(
            struct.pack("<4Iq", operation, node, len(packed), len(stdin), timeout) + packed + stdin
        )
        output, log = bytearray(), b""
        while True:
            kind, size = struct.unpack("<2I", self._stream.read(8))
            data = self._stream.read(size)
            if kind == _OUTPUT:
                output += data
                if len(output) > MAX_OUTPUT:
                    raise too_much_output()
            elif kind == _LOG:
                log = (log + data)[-_MAX_LOG:]
            else:
                status, now = struct.unpack("<2q", data)
                self.now, self.answering = now / 1e9, True
                return Reply(status, bytes(output), log)

    def must(self, arguments: Sequence[str], node: int = HUB, stdin: bytes = b"") -> bytes:
        """Runs one of the lab's own commands, whose failure ends the cell."""
        reply = self.ask(Operation.RUN, node, arguments, stdin)
        if reply.status:
            cause = reply.log.decode(errors="replace").strip()
            raise GuestFailure(f"setting up the guest failed with status {reply.status}: {cause}")
        return reply.output
