"""The user's own changed lines in words, and as JSON."""

import re
from typing import Any

from pinlab.analysis.own_costs import ITSELF, Cost
from pinlab.analysis.own_lines import Callee, OwnChange
from pinlab.report import wording
from pinlab.results.detail import INLINED
from pinlab.results.symbols import KERNEL_ENTRIES

_TEXT_WIDTH, _NAME_WIDTH = 72, 60
_SECOND_CALLEE = 0.25  # Of the first one's change.
_MOST = 2 / 3
_CYCLES_WORTH_TELLING = 4  # For each instruction.
_MOST_IN_JSON = 10
_VERBS = {"system call": ("makes", "made"), "page fault": ("takes", "took")}
_BRACKETS = re.compile(r"(?<=\w)(?<!operator)<[^<>]*>|(?<=[\w>)])(?<!operator)\([^()]*\)( const)?")
_RETURN_TYPE = re.compile(r"^[\w:*& ]+ (?<!operator )(?=\w+::|\w+$)")


def short_name(name: str) -> str:
    """Without the parameters and template arguments, which can fill a screen."""
    while len(name) > _NAME_WIDTH and (shorter := _BRACKETS.sub("", name)) != name:
        name = _RETURN_TYPE.sub("", shorter)
    return name


def _size(amount: float) -> str:
    """Large amounts to three digits: `+2.29 M`."""
    rounded = float(f"{amount:.3g}")
    for power, prefix in ((1e9, "G"), (1e6, "M")):
        if abs(rounded) >= power:
            return f"{f'{rounded / power:+#.3g}'.rstrip('.')} {prefix}"
    return wording.signed(round(amount))


def _times(count: float) -> str:
    return "once" if count == 1 else "twice" if count == 2 else f"{wording.number(count)} times"


def _deed(change: OwnChange, callee: Callee) -> str:
    name, old, new = short_name(callee.function.name), callee.base, callee.new
    more = getattr(callee.delta, change.figure) > 0
    if callee.function == ITSELF:
        if not change.line or not change.base_line:
            return "now runs" if change.line else "no longer runs"
        return f"costs {'more' if more else 'less'} itself"
    if callee.function.space == INLINED:
        if (change.edited or not change.line or not change.base_line) and not (any(old) and any(new)):
            return f"runs {name}, inlined, which is new" if any(new) else f"no longer runs {name}, inlined"
        return f"spends {'more' if more else 'less'} in {name}, inlined"
    event = KERNEL_ENTRIES.get(name, "")
    verb, past = _VERBS.get(event, ("calls", "called"))

    def made(count: float) -> str:
        return f"{wording.number(count)} {event}{'s' * (count != 1)}" if event else f"{name} {_times(count)}"

    if not old.calls and not new.calls:
        return f"spends {'more' if more else 'less'} in {name}"
    if not old.calls:
        return f"{verb} {made(new.calls)}, which is new"
    if not new.calls:
        return f"{past} {made(old.calls)}, and no longer does"
    if callee.calls_changed:
        return f"{verb} {made(new.calls)}, {'up' if new.calls > old.calls else 'down'} from {wording.number(old.calls)}"
    about = "" if old.calls == new.calls else "about "
    return f"{verb} {made(new.calls)}, {about}as before, but at a {'higher' if more else 'lower'} cost"


def _cost(delta: Cost) -> str:
    text = f"{_size(delta.instructions)} instructions" if delta.instructions else "as many instructions"
    if abs(delta.kernel) >= 0.005 * abs(delta.instructions) > 0:
        share = delta.kernel / delta.instructions
        text += f", {f'{share:.0%} of them' if 0 < share <= 1 else _size(delta.kernel)} in the kernel"
    if (
        abs(delta.cycles) > _CYCLES_WORTH_TELLING * abs(delta.instructions)
        or delta.cycles * delta.instructions < 0
    ):
        text += f", and {_size(delta.cycles)} estimated cycles"
    return text


def sentence(change: OwnChange) -> str:
    sizes = [abs(getattr(callee.delta, change.figure)) for callee in change.callees]
    count = 1 + (len(sizes) > 1 and sizes[1] > _SECOND_CALLEE * sizes[0])
    told = [_deed(change, callee) for callee in change.callees[:count]]
    deeds = ", and ".join(told) + ", among other things" * (sum(sizes[:count]) < _MOST * sum(sizes))
    whole = f"{short_name(change.recursion)} as a whole has " if change.recursion else ""
    return f"{change.location}{'' if change.line else ' of the base'} {deeds}: {whole}{_cost(change.delta)}."


def with_text(change: OwnChange) -> str:
    text = (change.text or "").strip()[:_TEXT_WIDTH]
    return sentence(change) + (f" The line: {text}" if text else "")


def as_json(change: OwnChange) -> dict[str, Any]:
    def deltas(cost: Cost) -> dict[str, float]:
        names = ["instructions", "user", "kernel", *["cycles"] * change.has_cycles]
        return {name: round(getattr(cost, name), 2) for name in names}

    plain = ("location", "file", "line", "base_line", "function", "text", "edited", "recursion")
    return {name: getattr(change, name) for name in plain} | {
        "summary": sentence(change),
        "deltas": deltas(change.delta),
        "callees": [
            {
                "name": callee.function.name,
                "object": callee.function.object or None,
                "calls": None
                if callee.function.space == INLINED
                else {"base": callee.base.calls, "new": callee.new.calls},
                "deltas": deltas(callee.delta),
            }
            for callee in change.callees[:_MOST_IN_JSON]
            if callee.function != ITSELF
        ],
    }
