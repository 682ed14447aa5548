"""s2n-tls shakes hands with itself, or its comparison function runs alone."""

import json

PORT = 4433


def compare_alone():
    with lab.perf(client, "comparisons"):
        report = json.loads(client.succeed(f"comparisons {lab.settings['comparisons']}"))
    for name, spent in report.items():
        lab.record_cost(f"{name}.instructions", spent["repeats"], region=name, node="client", space="user")
        lab.record_timed(name, spent["ns"] / spent["repeats"], "ns")


def shake_hands(key):
    count = lab.settings["handshakes"]
    options = (
        f"--host server --port {PORT} --protocol 1.3 --cipher aes-128-gcm --count {count} "
        f"--pki /usr/local/share/pinlab/pki/{key} --expect-library {lab.prefix(lab.axes['tls'])}/lib/"
    )
    serving = lab.background(server, f"tls-handshake server {options}")
    client.wait_for_open_port(PORT, "server")
    with lab.perf(client, "handshakes"), lab.perf(server, "handshakes"):
        report = json.loads(client.succeed(f"tls-handshake client {options}"))
    serving.wait(30)

    # libcrypto calls memcmp too, equally in both variants. glibc has one for each kind of x86 processor.
    comparing = ("s2n_constant_time_equals", "__memcmp_*" if lab.arch == "x86_64" else "memcmp")
    lab.record_cost("comparing.instructions", count, function=comparing, space="user")
    lab.record_timed("handshake", report["reply_ns"]["median"], "ns")


start_all()
if lab.axes["work"] == "comparisons":
    compare_alone()
else:
    shake_hands(lab.axes["work"])
