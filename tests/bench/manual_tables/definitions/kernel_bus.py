"""D-Bus messages that the kernel routes."""

from ..figures import Figures
from ..table import Entry, Table, change, column_for_each, count, counted, each, joined, of_run, row_for_each

_DAEMON, _KERNEL = "dbus-1.16", "dbus-kernel"
_BUSES = f"{_DAEMON},{_KERNEL}"
_ROUTES = "module,direct,dbus-broker,dbus-daemon"
_SIZES = "100,10000,100000"
_SIGNALS = {
    "10 listeners": {"listeners": "10", "rules": "0"},
    "100 listeners": {"listeners": "100", "rules": "0"},
    "10, beside 1,000 other rules": {"listeners": "10", "rules": "1000"},
}


def _gain(metric: str) -> Entry:
    def entry(figures: Figures) -> str:
        return f"{figures.at(bus=_DAEMON).mean(metric) / figures.at(bus=_KERNEL).mean(metric):.2f}"

    return entry


def _both(metric: str) -> Entry:
    return joined(" / ", count(metric, bus=_DAEMON), count(metric, bus=_KERNEL))


def _over_the_module(size: str) -> Entry:
    def entry(figures: Figures) -> str:
        cells = (figures.at(bytes=size), figures.at(bytes=size, route="module"))
        own, module = (cell.mean("instructions_per_call") for cell in cells)
        return f"{own / module:.2f}"

    return entry


TABLES = [
    Table(
        "kernel-calls",
        {
            "counted": counted("dbus-pingpong", bus=_BUSES, bytes=_SIZES),
            "arm": counted("dbus-pingpong", "--arch aarch64", bus=_BUSES, bytes=_SIZES),
        },
        row_for_each(
            "Bytes",
            {f"{int(size):,}": {"bytes": size, "run": "counted"} for size in _SIZES.split(",")},
            {
                "Instructions": _both("instructions_per_call"),
                "Ratio": _gain("instructions_per_call"),
                "Ratio in cycles": _gain("cycles.total"),
                "Switches": _both("switches_per_call"),
                "System calls": _both("syscalls_per_call"),
                "ARM: ratio / in cycles": of_run(
                    "arm", joined(" / ", _gain("instructions_per_call"), _gain("cycles.total"))
                ),
            },
        ),
    ),
    Table(
        "kernel-signals",
        {
            "listeners": counted("dbus-fanout", bus=_BUSES, listeners="10,100", kernel="6.12"),
            "rules": counted("dbus-fanout", bus=_BUSES, rules="1000", kernel="6.12"),
        },
        row_for_each(
            "",
            _SIGNALS,
            {
                "Instructions": _both("instructions_per_signal"),
                "Ratio": _gain("instructions_per_signal"),
                "Ratio in cycles": _gain("cycles.total"),
                "The daemon's instructions": _both("daemon.instructions_per_signal"),
            },
        ),
    ),
    Table(
        "kernel-start-up",
        {"counted": counted("dbus-startup", bus=_BUSES)},
        row_for_each(
            "",
            {"The whole start-up": {}},
            {
                "Instructions": _both("instructions.total"),
                "Change": change("instructions.total", "bus", _DAEMON, _KERNEL),
                "… in cycles": change("cycles.total", "bus", _DAEMON, _KERNEL),
                "The daemon's switches": _both("daemon.switches"),
                "Messages in the kernel": _both("kernel_messages"),
            },
        ),
    ),
    Table(
        "kernel-bus",
        {"counted": counted("kernel-bus", route=_ROUTES, bytes="16,6900")},
        column_for_each(
            "",
            each("route", _ROUTES),
            {
                "Instructions, 16 bytes": count("instructions_per_call", bytes="16"),
                "… in client and service": count("marshalling.instructions_per_call", bytes="16"),
                "… in the kernel": count("kernel.instructions_per_call", bytes="16"),
                "Switches": count("switches_per_call", 1, bytes="16"),
                "Instructions, 6,900 bytes": count("instructions_per_call", bytes="6900"),
                "Ratio to the module, 16 bytes": _over_the_module("16"),
                "Ratio to the module, 6,900 bytes": _over_the_module("6900"),
            },
        ),
    ),
]
