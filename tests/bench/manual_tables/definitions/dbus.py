"""The D-Bus studies."""

import json
from pathlib import Path
from typing import Any

from pinlab.results.model import Cell

from ..figures import Figures
from ..table import (
    Rows,
    Table,
    change,
    column_for_each,
    count,
    counted,
    each,
    only,
    published,
    row_for_each,
    run,
    timed,
    timing,
)

_DAEMON, _PATCHED, _BROKER = "dbus-1.16", "dbus-1.16-read64k", "dbus-broker-37"
_BUSES = f"{_DAEMON},{_BROKER}"
_SIZES = "1,3162,10000,100000,10000000"
_BY_SIZE = {"bus": f"{_DAEMON},{_PATCHED}", "library": "libdbus", "route": "bus", "bytes": _SIZES}
_LIBRARIES = "sd-bus,libdbus,gdbus"
_BY_LIBRARY = {"bus": _DAEMON, "library": _LIBRARIES, "route": "direct,bus", "bytes": "100"}
_BY_BROKER = {"bus": _BROKER, "library": "sd-bus,libdbus", "route": "bus", "bytes": "100"}
_PAYERS = {
    f"{label}, {library}": {"bus": bus, "route": route, "library": library}
    for label, bus, route, libraries in (
        ("none", _DAEMON, "direct", _LIBRARIES),
        ("dbus 1.16", _DAEMON, "bus", _LIBRARIES),
        ("dbus-broker 37", _BROKER, "bus", _BY_BROKER["library"]),
    )
    for library in libraries.split(",")
}
_PHASES = ("receive", "dispatch", "match", "send")


def _artifact(folder: Path, cell: Cell, name: str) -> Any:
    [path] = [path for path in cell.artifacts if Path(path).name == name]
    return json.loads((folder / path).read_text())


def _switches(figures: Figures) -> Rows:
    nices = ("0", "-5", "-15")
    rows = [("CFS, 6.1", "6.1", "10"), ("EEVDF, 6.12", "6.12", "10"), ("EEVDF, 6.12", "6.12", "100")]
    theirs = published("dbus-fanout", "switches")
    return [
        ["Scheduler", "Listeners", *(f"nice {nice}" for nice in nices)],
        ["Published, CFS of 2011", "10", *(theirs(figures.at(nice=nice)) for nice in nices)],
        *(
            [
                label,
                n,
                *(
                    count("switches_per_signal", 1, kernel=kernel, listeners=n, nice=v)(figures)
                    for v in nices
                ),
            ]
            for label, kernel, n in rows
        ),
    ]


def _phases(figures: Figures) -> Rows:
    def ours(bus: str, size: str) -> list[str]:
        receive, dispatch, match, send = (figures.at(bus=bus, bytes=size).mean(name) for name in _PHASES)
        parts = (receive, dispatch + match, send)
        return [
            f"={bus}=",
            f"{int(size):,}",
            *(f"{part / sum(parts):.0%}" for part in parts),
            f"{match / 1e3:.1f}",
        ]

    return [
        ["Daemon", "Bytes", "Receive", "Dispatch", "Send", "Matching, within dispatch, µs"],
        ["Published", "277", "7%", "31%", "62%", "79"],
        ours(_DAEMON, "277"),
        ["Published", "17,000", "40%", "22%", "37%", "79"],
        ours(_DAEMON, "17000"),
        ours(_BROKER, "17000"),
    ]


def _for_each_rule(figures: Figures) -> str:
    none, many = (figures.at(rules=n).mean("daemon.instructions_per_signal") for n in ("0", "1000"))
    return f"{(many - none) / 1000:,.0f}"


def _refusals(figures: Figures) -> Rows:
    limits = [
        ("Unauthenticated connections", "unauthenticated", "6", "16 descriptors"),
        ("Connections of one user", "connections", "8", "16 descriptors"),
        ("Descriptors in a message", "descriptors", "10", "16 descriptors"),
        ("Match rules", "match-rules", "20", "160"),
        ("Unread messages of 64 KiB", "queued-bytes", "1 MiB", "8 MiB"),
    ]

    def accepted(name: str, bus: str) -> str:
        return count(f"{name}.accepted", bus=bus)(figures)

    return [
        ["Asked for", "Limit", "dbus-daemon accepts", "Quota", "dbus-broker accepts"],
        ["Pending replies", "32", accepted("pending-replies", _DAEMON), "", ""],
        *(
            [text, limit, accepted(n, _DAEMON), quota, accepted(n, _BROKER)]
            for text, n, limit, quota in limits
        ),
    ]


def _traffic_figures(folder: Path, cell: Cell) -> dict[str, float]:
    stats = _artifact(folder, cell, "stats.json")
    watches = stats["add_match_for_name_owner_changed"]
    return {
        "watches": watches["calls"],
        "distinct_watches": watches["distinct_rules"],
        "small": sum(row["messages"] for row in stats["sizes"] if row["to"] <= 3162),
    }


