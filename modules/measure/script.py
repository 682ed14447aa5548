"""Runs the user's command in /work as one measured region."""

import shlex

KEPT_OUTPUT = 1 << 20

machine.succeed("mkdir -p /work")
if lab.settings["setup"]:
    machine.succeed(f"cd /work; bash -ec {shlex.quote(lab.settings['setup'])} >&2")

try:
    with lab.perf(machine, "command"), lab.bpftrace(machine, "syscalls.bt"):
        used = lab.measure(machine, lab.settings["command"], directory="/work", output="/tmp/stdout")
except RequestedAssertionFailed as failure:
    raise RequestedAssertionFailed(
        f"{failure}\n{machine.execute('tail -c 1000 /tmp/stdout')[1]}".rstrip()
    ) from None
lab.artifact("stdout.txt").write_text(machine.succeed(f"head -c {KEPT_OUTPUT} /tmp/stdout"))

if not lab.counting:
    lab.record("time", round(used.seconds * 1e9), "ns")
    lab.record("cpu_time", round((used.user_seconds + used.system_seconds) * 1e9), "ns")
    lab.record("peak_memory", used.peak_bytes, "B")
