"""The client opens one TLS connection after another to the server, and exchanges a byte on each."""

import json
import shlex

PORT = 4433
PROFILED_NS = 150_000_000
NODES = ("client", "server")


def shake_hands(count):
    def command(node):
        return (
            f"tls-handshake {node} --host server --port {PORT} --count {count} --protocol {lab.axes['protocol']} "
            f"--cipher {shlex.quote(lab.settings['cipher'])} --pki /usr/local/share/pinlab/pki/{lab.axes['key']} "
            f"--expect-library {lab.prefix(lab.axes[node])}/lib/"
        ) + (" --resume" if lab.axes["session"] == "resumed" else "")

    server.succeed(f"{command('server')} >/tmp/report.json &")
    client.wait_for_open_port(PORT, "server")
    with lab.bpftrace(client, "flights.bt"), lab.bpftrace(server, "flights.bt"):
        of_client = client.succeed(command("client"))
    of_server = server.wait_until_succeeds("grep . /tmp/report.json", 30)
    return {"client": json.loads(of_client), "server": json.loads(of_server)}


start_all()
count = lab.settings["handshakes_on_real_clock" if lab.clock == "real" else "handshakes"]
reports = shake_hands(count)
handshake_ns, reply_ns = (reports["client"][key]["median"] for key in ("handshake_ns", "reply_ns"))

if lab.tracer == "perf":
    # Equal time gives each cell a profile of the same depth.
    with lab.perf(client, "handshakes"), lab.perf(server, "handshakes"):
        shake_hands(max(PROFILED_NS * count // sum(reports[node]["cpu_ns"] for node in NODES), 1))
elif lab.counting:
    for node in NODES:
        lab.record(f"{node}.instructions", lab.instructions(node=node, space="user") / count, "instructions")
        lab.record(
            f"{node}.syscalls", lab.events("syscall.*", node=node) / count, "calls", clock="instructions"
        )
    lab.record("kernel.instructions", lab.instructions(space="kernel") / count, "instructions")
elif lab.clock == "real":
    for node in NODES:
        lab.record(f"{node}.cpu", reports[node]["cpu_ns"] / count, "ns")

lab.record("handshake", handshake_ns, "ns")
lab.record("first_reply", reply_ns, "ns")
lab.record("client.sent", reports["client"]["bytes_sent"], "B")
lab.record("server.sent", reports["client"]["bytes_received"], "B")
if lab.axes["delay"] != "0":
    # What lies beyond a whole number is computing.
    round_trip_ns = 2 * int(lab.axes["delay"].removesuffix("ms")) * 1e6
    lab.record("round_trips", handshake_ns / round_trip_ns, "round trips")
    lab.record("round_trips_to_reply", reply_ns / round_trip_ns, "round trips")
