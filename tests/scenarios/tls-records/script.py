"""A client and a server in one process shake hands, and then pass single records through memory."""

import json

STEPS = ("encrypt", "decrypt")
PROFILED_NS = 150_000_000


def pass_records(count):
    return json.loads(
        machine.succeed(
            f"tls-records --io {lab.axes['io']} --cipher {lab.axes['cipher']} --record {lab.axes['record']} "
            f"--count {count} --pki /usr/local/share/pinlab/pki/p256 "
            f"--expect-library {lab.prefix(lab.axes['tls'])}/lib/"
        )
    )


count = lab.settings["records_on_real_clock" if lab.clock == "real" else "records"]
report = pass_records(count)

if lab.tracer == "perf":
    # Equal time gives each library a profile of the same depth. Every record is passed twice.
    with lab.perf(machine, "records"):
        pass_records(max(PROFILED_NS // (2 * sum(report[f"{step}_ns"]["median"] for step in STEPS)), count))
elif lab.tracer == "bpftrace":
    with lab.bpftrace(machine, "allocations.bt"):
        pass_records(count)

for step in STEPS:
    if lab.counting:
        counted = lab.instructions(region=step, node="machine", space="user")
        lab.record(f"{step}.instructions", counted / count, "instructions")
    for statistic, nanoseconds in report[f"{step}_ns"].items():
        lab.record(f"{step}.{statistic}", nanoseconds, "ns")
    asked = report[f"{step}_allocations"]
    lab.record(f"{step}.allocations", asked["calls"] / count, "calls")
    lab.record(f"{step}.allocated", asked["bytes"] / count, "B")

lab.record("allocations", sum(report[f"{step}_allocations"]["calls"] for step in STEPS) / count, "calls")
# Every time above includes this once.
lab.record("clock_reading", report["clock_reading_ns"]["median"], "ns")
