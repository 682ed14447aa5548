"""Which functions account for a change in instructions."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from operator import add
from statistics import median
from typing import Literal, NamedTuple, Self

from pinlab.analysis import counts
from pinlab.results.profile import Profile

_LEVEL = 0.01  # For any false alarm among all of a cell's noisy functions.
_SURE_SEPARATION = 50
_CLONE = r"\.(?:isra|part|constprop|cold|lto_priv|localalias|llvm)(?:\.\d+)*"
_FUNCTION_SUFFIX = re.compile(rf"(?:{_CLONE}| \[clone (?:{_CLONE})+\]|@@?[A-Z][\w.]*)+$")
_OBJECT_VERSION = re.compile(r"(?:[-_]?\d+(?:\.\d+)+[a-z]?)?(?:(\.so)(?:\.\d\w*)*)?$")


class Function(NamedTuple):
    object: str
    name: str
    space: str


@dataclass(frozen=True)
class Totals:
    """A profile summed over regions, nodes and processes, under names that hold across builds."""

    seeds: list[int]
    counts: dict[Function, list[int]]

    @classmethod
    def of(cls, profile: Profile) -> Self:
        totals: dict[Function, list[int]] = {}
        for site, values in profile.instructions.items():
            key = _function(site.object, site.function, site.space)
            totals[key] = list(map(add, totals[key], values)) if key in totals else values
        return cls(profile.seeds, totals)


class FunctionChange(NamedTuple):
    name: str
    object: str
    space: str
    base: float
    new: float
    delta: float
    spread: float | None
    """None with one seed."""

    @property
    def verdict(self) -> Literal["better", "worse"]:
        return "worse" if self.delta > 0 else "better"


@cache
def _function(path: str, symbol: str, space: str) -> Function:
    return Function(object_name(path), function_name(symbol), space)


@cache
def function_name(symbol: str) -> str:
    """Without what the compiler and the linker append: `f.isra.0`, `f.cold` and `f@@V_1` are all `f`."""
    return _FUNCTION_SUFFIX.sub("", symbol) or symbol


@cache
def object_name(path: str) -> str:
    """Without folder and version: `libssl.so.3` and `libssl.so.1.1` are both `libssl.so`."""
    name = path.rpartition("/")[2]
    if name.startswith("ld-linux"):  # Before glibc 2.34 the loader's file was ld-VERSION.so.
        return "ld.so"
    return _OBJECT_VERSION.sub(lambda found: found[1] or "", name, count=1) or name


def diff(base: Totals, new: Totals) -> list[FunctionChange]:
    """The functions whose change exceeds their own spread, largest first. With one seed, all that changed."""
    pairs = counts.pair_seeds(base.seeds, new.seeds)
    moved = _moved(base, new)
    before = {moved.get(key, key): values for key, values in base.counts.items()}
    # A profile is complete, so a function that it lacks did run no instruction.
    absent_before, absent_after = [0] * len(base.seeds), [0] * len(new.seeds)
    candidates = []
    for key in before.keys() | new.counts.keys():
        old, now = before.get(key, absent_before), new.counts.get(key, absent_after)
        if pairs and base.seeds != new.seeds:
            old, now = [old[index] for index, _ in pairs], [now[index] for _, index in pairs]
        if old != now:
            candidates.append((key, old, now))
    level = _LEVEL / max(1, sum(counts.varies(old, now) for _, old, now in candidates))
    changes = []
    for key, old, now in candidates:
        shift = counts.shift(old, now, paired=bool(pairs))
        if shift.spread is None or shift.exceeds_spread(level, _SURE_SEPARATION):
            figures = (median(old), median(now), shift.delta, shift.spread)
            changes.append(FunctionChange(key.name, key.object, key.space, *figures))
    return sorted(changes, key=lambda change: (-abs(change.delta), change.name, change.object))


def _moved(base: Totals, new: Totals) -> dict[Function, Function]:
    """Follow functions whose file has another name on the other side, as `./old` against `./new` has."""
    shared = {key.object for key in base.counts} & {key.object for key in new.counts}
    gone, came = base.counts.keys() - new.counts.keys(), new.counts.keys() - base.counts.keys()
    uses = Counter((key.name, key.space) for key in gone | came)
    arrivals = {(key.name, key.space): key for key in came}
    return {
        key: target
        for key in gone
        if (target := arrivals.get((key.name, key.space)))
        and uses[key.name, key.space] == 2
        and not {key.object, target.object} <= shared
    }
