"""The architectures of hosts and of guests. modules/nix/architectures.nix has the same for the graph."""

import os
from typing import Literal, NamedTuple

type ArchitectureName = Literal["x86_64", "aarch64"]

AXIS = "arch"
FIRST = "x86_64"
"""Of a lock, a plan or a result that names none."""


class Architecture(NamedTuple):
    name: str
    debian: str
    loader: str
    elf_machine: int
    console: str

    @property
    def libraries(self) -> str:
        return f"usr/lib/{self.name}-linux-gnu"


ARCHITECTURES = {
    "x86_64": Architecture("x86_64", "amd64", "ld-linux-x86-64.so.2", 62, "ttyS0"),
    "aarch64": Architecture("aarch64", "arm64", "ld-linux-aarch64.so.1", 183, "ttyAMA0"),
}
HOST = ARCHITECTURES[os.uname().machine]


def of_elf(start: bytes) -> Architecture | None:
    """From a file's first 20 bytes."""
    if not start.startswith(b"\x7fELF\x02\x01"):
        return None
    machine = int.from_bytes(start[18:20], "little")
    return next((one for one in ARCHITECTURES.values() if one.elf_machine == machine), None)
