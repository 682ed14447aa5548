"""The time that a message takes, estimated from ping-pong calls of several sizes."""

from bisect import bisect_left
from collections.abc import Mapping


class Curve:
    def __init__(self, call_ns: Mapping[int, float], clock: str) -> None:
        """`call_ns` is a call's latency by payload, for at least two sizes."""
        self._points = sorted(call_ns.items())
        self.clock = clock

    def message_ns(self, size: int) -> float:
        """Half a call, which is two messages. Linear between sizes, and flat below the least."""
        after = min(bisect_left(self._points, (size, 0.0)), len(self._points) - 1)
        if not after:
            return self._points[0][1] / 2
        (low, low_ns), (high, high_ns) = self._points[after - 1 : after + 1]
        if size > high:
            return high_ns * size / high / 2
        return (low_ns + (high_ns - low_ns) * (size - low) / (high - low)) / 2
