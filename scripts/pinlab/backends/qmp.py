"""A client of QEMU's machine protocol."""

import json
import select
import socket
from collections import deque
from typing import Any

from pinlab.backends.errors import GuestFailure


class Qmp:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.events: deque[dict[str, Any]] = deque()
        self._unread = b""
        self.call("qmp_capabilities")

    def send(self, command: str, **arguments: object) -> None:
        self.connection.sendall(json.dumps({"execute": command, "arguments": arguments}).encode())

    def _receive(self, timeout: float | None) -> dict[str, Any] | None:
        while b"\n" not in self._unread:
            if not select.select([self.connection], [], [], timeout)[0]:
                return None
            if not (data := self.connection.recv(65536)):
                raise ConnectionResetError("QEMU closed its monitor")
            self._unread += data
        line, self._unread = self._unread.split(b"\n", 1)
        message: dict[str, Any] = json.loads(line)
        if "event" in message:
            self.events.append(message)
        return message

    def reply(self, timeout: float | None = None) -> dict[str, Any] | None:
        while (message := self._receive(timeout)) is not None:
            if "error" in message:
                raise GuestFailure(f"QEMU: {message['error']['desc']}")
            if "return" in message:
                return message
        return None

    def call(self, command: str, **arguments: object) -> Any:
        self.send(command, **arguments)
        return (self.reply() or {})["return"]

    def next_event(self, timeout: float | None = None) -> dict[str, Any] | None:
        while not self.events:
            if self._receive(timeout) is None:
                return None
        return self.events.popleft()
