"""Types of options. click's own FloatRange lets NaN and infinity through."""

import math
from contextlib import suppress

import click


def _from_zero_up(text: str | float, unit: str, what: str) -> float:
    with suppress(ValueError):
        if 0 <= (value := float(str(text).removesuffix(unit))) < math.inf:
            return value
    raise click.BadParameter(f"'{text}' is no {what}; give a number from 0 up, such as 0.5")


def percentage(text: str | float) -> float:
    return _from_zero_up(text, "%", "percentage")


def seconds(text: str | float) -> float:
    return _from_zero_up(text, "s", "time in seconds")
