"""Runs a test for each property in mcast(7) and mcast-bus(7). Any warning of the kernel fails the cell, too."""

from pinlab.scripting.kernel import lacking, require_no_warning

machine.succeed("insmod /usr/local/lib/modules/mcast.ko")
tests = machine.succeed("mcast-check").split()

if missing := lacking(machine, "KASAN", "PROVE_LOCKING", "FAILSLAB"):
    lab.warn(f"this kernel has no {', '.join(missing)}, so it finds less than --with kernel=debug")
if "FAILSLAB" in missing:
    tests = [name for name in tests if not name.startswith("injected_faults")]

broken = []
for name in tests:
    status, output = machine.execute(f"mcast-check {name} {lab.settings['rounds']} 2>&1", timeout=300)
    print(f"{'FAILED' if status else 'ok'}: {name} {output.strip()}")
    broken += [name] if status else []

machine.wait_until_succeeds("rmmod mcast", 60)
require_no_warning(lab, machine)
assert not broken, f"these properties do not hold: {', '.join(broken)}"
lab.record("properties", len(tests), "tests", better="higher")
