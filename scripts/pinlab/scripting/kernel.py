"""For scripts that try a kernel module."""

import re

from pinlab.driver.lab import Lab
from pinlab.driver.machine import Machine

_WARNING = re.compile(
    r"WARNING:|BUG[: ]|KASAN:|INFO: task .* blocked|DEBUG_LOCKS_WARN|refcount_t:|corruption"
)
_TAINT_OF_OUR_MODULE = 1 << 12 | 1 << 13  # Out of tree, and unsigned.


def lacking(machine: Machine, *options: str) -> list[str]:
    config = machine.succeed("cat /boot/config-$(uname -r)").splitlines()
    return [name for name in options if f"CONFIG_{name}=y" not in config]


def require_no_warning(lab: Lab, machine: Machine) -> None:
    """Keeps the kernel's log as `dmesg.txt`."""
    log = machine.succeed("dmesg")
    lab.artifact("dmesg.txt").write_text(log)
    warnings = [line for line in log.splitlines() if _WARNING.search(line)]
    assert not warnings, f"the kernel warned: {warnings[0]}"
    assert not int(machine.succeed("cat /proc/sys/kernel/tainted")) & ~_TAINT_OF_OUR_MODULE, (
        "the kernel is tainted"
    )
    if not lacking(machine, "PROVE_LOCKING"):
        # After its first complaint, or when its tables are full, lockdep checks no more.
        machine.succeed("grep -E '^ debug_locks: +1$' /proc/lockdep_stats")
    lab.record("kernel_warnings", len(warnings), "warnings")
