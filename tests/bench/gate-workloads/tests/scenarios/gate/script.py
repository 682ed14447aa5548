"""Runs one workload with one change. tests/bench/gate.py commits the changes, and gates one against another."""

import json

from pinlab.scripting.dbus import ADDRESS, start_bus

asked = json.loads((lab.directory / "change.json").read_text())
change = asked["change"]
# For each time that the subject writes, in thousandths: turns of a loop, or system calls. Or turns before it starts.
# Or bytes that it holds throughout.
amount = asked["amounts"].get(lab.axes["workload"], 0)
LINES = 20_000


def subject(machine, program, harmless_option=""):
    """The start of a command that runs the program with the change."""
    name = "/tmp/the-subject-by-another-name" if change == "renamed" else "/tmp/subject"
    machine.succeed(f"ln -s $(command -v {program}) {name}")
    planted = (amount if change == space else 0 for space in ("user", "kernel", "serial"))
    variables = "LD_PRELOAD=/usr/local/lib/planted.so PLANTED={:012},{:012} PLANTED_FIRST={:012}".format(
        *planted
    )
    sizes = (amount if change == kind else 0 for kind in ("heap", "pages"))
    variables += " PLANTED_BYTES={:012},{:012}".format(*sizes)
    if change == "environment":
        variables += f" UNUSED={'x' * 200}"
    return f"env {variables} {name} {harmless_option if change == 'argument' else ''}"


def measured(machine, command):
    if change == "command-before":
        machine.succeed("ls -lR /etc | sort >/dev/null")
    if change == "files-before":
        machine.succeed("mkdir /run/many; touch /run/many/{1..500}; rm -r /run/many")
    if change == "pause-before":
        machine.succeed("sleep 0.0137")
    done = lab.measure(machine, command)
    lab.record("time", round(done.seconds * 1e9), "ns")
    return done.stdout


def digest(machine, command):
    return machine.succeed(f"{command} | md5sum")


def process():
    measured(server, f"{subject(server, 'gzip', '--quiet')} -k /tmp/data")
    t.assertEqual(digest(server, "gzip -dc /tmp/data.gz"), digest(server, "cat /tmp/data"))


def pipeline():
    server.succeed("gzip -1 /tmp/data")
    unpack = f"{subject(server, 'gzip', '--quiet')} -dc /tmp/data.gz"
    said = measured(server, ["sh", "-c", f"{unpack} | tr 0-9 a-j | cut -c1-3 | sort -u | wc -l"])
    t.assertEqual(int(said), 999)


def threads():
    t.assertEqual(int(measured(server, f"{subject(server, 'work-queue', 'ignored')}")), 1000)


def phases():
    t.assertEqual(int(measured(server, f"{subject(server, 'phases', 'ignored')}")), 20)


def xz():
    measured(server, f"{subject(server, 'xz', '--quiet')} -0 -T4 --block-size=16KiB -k /tmp/data")
    t.assertEqual(digest(server, "xz -dc /tmp/data.xz"), digest(server, "cat /tmp/data"))


def make():
    rules = r"all: $(addsuffix .gz,$(wildcard part-??))\n%%.gz: %%; gzip $<\n"
    server.succeed(f"cd /tmp; split -n 8 data part-; printf '{rules}' >Makefile")
    measured(server, f"{subject(server, 'make', '-b')} -j4 -C /tmp")
    t.assertEqual(digest(server, "cat /tmp/part-*.gz | gzip -d"), digest(server, "cat /tmp/data"))


def tcp():
    size = 4 << 20
    client.succeed(f"head -c {size} /dev/zero >/tmp/payload")
    # A buffer that TCP sizes by the clock lets planted work change the batching, which cancels a part of it.
    server.succeed("echo 4096 1048576 1048576 >/proc/sys/net/ipv4/tcp_rmem")
    server.succeed("nc -lk 7000 >/tmp/received 2>&1 &")
    client.wait_for_open_port(7000, "server")
    measured(client, f"{subject(client, 'nc', '-n')} -N 192.168.1.2 7000 </tmp/payload")
    t.assertEqual(int(server.succeed("wc -c </tmp/received")), size)


def dbus():
    calls = 100
    start_bus(server, "dbus-1.16")
    server.succeed(f"libdbus-pingpong serve bus {ADDRESS}")
    size = "+0100" if change == "argument" else "100"
    said = measured(server, f"{subject(server, 'libdbus-pingpong')} call bus {ADDRESS} {size} {calls}")
    t.assertEqual(len(json.loads(said)["latencies_ns"]), calls)


def nginx():
    requests = 10
    server.succeed(f"{subject(server, 'nginx', '-q')} -e /tmp/error.log -c /etc/gate-nginx.conf >&2")
    request = r"GET /data HTTP/1.1\r\nHost: server\r\nConnection: %s\r\n\r\n"
    client.succeed(f"printf '{request}' {'keep-alive ' * (requests - 1)} close >/tmp/requests")
    client.wait_for_open_port(80, "server")
    lab.link("lan", client, server).change(rate="100Mbit", delay="2ms", loss="1%")
    measured(client, "nc server 80 </tmp/requests >/tmp/replies")
    t.assertEqual(int(client.succeed(f"grep -cx {LINES} /tmp/replies")), requests)


def lua():
    layout = change if change in ("reordered", "padded") else "plain"
    said = measured(server, f"{subject(server, f'lua-{layout}', '-W')} /etc/gate.lua")
    t.assertEqual(said.split()[-1], "9999")


def strings():
    t.assertEqual(int(measured(server, f"{subject(server, 'lua-plain', '-W')} /etc/gate-strings.lua")), 1100)


server.succeed(f"seq {LINES} >/tmp/data")
WORKLOADS = (process, pipeline, threads, phases, xz, make, tcp, dbus, nginx, lua, strings)
{each.__name__: each for each in WORKLOADS}[lab.axes["workload"]]()
