"""What a report opens on: what differs, by how much, and how sure that is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pinlab.analysis import growth, ranking, verdict
from pinlab.analysis.compare import CellComparison
from pinlab.analysis.parts import WHOLE
from pinlab.analysis.verdict import MetricChange, central
from pinlab.report import memory, wording
from pinlab.report.reasons import Reasons
from pinlab.report.runs import Runs
from pinlab.results import metrics
from pinlab.results.memory import JUDGED, PEAK, unit_of
from pinlab.results.model import Cell
from pinlab.results.selection import short_name, spell, varying_axes

_MOST = 5
_MOST_RANKINGS = 3
_MOST_RANKED = 12


@dataclass(frozen=True)
class Finding:
    style: str
    badge: str
    text: str
    evidence: str = ""
    own_line: str = ""
    """The line of the user's code that accounts for it best."""


def ranked(comparisons: Sequence[CellComparison], headline: list[str]) -> list[CellComparison]:
    """Sure changes before doubtful ones, the first headline metric before the next, then by size."""

    def rank(comparison: CellComparison) -> tuple[bool, int, float]:
        name, change = _leading(comparison, headline)
        return not change.changed, headline.index(name), -abs(change.change_percent)

    return sorted((each for each in comparisons if _performance(each, headline)), key=rank)


def changes_in(comparison: CellComparison, headline: list[str]) -> list[tuple[str, MetricChange]]:
    return [(name, change) for name, change in _performance(comparison, headline) if change.changed]


def find(
    runs: Runs, cells: list[Cell], comparisons: list[CellComparison], growths: list[growth.Growth]
) -> list[Finding]:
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

    found += _rankings(runs, cells, comparisons, headline)
    found += _changes(comparisons, headline, axes)
    found += _unchanged(comparisons, headline, axes)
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


def _rankings(
    runs: Runs, cells: list[Cell], comparisons: list[CellComparison], headline: list[str]
) -> Iterator[Finding]:
    """Each baseline among its rivals, by the first headline metric that can order them."""

    def noise(one: Cell, other: Cell) -> float:
        return verdict.usual_noise(one, same_run=runs.folder(one) == runs.folder(other))

    fields: dict[int, list[Cell]] = {}
    for each in comparisons:
        fields.setdefault(id(each.base), [each.base]).append(each.new)
    for rivals in [each for each in fields.values() if 2 < len(each) <= _MOST_RANKED][:_MOST_RANKINGS]:
        orders = ((name, ranking.rank(rivals, name, noise)) for name in headline)
        if not (first := next(((name, order) for name, order in orders if order), None)):
            continue
        (name, order), axes = first, varying_axes(rivals)
        names = [short_name(cell, axes) for cell in order.cells]
        figures = [wording.number(central(cell.metrics[name])) for cell in order.cells]
        fixed = {
            axis: rivals[0].axes[axis] for axis in varying_axes(cells) if axis in rivals[0].axes.keys() - axes
        }
        places = ", ".join(f"{who} ({figure})" for who, figure in zip(names, figures, strict=True))
        steps = "; ".join(
            f"{who} {wording.percent(step.change_percent)} {wording.verdict(step)} ({wording.evidence(step)})"
            for who, step in zip(names[1:], order.steps, strict=True)
        )
        yield Finding(
            "better" if order.is_sure else "unsure",
            "sure order" if order.is_sure else "open order",
            f"By {name}{f' at {spell(fixed)}' if fixed else ''}, best first: {places}",
            f"Each against the one before it: {steps}.",
        )


def _changes(comparisons: list[CellComparison], headline: list[str], axes: list[str]) -> Iterator[Finding]:
    """The first cells, and those with the largest gain and the largest loss in each headline metric."""
    notable = [each for each in comparisons if _is_notable(each, headline)]
    changes = [(each, name, change) for each in notable for name, change in changes_in(each, headline)]
    changes.sort(key=lambda row: abs(row[2].change_percent))
    largest = {(name, change.verdict): id(each) for each, name, change in changes}
    shown = [each for index, each in enumerate(notable) if index < _MOST or id(each) in largest.values()]
    for each in shown:
        yield from _differences(each, headline, axes)
    if more := len(notable) - len(shown):
        yield Finding("same", "more", f"{wording.plural(more, 'more cell')} changed; see the table.")


def _is_notable(comparison: CellComparison, headline: list[str]) -> bool:
    return bool(changes_in(comparison, headline) or (comparison.functions and comparison.functions.changes))


