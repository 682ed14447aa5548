"""A comparison for people (terminal, Markdown) and for programs (JSON)."""

from typing import Any

from pinlab.analysis import provenance
from pinlab.analysis.compare import CellComparison, Comparison
from pinlab.analysis.functions import FunctionChange, FunctionDiff, largest_first
from pinlab.analysis.growth import Growth
from pinlab.analysis.judge import Verdict
from pinlab.analysis.parts import WHOLE, Part
from pinlab.analysis.verdict import MetricChange, finite
from pinlab.analysis.weighing import Kind
from pinlab.report import disk, memory, store_items, wording
from pinlab.report.reasons import Reasons
from pinlab.report.table import Block, Line, Table
from pinlab.results import metrics
from pinlab.results.memory import BYTES, PEAK
from pinlab.results.model import FORMAT, Cell
from pinlab.results.profile import MODEL_EVENTS
from pinlab.results.selection import describe, labels, spell

_MOST_DIFFERENCES = 12
_FUNCTIONS_OF_A_PART = 3


def blocks(
    comparison: Comparison, gate: Verdict | None, top: int, *, all_functions: bool = False
) -> list[Block]:
    base, new = labels([comparison.base, comparison.new])
    where = f", in {comparison.only}" if any(comparison.only) else ""
    out: list[Block] = [Line(f"{new} against {base}{where}", "heading"), Line(_tally(comparison))]
    told = set()
    for cell in comparison.cells:
        if cell.failed:
            continue
        out += cell_blocks(cell, top, all_metrics=comparison.metrics_chosen, all_functions=all_functions)
        # Most cells of two runs differ in the same way; once is enough.
        if cell.provenance and (key := tuple(cell.provenance)) not in told:
            told.add(key)
            out += _provenance_blocks(cell)
    if comparison.base_growth or comparison.new_growth:
        out.append(Line("Growth", "heading"))
        out += [Line(f"Base: {wording.growth(found)}") for found in comparison.base_growth]
        out += [Line(f"New: {wording.growth(found)}") for found in comparison.new_growth]
    if comparison.failures or comparison.only_base or comparison.only_new:
        out.append(Line("Not compared", "heading"))
        for side, failed in comparison.failures:
            out += [Line(f"Failed in {side}: {describe(failed)}", "alarm"), Line(failed.error or "", "log")]
        out += [Line(f"Only in base: {describe(only)}") for only in comparison.only_base]
        out += [Line(f"Only in new: {describe(only)}") for only in comparison.only_new]
    return out + (_gate_blocks(gate) if gate else [])


def _told(gate: Verdict, *kinds: Kind) -> list[str]:
    return [
        f"{describe(cell.cell)}: {one.text}" + f"; {one.advice}" * (one.kind == "at risk")
        for cell in gate.cells
        for one in cell.of_kind(*kinds)
    ]


def _gate_json(gate: Verdict) -> dict[str, Any]:
    needed = (one.seeds_needed for cell in gate.cells for one in cell.of_kind("at risk"))
    return {
        "tripped": not gate.passed,
        "verdict": gate.state,
        "percent": gate.rules.percent,
        "judged": sum(len(cell.judged) for cell in gate.cells),
        "regressions": _told(gate, "worse"),
        "undecided": _told(gate, "at risk"),
        "seeds_needed": max(filter(None, needed), default=None),
        "gaps": _told(gate, "gap"),
        "doubts": _told(gate, "unsure", "doubt"),
        "gains": _told(gate, "better"),
    }


def _gate_blocks(gate: Verdict) -> list[Block]:
    said = _gate_json(gate)
    outcome = "tripped" if said["tripped"] else "passed, with doubts" if said["doubts"] else "passed"
    return [
        Line(
            f"Gate at {said['percent']:g}% on {wording.plural(said['judged'], 'metric')}: {outcome}",
            "heading",
        ),
        *(Line(f"Worse: {text}", "alarm") for text in said["regressions"]),
        *(Line(f"Unsure: {text}", "alarm") for text in said["undecided"]),
        *(Line(f"Not compared: {text}", "alarm") for text in said["gaps"]),
        *(Line(f"In doubt: {text}") for text in said["doubts"]),
    ]


