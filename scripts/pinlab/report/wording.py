"""Figures and verdicts in words, the same in every output."""

import math
import re
import shlex
from collections.abc import Sequence

from pinlab.analysis import timing
from pinlab.analysis.cycles import CycleDiff
from pinlab.analysis.functions import FunctionChange
from pinlab.analysis.growth import Growth
from pinlab.analysis.verdict import EXACT_CLOCKS, MetricChange, central
from pinlab.results.model import Cell, Metric, Results
from pinlab.results.profile import CAUSES
from pinlab.results.selection import spell

_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """What a guest wrote, without anything that a terminal would obey or XML would refuse."""
    return _UNPRINTABLE.sub("\ufffd", _ESCAPE_SEQUENCE.sub("", text.replace("\r\n", "\n")))


def number(value: float) -> str:
    """Counts in full, since their last digits matter; anything else to four digits."""
    return f"{value:,.0f}" if value == round(value) or abs(value) >= 1000 else f"{value:.4g}"


def signed(value: float) -> str:
    return ("+" if value > 0 else "") + number(value)


def percent(value: float, sign: str = "+") -> str:
    if math.isinf(value):
        return "up from 0" if value > 0 else "down from 0"
    if value == 0:
        return "0%"
    decimals = min(9, max(0, 2 - math.floor(math.log10(abs(value)))))
    return f"{value:{sign},.{decimals}f}%"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def unit_and_clock(metric: Metric | MetricChange) -> str:
    if metric.clock == "estimated":
        return f"{metric.unit}, estimated"
    if metric.unit and metric.clock == "instructions":  # A count needs no clock.
        return metric.unit
    return f"{metric.unit}, {metric.clock} clock".removeprefix(", ")


def uncertainty(metric: Metric) -> str:
    """Half the range over seeds, or half the median's interval over repeats; empty if unknown."""
    samples = metric.samples
    if metric.clock not in EXACT_CLOCKS:
        width = timing.summarise(samples).relative_half_width
    elif len(samples) > 1:
        width = timing.fraction((max(samples) - min(samples)) / 2, central(metric))
    else:
        return ""
    if math.isinf(width):
        return f"±{number((max(samples) - min(samples)) / 2)}" if min(samples) != max(samples) else ""
    return plus_minus(100 * width)


def plus_minus(size: float) -> str:
    """Of a percentage."""
    return "±<0.01%" if 0 < size < 0.01 else f"±{percent(size, sign='')}"


def verdict(change: MetricChange) -> str:
    word = "changed" if change.changed and change.better == "neither" else change.verdict
    return f"{word}, {change.doubt}" if change.doubt and change.doubt != "too noisy to tell" else word


def evidence(change: MetricChange) -> str:
    """What the verdict rests on."""
    if not change.interval_percent or change.p_value is None:
        return "one seed" if change.clock in EXACT_CLOCKS else "too few repeats"
    low, high = map(percent, change.interval_percent)
    if change.noise_percent is not None:
        p_value = "p<0.001" if change.p_value < 0.001 else f"p={change.p_value:.2g}"
        return f"{low} to {high} at 95%, {p_value}, noise {change.noise_percent:.1f}%"
    seeds = plural(change.samples, "paired seed" if change.paired else "unpaired seed")
    if not change.spread and not change.error:
        return f"no spread in {seeds}"
    some = change.moved_seeds is not None and change.moved_seeds < change.samples
    return f"{low} to {high} at 90%, " + (f"{change.moved_seeds} of {seeds} moved" if some else seeds)


def functions(changes: Sequence[FunctionChange]) -> str:
    return ", ".join(
        f"{each.name} {signed(each.delta)}" + (" (unsure)" if each.verdict == "unsure" else "")
        for each in changes
    )


def causes(diff: CycleDiff) -> str:
    return ", ".join(f"{CAUSES[cause]} {signed(round(delta))}" for cause, delta in diff.causes)


def growth(found: Growth) -> str:
    subject = f"{found.scenario} {spell(found.axes)}".rstrip()
    text = (
        f"{subject}: {found.metric} is {found.fit.shape} in {found.axis} (exponent {found.fit.exponent:.2f})"
    )
    culprits = [
        f"{each.name} (exponent {each.exponent:.2f}, {each.share_percent:.0f}% of the largest run)"
        for each in found.functions[:3]
    ]
    return text + (f", through {', '.join(culprits)}" if culprits else "")


def legend(cells: Sequence[Cell]) -> list[str]:
    counts = {len(m.samples) for cell in cells if cell.status == "ok" for m in cell.metrics.values()}
    if not counts or max(counts) < 2:
        return []
    runs = f"{min(counts)} to {max(counts)}" if len(counts) > 1 else str(max(counts))
    if cells[0].backend == "exact":
        return [f"Means of {runs} seeds, ± half their range."]
    return [f"Medians of {runs} repeats, ± half their 95% interval."]


def _processor(model: str) -> str:
    return {"zen3": "an AMD Zen 3", "n1": "an Arm Neoverse N1", "haswell": "an Intel Haswell"}.get(
        model.partition("-")[0], model
    )


def caveats(cells: Sequence[Cell]) -> list[str]:
    """What a reader of these cells' figures must know."""
    notes = []
    if guests := [cell for cell in cells if cell.backend == "vm"]:
        used = sorted({str(cell.provenance.get("accelerator", "not recorded")) for cell in guests})
        notes.append(f"Accelerator: {', '.join(used)}.")
    if guests or any(metric.clock == "emulated" for cell in cells for metric in cell.metrics.values()):
        notes.append("Emulated time is no performance figure.")
    if models := {str(model) for cell in cells if (model := cell.provenance.get("cycle_model"))}:
        notes.append(f"Cycles are estimates for {' and '.join(sorted(map(_processor, models)))}.")
    if any(cell.backend == "exact" and cell.status == "ok" and len(cell.seeds) == 1 for cell in cells):
        notes.append("One seed: the spread is unknown. Run with --seeds 3 to learn it.")
    weakened = {
        name
        for cell in cells
        if isinstance(variants := cell.provenance.get("variants"), dict)
        for name, variant in variants.items()
        if isinstance(variant, dict) and variant.get("measurement_only")
    }
    if weakened:
        notes.append(f"For measurement only, never for use: {', '.join(sorted(weakened))}.")
    return notes


def warnings(cell: Cell) -> list[str]:
    lost = [
        f"{trace.tool} '{trace.name}' on {trace.node} lost {plural(trace.lost_events, 'event')}"
        for trace in cell.traces
        if trace.lost_events
    ]
    return [*cell.warnings, *lost]


def experiment(cells: Sequence[Cell]) -> str:
    """The heading of a table of cells."""
    first = cells[0]
    shared = {k: v for k, v in first.axes.items() if all(cell.axes.get(k) == v for cell in cells)}
    return f"{first.scenario} on {first.backend}" + (f" ({spell(shared)})" if shared else "")


def repeat_command(results: Results) -> str:
    return shlex.join(["lab", *results.command]) if results.command else ""
