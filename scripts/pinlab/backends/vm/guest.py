"""One QEMU process, driven through the backdoor shell of NixOS tests."""

import base64
import os
import re
import select
import shlex
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from pinlab.backends import processes
from pinlab.backends.agent import MAX_OUTPUT, too_much_output
from pinlab.backends.base import Guest
from pinlab.backends.errors import GuestFailure, Unsupported
from pinlab.backends.qmp import Qmp

_GREETING = b"Spawning backdoor root shell...\n"
_PROMPT = b"(qemu) "
_PANIC = re.compile(rb"Kernel panic - not syncing")
# Time for a panic's backtrace to reach the console.
_PANIC_GRACE = 1.0
DEVICES = (
    "-device virtio-serial -device virtconsole,chardev=shell -device virtio-rng-pci -serial stdio "
    "-device virtserialport,chardev=terminal,name=pinlab.terminal"
)


class VmGuest(Guest):
    def __init__(
        self, name: str, command: str, state: Path, environment: dict[str, str], check_all: Callable[[], None]
    ) -> None:
        super().__init__(name, "vm")
        self._command, self.state, self._check_all = command, state, check_all
        self._environment = environment | {"TMPDIR": str(state), "USE_TMPDIR": "1"}
        self._running = ExitStack()
        self._panicked_at: float | None = None
        self._unread: dict[socket.socket, bytearray] = {}
        self._lines_due = 0

    def start(self, allow_reboot: bool = False, options: str = "") -> None:
        if self.booted:
            return
        (self.state / "xchg").mkdir(parents=True, exist_ok=True)
        ours, theirs = zip(*(socket.socketpair() for _ in range(4)), strict=True)
        self.shell, self.terminal, self._monitor, qmp = map(self._running.enter_context, ours)
        self._unread, self._lines_due = {self.shell: bytearray(), self._monitor: bytearray()}, 0
        passed = [end.fileno() for end in theirs]
        sockets = " ".join(
            f"-chardev socket,id={name},fd={descriptor}"
            for name, descriptor in zip(("shell", "terminal", "monitor", "qmp"), passed, strict=True)
        )
        arguments = (
            f"{sockets} -mon qmp,mode=control -mon monitor,mode=readline {DEVICES} "
            f"{'' if allow_reboot else '-no-reboot'} {options}"
        )
        self.process = processes.spawn(
            ["/bin/sh", "-c", f"exec {self._command} {arguments}"],
            cwd=self.state,
            env=self._environment,
            pass_fds=passed,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self._running.enter_context(self.process)
        self._reader = threading.Thread(target=self._read_console, daemon=True)
        self._reader.start()
        self._running.callback(self._reader.join)
        self._running.callback(processes.end, self.process)
        for end in theirs:
            end.close()
        self.booted, self._panicked_at = True, None
        try:
            self.qmp = Qmp(qmp)
        except ConnectionError:
            raise self._gone() from None
        self._read_until(self._monitor, _PROMPT)

    def _read_console(self) -> None:
        assert self.process.stdout
        recent = b""
        while data := os.read(self.process.stdout.fileno(), 65536):
            self.console.add(data)
            recent = recent[-64:] + data
            if _PANIC.search(recent):
                self._panicked_at = self._panicked_at or time.monotonic()

    def _gone(self) -> GuestFailure:
        ending = processes.describe_exit(self.process.wait())
        self._reader.join()
        return GuestFailure(
            f"the kernel of '{self.name}' panicked"
            if self._panicked_at
            else f"the QEMU of '{self.name}' {ending}"
        )

    def check(self) -> None:
        """Raises if it has crashed. To power off is a guest's own choice."""
        if not self.booted:
            return
        if self._panicked_at and time.monotonic() > self._panicked_at + _PANIC_GRACE:
            processes.end(self.process)
        if self.process.poll() is not None and (self.process.returncode or self._panicked_at):
            raise self._gone()

    def _read_until(self, connection: socket.socket, ending: bytes) -> bytes:
        unread, searched = self._unread[connection], 0
        while (found := unread.find(ending, searched)) < 0:
            searched = max(0, len(unread) - len(ending))
            if len(unread) > MAX_OUTPUT * 4 // 3:
                raise too_much_output()
            self._check_all()
            if select.select([connection], [], [], 0.2)[0]:
                try:
                    data = connection.recv(1 << 20)
                except ConnectionError:
                    data = b""
                if not data:
                    raise self._gone()
                unread += data
        data = bytes(unread[:found])
        del unread[: found + len(ending)]
        return data

    def _send(self, connection: socket.socket, line: str) -> None:
        try:
            connection.sendall(line.encode(errors="surrogateescape") + b"\n")
        except ConnectionError:
            raise self._gone() from None

    def connect(self) -> None:
        if not self.connected:
            self.start()
            self.awaited = True
            self._read_until(self.shell, _GREETING)
            self.connected, self.awaited, self._lines_due = True, False, 0

    def _wrap(self, command: str, timeout: float | None) -> str:
        self.connect()
        limit = "" if timeout is None else f"timeout --kill-after=10 {timeout} "
        return f"{limit}bash -c {shlex.quote(f'set -euo pipefail; {command}')} </dev/null"

    @property
    def busy(self) -> bool:
        return self._lines_due > 0

    def _answer_line(self) -> bytes:
        line = self._read_until(self.shell, b"\n")
        self._lines_due -= 1
        return line

    def begin(self, command: str, timeout: float | None) -> None:
        """The first half of `run`. The shell's socket turns readable when the command writes or ends."""
        line = f"{self._wrap(command, timeout)} | (base64 -w 0; echo); echo ${{PIPESTATUS[0]}}"
        # After Ctrl-C at a prompt, the answer to the interrupted command is still to come.
        while self._lines_due:
            self._answer_line()
        self._send(self.shell, line)
        self._lines_due = 2

    def finish(self) -> tuple[int, bytes]:
        output = base64.b64decode(self._answer_line())
        return int(self._answer_line()), output

    def run(self, command: str, timeout: float | None) -> tuple[int, bytes]:
        self.begin(command, timeout)
        return self.finish()

    def launch(self, command: str, timeout: float | None) -> None:
        line = f"{self._wrap(command, timeout)} >&2 &"
        self._send(self.shell, line)

    def pipe(self, command: str, stdin: bytes) -> tuple[int, bytes]:
        self.connect()
        given, taken = self.state / "xchg/.input", self.state / "xchg/.output"
        # The guest can write to this folder, so a link in it is never followed.
        given.unlink(missing_ok=True)
        with given.open("xb") as file:
            file.write(stdin)
        status, _ = self.run(f"({command}) </tmp/xchg/{given.name} >/tmp/xchg/{taken.name}", None)
        with open(os.open(taken, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            output = file.read(MAX_OUTPUT + 1)
        given.unlink()
        taken.unlink()
        if len(output) > MAX_OUTPUT:
            raise too_much_output()
        return status, output

    def monitor(self, command: str) -> str:
        self.start()
        self._send(self._monitor, command)
        return (self._read_until(self._monitor, _PROMPT) + _PROMPT).decode(errors="replace")

    def write_console(self, data: bytes) -> None:
        self.start()
        assert self.process.stdin
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def set_link(self, up: bool) -> None:
        self.monitor(f"set_link virtio-net-pci.1 {'on' if up else 'off'}")

    def shutdown(self) -> None:
        if self.booted:
            self.connect()
            self._send(self.shell, "poweroff")
            self.wait_for_shutdown()

    def crash(self) -> None:
        if self.booted:
            self._send(self._monitor, "quit")
            self.wait_for_shutdown()

    def wait_for_shutdown(self) -> None:
        while self.booted and self.process.poll() is None:
            self._check_all()
            time.sleep(0.05)
        self.check()
        self.release()

    def release(self) -> None:
        self._running.close()
        self.booted = self.connected = False


def as_vm(guest: Guest, feature: str) -> VmGuest:
    """For a `feature` that needs a QEMU of the node's own."""
    if not isinstance(guest, VmGuest):
        raise Unsupported(feature, guest.backend)
    return guest
