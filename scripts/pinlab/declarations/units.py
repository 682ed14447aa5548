"""Quantities as people write them: `3Mbit`, `3 mbit/s`, `20ms`, `0.5%`."""

import re
from decimal import Decimal

_RATES = {
    prefix + unit: factor
    for prefix, factor in {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}.items()
    for unit in ("bit", "bit/s", "bits/s", "b/s", "bps")
}
_MICROSECONDS = {"us": 1, "µs": 1, "μs": 1, "ms": 10**3, "min": 60 * 10**6} | dict.fromkeys(
    ("s", "sec", "seconds"), 10**6
)


def _quantity(text: str, units: dict[str, int], example: str) -> Decimal:
    match = re.fullmatch(r"\s*([0-9]+(?:\.[0-9]*)?|\.[0-9]+)\s*(\S*)\s*", text)
    if match and not match[2] and not Decimal(match[1]):
        return Decimal(0)
    if not match or match[2].lower() not in units:
        raise ValueError(f"'{text}' is not a number with a unit, such as '{example}'")
    return Decimal(match[1]) * units[match[2].lower()]


def bits_per_second(text: str) -> int:
    if text.rstrip().endswith(("Bps", "B/s")):
        raise ValueError(f"'{text}' could mean bytes; give bits, such as '3 Mbit/s'")
    return round(_quantity(text, _RATES, "3 Mbit/s"))


def microseconds(text: str) -> int:
    return round(_quantity(text, _MICROSECONDS, "20 ms"))


def link_rate(text: str) -> int:
    rate = bits_per_second(text)
    if _quantity(text, _RATES, "") and not 10**3 <= rate <= 10**11:
        raise ValueError(f"'{text}' is not between 1 kbit/s and 100 Gbit/s")
    return rate


def link_delay(text: str) -> int:
    if (delay := microseconds(text)) > 60 * 10**6:
        raise ValueError(f"'{text}' is more than 60 s")
    return delay


def percent(text: str) -> Decimal:
    share = _quantity(text, {"%": 1}, "0.5%")
    if share > 100:
        raise ValueError(f"'{text}' is more than 100%")
    return share