def cell_blocks(
    cell: CellComparison, top: int, *, all_metrics: bool = False, all_functions: bool = False
) -> list[Block]:
    out = [*_metric_blocks(cell, all_metrics=all_metrics), *memory.blocks(cell, top)]
    out += _function_blocks(cell, top, all_functions)
    out += [*disk.blocks(cell, top), *store_items.blocks(cell, top)]
    out += [Line(note) for note in wording.caveats([cell.base, cell.new])]
    before, after = wording.warnings(cell.base), wording.warnings(cell.new)
    for text in dict.fromkeys([*before, *after]):
        side = "new" if text not in before else "both" if text in after else "base"
        out.append(Line(f"Warning in {side}: {text}"))
    return out


def as_json(comparison: Comparison, gate: Verdict | None, top: int, *, all_functions: bool) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "base": str(comparison.base),
        "new": str(comparison.new),
        "selected": comparison.only._asdict(),
        "cells": [cell_json(cell, top, all_functions) for cell in comparison.cells],
        "only_base": [identity(cell) for cell in comparison.only_base],
        "only_new": [identity(cell) for cell in comparison.only_new],
        "failed": [
            {**identity(cell), "side": side, "error": cell.error} for side, cell in comparison.failures
        ],
        "growth": {
            "base": [_growth_json(found) for found in comparison.base_growth],
            "new": [_growth_json(found) for found in comparison.new_growth],
        },
        "gate": gate and _gate_json(gate),
    }


def _tally(comparison: Comparison) -> str:
    changes = [change for cell in comparison.cells for change in cell.metrics.values()]
    words = [wording.verdict(change) for change in changes]
    counts = ", ".join(f"{words.count(word)} {word}" for word in sorted(set(words), reverse=True))
    compared = sum(not cell.failed for cell in comparison.cells)
    scope = f"{wording.plural(len(changes), 'metric')} in {wording.plural(compared, 'cell')}"
    return f"{scope}: {counts or 'nothing was compared'}."


def _metric_blocks(cell: CellComparison, *, all_metrics: bool) -> list[Block]:
    title = describe(cell.new)
    if other := {axis: value for axis, value in cell.base.axes.items() if cell.new.axes.get(axis) != value}:
        title += f", against {spell(other)}"
    headline = metrics.headline([cell.new])
    rows = [
        [
            name,
            wording.unit_and_clock(change),
            wording.number(change.base),
            wording.number(change.new),
            wording.signed(change.delta),
            wording.percent(change.change_percent),
            wording.verdict(change),
            wording.evidence(change),
        ]
        for name, change in cell.metrics.items()
        if all_metrics or name in headline or _is_worth_a_row(cell, name)
    ]
    header = ["metric", "unit", "base", "new", "change", "%", "verdict", "evidence"]
    out: list[Block] = [Line(title, "heading"), Table(header, rows, "<<>>>><<")]
    if cell.one_sided_metrics:
        out.append(Line(f"On one side only: {', '.join(cell.one_sided_metrics)}"))
    out += [
        Line(
            f"The {side}'s {subject} is Debian's build, and the other is ours, so Debian's patches and flags differ "
            f"too. To leave them out, build both: add --flags {subject}=-g there.",
            "alarm",
        )
        for subject, side in provenance.differently_built(cell.base.provenance, cell.new.provenance)
    ]
    if cell.mismatch:
        out.append(Line(f"No verdict: {cell.mismatch}.", "alarm"))
    return out


def _is_worth_a_row(cell: CellComparison, name: str) -> bool:
    """The only region, or the only node, would repeat the total."""
    change = cell.metrics[name]
    if metrics.is_split(name):
        if name.startswith(f"{PEAK}."):
            return change.changed
        totals = (cell.metrics.get(".".join(name.split(".")[-length:])) for length in (1, 2))
        return change.changed and change not in totals
    return change.changed or name not in (*MODEL_EVENTS, BYTES)


