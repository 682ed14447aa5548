"""A sender gets one message after another to its listeners. Each must get just those of its topic, in order."""

import json

from pinlab.dbus.scripting import percentile, start_bus

transport, listeners, messages = lab.axes["transport"], int(lab.axes["listeners"]), lab.settings["messages"]
topics = 1 if lab.axes["interest"] == "all" else 10

if transport == "module":
    machine.succeed("insmod /usr/local/lib/modules/mcast.ko")
if transport.startswith("dbus"):
    start_bus(machine, transport, f"--daemon {transport}")
    transport = "bus"

with lab.perf(machine, "messages"), lab.bpftrace(machine, "wakeups.bt"):
    report = json.loads(
        machine.succeed(f"ipc-fanout {transport} {listeners} {topics} {lab.settings['bytes']} {messages}")
    )
assert report["deliveries"] == messages * listeners // topics, report["deliveries"]

lab.record("latency.median", percentile(report["latencies_ns"], 50), "ns")
lab.record("latency.p99", percentile(report["latencies_ns"], 99), "ns")
if lab.counting:
    lab.record("instructions_per_message", lab.instructions() / messages, "instructions")
    lab.record(
        "sender.instructions_per_message", lab.instructions(process="sender") / messages, "instructions"
    )
    events = {
        "syscalls": lab.events("syscall.*"),
        "switches": lab.events("switch"),
        "wakeups": report["wakeups"],
    }
    for name, count in events.items():
        lab.record(f"{name}_per_message", count / messages, "events", clock="instructions")
