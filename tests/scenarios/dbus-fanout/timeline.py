"""Turns the context switches that switches.bt printed into Chrome's trace events, which Perfetto opens."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

# In a tracepoint's prev_state. With none of these bits, the thread could have gone on.
_ASLEEP = 0xFF


class Switch(NamedTuple):
    """A thread leaves the CPU."""

    ns: int
    thread: int
    process: int
    state: int
    name: str


def _switches(messages: list[dict[str, Any]]) -> list[Switch]:
    rows = (one["data"].split(" ", 4) for one in messages if one["type"] == "printf")
    return sorted(Switch(int(a), int(b), int(c), int(d), name) for a, b, c, d, name in rows)


def trace_events(messages: list[dict[str, Any]], workload: Sequence[str]) -> dict[str, Any]:
    """A slice for each turn of the `workload`'s processes on the CPU."""
    turns = [(begin.ns, end) for begin, end in pairwise(_switches(messages)) if end.name in workload]
    if not turns:
        raise AssertionError("the timeline has no switch of the workload")
    events: list[dict[str, Any]] = [
        {"ph": "M", "name": "process_name", "pid": process, "args": {"name": name}}
        for process, name in sorted({(end.process, end.name) for _, end in turns})
    ]
    events += [
        {
            "ph": "X",
            "name": "runs, then sleeps" if end.state & _ASLEEP else "runs, then is preempted",
            "pid": end.process,
            "tid": end.thread,
            "ts": (began - turns[0][0]) / 1000,
            "dur": (end.ns - began) / 1000,
        }
        for began, end in turns
    ]
    return {"displayTimeUnit": "ns", "traceEvents": events}
