"""Which cell of one side is compared with which of the other."""

from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

from pinlab.architectures import AXIS
from pinlab.errors import InputError
from pinlab.results.model import Cell
from pinlab.results.selection import architecture, coordinates, describe


class Matching(NamedTuple):
    pairs: list[tuple[Cell, Cell]]
    only_base: list[Cell]
    only_new: list[Cell]


def match(base: Sequence[Cell], new: Sequence[Cell], chosen: Collection[str] = ()) -> Matching:
    """Pair the cells that agree on everything but the `chosen` axes. Two architectures never pair."""

    def key(cell: Cell) -> Hashable:
        kept = frozenset(item for item in coordinates(cell).items() if item[0] not in (*chosen, AXIS))
        return cell.size, architecture(cell), kept

    partners: dict[Hashable, list[Cell]] = {}
    for cell in base:
        partners.setdefault(key(cell), []).append(cell)
    pairs = []
    for cell in new:
        found = partners.get(key(cell), [])
        if len(found) > 1:
            raise InputError(
                f"both '{describe(found[0])}' and '{describe(found[1])}' could be the base of "
                f"'{describe(cell)}'; choose one, as in BASE:AXIS=VALUE"
            )
        pairs += [(partner, cell) for partner in found]

    def unpaired(cells: Sequence[Cell], side: int) -> list[Cell]:
        taken = {id(pair[side]) for pair in pairs}
        return [cell for cell in cells if id(cell) not in taken]

    def kind(cell: Cell) -> Hashable:
        return cell.backend, architecture(cell), cell.benchmark and cell.benchmark.name

    for wanted in dict.fromkeys(map(kind, unpaired(base, 0))):
        before, after = (
            [cell for cell in unpaired(cells, side) if cell.ad_hoc and kind(cell) == wanted]
            for side, cells in enumerate((base, new))
        )
        if len(before) == 1:
            before *= len(after)
        if len(before) == len(after):
            pairs += zip(before, after, strict=True)
    return Matching(pairs, unpaired(base, 0), unpaired(new, 1))
