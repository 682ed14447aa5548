"""Our own tests of dbus-kernel. Debian's daemon and libdbus, of the same version, are the reference."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest

from pinlab.driver.lab import Lab
from pinlab.driver.machine import Machine
from pinlab.scripting.dbus import ADDRESS, SOCKET, kernel_messages
from pinlab.scripting.kernel import lacking

OURS, DEBIANS = "/usr/local", "/usr"
_LIBRARIES = {OURS: "/usr/local/lib", DEBIANS: "/usr/lib/$HOSTTYPE-linux-gnu"}
_COUNT = 1000
_SEND = "/usr/bin/dbus-send --print-reply"


class Bus:
    def __init__(self, machine: Machine, prefix: str, under: str) -> None:
        self._machine, self._prefix = machine, prefix
        self._routed = kernel_messages(machine) or 0
        machine.succeed(f"rm -f {SOCKET} /run/policy.conf")
        self.pid = int(
            self.run(f"{under} {prefix}/bin/dbus-daemon --config-file /etc/traffic.conf --fork --print-pid")
        )

    def run(self, command: str, libraries: str | None = None) -> str:
        libraries = _LIBRARIES[libraries or self._prefix]
        return self._machine.succeed(
            f"export LD_LIBRARY_PATH={libraries} DBUS_SESSION_BUS_ADDRESS={ADDRESS}; {command}"
        )

    def routed(self) -> int:
        """By the kernel, since this was last asked."""
        before, self._routed = self._routed, kernel_messages(self._machine) or 0
        return self._routed - before


@contextmanager
def _running(machine: Machine, prefix: str, under: str = "") -> Iterator[Bus]:
    yield (bus := Bus(machine, prefix, under))
    machine.succeed(f"kill {bus.pid}; while [ -e /proc/{bus.pid} ]; do sleep 0.05; done")


def _same_traffic(lab: Lab, machine: Machine) -> None:
    compared = routed = 0
    seeds = lab.settings["seeds" if lacking(machine, "KASAN") else "sanitised_seeds"]
    for seed in range(1, seeds + 1):
        received, in_kernel = {}, {}
        for prefix in (DEBIANS, OURS):
            with _running(machine, prefix) as bus:
                command = f"bus-traffic {ADDRESS} /run/policy.conf {seed} {lab.settings['turns']}"
                received[prefix], in_kernel[prefix] = bus.run(command).splitlines(), bus.routed()
        for number, (theirs, ours) in enumerate(zip_longest(received[DEBIANS], received[OURS]), 1):
            if theirs != ours:
                for name, prefix in (("debian", DEBIANS), ("kernel", OURS)):
                    lab.artifact(f"received-{name}.txt").write_text("\n".join(received[prefix]))
                raise AssertionError(f"seed {seed}: the buses differ at message {number}:\n{theirs}\n{ours}")
        assert in_kernel[DEBIANS] == 0 < in_kernel[OURS], in_kernel
        compared += len(received[OURS])
        routed += in_kernel[OURS]
    lab.record("messages_compared", compared, "messages", better="higher")
    lab.record("messages_in_kernel", routed, "messages", better="higher")


def _races(lab: Lab, bus: Bus) -> None:
    rounds = lab.settings["rounds"]
    bus.run(f"bus-races {ADDRESS} {rounds}")
    assert (routed := bus.routed()) > rounds, f"the kernel routed only {routed} messages of the race"


def _wakeups(lab: Lab, bus: Bus) -> None:
    calls, signals = map(int, bus.run(f"bus-wakeups {ADDRESS} {bus.pid} {_COUNT}").split())
    assert (calls, signals, bus.routed()) == (0, 0, 3 * _COUNT), f"the daemon ran {calls} and {signals} times"
    lab.record("calls.wakeups", calls, "wake-ups")
    lab.record("signals.wakeups", signals, "wake-ups")


def _start_tool(bus: Bus, mode: str, name: str) -> int:
    pid = int(bus.run(f"/usr/bin/dbus-test-tool {mode} --name={name} </dev/null >/dev/null 2>&1 & echo $!"))
    owned = f"{_SEND} --dest=org.freedesktop.DBus / org.freedesktop.DBus.GetNameOwner string:{name}"
    bus.run(f"for _ in $(seq 100); do {owned} && exit; sleep 0.1; done; exit 1")
    return pid


def _debians_tools(bus: Bus) -> None:
    """With our libdbus they go past the daemon, and with Debian's through it, to the same service."""
    send = f"{_SEND} --dest=test.Echo / test.Echo.Hello string:hello"
    _start_tool(bus, "echo", "test.Echo")
    bus.routed()
    for libraries, for_each_call in ((OURS, 2), (DEBIANS, 0)):
        assert bus.run(send, libraries).startswith("method return")
        assert bus.routed() == for_each_call
        assert not bus.run(
            "/usr/bin/dbus-test-tool spam --dest=test.Echo --count=100 --queue=10 2>&1", libraries
        )
        assert bus.routed() == 100 * for_each_call


def _death_of_a_callee(bus: Bus) -> None:
    callee = _start_tool(bus, "black-hole", "test.Hole")
    counted = "$(cat /sys/module/mcast/parameters/bus_messages)"
    kill_once_called = f"n={counted}; (while [ {counted} = $n ]; do sleep 0.1; done; kill {callee}) &"
    said = bus.run(f"{kill_once_called} ! {_SEND} --dest=test.Hole / test.Hole.Hello 2>&1")
    assert "disconnected from message bus without replying" in said, said


def _after_dropped_messages(machine: Machine) -> None:
    few_descriptors = "prlimit --nofile=40 setpriv --bounding-set -sys_resource,-sys_admin"
    with _running(machine, OURS, few_descriptors) as bus:
        arrived = int(bus.run(f"bus-dropped {ADDRESS} 60"))
        assert 0 < arrived < 60 and bus.routed() == 1, f"{arrived} of 60 arrived"


def run(lab: Lab, machine: Machine) -> None:
    _same_traffic(lab, machine)
    with _running(machine, OURS) as bus:
        _races(lab, bus)
        _wakeups(lab, bus)
        _debians_tools(bus)
        _death_of_a_callee(bus)
        bus.run(f"bus-impostor {SOCKET}")
    _after_dropped_messages(machine)
