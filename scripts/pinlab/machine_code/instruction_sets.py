"""Which instruction sets a function needs that the guest lacks. On x86-64 the emulator itself says what it has."""

import re
import socket
import subprocess
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from pinlab.backends import processes
from pinlab.backends.qmp import Qmp
from pinlab.machine_code import aarch64
from pinlab.machine_code.binary import Function

_QEMU_SPELLS = {"SHA": "sha-ni", "MOVDIR": "movdiri"}
_AVX_512 = "AVX-512"


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def absent_features(runner: Path, arch: str) -> set[str]:
    return {*aarch64.BEYOND_THE_GUEST} if arch == "aarch64" else _absent_on_x86(runner)


def _absent_on_x86(runner: Path) -> set[str]:
    """Of a processor that is made but never started: its model alone lists features that TCG then drops."""
    with ExitStack() as cleanup:
        ours, theirs = map(cleanup.enter_context, socket.socketpair())
        command = [
            *processes.qemu(runner, "x86_64"),
            *(
                "-M",
                "q35",
                "-accel",
                "tcg",
                "-cpu",
                processes.EMULATED_CPUS["x86_64"],
                "-S",
                "-display",
                "none",
            ),
            *("-chardev", f"socket,id=qmp,fd={theirs.fileno()}", "-mon", "qmp,mode=control"),
        ]
        silent = dict.fromkeys(("stdin", "stderr"), subprocess.DEVNULL)
        cleanup.callback(
            processes.end, processes.spawn(command, pass_fds=[theirs.fileno()], env={}, **silent)
        )
        theirs.close()
        qmp = Qmp(ours)
        path = qmp.call("query-cpus-fast")[0]["qom-path"]
        flags = (one["name"] for one in qmp.call("qom-list", path=path) if one["type"] == "bool")
        return {flag for flag in flags if not qmp.call("qom-get", path=path, property=flag)}


def _features(family: str) -> dict[str, str]:
    """Zydis names an instruction's set like `AVX512_GFNI_256` or `AVX_VNNI`. By feature, what people call it."""
    parts = family.split("_")
    features = {name: name.replace("_", "-") for name in (family, *parts) if not name.startswith("AVX512")}
    features = {_plain(_QEMU_SPELLS.get(name, name)): said for name, said in features.items()}
    return features | ({"avx512f": _AVX_512} if family.startswith("AVX512") else {})


def lacking(functions: Iterable[Function], absent: Iterable[str]) -> list[str]:
    families = set[str]()
    for function in functions:
        found = [one.instruction_set for one in function.instructions()]
        # From the first bytes that are no instruction, it is a table, which would decode as anything.
        families.update(found[: found.index("")] if "" in found else found)
    missing = {*map(_plain, absent)}
    return sorted(
        {said for family in families for name, said in _features(family).items() if name in missing}
    )
