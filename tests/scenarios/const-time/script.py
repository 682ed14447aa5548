"""s2n-tls shakes hands with itself, or its comparison function runs alone."""

import json

PORT = 4433
ON_CLOCK = "_on_real_clock" if lab.clock == "real" else ""


def compare_alone():
    count = lab.settings[f"comparisons{ON_CLOCK}"]
    with lab.perf(client, "comparisons"):
        report = json.loads(client.succeed(f"comparisons {count}"))
    for name, spent in report.items():
        if lab.counting:
            counted = lab.instructions(region=name, node="client", space="user")
            lab.record(f"{name}.instructions", counted / spent["repeats"], "instructions")
        elif lab.clock == "real":
            lab.record(name, spent["ns"] / spent["repeats"], "ns")


def shake_hands(key):
    count = lab.settings[f"handshakes{ON_CLOCK}"]
    options = (
        f"--host server --port {PORT} --protocol 1.3 --cipher aes-128-gcm --count {count} "
        f"--pki /usr/local/share/pinlab/pki/{key} --expect-library {lab.prefix(lab.axes['tls'])}/lib/"
    )
    server.succeed(f"tls-handshake server {options} >/tmp/report.json &")
    client.wait_for_open_port(PORT, "server")
    with lab.perf(client, "handshakes"), lab.perf(server, "handshakes"):
        report = json.loads(client.succeed(f"tls-handshake client {options}"))
    server.wait_until_succeeds("grep . /tmp/report.json", 30)

    if lab.counting:
        # libcrypto calls memcmp too, equally in both variants.
        functions = ("s2n_constant_time_equals", "__memcmp_*")
        comparing = sum(lab.instructions(function=name, space="user") for name in functions)
        lab.record("comparing.instructions", comparing / count, "instructions")
    elif lab.clock == "real":
        lab.record("handshake", report["reply_ns"]["median"], "ns")


start_all()
if lab.axes["work"] == "comparisons":
    compare_alone()
else:
    shake_hands(lab.axes["work"])
