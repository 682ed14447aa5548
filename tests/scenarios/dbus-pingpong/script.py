"""A client calls a service that echoes its argument, one call after another."""

import json

from pinlab.scripting.dbus import (
    ADDRESS,
    LARGEST_IN_KERNEL,
    check_library,
    daemon_name,
    kernel_messages,
    record_daemon_cost,
    start_bus,
)

PORT = 7272
bus, library, route, size = lab.axes["bus"], lab.axes["library"], lab.axes["route"], int(lab.axes["bytes"])
calls = max(3, min(lab.settings["calls"], lab.settings["bytes"] // max(size, 1)))
caller, address, peer = server, ADDRESS, "direct" if route == "direct" else "bus"

if route != "direct":
    start_bus(server, bus, f"--tcp {PORT}" if route == "tcp" else "")
if route == "tcp":
    caller, address = remote, f"tcp:host=server,port={PORT},family=ipv4"
    remote.wait_for_open_port(PORT, "server")
server.succeed(f"{library}-pingpong serve {peer} {ADDRESS}")

with lab.perf(server, "calls"):
    report = json.loads(caller.succeed(f"{library}-pingpong call {peer} '{address}' {size} {calls}"))

check_library(report["library"], library, bus, lab.prefix(bus))
assert len(report["latencies_ns"]) == calls
routed = kernel_messages(server)
if bus == "dbus-kernel" and (library, route) == ("libdbus", "bus") and size <= LARGEST_IN_KERNEL:
    assert routed >= 2 * calls, f"the kernel routed only {routed} messages of {calls} calls"

lab.record_latency("latency", report["latencies_ns"])
lab.record_cost("instructions_per_call", calls)
lab.record_cost("kernel.instructions_per_call", calls, space="kernel")
for role in ("client", "service"):
    lab.record_cost(f"{role}.instructions_per_call", calls, process=role, space="user")
if route != "direct":
    record_daemon_cost(
        lab, "daemon.instructions_per_call", calls, bool(routed), process=daemon_name(bus), space="user"
    )
lab.record_cost("syscalls_per_call", calls, event="syscall.*")
lab.record_cost("recvmsg_per_call", calls, event="syscall.recvmsg")
lab.record_cost("switches_per_call", calls, event="switch")
