"""Runs a test for each property in mcast(7). Any warning of the kernel fails the cell, too."""

import re

WARNING = re.compile(r"WARNING:|BUG[: ]|KASAN:|INFO: task .* blocked|DEBUG_LOCKS_WARN|refcount_t:|corruption")
TAINT_OF_OUR_MODULE = 1 << 12 | 1 << 13  # Out of tree, and unsigned.

machine.succeed("insmod /usr/local/lib/modules/mcast.ko")
config = machine.succeed("cat /boot/config-$(uname -r)").splitlines()
tests = machine.succeed("mcast-check").split()

if missing := [name for name in ("KASAN", "PROVE_LOCKING", "FAILSLAB") if f"CONFIG_{name}=y" not in config]:
    lab.warn(f"this kernel has no {', '.join(missing)}, so it finds less than --with kernel=debug")
if "FAILSLAB" in missing:
    tests = [name for name in tests if not name.startswith("injected_faults")]

broken = []
for name in tests:
    status, output = machine.execute(f"mcast-check {name} {lab.settings['rounds']} 2>&1", timeout=300)
    print(f"{'FAILED' if status else 'ok'}: {name} {output.strip()}")
    broken += [name] if status else []

machine.wait_until_succeeds("rmmod mcast", 60)
log = machine.succeed("dmesg")
lab.artifact("dmesg.txt").write_text(log)
warnings = [line for line in log.splitlines() if WARNING.search(line)]

assert not broken, f"these properties do not hold: {', '.join(broken)}"
assert not warnings, f"the kernel warned: {warnings[0]}"
assert not int(machine.succeed("cat /proc/sys/kernel/tainted")) & ~TAINT_OF_OUR_MODULE, (
    "the kernel is tainted"
)
if "PROVE_LOCKING" not in missing:
    # After its first complaint, or when its tables are full, lockdep checks no more.
    machine.succeed("grep -E '^ debug_locks: +1$' /proc/lockdep_stats")

lab.record("properties", len(tests), "tests", better="higher")
lab.record("kernel_warnings", len(warnings), "warnings")
