"""Starts pinned programs so that none outlives the driver."""

import contextlib
import ctypes
import os
import signal
import subprocess
from pathlib import Path
from typing import Any

from pinlab.architectures import FIRST, HOST, Architecture

# Without ERMS and FSRM, copies move words instead of bytes, as their real cost would suggest.
_LEFT_OUT = "rdrand rdseed erms fsrm svm npt pku monitor"
_BEYOND_TCG = (
    "pcid invpcid vpclmulqdq fxsr-opt misalignsse osvw topoext perfctr-core clzero ibpb ibrs amd-stibp stibp-always-on "
    "amd-ssbd amd-psfd no-nested-data-bp lfence-always-serializing null-sel-clr-base nrip-save xsavec xsaves"
)
EMULATED_CPUS = {
    "x86_64": ",-".join(["EPYC-Milan-v2", *_LEFT_OUT.split(), *_BEYOND_TCG.split()]),
    "aarch64": "neoverse-n1",
}

_PR_SET_PDEATHSIG = 1
_libc = ctypes.CDLL(None)


def from_tree(tree: Path, program: str, arch: Architecture = HOST) -> list[str]:
    """The command that runs a program of an unpacked tree on that tree's own libraries."""
    libraries = tree / arch.libraries
    search = f"{libraries}:{libraries}/vdeplug"
    return [str(libraries / arch.loader), "--library-path", search, f"{tree}{program}"]


def qemu(runner: Path, arch: str = FIRST) -> list[str]:
    firmware = ["-L", f"{runner}/usr/share/qemu", "-L", f"{runner}/usr/share/seabios"]
    return [*from_tree(runner, f"/usr/bin/qemu-system-{arch}"), *firmware, "-no-user-config", "-nodefaults"]


def qemu_text(value: object) -> str:
    """Escapes a value for QEMU's comma-separated options."""
    return str(value).replace(",", ",,")


def die_with_parent() -> None:
    _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _prepare_child() -> None:
    die_with_parent()
    # A signal that nohup, `&` or a worker ignores would stay ignored in every program of a `native` node.
    for number in signal.valid_signals():
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())


def spawn(command: list[str], **options: Any) -> subprocess.Popen[bytes]:
    # In a session of its own, Ctrl-C reaches it only through our clean-up.
    return subprocess.Popen(command, preexec_fn=_prepare_child, start_new_session=True, **options)


def end(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def describe_exit(status: int) -> str:
    return f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
