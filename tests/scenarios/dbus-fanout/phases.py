"""Splits the daemon's time into phases, from what phases.bt counted."""

from typing import Any

PROBED = "/run/probed"

# In the order of phases.bt's arguments: the transport's three functions, then the router's two.
FUNCTIONS = {
    "dbus-daemon": {
        "do_reading": "receive",
        "_dbus_header_load": "receive",
        "do_writing": "send",
        "bus_dispatch_message_filter": "dispatch",
        "bus_matchmaker_get_recipients": "match",
    },
    "dbus-broker": {
        "socket_recvmsg": "receive",
        "message_parse_metadata": "receive",
        "socket_dispatch_write": "send",
        "driver_dispatch": "dispatch",
        "bus_get_broadcast_destinations": "match",
    },
}
TRANSPORTS = {"dbus-daemon": f"{PROBED}/libdbus-1.so.3", "dbus-broker": f"{PROBED}/daemon"}


def maps_in(messages: list[dict[str, Any]]) -> dict[str, dict[str, int]]:
    return {name: rows for one in messages if one["type"] == "map" for name, rows in one["data"].items()}


def split(messages: list[dict[str, Any]], daemon: str, signals: int) -> dict[str, float]:
    """Nanoseconds for one signal, by phase. What lies outside every probed function is the main loop."""
    maps = maps_in(messages)
    ns, calls, calls_from = (
        {probe.rpartition(":")[2]: count for probe, count in maps[name].items()}
        for name in ("@ns", "@calls", "@calls_from")
    )
    # A pair of probes costs the function some time, and its caller some more.
    to_callee = ns["do_nothing"] / calls["do_nothing"]
    to_caller = (ns["do_nothing_often"] - to_callee) / calls["do_nothing"]

    phases: dict[str, float] = {}
    for function, phase in (FUNCTIONS[daemon] | {"": "main loop"}).items():
        if function and calls.get(function, 0) < signals:
            raise AssertionError(f"{function} ran {calls.get(function, 0)} times for {signals} signals")
        own = ns[function] - to_callee * calls.get(function, 0) - to_caller * calls_from.get(function, 0)
        phases[phase] = phases.get(phase, 0) + own / signals
    return phases
