"""Ways into a guest. All listen on the host's loopback address only."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple, Self

from pinlab.architectures import HOST
from pinlab.backends.vm.guest import VmGuest
from pinlab.errors import InputError, LabError
from pinlab.interactive import kernel_symbols


class Forward(NamedTuple):
    host_port: int
    node: str | None
    guest_port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(r"([0-9]{1,5})(?::(?:([^:]*[^:0-9][^:]*):)?([0-9]{1,5}))?", text)
        if not found or not all(0 < int(port) < 65536 for port in (found[1], found[3] or 1)):
            raise InputError(f"--forward takes PORT, HOST_PORT:PORT or HOST_PORT:NODE:PORT, not '{text}'")
        return cls(int(found[1]), found[2], int(found[3] or found[1]))


def _listen(guest: VmGuest, command: str, option: str, port: int) -> None:
    if "could not" in guest.qmp.call("human-monitor-command", **{"command-line": command}).lower():
        raise InputError(f"{option}: cannot listen on 127.0.0.1:{port}; choose a free port above 1023")


def forward(guest: VmGuest, rule: Forward) -> None:
    _listen(
        guest, f"hostfwd_add tcp:127.0.0.1:{rule.host_port}-:{rule.guest_port}", "--forward", rule.host_port
    )


def serve_gdb(guest: VmGuest, port: int, arch: str) -> str:
    """Returns the command that attaches to it."""
    _listen(guest, f"gdbserver tcp:127.0.0.1:{port}", "--gdb", port)
    status, kallsyms = guest.pipe("dd if=/proc/kallsyms bs=1M iflag=fullblock status=none", b"")
    if status:
        raise LabError(f"--gdb: the kernel of '{guest.name}' lists no symbols; it needs CONFIG_KALLSYMS")
    symbols = Path(guest.state, "vmlinux")
    symbols.write_bytes(kernel_symbols.elf(kallsyms.decode(errors="replace"), arch))
    debugger = "gdb" if arch == HOST.name else "gdb-multiarch"
    return shlex.join([debugger, str(symbols), "-ex", f"target remote 127.0.0.1:{port}"])