def _listed(diff: FunctionDiff, all_functions: bool) -> list[FunctionChange]:
    return largest_first(diff.changes + diff.incidental) if all_functions else diff.changes


def _function_blocks(cell: CellComparison, top: int, all_functions: bool) -> list[Block]:
    if not (diff := cell.functions):
        return []
    where = "" if WHOLE in cell.explained else f" in {' and in '.join(map(str, cell.explained))}"
    out: list[Block] = [Line(f"No function changed{where}.")]
    listed = _listed(diff, all_functions)
    reasons = Reasons(cell, cell.explained, listed)
    if reasons.cycles:
        out = [Line(f"No function's instructions changed{where}.")]
    if listed:
        unknown = " (spread unknown)" if listed[0].spread is None else ""
        cut = f", the largest {top} shown" if len(listed) > top else ""
        count = wording.plural(len(listed), "function")
        out = [Line(f"{count} changed{where}{unknown}{cut}:"), reasons.function_table(top)]
    if diff.incidental and not all_functions:
        count = wording.plural(len(diff.incidental), "function")
        out.append(Line(f"{count} moved as little as an unrelated edit can; --all-functions lists them."))
    out = [*reasons.own_blocks(top), *out, *reasons.blocks(top)]
    # Two nodes often run the same functions, and the sum hides which of them paid.
    told: set[Part] = set(cell.explained) if len(cell.explained) == 1 else set()
    for name, change in cell.metrics.items():
        if change.changed and (behind := cell.behind(name)):
            part, changes = behind
            if changes and any(part[:3]) and part not in told:
                told.add(part)
                out.append(Line(f"{name} ({part}): {wording.functions(changes[:_FUNCTIONS_OF_A_PART])}"))
    return out


def _provenance_blocks(cell: CellComparison) -> list[Block]:
    rows = [[key, base or "-", new or "-"] for key, base, new in cell.provenance[:_MOST_DIFFERENCES]]
    out: list[Block] = [Line("What else differs:"), Table(["provenance", "base", "new"], rows, "<<<")]
    if hidden := len(cell.provenance) - len(rows):
        out.append(Line(f"And {hidden} more, which --json lists."))
    return out


def identity(cell: Cell) -> dict[str, Any]:
    return {"scenario": cell.scenario, "backend": cell.backend, "axes": cell.axes}


def cell_json(cell: CellComparison, top: int, all_functions: bool) -> dict[str, Any]:
    figures = {name: _metric_json(change) for name, change in cell.metrics.items()}
    for name, change in cell.metrics.items():
        if change.verdict != "same" and (behind := cell.behind(name)):
            part, changes = behind
            figures[name] |= {"part": part._asdict(), "functions": [each._asdict() for each in changes[:top]]}
    diff = cell.functions
    return {
        **identity(cell.new),
        "base_axes": cell.base.axes,
        "status": "failed" if cell.failed else "ok",
        "metrics": figures,
        "one_sided_metrics": cell.one_sided_metrics,
        "profiled": diff is not None,
        **Reasons(cell, cell.explained, _listed(diff, all_functions) if diff else []).as_json(top),
        "memory": memory.as_json(cell, top),
        "disk": disk.as_json(cell),
        "store_paths": store_items.as_json(cell),
        "provenance": [difference._asdict() for difference in cell.provenance],
    }


def _metric_json(change: MetricChange) -> dict[str, Any]:
    plain = ("unit", "clock", "base", "new", "delta", "verdict", "changed", "doubt", "paired", "spread")
    return {
        **{name: getattr(change, name) for name in plain},
        "change_percent": finite(change.change_percent),
        "interval_percent": change.interval_percent and [finite(edge) for edge in change.interval_percent],
        "samples": change.samples,
        "moved_seeds": change.moved_seeds,
        "p_value": change.p_value,
        "noise_percent": change.noise_percent,
    }


def _growth_json(found: Growth) -> dict[str, Any]:
    return {
        **{name: getattr(found, name) for name in ("scenario", "backend", "axes", "axis", "metric")},
        "exponent": found.fit.exponent,
        "shape": found.fit.shape,
        "functions": [function._asdict() for function in found.functions],
    }
