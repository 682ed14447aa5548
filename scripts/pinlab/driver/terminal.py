"""Joins the user's terminal to a guest. modules/programs/terminal/terminal.c describes the frames."""

import fcntl
import os
import select
import shlex
import socket
import struct
import sys
import termios
import time
import tty
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from pinlab.backends.errors import GuestFailure
from pinlab.backends.vm.guest import VmGuest

HANGUP_STATUS = 129
_HEADER = struct.Struct("<cH")
_FRAME_BYTES = 32768
_ESCAPE = b"\x1d" * 3
_HANGUP_SECONDS = 3
# What every guest has descriptions of, from ncurses-base.
_KNOWN_TERMINALS = ("dumb", "linux", "vt100", "vt220", "xterm", "screen", "screen-256color", "tmux-256color")


class Streams(NamedTuple):
    input: int = 0
    output: int = 1
    errors: int = 2

    @property
    def is_terminal(self) -> bool:
        return os.isatty(self.input) and os.isatty(self.output)

    def size(self) -> tuple[int, int]:
        """Rows and columns; none for pipes."""
        if not self.is_terminal:
            return 0, 0
        rows, columns = struct.unpack("HH4x", fcntl.ioctl(self.output, termios.TIOCGWINSZ, bytes(8)))
        return rows or 24, columns or 80


@contextmanager
def _raw(descriptor: int) -> Iterator[None]:
    before = tty.setraw(descriptor, termios.TCSADRAIN)
    try:
        yield
    finally:
        with suppress(termios.error):  # The terminal's window was closed.
            termios.tcsetattr(descriptor, termios.TCSADRAIN, before)


def _write_all(descriptor: int, data: bytes) -> None:
    while data:
        select.select([], [descriptor], [])
        data = data[os.write(descriptor, data) :]


class _Relay:
    def __init__(self, guest: VmGuest, streams: Streams) -> None:
        self._guest, self._streams = guest, streams
        self._size, self._keyboard = streams.size(), streams.is_terminal
        self._unread, self._unsent, self._last_keys = b"", b"", b""
        self._input_open, self._may_send, self._started = True, False, False
        self.status: int | None = None
        self.relay_status: int | None = None

    def _send(self, kind: bytes, data: bytes = b"") -> None:
        with suppress(ConnectionError):  # Reading finds out why.
            self._guest.terminal.sendall(_HEADER.pack(kind, len(data)) + data)

    def _receive(self) -> bool:
        try:
            data = self._guest.terminal.recv(1 << 18)
        except ConnectionError:
            return False
        self._unread += data
        while len(self._unread) >= _HEADER.size:
            kind, length = _HEADER.unpack_from(self._unread)
            if len(self._unread) < (end := _HEADER.size + length):
                break
            content, self._unread = self._unread[_HEADER.size : end], self._unread[end:]
            if kind == b"A":
                self._may_send = self._started = True
            elif kind == b"X":
                self.status = int.from_bytes(content[:1])
            else:
                _write_all(self._streams.output if kind == b"O" else self._streams.errors, content)
        return bool(data)

    def _take_input(self) -> None:
        data = os.read(self._streams.input, _FRAME_BYTES)
        self._unsent += data
        self._input_open = bool(data)
        self._last_keys = (self._last_keys + data)[-len(_ESCAPE) :]
        if self._keyboard and (self._last_keys == _ESCAPE or not data):
            self.status = HANGUP_STATUS

    def _pass_input_on(self) -> None:
        if self._started and self._keyboard and self._size != (size := self._streams.size()):
            self._size = size
            self._send(b"W", struct.pack("<HH", *size))
        if self._may_send and (self._unsent or not self._input_open):
            self._send(b"I", self._unsent[:_FRAME_BYTES])
            self._may_send, self._unsent = False, self._unsent[_FRAME_BYTES:]

    def run(self) -> None:
        """Until the command ends, or its relay in the guest does."""
        port, backdoor = self._guest.terminal.fileno(), self._guest.shell.fileno()
        while self.status is None:
            # Keys are always read, so that the escape works on a guest that hangs.
            wanted = self._input_open and (self._keyboard or not self._unsent)
            ready = select.select([port, backdoor, *[self._streams.input] * wanted], [], [], 0.2)[0]
            self._guest.check()
            if not self._receive() if port in ready else backdoor in ready:
                return
            if self._streams.input in ready:
                self._take_input()
            if self.status is None:
                self._pass_input_on()

    def hang_up(self) -> None:
        """Leaves the port empty for the next session, and the backdoor free, unless the guest hangs."""
        self._send(b"Q")
        port, end = self._guest.terminal, time.monotonic() + _HANGUP_SECONDS
        with suppress(ConnectionError, GuestFailure):
            while (left := end - time.monotonic()) > 0:
                ready = select.select([port, self._guest.shell], [], [], left)[0]
                if ready and not (port in ready and port.recv(1 << 18)):
                    self.relay_status = self._guest.finish()[0]
                    return


def run(guest: VmGuest, command: Sequence[str], folder: str = "/root", streams: Streams | None = None) -> int:
    """Runs a command, or else a shell, on the user's streams. Returns its exit status."""
    streams = streams or Streams()
    kind = os.environ.get("TERM", "")
    settings = f"TERM={kind if kind in _KNOWN_TERMINALS else 'xterm-256color'} LANG=C.UTF-8"
    words = shlex.join([*map(str, streams.size()), *(command or ["bash"])])
    sys.stdout.flush()
    guest.begin(
        f"cd {shlex.quote(folder)}; unset PAGER DISPLAY; "
        f"{settings} exec /usr/local/libexec/pinlab-terminal {words}",
        None,
    )
    relay = _Relay(guest, streams)
    with ExitStack() as cleanup:
        cleanup.callback(relay.hang_up)
        if streams.is_terminal:
            cleanup.enter_context(_raw(streams.input))
        relay.run()
    if relay.status is not None:
        return relay.status
    if relay.relay_status is not None:
        raise GuestFailure(f"the terminal's relay on '{guest.name}' ended with status {relay.relay_status}")
    guest.wait_for_shutdown()  # Raises unless the guest powered itself off.
    return HANGUP_STATUS


def shell(guest: VmGuest, address: str | None) -> None:
    if address is None:
        run(guest, [])
        return
    kind, _, place = address.partition(":")
    if kind.lower() != "tcp":
        raise ValueError(f"shell_interact takes tcp:HOST:PORT or nothing, not '{address}'")
    host, _, port = place.rpartition(":")
    with socket.create_connection((host, int(port))) as peer:
        run(guest, [], streams=Streams(*[peer.fileno()] * 3))


def console(guest: VmGuest) -> None:
    """Input goes to the serial port, and its lines are shown, until the input ends."""
    while True:
        while (line := guest.console.next_line()) is not None:
            os.write(1, line.encode())
        if select.select([sys.stdin], [], [], 0.1)[0]:
            if not (typed := os.read(sys.stdin.fileno(), 4096)):
                return
            guest.write_console(typed)
