"""Runs a command in a root that it cannot tell from one host to the next: no /proc, no network, and no owners."""

import ctypes
import os
import stat
import struct
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

DEVICES = {"null": 3, "zero": 5, "random": 8, "urandom": 9}
# A builder that is not root has one user, and Nix refuses set-id bits. Images have neither, so these calls only
# pretend, as they do under fakeroot.
# By the host: the numbers of those that change an owner or an id, and of those that take a mode, with its place.
CALLS = {
    "x86_64-linux-gnu": (
        (92, 93, 94, 260, 105, 106, 113, 114, 116, 117, 119),
        {90: 1, 91: 1, 268: 2, 452: 2},
    ),
    "aarch64-linux-gnu": ((54, 55, 143, 144, 145, 146, 147, 149, 159), {52: 1, 53: 2, 452: 2}),
}
LOAD, IF_EQUAL, IF_ANY_BIT, RETURN = 0x20, 0x15, 0x45, 0x06
PRETEND, ALLOW = 0x50000, 0x7FFF0000
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, FILTER = 22, 38, 2


def pretend_ownership() -> None:
    on_owners, on_modes = CALLS[os.environ["hostTriplet"]]  # noqa: SIM112
    program = [(LOAD, 0, 0, 0)]
    for call in on_owners:
        program += [(IF_EQUAL, 0, 1, call), (RETURN, 0, 0, PRETEND)]
    for call, argument in on_modes.items():
        program += [(IF_EQUAL, 0, 4, call), (LOAD, 0, 0, 16 + 8 * argument)]
        program += [
            (IF_ANY_BIT, 0, 1, stat.S_ISUID | stat.S_ISGID),
            (RETURN, 0, 0, PRETEND),
            (RETURN, 0, 0, ALLOW),
        ]
    program.append((RETURN, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    prctl, word = ctypes.CDLL(None, use_errno=True).prctl, ctypes.c_ulong
    described = struct.pack("HP", len(program), ctypes.addressof(code))
    if prctl(PR_SET_NO_NEW_PRIVS, *map(word, (1, 0, 0, 0))) or prctl(PR_SET_SECCOMP, word(FILTER), described):
        raise OSError(ctypes.get_errno(), "seccomp")


def run_inside(root: Path, command: Sequence[str], environment: Mapping[str, str]) -> None:
    """In the first of the ways of build.sh that the host allows."""
    busybox = os.environ["busybox"]  # noqa: SIM112
    inside = ["env", "-i", *map("=".join, environment.items()), busybox, "chroot", str(root), *command]
    binds = "".join(f': >"$0/dev/{name}"; mount --bind /dev/{name} "$0/dev/{name}"; ' for name in DEVICES)
    for options in ("-rmnpf", "-mnpf"):
        if not subprocess.run(
            ["unshare", options, "true"], stderr=subprocess.DEVNULL, check=False
        ).returncode:
            inside = ["unshare", options, "sh", "-ec", f'{binds}exec "$@"', str(root), *inside]
            break
    else:
        if os.getuid():
            sys.exit("error: this build needs a user namespace or root; 'lab doctor' names the setting")
        for name, minor in DEVICES.items():
            os.mknod(root / "dev" / name, stat.S_IFCHR | 0o666, os.makedev(1, minor))
    subprocess.run(inside, stdin=subprocess.DEVNULL, preexec_fn=pretend_ownership, check=True)