def _traffic(figures: Figures) -> Rows:
    rows = [
        ("Messages", "messages", published("dbus-traffic", "messages")(figures)),
        ("… method calls", "type.method_call", ""),
        ("… signals", "type.signal", ""),
        ("… of 101 to 316 bytes", "size.316", "the commonest size"),
        ("… of up to 3,162 bytes", "small", ""),
        ("… that nobody receives", "recipients.0", ""),
        ("=AddMatch= calls", "add_match.calls", ""),
        ("… for =NameOwnerChanged=", "watches", "628, or 48%"),
        ("Distinct rules among those", "distinct_watches", "25"),
        ("Sloppy rules, two of them planted", "sloppy_rules", "some"),
        ("Duplicate rules, one of them planted", "duplicate_rules", ""),
    ]
    return [["", "Ours", "Published"], *([text, count(name)(figures), theirs] for text, name, theirs in rows)]


TABLES = [
    Table(
        "pingpong-sizes",
        {"counted": counted("dbus-pingpong", **_BY_SIZE), "timed": timed("dbus-pingpong", **_BY_SIZE)},
        row_for_each(
            "Bytes",
            {f"{int(size):,}": {"bytes": size} for size in _SIZES.split(",")},
            {
                "=recvmsg=": count("recvmsg_per_call", bus=_DAEMON),
                "… patched": count("recvmsg_per_call", bus=_PATCHED),
                "Instructions": count("instructions_per_call", bus=_DAEMON),
                "… with the patch": change("instructions_per_call", "bus", _DAEMON, _PATCHED),
                "Time, µs": timing("latency.median", "µs", bus=_DAEMON),
                "… patched, µs": timing("latency.median", "µs", bus=_PATCHED),
            },
        ),
    ),
    Table(
        "pingpong-payers",
        {
            "counted": counted("dbus-pingpong", **_BY_LIBRARY),
            "counted-broker": counted("dbus-pingpong", **_BY_BROKER),
            "timed": timed("dbus-pingpong", **_BY_LIBRARY),
            "timed-broker": timed("dbus-pingpong", **_BY_BROKER),
        },
        row_for_each(
            "Bus, library",
            _PAYERS,
            {
                "Client": count("client.instructions_per_call", per=1e3),
                "Daemon": only(count("daemon.instructions_per_call", per=1e3), "route", "bus"),
                "Service": count("service.instructions_per_call", per=1e3),
                "Kernel": count("kernel.instructions_per_call", per=1e3),
                "System calls": count("syscalls_per_call", 1),
                "Switches": count("switches_per_call", 1),
                "Time, µs": timing("latency.median", "µs"),
            },
        ),
    ),
    Table(
        "fanout-switches",
        {
            "cfs": counted("dbus-fanout", kernel="6.1", listeners="10", nice="0,-5,-15", rules="0"),
            "eevdf": counted("dbus-fanout", kernel="6.12", listeners="10,100", nice="0,-5,-15", rules="0"),
        },
        _switches,
    ),
    Table(
        "fanout-phases",
        {
            "daemon": counted(
                "dbus-fanout", "--trace bpftrace", bus=_DAEMON, bytes="277,17000", kernel="6.12"
            ),
            "broker": counted("dbus-fanout", "--trace bpftrace", bus=_BROKER, bytes="17000", kernel="6.12"),
        },
        _phases,
        extract=lambda folder, cell: _artifact(folder, cell, "phases.json")["ns_per_signal"],
    ),
    Table(
        "fanout-rules",
        {"counted": counted("dbus-fanout", bus=_BUSES, rules="0,1000", kernel="6.12")},
        row_for_each(
            "The daemon's instructions",
            each("bus", _BUSES),
            {
                "No such rules": count("daemon.instructions_per_signal", rules="0"),
                "1,000 rules": count("daemon.instructions_per_signal", rules="1000"),
                "For each rule": _for_each_rule,
            },
        ),
    ),
    Table("limits-refusals", {"counted": counted("dbus-limits", bus=_BUSES)}, _refusals),
    Table(
        "limits-recovery",
        {"counted": counted("dbus-limits", bus=_BUSES)},
        column_for_each(
            "",
            each("bus", _BUSES),
            {
                "Memory before, KiB": count("memory.before", unit="KiB"),
                "… at its peak": count("memory.peak", unit="KiB"),
                "… at the end": count("memory.after", unit="KiB"),
                "… gained since the first round": count("memory.growth", unit="KiB"),
                "Rounds until it is level": count("memory.level_after"),
                "The second client's call at rest, virtual µs": count("bystander.idle.median", unit="µs"),
                "… at worst, during an attempt": count("bystander.worst", unit="µs"),
            },
        ),
    ),
    Table("traffic", {"captured": run("dbus-traffic", "--size full")}, _traffic, extract=_traffic_figures),
]
