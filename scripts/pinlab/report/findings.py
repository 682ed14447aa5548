"""What a report opens on: what differs, by how much, and how sure that is."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from pinlab.analysis import growth
from pinlab.analysis.compare import CellComparison
from pinlab.analysis.verdict import MetricChange
from pinlab.report import wording
from pinlab.results import metrics
from pinlab.results.model import Cell
from pinlab.results.selection import short_name, varying_axes

_MOST = 5


@dataclass(frozen=True)
class Finding:
    style: str
    badge: str
    text: str
    evidence: str = ""


def ranked(comparisons: Sequence[CellComparison], headline: list[str]) -> list[CellComparison]:
    """Sure changes before doubtful ones, the first headline metric before the next, then by size."""

    def rank(comparison: CellComparison) -> tuple[bool, int, float]:
        name, change = _leading(comparison, headline)
        return not change.changed, headline.index(name), -abs(change.change_percent)

    return sorted((each for each in comparisons if _performance(each, headline)), key=rank)


def find(cells: list[Cell], comparisons: list[CellComparison], growths: list[growth.Growth]) -> list[Finding]:
    """`comparisons` are those of the chosen baseline, ranked."""
    headline, axes = metrics.headline(cells), varying_axes(cells)
    found = []
    if failed := [cell for cell in cells if cell.status == "failed"]:
        names = ", ".join(short_name(cell, axes) for cell in failed[:_MOST]) + (
            " …" if failed[_MOST:] else ""
        )
        found.append(
            Finding("worse", "failed", f"{len(failed)} of {wording.plural(len(cells), 'cell')}: {names}")
        )
    growths = sorted(growths, key=lambda each: (-each.fit.exponent, not each.functions))
    steep = [each for each in growths if each.fit.exponent >= growth.SUPERLINEAR]
    found += [Finding("worse", each.fit.shape, wording.growth(each)) for each in steep[:3]]
    if steep[3:]:
        more = wording.plural(len(steep) - 3, "more sweep")
        found.append(Finding("worse", "more", f"{more} grew faster than the size; see the plots."))

    notable = [each for each in comparisons if _leading(each, headline)[1].changed or each.functions]
    found += [_difference(each, headline, axes) for each in notable[:_MOST]]
    if len(notable) > _MOST:
        found.append(Finding("same", "more", f"{wording.plural(len(notable) - _MOST, 'more cell')} changed."))
    told = {id(each) for each in notable}
    rest = [_doubt(each, headline) for each in comparisons if id(each) not in told]
    for doubt in dict.fromkeys(rest):
        count = wording.plural(rest.count(doubt), "cell")
        outcome = "cannot be told from the baseline" if doubt else "stayed within the noise of the baseline"
        found.append(Finding("same", doubt or "same", f"{count} {outcome} on {', '.join(headline)}."))
    if not comparisons and not steep:
        found += [Finding("same", each.fit.shape, wording.growth(each)) for each in growths[:3]]
    if not comparisons and not growths and len(failed) < len(cells):
        found.append(_plain([cell for cell in cells if cell.status == "ok"], headline))
    return found


def _performance(comparison: CellComparison, headline: list[str]) -> list[tuple[str, MetricChange]]:
    changes = ((name, comparison.metrics.get(name)) for name in headline)
    return [(name, change) for name, change in changes if change and change.clock != "emulated"]


def _leading(comparison: CellComparison, headline: list[str]) -> tuple[str, MetricChange]:
    return min(_performance(comparison, headline), key=lambda item: not item[1].changed)


def _doubt(comparison: CellComparison, headline: list[str]) -> str | None:
    return next((change.doubt for _, change in _performance(comparison, headline) if change.doubt), None)


def _difference(comparison: CellComparison, headline: list[str], axes: list[str]) -> Finding:
    name, change = _leading(comparison, headline)
    base, new = comparison.base, comparison.new
    subject = f"{short_name(new, axes)} against {short_name(base, varying_axes([base, new]))}"
    total = f"{name} {wording.percent(change.change_percent)}"
    largest = ", ".join(
        f"{each.name} {wording.signed(each.delta)}" for each in (comparison.functions or [])[:2]
    )
    if not change.changed:
        # Only functions changed, so they are the finding.
        evidence = f"Overall: {total}, {wording.verdict(change)}; {wording.evidence(change)}."
        return Finding("same", change.doubt or "by function", f"{subject}: {largest} instructions", evidence)
    evidence = (
        f"From {wording.number(change.base)} to {wording.number(change.new)} "
        f"{wording.unit_and_clock(change)}; {wording.evidence(change)}."
    )
    if largest and change.clock == "instructions":
        evidence += f" Largest by function: {largest} instructions."
    return Finding(change.verdict, wording.verdict(change), f"{subject}: {total}", evidence)


def _plain(cells: list[Cell], headline: list[str]) -> Finding:
    figures = [
        f"{name}: {wording.number(median(metric.samples))} {wording.unit_and_clock(metric)}"
        for name in headline
        if len(cells) == 1 and (metric := cells[0].metrics.get(name)) and metric.clock != "emulated"
    ]
    return Finding("same", "ok", f"{wording.plural(len(cells), 'cell')} passed.", "; ".join(figures))
