"""A client and a server in one process shake hands, and then pass single records through memory."""

import json

STEPS = ("encrypt", "decrypt")


def pass_records(count):
    return json.loads(
        machine.succeed(
            f"tls-records --io {lab.axes['io']} --cipher {lab.axes['cipher']} --record {lab.axes['record']} "
            f"--count {count} --pki /usr/local/share/pinlab/pki/p256 "
            f"--expect-library {lab.prefix(lab.axes['tls'])}/lib/"
        )
    )


count = lab.settings["records"]
with lab.bpftrace(machine, "allocations.bt", f"/usr/lib/{lab.arch}-linux-gnu/libc.so.6"):
    report = pass_records(count)
if (largest := report["largest_record"]) < int(lab.axes["record"]):
    lab.warn(f"the records hold {largest} bytes, the most that this library sends in one")
# Every record is passed twice.
took_ns = 2 * count * sum(report[f"{step}_ns"]["median"] for step in STEPS)
lab.profile([machine], "records", pass_records, count, took_ns)

for step in STEPS:
    lab.record_cycles(f"{step}.cycles", count, region=step, node="machine", space="user")
    lab.record_cost(f"{step}.instructions", count, region=step, node="machine", space="user")
    for statistic, nanoseconds in report[f"{step}_ns"].items():
        lab.record(f"{step}.{statistic}", nanoseconds, "ns")
    lab.record_memory(f"{step}.allocations", "heap.allocations", count, "calls", region=step, node="machine")
    lab.record_memory(f"{step}.allocated", "heap.bytes", count, region=step, node="machine")

lab.record_memory("allocations", "heap.allocations", count, "calls", node="machine")
# Every time above includes this once.
lab.record("clock_reading", report["clock_reading_ns"]["median"], "ns")
