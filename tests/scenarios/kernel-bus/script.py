"""A client calls an echo service by name. Both marshal with the same libdbus on every route."""

import json

from pinlab.dbus.scripting import percentile, start_bus

route, calls = lab.axes["route"], lab.settings["calls"]

if route == "module":
    machine.succeed("insmod /usr/local/lib/modules/mcast.ko")
if route.startswith("dbus"):
    start_bus(machine, route, f"--daemon {route}")
    route = "bus"

with lab.perf(machine, "calls"):
    report = json.loads(machine.succeed(f"ipc-calls {route} {lab.axes['bytes']} {calls}"))
assert len(report["latencies_ns"]) == calls
assert not report["library"].startswith("/usr/local/"), f"{report['library']} is not Debian's libdbus"

lab.record("latency.median", percentile(report["latencies_ns"], 50), "ns")
lab.record("latency.p99", percentile(report["latencies_ns"], 99), "ns")
if lab.counting:
    shares = {
        "instructions": lab.instructions(),
        "kernel.instructions": lab.instructions(space="kernel"),
        "marshalling.instructions": sum(
            lab.instructions(process=p, space="user") for p in ("client", "service")
        ),
    }
    for name, count in shares.items():
        lab.record(f"{name}_per_call", count / calls, "instructions")
    events = {
        "syscalls": lab.events("syscall.*"),
        "switches": lab.events("switch"),
        "wakeups": report["wakeups"],
    }
    for name, count in events.items():
        lab.record(f"{name}_per_call", count / calls, "events", clock="instructions")
