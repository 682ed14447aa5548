"""Boots the guest once, and keeps its state with what the counter must know of its kernel.

A snapshot is a folder: `state` for QEMU, `symbols` (the text of kallsyms, sorted), `vdso` and `facts.json`.
"""

import json
import select
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from pinlab.backends import checksums
from pinlab.backends.agent import Agent
from pinlab.backends.errors import GuestFailure
from pinlab.backends.exact.boards import BOARDS, Board
from pinlab.backends.exact.btf import Btf
from pinlab.backends.exact.emulator import Emulator
from pinlab.backends.exact.file_facts import file_arguments
from pinlab.backends.exact.kernel_facts import code_symbols, counter_arguments, require_dax
from pinlab.backends.exact.memory_facts import memory_arguments
from pinlab.backends.exact.port_facts import Kernel, port_arguments, with_entries
from pinlab.backends.exact.random_facts import random_arguments
from pinlab.backends.exact.time_facts import time_arguments
from pinlab.backends.exact.waiting_facts import waiting_arguments
from pinlab.errors import LabError

DESCRIPTIONS = ("symbols", "vdso", "facts.json")
_PAGE = 4096
_BOOT_SECONDS = 600


def _vdso(agent: Agent) -> tuple[range, bytes]:
    """Where the agent has it, and its image."""
    maps = agent.must(["/bin/busybox", "cat", "/proc/1/maps"]).decode()
    [bounds] = [line.split()[0] for line in maps.splitlines() if line.endswith("[vdso]")]
    span = range(*(int(bound, 16) for bound in bounds.split("-")))
    pages = [f"bs={_PAGE}", f"skip={span.start // _PAGE}", f"count={len(span) // _PAGE}"]
    return span, agent.must(["/bin/dd", "if=/proc/1/mem", *pages])


def _stop_at_marker(emulator: Emulator, patience: float) -> bool:
    """Stops the guest on the block after the agent's marker, so that every snapshot holds the same state.

    QEMU answers `stop` only once the processor has left the marker, so the request gets a head start. If it
    came too late after all, the agent reaches its marker again.
    """
    emulator.qmp.send("stop")
    time.sleep(patience)
    emulator.post(b"")
    while not emulator.qmp.reply(0.05):
        if select.select([emulator.control], [], [], 0)[0]:
            return False
    return True


def _attempt(board: Board, out: Path, patience: float) -> bool:
    with ExitStack() as cleanup:
        emulator = Emulator(board, Path(cleanup.enter_context(tempfile.TemporaryDirectory())), cleanup)
        emulator.control.settimeout(_BOOT_SECONDS)
        agent = Agent(emulator)
        try:
            emulator.resume()
            kallsyms, btf, release = (
                agent.must(["/bin/busybox", "cat", file])
                for file in ("/proc/kallsyms", "/sys/kernel/btf/vmlinux", "/proc/sys/kernel/osrelease")
            )
            vdso_span, vdso = _vdso(agent)
        except (GuestFailure, TimeoutError) as error:
            console = emulator.console_file.read_text(errors="replace")[-3000:]
            raise GuestFailure(f"the guest did not boot: {error}\n{console}") from None
        if not _stop_at_marker(emulator, patience):
            return False
        emulator.save(out / "state")
    symbols, types = code_symbols(kallsyms.decode()), Btf(btf)
    require_dax(symbols)
    (out / "symbols").write_text(
        "".join(
            f"{address:016x} {name} {owner}\n" for address, name, owner in with_entries(board.arch, symbols)
        )
    )
    (out / "vdso").write_bytes(vdso)
    facts = {
        "megabytes": board.megabytes,
        "processors": board.processors,
        "release": release.decode().strip(),
        "counter": [
            *port_arguments(board.arch, Kernel(symbols, types, release.decode(), board.kernel_image)),
            *counter_arguments(symbols, types, vdso_span),
            *file_arguments(symbols, types, board.window_start),
            *memory_arguments(symbols, types),
            *random_arguments(kallsyms.decode(), types, vdso),
            *time_arguments(symbols, types),
            *waiting_arguments(symbols, types),
        ],
    }
    (out / "facts.json").write_text(json.dumps(facts))
    for name in ("state", *DESCRIPTIONS):
        checksums.record(out / name)
    return True


def take(board: Board, out: Path) -> None:
    out.mkdir()
    if not any(_attempt(board, out, patience) for patience in (0.5, 3, 15)):
        raise GuestFailure("QEMU would not stop the guest for its snapshot; the host may be overloaded")


if __name__ == "__main__":
    runner, counter, kernel, initrd, megabytes, processors, arch, folder = sys.argv[1:]
    files = Path(runner), Path(counter), Path(kernel), Path(initrd)
    try:
        take(BOARDS[arch](*files, int(megabytes), int(processors)), Path(folder))
    except LabError as failure:
        sys.exit(f"error: {failure}")
