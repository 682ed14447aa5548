"""Measures a routed, asymmetric line and a lossy link with the usual tools, against what is declared."""

import json
import math
import re

ip, seconds, probes = lab.axes["ip"], lab.settings["seconds"], lab.settings["probes"]
DOWN, UP, ROUND_TRIP_MS, QUEUE, LOSS = int(lab.axes["rate"]) * 1e6, 1e6, 110, 20, 0.05
ROUTER_ON_LOSSY = {"4": "192.168.4.2", "6": "2001:db8:4::2"}[ip]
PAYLOAD = 1400
IP_AND_ETHERNET = {"4": 20, "6": 40}[ip] + 14
FRAME = PAYLOAD + 8 + IP_AND_ETHERNET


def holds(condition, claim):
    """On the host's clock a busy host bends every time, so there a miss is a warning."""
    if not condition:
        assert lab.clock != "virtual", claim
        lab.warn(f"on this host, it is not true that {claim}")


def received_rate(options):
    """Payload in bit/s as the receiver saw it, once the first second has filled the line."""
    # Between two tests the server closes its port for a moment.
    command = f"iperf3 -{ip} -c server --json --get-server-output -t {seconds + 1} {options}"
    report = json.loads(client.wait_until_succeeds(command, seconds + 60))
    receiver = report if "--reverse" in options else report["server_output_json"]
    steady = [interval["sum"] for interval in receiver["intervals"][1 : seconds + 1]]
    return 8 * sum(one["bytes"] for one in steady) / sum(one["seconds"] for one in steady)


def check_rate(name, measured, declared):
    error = 100 * (measured / declared - 1)
    lab.record(f"{name}.rate", measured / 1e6, "Mbit/s", better="higher")
    lab.record(f"{name}.rate_error", abs(error), "%")
    holds(abs(error) <= 3, f"{name} runs within 3% of its rate ({error:+.1f}%)")


start_all()
server.wait_for_open_port(5201)
client.wait_until_succeeds(f"ping -{ip} -c 1 server && ping -{ip} -c 1 {ROUTER_ON_LOSSY}", 30)

with lab.region("calibration"):
    with subtest("delay"):
        sending_ms = 1000 * 8 * (16 + 8 + IP_AND_ETHERNET) * (1 / DOWN + 1 / UP)
        mean = float(client.succeed(f"ping -{ip} -nq -c 10 -i 0.05 -s 16 server").split("/")[-3])
        lab.record("round_trip", mean, "ms")
        lab.record("round_trip_error", abs(mean - ROUND_TRIP_MS - sending_ms), "ms")
        holds(abs(mean - ROUND_TRIP_MS - sending_ms) <= 1, f"the round trip is within 1 ms ({mean} ms)")

    with subtest("rate"):
        for name, declared, way in (("down", DOWN, "--reverse"), ("up", UP, "")):
            payload = received_rate(f"--udp -l {PAYLOAD} -b {1.2 * declared:.0f} {way}")
            check_rate(name, payload * FRAME / PAYLOAD, declared)

    with subtest("queue"):
        # Of a burst, one packet goes straight to the wire and a queueful waits.
        before = lab.link("line", router).statistics()
        server.succeed(f"ping -{ip} -nq -c 100 -l 100 -s {PAYLOAD} -W 1 client || true")
        after = lab.link("line", router).statistics()
        passed = 100 - (after.dropped - before.dropped)
        lab.record("queue_length", passed - 1, "packets", better="higher")
        # A fast link sends some more while the burst lasts.
        holds(0 <= passed - 1 - QUEUE <= DOWN / 1e6, f"the queue holds {QUEUE} packets ({passed - 1})")

    with subtest("loss"):
        summary = client.succeed(f"ping -{ip} -nq -c {probes} -i 0.002 -W 1 {ROUTER_ON_LOSSY}")
        lost = 1 - int(re.search(r"(\d+) received", summary)[1]) / probes
        lab.record("loss", 100 * lost, "%")
        # Four standard deviations: a sound link fails one run in 15,000.
        holds(abs(lost - LOSS) <= 4 * math.sqrt(LOSS * (1 - LOSS) / probes), f"5% are lost ({lost:.1%})")
