"""What the scripts of the D-Bus scenarios share."""

from pinlab.driver.lab import Lab
from pinlab.driver.machine import Machine

SOCKET = "/run/bus"
ADDRESS = f"unix:path={SOCKET}"
LARGEST_IN_KERNEL = 65000
"""Bytes of payload that leave room for a header, in a message that dbus-kernel routes."""

_LIBRARY_FILES = {"libdbus": "libdbus-1.so.3", "sd-bus": "libsystemd.so.0", "gdbus": "libgio-2.0.so.0"}


def daemon_name(bus: str) -> str:
    """The process that routes messages, for a value of the `bus` axis."""
    return "dbus-broker" if bus.startswith("dbus-broker") else "dbus-daemon"


def start_bus(machine: Machine, bus: str, options: str = "", under: str = "") -> int:
    """Starts a bus at ADDRESS, and returns its daemon's process id. `under` is a command such as `nice`."""
    machine.succeed(f"{under} start-bus {options} </dev/null >/var/log/bus.log 2>&1 &")
    # A node with systemd has a system bus as well, which is not root's.
    running = f"test -S {SOCKET} && pgrep -n -x -u root {daemon_name(bus)}"
    return int(machine.wait_until_succeeds(f"sleep 0.1; cat /var/log/bus.log >&2; {running}", 60))


def check_library(loaded: str, library: str, bus: str, prefix: str) -> None:
    """A variant that is built from dbus's source brings its own libdbus, which the clients must use."""
    own = library == "libdbus" and daemon_name(bus) == "dbus-daemon" and prefix == "/usr/local"
    if not loaded.endswith("/" + _LIBRARY_FILES[library]) or loaded.startswith("/usr/local/") != own:
        raise AssertionError(f"the workload loaded {loaded}, which is not this cell's {library}")


def kernel_messages(machine: Machine) -> int | None:
    """How many messages the kernel has routed past the daemon. None where it cannot."""
    status, text = machine.execute("cat /sys/module/mcast/parameters/bus_messages 2>/dev/null")
    return None if status else int(text)


def record_daemon_cost(lab: Lab, name: str, per: int, bypassed: bool, **where: str) -> None:
    """As `lab.record_cost`. Only of a daemon that the kernel has `bypassed` is no instruction a figure."""
    if (
        bypassed
        and lab.counting
        and all(site.process != where["process"] for site in lab.counts().instructions)
    ):
        lab.record_counted(name, 0, "instructions")
    else:
        lab.record_cost(name, per, None, None, **where)
