"""A client calls a service that echoes its argument, one call after another."""

import json

from pinlab.dbus.scripting import ADDRESS, check_library, daemon_name, percentile, start_bus

PORT = 7272
bus, library, route, size = lab.axes["bus"], lab.axes["library"], lab.axes["route"], int(lab.axes["bytes"])
scale = "_on_real_clock" if lab.clock == "real" else ""
calls = max(3, min(lab.settings[f"calls{scale}"], lab.settings[f"bytes{scale}"] // size))
roles = {"client": "client", "service": "service"}
caller, address, peer = server, ADDRESS, "direct" if route == "direct" else "bus"

if route != "direct":
    start_bus(server, bus, f"--tcp {PORT}" if route == "tcp" else "")
    roles["daemon"] = daemon_name(bus)
if route == "tcp":
    caller, address = remote, f"tcp:host=server,port={PORT},family=ipv4"
    remote.wait_for_open_port(PORT, "server")
server.succeed(f"{library}-pingpong serve {peer} {ADDRESS}")

with lab.perf(server, "calls"):
    report = json.loads(caller.succeed(f"{library}-pingpong call {peer} '{address}' {size} {calls}"))

check_library(report["library"], library, bus, lab.prefix(bus))
latencies = report["latencies_ns"]
assert len(latencies) == calls
lab.record("latency.median", percentile(latencies, 50), "ns")
# A percentile needs enough calls to differ from the maximum.
for percent, least_calls in ((90, 10), (99, 100)):
    if calls >= least_calls:
        lab.record(f"latency.p{percent}", percentile(latencies, percent), "ns")

if lab.counting:
    lab.record("instructions_per_call", lab.instructions() / calls, "instructions")
    lab.record("kernel.instructions_per_call", lab.instructions(space="kernel") / calls, "instructions")
    for role, process in roles.items():
        own = lab.instructions(process=process, space="user")
        lab.record(f"{role}.instructions_per_call", own / calls, "instructions")
    for name, event in (("syscalls", "syscall.*"), ("recvmsg", "syscall.recvmsg")):
        lab.record(f"{name}_per_call", lab.events(event) / calls, "calls", clock="instructions")
    lab.record("switches_per_call", lab.events("switch") / calls, "switches", clock="instructions")
