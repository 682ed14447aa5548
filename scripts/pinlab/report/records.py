"""What a report keeps on record for each cell: its error and logs, its artefacts, its provenance."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from pinlab.analysis import provenance
from pinlab.report import wording
from pinlab.report.runs import Runs
from pinlab.results.model import Cell
from pinlab.results.selection import short_name, varying_axes

_LOG_BYTES = 8000
_MOST_LOGS = 6
# A browser would run what a guest wrote into one of these, so they get no link.
_ACTIVE = (".html", ".htm", ".shtml", ".xhtml", ".xht", ".svg", ".svgz", ".xml", ".xsl", ".mht", ".mhtml")


@dataclass
class Record:
    name: str
    runs: str
    error: str | None
    warnings: list[str]
    logs: dict[str, str]
    artifacts: dict[str, str | None]
    """Each name's address, relative to the page."""
    provenance: dict[str, str]
    """Only what not all cells share."""


def collect(runs: Runs, cells: list[Cell], page_folder: Path) -> tuple[dict[str, str], list[Record]]:
    """The provenance that all cells share, and each cell's record."""
    axes = varying_axes(cells)
    flat = [provenance.flatten(cell.provenance) for cell in cells]
    shared = {key: value for key, value in flat[0].items() if all(each.get(key) == value for each in flat)}
    records = []
    for cell, own in zip(cells, flat, strict=True):
        folder = os.path.relpath(runs.folder(cell).resolve(), page_folder.resolve())
        names = dict.fromkeys(
            [*cell.artifacts, *(t.path for t in cell.traces), *filter(None, [cell.profile])]
        )
        failed = cell.status == "failed"
        logs = [name for name in names if failed and name.endswith((".log", ".txt"))][:_MOST_LOGS]
        records.append(
            Record(
                name=short_name(cell, axes),
                runs=f"seeds {', '.join(map(str, cell.seeds))}" if cell.seeds else "",
                error=(cell.error or "no error was recorded") if failed else None,
                warnings=wording.warnings(cell),
                logs={name: text for name in logs if (text := runs.read(cell, name, _tail))},
                artifacts={name: _address(folder, name) for name in names},
                provenance={key: value for key, value in own.items() if key not in shared},
            )
        )
    return shared, records


def _address(folder: str, name: str) -> str | None:
    return None if name.lower().endswith(_ACTIVE) else quote(os.fsencode(f"{folder}/{name}"))


def _tail(path: Path) -> str:
    with path.open("rb") as file:
        start = file.seek(max(0, path.stat().st_size - _LOG_BYTES))
        return ("…" if start else "") + file.read(_LOG_BYTES).decode(errors="replace")
