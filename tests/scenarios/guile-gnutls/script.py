"""The bindings must pass their own tests. Then the same records go from client to server, in C and in Guile."""

import json
from collections import Counter

PORT, PKI = 4433, "/usr/local/share/pinlab/pki/p256"
TESTS = "/usr/local/share/pinlab/guile-gnutls-tests"
# Guile compiles hot Scheme code to machine code in memory.
PARTS = {"bindings": "*/guile-gnutls-v-2.so*", "runtime": "*/libguile-*", "scheme": "[memory]"}
library = f"{lab.prefix(lab.axes['tls'])}/lib/"
size = int(lab.axes["record"])
records = min(lab.settings["records"], lab.settings["bytes"] // size)
records *= lab.settings["scale_on_real_clock"] if lab.clock == "real" else 1


def transfer(program, options):
    """The nanoseconds from the first record to the acknowledgement of the last."""
    server.succeed(f"rm -f /tmp/report.json; {program} server {options} >/tmp/report.json &")
    # A trial connection would be taken for the client.
    server.succeed(f"until ss -Hltn sport = {PORT} | grep .; do sleep 0.05; done", timeout=60)
    sent = json.loads(client.succeed(f"{program} client {options}"))
    received = json.loads(server.wait_until_succeeds("grep . /tmp/report.json", 30))
    for report in (sent, received):
        assert report["bytes"] == size * records, report
        assert report["cipher"].lower() == "aes-128-gcm", report
        assert report["library_path"].startswith(library), report
    return sent["transfer_ns"]


start_all()

with subtest("the bindings' own tests, which ran in their build"):
    verdicts = client.succeed(f"cat {TESTS}/verdicts")
    failures = client.succeed(f"cat {TESTS}/failures.log")
    lab.artifact("test-suite.txt").write_text(verdicts + failures)
    tally = Counter(line.split()[-1] for line in verdicts.splitlines())
    assert tally["PASS"] and set(tally) <= {"PASS", "SKIP"}, f"{dict(tally)}\n{failures[-3000:]}"
    lab.record("tests_passed", tally["PASS"], "tests", better="higher")
    lab.record("tests_skipped", tally["SKIP"], "tests")

in_c = (
    f"--host server --port {PORT} --pki {PKI} --cipher aes-128-gcm --record {size} --bytes {size * records}"
)
in_guile = f"{lab.axes['api']} server {PORT} {PKI} {size} {records} {lab.settings['corrupt_record']}"
with lab.bpftrace(client, "syscalls.bt"):
    c_ns = transfer("tls-stream", f"{in_c} --expect-library {library}")
    with lab.perf(client, "guile"), lab.perf(server, "guile"):
        guile_ns = transfer("guile-stream", in_guile)

if lab.counting:
    # The kernel's work depends on how TCP happens to batch the records, and not on the language.
    c = lab.instructions(region="transfer", space="user") / records
    guile = lab.instructions(region="guile", space="user") / records
    lab.record("c.instructions_per_record", c, "instructions/record")
    lab.record("guile.instructions_per_record", guile, "instructions/record")
    lab.record("added_instructions_per_record", guile - c, "instructions/record")
    lab.record("overhead", 100 * (guile / c - 1), "%", clock="instructions")
    for part, files in PARTS.items():
        own = lab.instructions(region="guile", object=files) / records
        lab.record(f"{part}.instructions_per_record", own, "instructions/record")
else:
    for name, ns in (("c", c_ns), ("guile", guile_ns)):
        lab.record(f"{name}.throughput", size * records * 1e3 / ns, "MB/s", better="higher")
    lab.record("overhead", 100 * (guile_ns / c_ns - 1), "%")
