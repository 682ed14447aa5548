"""Joins the user's terminal to a guest."""

import os
import select
import socket
import sys

from pinlab.backends.vm.guest import VmGuest

_END = b"pinlab-interaction-ended"


def _address(address: str) -> socket.socket:
    kind, _, place = address.partition(":")
    if kind.lower() != "tcp":
        raise ValueError(f"shell_interact takes tcp:HOST:PORT or nothing, not '{address}'")
    host, _, port = place.rpartition(":")
    return socket.create_connection((host, int(port)))


def shell(guest: VmGuest, address: str | None) -> None:
    """Lines go to the backdoor shell until the input ends."""
    peer = _address(address) if address else None
    source, sink = (peer.fileno(), peer.fileno()) if peer else (sys.stdin.fileno(), 1)
    watched, output = [source, guest.shell.fileno()], b""
    while _END + b"\n" not in output:
        ready = select.select(watched, [], [])[0]
        if source in ready:
            if not (typed := os.read(source, 4096)):
                watched.remove(source)
            guest.shell.sendall(typed or b"\necho " + _END + b"\n")
        if guest.shell.fileno() in ready:
            if not (data := guest.shell.recv(4096)):
                break
            output = output[-len(_END) :] + data
            os.write(sink, data.replace(_END + b"\n", b""))
    if peer:
        peer.close()


def console(guest: VmGuest) -> None:
    """Input goes to the serial port, and its lines are shown, until the input ends."""
    while True:
        while (line := guest.console.next_line()) is not None:
            os.write(1, line.encode())
        if select.select([sys.stdin], [], [], 0.1)[0]:
            if not (typed := os.read(sys.stdin.fileno(), 4096)):
                return
            guest.write_console(typed)
