"""The client sends a checked payload to the server over one TLS 1.3 connection."""

import json

PORT = 4433
RECEIVE_BUFFER = 6 << 20  # The most that Linux 6.12 would grow it to.


def transfer(size):
    options = (
        f"--host server --port {PORT} --cipher {lab.axes['cipher']} --record {lab.axes['record']} "
        f"--bytes {size} --pki /usr/local/share/pinlab/pki/p256 --expect-library {lab.prefix(lab.axes['tls'])}/lib/"
    )
    damage = f"--corrupt-at {lab.settings['corrupt_at']}" if lab.settings["corrupt_at"] >= 0 else ""
    serving = lab.background(server, f"tls-stream server {options}")
    client.wait_for_open_port(PORT, "server")
    sending = {"x86_64": (1, 20, 44, 46), "aarch64": (64, 66, 206, 211)}[lab.arch]
    with lab.bpftrace(client, "syscalls.bt", *sending):
        sent = json.loads(client.succeed(f"tls-stream client {options} {damage}"))
    received = json.loads(serving.wait(30))
    assert sent["bytes"] == received["bytes"] == size, (sent, received)
    return sent


start_all()
if lab.clock == "virtual":
    # TCP grows its receive buffer by measured time, so a microsecond decides how the rest is batched.
    server.succeed(f"sysctl -w net.ipv4.tcp_rmem='4096 {RECEIVE_BUFFER} {RECEIVE_BUFFER}'")
if shaped := lab.axes["link"] != "unshaped":
    rate, delay = lab.axes["link"].split("-")
    lab.link("lan", client, server).change(rate=rate, delay=delay)

size = lab.settings["bytes"]
sent = transfer(size)
if (largest := sent["largest_record"]) < int(lab.axes["record"]):
    lab.warn(f"the records hold {largest} bytes, the most that this library sends in one")
lab.profile([client, server], "transfer", transfer, size, sent["transfer_ns"])

lab.record_cycles("cycles_per_byte", size, "cycles/B", region="transfer")
lab.record_cost("instructions_per_byte", size, "instructions/B", region="transfer")
for node in ("client", "server"):
    lab.record_cost(
        f"{node}.user_instructions_per_byte",
        size,
        "instructions/B",
        region="transfer",
        node=node,
        space="user",
    )
lab.record_memory("memory_per_connection", "heap.peak", node="server")
lab.record_memory("client.memory_per_connection", "heap.peak", node="client")

# Virtual time says something of its own only where the link is the bottleneck.
record = lab.record if shaped else lab.record_timed
record("throughput", size / 1e6 / (sent["transfer_ns"] / 1e9), "MB/s", better="higher")
record("handshake", sent["handshake_ns"], "ns")
