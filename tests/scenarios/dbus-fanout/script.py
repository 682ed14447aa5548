"""An emitter sends signals through the bus to listeners, all on one CPU."""

import json

import phases
import timeline

from pinlab.scripting.dbus import (
    ADDRESS,
    LARGEST_IN_KERNEL,
    check_library,
    daemon_name,
    kernel_messages,
    record_daemon_cost,
    start_bus,
)

bus, library, daemon = lab.axes["bus"], lab.axes["library"], daemon_name(lab.axes["bus"])
listeners, nice, rules = (int(lab.axes[axis]) for axis in ("listeners", "nice", "rules"))
signals = lab.settings["signals"]
# Between two signals: ample time for one to arrive everywhere.
pause_us = 500 + 150 * listeners + rules // 2
processes = {"emitter": "emitter", "daemon": daemon, "listeners": "listener"}
program, has_names = f"{library}-fanout", lab.prefix(bus) == "/usr/local"

if lab.backend != "native":
    # With a scheduling group for each session, nice would only rank the daemon against itself.
    machine.succeed("f=/proc/sys/kernel/sched_autogroup_enabled; [ ! -e $f ] || echo 0 >$f")
if lab.tracer == "bpftrace":
    program = machine.succeed(f"make-probeable {program} {daemon if has_names else ''}").strip()
cpu = machine.succeed("taskset -cp $$").split()[-1].replace("-", ",").split(",")[-1]
pid = start_bus(machine, bus, under=f"taskset -c {cpu} nice -n {nice}")
gained = machine.succeed(f"echo $(($(ps -o ni= {pid}) - $(nice)))")
assert int(gained) == nice, f"the daemon's nice value is {gained}"


def send_signals():
    arguments = f"{ADDRESS} {pid} {listeners} {rules} {lab.axes['bytes']} {signals} {pause_us}"
    report = json.loads(machine.succeed(f"taskset -c {cpu} {program} {arguments}"))
    check_library(report["library"], library, bus, lab.prefix(bus))
    assert report["deliveries"] == signals * listeners, report["deliveries"]
    return report


def keep(name, content):
    lab.artifact(name).write_text(json.dumps(content, indent=1))


with (
    lab.perf(machine, "signals"),
    lab.bpftrace(machine, "switches.bt", lab.settings["drawn_switches"]) as seen,
):
    report = send_signals()

bypassed = (kernel_messages(machine) or 0) >= signals
if (bus, library, rules) == ("dbus-kernel", "libdbus", 0) and int(lab.axes["bytes"]) <= LARGEST_IN_KERNEL:
    assert bypassed, "the kernel did not route the signals"

switches = {role: sum(counts.values()) for role, counts in report["switches"].items()}
lab.record("switches_per_signal", sum(switches.values()) / signals, "switches")
lab.record("daemon.preemptions_per_signal", report["switches"]["daemon"]["preempted"] / signals, "switches")
lab.record_latency("latency", report["latencies_ns"], [90])
lab.record_cost("instructions_per_signal", signals)
for role in ("emitter", "listeners"):
    lab.record_cost(f"{role}.instructions_per_signal", signals, process=processes[role])
record_daemon_cost(lab, "daemon.instructions_per_signal", signals, bypassed, process=daemon)

if lab.tracer == "bpftrace":
    traced = {role: phases.maps_in(seen)["@switches"].get(process, 0) for role, process in processes.items()}
    keep("switches.json", {"bpftrace": traced, "kernel": switches})
    keep("timeline.json", timeline.trace_events(seen, list(processes.values())))
    # The counters are read just outside the traced window, and a process may be preempted in between.
    assert all(0 <= switches[role] - traced[role] <= 3 for role in processes), (traced, switches)

    if has_names and not bypassed:
        with lab.bpftrace(
            machine, "phases.bt", daemon, phases.TRANSPORTS[daemon], *phases.FUNCTIONS[daemon]
        ) as seen:
            send_signals()
        keep("phases.json", {"clock": lab.clock, "ns_per_signal": phases.split(seen, daemon, signals)})
