"""Pings across a home line while TCP flows fill it downwards, upwards, and both ways at once."""

import json
import re
import statistics

seconds, flows, congestion = lab.settings["seconds"], lab.settings["flows"], lab.axes["congestion"]
SETTLING = seconds // 3
PINGS_PER_SECOND = 10
LOADS = {"down": ["down"], "up": ["up"], "both": ["down", "up"]}
PORTS = {"down": 5201, "up": 5202}


def round_trips(output):
    """Seconds since the first ping, each with a round trip in ms."""
    answers = re.findall(r"icmp_seq=(\d+) .*time=([0-9.]+) ms", output)
    return [((int(number) - 1) / PINGS_PER_SECOND, float(time)) for number, time in answers]


def ping(duration):
    # With a deadline, ping waits for late answers and does not count them as lost.
    return f"ping -4 -n -i {1 / PINGS_PER_SECOND} -c {duration * PINGS_PER_SECOND} -w {duration + 5} server"


def goodputs(way):
    """Mbit/s of each flow, as its receiver saw it after settling."""
    report = json.loads((client if way == "down" else server).succeed(f"cat /tmp/{way}.json"))
    sent = json.loads((server if way == "down" else client).succeed(f"cat /tmp/{way}.json"))
    assert sent["end"]["sender_tcp_congestion"] == congestion, sent["end"]
    intervals = [one["streams"] for one in report["intervals"][SETTLING:seconds]]
    by_flow = list(zip(*intervals, strict=True))
    assert len(by_flow) == flows, report
    return [
        8e-6 * sum(one["bytes"] for one in flow) / sum(one["seconds"] for one in flow) for flow in by_flow
    ]


start_all()
client.wait_until_succeeds("ping -4 -c 1 server", 30)
lab.record("idle.latency", statistics.median(time for _, time in round_trips(client.succeed(ping(1)))), "ms")

for load, ways in LOADS.items():
    transfers = []
    for way in ways:
        server.succeed(f"iperf3 --server --one-off --json -p {PORTS[way]} >{way}.json &")
        server.wait_until_succeeds(f"ss -Hltn | grep :{PORTS[way]}", 30)
        transfers.append(
            f"iperf3 -4 -c server -p {PORTS[way]} --json -t {seconds} -P {flows} -C {congestion} -l 8k "
            f"{'--reverse' if way == 'down' else ''} >{way}.json & pids+=($!); "
        )
    with lab.region(load):
        # The pings wait until iperf3 has made its connections, one after the other.
        connected = f"(($(ss -Htn state established | wc -l) >= {len(ways) * (flows + 1)}))"
        pings = client.succeed(
            f"{''.join(transfers)} until {connected}; do sleep 0.2; done; {ping(seconds)} || true; "
            'for pid in "${pids[@]}"; do wait $pid; done',
            timeout=seconds + 120,
        )
    server.wait_until_fails("pgrep -x iperf3", 60)

    curve = [(moment, time) for moment, time in round_trips(pings) if moment < seconds]
    settled = [time for moment, time in curve if moment >= SETTLING]
    lab.series(f"{load}.round_trip", curve, "ms")
    lab.record(f"{load}.latency", statistics.median(settled), "ms")
    lab.record(f"{load}.latency_p95", statistics.quantiles(settled, n=20, method="inclusive")[-1], "ms")
    lab.record(f"{load}.pings_lost", 100 - 100 * len(curve) / (seconds * PINGS_PER_SECOND), "%")

    rates = [goodputs(way) for way in ways]
    lab.record(f"{load}.goodput", sum(map(sum, rates)), "Mbit/s", better="higher")
    # Jain's index among the flows of one direction: 1 for equal shares, 1/flows if one takes all.
    fairness = min(sum(shares) ** 2 / (flows * sum(share**2 for share in shares)) for shares in rates)
    lab.record(f"{load}.fairness", fairness, "of 1", better="higher")
