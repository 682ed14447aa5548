"""Names the option that a failed cell lacked, where a script in it ran a program of the other architecture."""

from pinlab.architectures import ARCHITECTURES
from pinlab.results.model import Cell
from pinlab.results.selection import architecture

_REFUSED = "Exec format error"


def name_option(cell: Cell) -> None:
    guest = architecture(cell)
    others = " or ".join(name for name in ARCHITECTURES if name != guest)
    if cell.error:
        hint = f"{_REFUSED}. The guest is {guest}; a program for {others} needs --arch {others}"
        cell.error = cell.error.replace(_REFUSED, hint, 1)
