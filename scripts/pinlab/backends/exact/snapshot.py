"""Boots the guest once, and keeps its state with what the counter must know of its kernel.

A snapshot is a folder: `state` for QEMU, `symbols` (the text of kallsyms, sorted) and `facts.json`.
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
from pinlab.backends.exact.btf import Btf
from pinlab.backends.exact.emulator import Emulator, Hardware
from pinlab.errors import LabError

DESCRIPTIONS = ("symbols", "facts.json")
_OFFSETS = {
    "task_comm": "task_struct.comm",
    "task_leader": "task_struct.group_leader",
    "task_mm": "task_struct.mm",
    "task_nsproxy": "task_struct.nsproxy",
    "nsproxy_uts": "nsproxy.uts_ns",
    "uts_nodename": "uts_namespace.name.nodename",
    "mm_vdso": "mm_struct.context.vdso",
}
# The first of each list that the kernel has.
_FUNCTIONS = {
    "switch_to": ["__switch_to"],
    "exec": ["begin_new_exec"],
    "set_comm": ["__set_task_comm"],
    "interrupt_exit": ["irqentry_exit"],
    "softirq_start": ["handle_softirqs", "__do_softirq"],
}
_INTERRUPT_ENTRIES = ("asm_sysvec_", "asm_common_interrupt", "asm_spurious_interrupt")
_BOOT_SECONDS = 600


def code_symbols(kallsyms: str) -> list[tuple[int, str, str]]:
    """Address, name and object. Of several names for an address, the one to show comes last."""
    symbols = []
    for line in kallsyms.splitlines():
        address, kind, name, *module = line.split()
        if kind in "tTwW" and not name.startswith("__pfx_"):
            symbols.append((int(address, 16), name, module[0] if module else "[kernel]"))
    return sorted(symbols, key=lambda one: (one[0], not one[1].endswith(("_start", "_end", "text")), one[1]))


def _counter_settings(symbols: list[tuple[int, str, str]], btf: Btf) -> list[str]:
    addresses = {name: address for address, name, _ in symbols}
    settings = {key: btf.offset(path) for key, path in _OFFSETS.items()}
    for key, names in _FUNCTIONS.items():
        if not (found := [addresses[name] for name in names if name in addresses]):
            raise LabError(f"the kernel has no function {' or '.join(names)}, which the counter needs")
        settings[key] = found[0]
    settings["softirq_end"] = next(
        address for address, _, _ in symbols if address > settings["softirq_start"]
    )
    settings["return_thunk"] = addresses.get("__x86_return_thunk", 0)
    entries = [
        ("interrupt_entry", address) for address, name, _ in symbols if name.startswith(_INTERRUPT_ENTRIES)
    ]
    return [f"{key}={value:#x}" for key, value in [*settings.items(), *entries]]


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


def _attempt(hardware: Hardware, out: Path, patience: float) -> bool:
    with ExitStack() as cleanup:
        emulator = Emulator(hardware, Path(cleanup.enter_context(tempfile.TemporaryDirectory())), cleanup)
        emulator.control.settimeout(_BOOT_SECONDS)
        agent = Agent(emulator)
        try:
            emulator.resume()
            kallsyms, btf, release = (
                agent.must(["/bin/busybox", "cat", file])
                for file in ("/proc/kallsyms", "/sys/kernel/btf/vmlinux", "/proc/sys/kernel/osrelease")
            )
        except (GuestFailure, TimeoutError) as error:
            console = emulator.console_file.read_text(errors="replace")[-3000:]
            raise GuestFailure(f"the guest did not boot: {error}\n{console}") from None
        if not _stop_at_marker(emulator, patience):
            return False
        emulator.save(out / "state")
    symbols = code_symbols(kallsyms.decode())
    (out / "symbols").write_text(
        "".join(f"{address:016x} {name} {owner}\n" for address, name, owner in symbols)
    )
    facts = {
        "megabytes": hardware.megabytes,
        "release": release.decode().strip(),
        "counter": _counter_settings(symbols, Btf(btf)),
    }
    (out / "facts.json").write_text(json.dumps(facts))
    for name in ("state", *DESCRIPTIONS):
        checksums.record(out / name)
    return True


def take(hardware: Hardware, out: Path) -> None:
    out.mkdir()
    if not any(_attempt(hardware, out, patience) for patience in (0.5, 3, 15)):
        raise GuestFailure("QEMU would not stop the guest for its snapshot; the host may be overloaded")


if __name__ == "__main__":
    runner, counter, kernel, initrd, megabytes, folder = sys.argv[1:]
    try:
        take(Hardware(Path(runner), Path(counter), Path(kernel), Path(initrd), int(megabytes)), Path(folder))
    except LabError as failure:
        sys.exit(f"error: {failure}")
