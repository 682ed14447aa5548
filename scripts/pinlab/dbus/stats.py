"""The analysis of a capture, as the JSON that `lab dbus-stats --json` prints."""

from collections import Counter
from typing import Any

from pinlab.dbus.bus import Bus, Holding
from pinlab.dbus.capture import Capture
from pinlab.dbus.curve import Curve
from pinlab.dbus.message import TYPES, Malformed, parse
from pinlab.dbus.records import Process
from pinlab.dbus.rules import Rule

UNKNOWN = "unknown"

# Half decades, up to the most that a capture's length field can hold.
_SIZE_LIMITS = [0, *(round(10 ** (step / 2)) for step in range(4, 21))]


def size_class(size: int) -> tuple[int, int]:
    """The least and the greatest size of the class."""
    index = next(index for index, limit in enumerate(_SIZE_LIMITS) if index and size <= limit)
    return _SIZE_LIMITS[index - 1] + 1, _SIZE_LIMITS[index]


def _requests(requests: dict[Rule, int]) -> dict[str, int]:
    return {"calls": sum(requests.values()), "distinct_rules": len(requests)}


def _rules(bus: Bus, processes: dict[str, Process]) -> dict[str, Any]:
    def describe(holding: Holding) -> dict[str, Any]:
        process = processes.get(holding.connection)
        return {
            "connection": holding.connection,
            "process": process.name if process else UNKNOWN,
            "pid": process.pid if process else None,
            "rule": str(holding.rule),
        }

    held = (+bus.most_copies).most_common()
    return {
        "earlier_rules_known": bus.rules_known,
        "add_match": _requests(bus.requests),
        "add_match_for_name_owner_changed": _requests(
            {rule: calls for rule, calls in bus.requests.items() if rule.asks_for_name_owner_changed}
        ),
        "repeated_requests": [
            {"rule": str(rule), "calls": calls} for rule, calls in bus.requests.most_common() if calls > 1
        ],
        "duplicate_rules": [describe(holding) | {"copies": copies} for holding, copies in held if copies > 1],
        "sloppy_rules": [
            describe(holding) | {"names_the_signal": holding.rule.asks_for_name_owner_changed}
            for holding, _ in held
            if holding.rule.is_sloppy
        ],
    }


def analyse(capture: Capture, bus: Bus, processes: dict[str, Process], curve: Curve | None) -> dict[str, Any]:
    """Leaves `bus` in the state in which the capture ended."""
    types = dict.fromkeys(TYPES.values(), 0)
    members: Counter[tuple[str, str]] = Counter()
    recipients: Counter[int | None] = Counter()
    sizes: dict[tuple[int, int], dict[str, float]] = {}
    malformed = 0
    for packet in capture:
        try:
            message = parse(packet.data)
        except Malformed:
            malformed += 1
            continue
        types[message.type] += 1
        if name := message.error_name or ".".join(filter(None, (message.interface, message.member))):
            members[message.type, name] += 1
        # The bus announces a departure once the rules of who left are gone.
        bus.follow(message)
        recipients[bus.recipients(message)] += 1
        row = sizes.setdefault(size_class(packet.size), {"messages": 0, "bytes": 0, "ns": 0})
        row["messages"] += 1
        row["bytes"] += packet.size
        row["ns"] += curve.message_ns(packet.size) if curve else 0

    left_out = [f"packets left out for lack of a whole D-Bus header: {malformed:,}"] if malformed else []
    return {
        "messages": sum(types.values()),
        "bytes": sum(row["bytes"] for row in sizes.values()),
        "types": types,
        "clock": curve.clock if curve else None,
        "sizes": [
            {"from": least, "to": most, **row, "ns": row["ns"] if curve else None}
            for (least, most), row in sorted(sizes.items())
        ],
        "members": [
            {"type": kind, "member": name, "messages": count} for (kind, name), count in members.most_common()
        ],
        "recipients": {
            UNKNOWN if number is None else str(number): recipients[number]
            for number in sorted(recipients, key=lambda number: (number is None, number))
        },
        **_rules(bus, processes),
        "warnings": capture.warnings + left_out,
    }
