"""An ordinary user's client goes past each limit of the bus in turn, while root's client keeps calling."""

import json

from limits import CONFIGURED, PROMISES

from pinlab.scripting.dbus import ADDRESS, daemon_name, start_bus

# By default malloc keeps freed buffers, and resident memory then says little of what the daemon holds.
EAGER_MALLOC = "env GLIBC_TUNABLES=" + ":".join(
    f"glibc.malloc.{setting}"
    for setting in ("mmap_threshold=4096", "trim_threshold=0", "top_pad=0", "tcache_count=0", "mxfast=0")
)
promises = PROMISES[daemon_name(lab.axes["bus"])]
level_rounds = lab.settings["level_rounds"]
assert 1 <= level_rounds < lab.settings["rounds"], (
    "the setting `level_rounds` must be from 1 to below `rounds`"
)

options = " ".join(f"--limit {name}={value}" for name, value in CONFIGURED.items())
pid = start_bus(machine, lab.axes["bus"], options, under=EAGER_MALLOC)
# Each line has `ns`, `latency_ns`, and the daemon's `descriptors` and `memory`.
bystander = lab.background(machine, f"bystander {ADDRESS} {pid}")


def at_rest():
    """The daemon's state, from a call that it answered just now."""
    machine.succeed("sleep 0.05; : >/tmp/mark; sleep 0.03")
    return json.loads(
        bystander.wait_until(f"[ {bystander.file} -nt /tmp/mark ] && tail -n 1 {bystander.file}", 30)
    )


def log_buffers():
    """dbus-broker opens one for its first log entry, and keeps it."""
    return min(machine.succeed(f"ls -l /proc/{pid}/fd").count("memfd:dbus-broker-log"), 1)


def has_levelled_off(memory):
    earlier, latest = memory[:-level_rounds], memory[-level_rounds:]
    return bool(earlier) and max(latest) <= max(earlier)


machine.sleep(0.3)
before, attempts, after_round = at_rest(), {limit: [] for limit in promises}, []
descriptors_before = before["descriptors"] - log_buffers()
while not has_levelled_off(after_round):
    assert len(after_round) < lab.settings["rounds"], f"the daemon's memory went on growing: {after_round}"
    for limit, promise in promises.items():
        command = f"overstep {ADDRESS} {limit} {lab.settings['attempts']}"
        with lab.region(limit):
            attempt = json.loads(
                machine.succeed(f"setpriv --reuid user --regid user --clear-groups {command}")
            )
        print(limit, attempt)
        assert attempt["refusal"] == promise.refusal, (limit, attempt, promise)
        assert attempt["accepted"] in promise.accepted, (limit, attempt, promise)
        attempts[limit].append(attempt)
        after = at_rest()
        assert after["descriptors"] - log_buffers() == descriptors_before, (limit, before, after)
    after_round.append(after["memory"])

calls = [json.loads(line) for line in bystander.stop().splitlines()]
idle = [call["latency_ns"] for call in calls if call["ns"] <= before["ns"]]
lab.record_latency("bystander.idle", idle, percentiles=[])
worst = {}
for limit, made in attempts.items():
    worst[limit] = max(
        c["latency_ns"] for c in calls for one in made if one["began_ns"] <= c["ns"] <= one["ended_ns"]
    )
    lab.record(f"{limit}.accepted", made[0]["accepted"], "requests", better="neither")
    lab.record(f"{limit}.bystander.worst", worst[limit], "ns")
lab.record("bystander.worst", max(worst.values()), "ns")
for name, unit in (("descriptors", "descriptors"), ("memory", "B")):
    lab.record(f"{name}.before", before[name], unit)
    lab.record(f"{name}.peak", max(call[name] for call in calls), unit)
    lab.record(f"{name}.after", after[name], unit)
lab.record("memory.growth", after_round[-1] - after_round[0], "B")
lab.record("memory.level_after", len(after_round) - level_rounds, "rounds")
lab.series("memory.by_round", enumerate(after_round, 1), "B", "rounds")
for series, key, unit in (
    ("bystander.latency", "latency_ns", "ns"),
    ("daemon.descriptors", "descriptors", "descriptors"),
    ("daemon.memory", "memory", "B"),
):
    lab.series(series, [((call["ns"] - calls[0]["ns"]) / 1e9, call[key]) for call in calls], unit)