def _subject(comparison: CellComparison, axes: list[str]) -> str:
    base, new = comparison.base, comparison.new
    return f"{short_name(new, axes)} against {short_name(base, varying_axes([base, new]))}"


def _own_line(comparison: CellComparison, changes: list[tuple[str, MetricChange]]) -> str:
    name, change = changes[0]
    sign = 1 if change.delta > 0 else -1
    # Instructions explain no amount of memory.
    if change.unit == unit_of(PEAK):
        return "".join(memory.culprits(comparison, {name}.intersection(JUDGED), sign)[:1])
    behind = comparison.behind(name)
    reasons = Reasons(comparison, [behind[0] if behind else WHOLE], [])
    waits = reasons.time_culprits(sign, 1) if metrics.TIME in dict(changes) else []
    return "".join(waits or reasons.own_culprits(sign, 1))


def _differences(comparison: CellComparison, headline: list[str], axes: list[str]) -> Iterator[Finding]:
    """One finding for the cell's losses, and one for its gains. The larger comes first."""
    subject = _subject(comparison, axes)
    by_verdict: dict[str, list[tuple[str, MetricChange]]] = {}
    for name, change in changes_in(comparison, headline):
        by_verdict.setdefault(wording.verdict(change), []).append((name, change))
    size = {word: max(abs(one.change_percent) for _, one in changes) for word, changes in by_verdict.items()}
    for word, changes in sorted(by_verdict.items(), key=lambda item: -size[item[0]]):
        name, change = changes[0]
        evidence = (
            f"{name} went from {wording.number(change.base)} to {wording.number(change.new)} "
            f"{wording.unit_and_clock(change)}; {wording.evidence(change)}."
        )
        behind, own_line = comparison.behind(name), _own_line(comparison, changes)
        if behind and behind[1]:
            evidence += f" Largest by function in {behind[0]}: {wording.functions(behind[1][:2])}."
        if metrics.CYCLES in dict(changes) and (cycles := comparison.cycles()):
            where = wording.functions([one.change for one in cycles.functions[:2]])
            evidence += f" Estimated cycles: {wording.causes(cycles)}" + (f"; in {where}." if where else ".")
        yield Finding(change.verdict, word, f"{subject}: {_percents(changes)}", evidence, own_line)
    if not by_verdict and comparison.functions:
        name, change = _leading(comparison, headline)
        largest = wording.functions(comparison.functions.changes[:2])
        evidence = (
            f"Overall: {_percents([(name, change)])}, {wording.verdict(change)}; {wording.evidence(change)}."
        )
        yield Finding("same", "by function", f"{subject}: {largest} instructions", evidence)


def _percents(changes: list[tuple[str, MetricChange]]) -> str:
    return ", ".join(f"{name} {wording.percent(change.change_percent)}" for name, change in changes)


def _unchanged(comparisons: list[CellComparison], headline: list[str], axes: list[str]) -> Iterator[Finding]:
    """What is unsure, what could not be compared, and what is the same."""
    unsure = []
    same = 0
    for each in comparisons:
        open_ones = [(n, c) for n, c in _performance(each, headline) if not c.changed and not c.small]
        if open_ones:
            name, change = open_ones[0]
            evidence = (
                f"No verdict: {each.mismatch}" if each.mismatch else f"{name}: {wording.evidence(change)}"
            )
            unsure.append(
                Finding("unsure", "unsure", f"{_subject(each, axes)}: {_percents(open_ones)}", f"{evidence}.")
            )
        elif not _is_notable(each, headline):
            same += 1
    yield from unsure[:_MOST]
    if more := len(unsure[_MOST:]):
        yield Finding(
            "unsure", "more", f"{wording.plural(more, 'more cell')} cannot be told from the baseline."
        )
    if same:
        count = wording.plural(same, "cell")
        yield Finding("same", "same", f"{count} stayed close to the baseline on {', '.join(headline)}.")


def _plain(cells: list[Cell], headline: list[str]) -> Finding:
    figures = [
        f"{name}: {wording.number(central(metric))} {wording.unit_and_clock(metric)}"
        for name in headline
        if len(cells) == 1 and (metric := cells[0].metrics.get(name)) and metric.clock != "emulated"
    ]
    return Finding("same", "ok", f"{wording.plural(len(cells), 'cell')} passed.", "; ".join(figures))
