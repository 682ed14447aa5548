"""Who holds memory, or more of it than before, in words and as JSON."""

from collections.abc import Iterable, Iterator
from decimal import ROUND_CEILING, Context
from typing import Any

from pinlab.analysis import holders, memory_rules
from pinlab.analysis.compare import CellComparison
from pinlab.analysis.explanation import Reader
from pinlab.analysis.holders import Share, Where
from pinlab.analysis.verdict import central
from pinlab.report import wording
from pinlab.report.own_lines import short_name
from pinlab.report.table import Block, Line
from pinlab.results.detail import Lines
from pinlab.results.memory import ALLOCATIONS, HEAP, HEAP_PEAK, JUDGED, LEAKED, PEAK, Memory
from pinlab.results.model import Cell
from pinlab.results.symbols import KERNEL_ENTRIES

EXPLAINED = (*JUDGED, ALLOCATIONS)
_SHOWN, _TEXT_WIDTH = 3, 72
_PARTS = {"anonymous": "anonymous memory", "other": "other kernel memory"}
_PART_SHARE = 0.05


def size(amount: float, *, up: bool = False) -> str:
    """To three digits, or up to the next number with two."""
    rounded = float(Context(2, ROUND_CEILING).create_decimal(amount + 1) if up else f"{amount:.3g}")
    for power, unit in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if abs(rounded) >= power:
            return f"{rounded / power:g} {unit}"
    return f"{round(amount)} B"


def _amount(figure: str, amount: float) -> str:
    return wording.number(round(amount)) if figure == ALLOCATIONS else size(amount)


def location(where: Where) -> str:
    if not where.line:
        return short_name(where.function)
    return f"{where.file}:{abs(where.line)}" + " of the base" * (where.line < 0)


def part_name(part: str) -> str:
    return _PARTS.get(part, part.replace("_", " "))


def subject(blame: holders.Blame) -> str:
    if not (where := blame.where):
        return f"the process {blame.process}"
    return f"{location(where)}, in {short_name(where.function) if where.line else where.object},"


def sentence(figure: str, share: Share, *, compared: bool) -> str:
    blame, amount = share.blame, _amount(figure, share.new)
    deed = {
        PEAK: f"holds {amount} of the peak in {part_name(blame.part)}",
        HEAP_PEAK: f"holds {amount} of the heap's peak",
        LEAKED: f"never frees {amount}",
        ALLOCATIONS: f"allocates {amount} time{'s' * (round(share.new) != 1)}",
    }[figure]
    text = f"{subject(blame)} {deed}"
    if blame.through:
        event = KERNEL_ENTRIES.get(blame.through)
        text += f", through {event}s" if event else f", through {short_name(blame.through)}"
    if compared:
        text += f", {'up' if share.delta > 0 else 'down'} from {_amount(figure, share.base)}"
    if share.callers:
        text += f". Called from {', from '.join(map(location, share.callers))}"
    line = share.text.strip()[:_TEXT_WIDTH]
    return f"{text}." + f" The line: {line}" * bool(line)


def _changed(cell: CellComparison, figure: str) -> list[Share]:
    change = cell.metrics.get(figure)
    if not cell.explanation or not change or not memory_rules.is_telling(figure, change):
        return []
    return cell.explanation.holders(figure, 1 if change.delta > 0 else -1)


def culprits(cell: CellComparison, figures: Iterable[str], sign: int) -> list[str]:
    """The first holder of each figure that moved in that direction, and then others while there is room."""
    found = [
        (rank, sentence(figure, share, compared=True))
        for figure in dict.fromkeys(figures)
        for rank, share in enumerate(_changed(cell, figure))
        if sign * share.delta > 0
    ]
    room = max(_SHOWN, sum(rank == 0 for rank, _ in found))
    return [text for _, text in sorted(found, key=lambda one: one[0])[:room]]


def _split(amounts: dict[str, float], sign: str = "") -> str:
    parts = {
        name.removeprefix(f"{PEAK}."): one for name, one in amounts.items() if name.startswith(f"{PEAK}.")
    }
    ranked = sorted(parts.items(), key=lambda item: -abs(item[1]))
    told = [
        f"{part_name(part)} {sign * (amount > 0)}{size(amount)}"
        for part, amount in ranked
        if amount and abs(amount) >= _PART_SHARE * abs(ranked[0][1])
    ]
    return f" ({', '.join(told)})" * bool(told)


def blocks(cell: CellComparison, top: int) -> Iterator[Block]:
    for figure in EXPLAINED:
        if shares := _changed(cell, figure):
            delta = cell.metrics[figure].delta
            split = _split({name: one.delta for name, one in cell.metrics.items()}, "+") * (figure == PEAK)
            yield Line(f"{figure} {'+' * (delta > 0)}{_amount(figure, delta)}{split}:")
            for share in shares[: min(top, _SHOWN)]:
                yield Line(sentence(figure, share, compared=True), "item")


def of_one_cell(reader: Reader, cell: Cell, most: int) -> Iterator[Block]:
    """The figures that are large enough to be judged, each with its largest holders."""
    totals = {name: central(metric) for name, metric in cell.metrics.items()}
    figures = [name for name in EXPLAINED if totals.get(name, 0) > memory_rules.least_telling(name)]
    if not figures or not (memory := reader.detail(cell, Memory)):
        return
    has_own_code = any(step.own for holder in memory.holders.rows for step in holder.stack)
    source = holders.texts(reader.detail(cell, Lines) if has_own_code else None)
    for figure in figures:
        yield Line(f"{figure} is {_amount(figure, totals[figure])}{_split(totals) * (figure == PEAK)}:")
        for share in holders.largest(memory, figure, source)[:most]:
            yield Line(sentence(figure, share, compared=False), "item")


def as_json(cell: CellComparison, top: int) -> dict[str, Any]:
    def row(figure: str, share: Share) -> dict[str, Any]:
        blame = share.blame
        return {
            "location": blame.where and location(blame.where),
            "function": blame.where and blame.where.function,
            "part": None if blame.part == HEAP else blame.part,
            "through": blame.through or None,
            "callers": [*map(location, share.callers)],
            "base": share.base,
            "new": share.new,
            "text": share.text or None,
            "summary": sentence(figure, share, compared=True),
        }

    found = {figure: _changed(cell, figure)[:top] for figure in EXPLAINED}
    return {figure: [row(figure, share) for share in shares] for figure, shares in found.items() if shares}
