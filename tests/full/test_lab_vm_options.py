"""`lab vm`: the machine profiles, whole scenarios, kept disks and the ways into a guest."""

import bisect
import re
import signal
import socket

import pytest
from elftools.elf.elffile import ELFFile

from lab_cli import ROOT, lab
from pseudo_terminal import Terminal

LAB = ROOT / "scripts/lab"


@pytest.mark.parametrize(
    ("machine", "script", "expected"),
    [
        (
            ["default"],
            "gdb -q -batch -ex 'set breakpoint pending on' -ex 'break write' -ex run -ex bt echo; "
            "tcpdump -D; "
            "perf stat -e raw_syscalls:sys_enter true 2>&1; bpftrace -e 'BEGIN { print(6 * 7); exit() }'",
            r"#0 .*write(?s:.*)eth1(?s:.*)\d+ +raw_syscalls:sys_enter(?s:.*)42",
        ),
        (
            ["tls", "--with", "tls=wolfssl-plain"],
            "ldd /usr/local/bin/tls-stream; openssl x509 -noout -subject -in "
            "$(grep -rl 'BEGIN CERT' /usr/local/share/pinlab/pki | head -1)",
            r"/usr/local/lib/libwolfssl(?s:.*)subject=",
        ),
        (
            ["dbus"],
            "until dbus-send --bus=unix:path=/run/bus --print-reply --dest=org.freedesktop.DBus / "
            "org.freedesktop.DBus.ListNames; do [ $((tries += 1)) -lt 30 ]; sleep 1; done",
            'string "org.freedesktop.DBus"',
        ),
        (
            ["network"],
            "nft add table inet own; nft list tables; iperf3 -s -1 -D; "
            "until ss -ltn | grep -q 5201; do sleep 0.1; done; iperf3 -c localhost -n 1M",
            r"table inet own(?s:.*)1.00 MBytes",
        ),
        (["kernel"], "nproc; bpftool btf list; trace-cmd list -t", r"^2\n(?s:.*)vmlinux(?s:.*)function"),
    ],
)
def test_a_profile_does_its_work(machine, script, expected):
    assert re.search(expected, lab("vm", *machine, "--", "bash", "-ec", script).stdout)


def test_a_scenario_has_a_prompt_and_a_shell_on_any_node():
    with Terminal(LAB, "vm", "tls-throughput") as terminal:
        terminal.expect(">>> ")
        terminal.type("print(client.succeed('ping -c 1 server')); server.shell_interact()\r")
        terminal.expect("1 received(?s:.*)root@server:~# ")
        terminal.type("exit\r")
        terminal.expect(">>> ")
        terminal.type("server.succeed('sleep 5; echo late')\r")
        terminal.expect("must succeed")
        terminal.type("\x03")
        terminal.expect("KeyboardInterrupt(?s:.*)>>> ")
        terminal.type("server.succeed('hostname')\r")
        terminal.expect(r"'server\\n'")
        terminal.type("test_script(); print(6 * 7, 'passed')\r")
        terminal.expect("42 passed")
        terminal.type("exit()\r")
        assert terminal.status() == 0
    assert lab("vm", "tls-throughput", "--node", "server", "--", "hostname").stdout == "server\n"


def test_a_kept_disk_outlives_its_guest_and_serves_one_at_a_time(tmp_path):
    with Terminal(LAB, "vm", "--keep", tmp_path) as terminal:
        terminal.expect("root@default:~# ")
        assert "another `lab vm` is using" in lab("vm", "--keep", tmp_path, "--", "true", status=2).stderr
        terminal.type("echo kept >note; echo $((6 * 7))\r")
        terminal.expect("42")
        terminal.process.send_signal(signal.SIGHUP)
        terminal.status()
    assert lab("vm", "--keep", tmp_path, "--", "cat", "note").stdout == "kept\n"


def test_to_power_off_is_a_way_to_leave_the_shell():
    with Terminal(LAB, "vm") as terminal:
        terminal.expect("root@default:~# ")
        terminal.type("poweroff\r")
        assert terminal.status() == 0


def test_a_panic_is_reported_with_the_console():
    done = lab("vm", "--", "sh", "-c", "echo c >/proc/sysrq-trigger", status=1)
    assert "the kernel of 'default' panicked" in done.stderr and "sysrq" in done.stderr


def test_a_missing_command_and_a_taken_port_are_named():
    assert "no-such-command: No such file" in lab("vm", "--", "no-such-command", status=127).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for option in ("--forward", "--gdb"):
            assert "cannot listen" in lab("vm", option, taken.getsockname()[1], "--", "true", status=2).stderr


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def gdb_exchange(stub, request):
    stub.sendall(b"+$%s#%02x" % (request, sum(request) % 256))
    seen = b""
    while not (replies := re.findall(rb"\$([^T#][^#]*)#..", seen)):
        seen += stub.recv(4096)
    return replies[0]


def test_a_forwarded_port_the_gdb_stub_and_the_escape_from_a_halted_guest():
    forwarded, stub_port = free_port(), free_port()
    script = "grep -w linux_banner /proc/kallsyms; echo hello | nc -vlNn 80; sleep 1000"
    options = ["--forward", f"{forwarded}:80", "--gdb", stub_port]
    with Terminal(LAB, "vm", *options, "--", "sh", "-c", script) as terminal:
        symbols = terminal.expect(r"gdb (\S+) -ex 'target remote 127.0.0.1:")[1]
        address = terminal.expect(r"(\w{16}) . linux_banner")[1]
        terminal.expect("Listening")
        with socket.create_connection(("127.0.0.1", forwarded), 60) as connection:
            assert connection.recv(100) == b"hello\n"

        with ELFFile.load_from_path(symbols) as elf:
            table = elf.get_section_by_name(".symtab")
            after = bisect.bisect(
                range(table.num_symbols()), int(address, 16), key=lambda n: table.get_symbol(n)["st_value"]
            )
            assert table.get_symbol(after - 1).name == "linux_banner"
        with socket.create_connection(("127.0.0.1", stub_port), 60) as stub:
            assert bytes.fromhex(gdb_exchange(stub, f"m{address},d".encode()).decode()) == b"Linux version"
            terminal.type("\x1d" * 3)
            assert terminal.status() == 129
