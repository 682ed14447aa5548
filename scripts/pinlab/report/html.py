"""One self-contained web page for one or more result folders."""

import html
from pathlib import Path

from pinlab.report import table, terminal
from pinlab.results import store


def write_report(folders: list[Path], target: Path) -> Path:
    cells = [cell for folder in folders for cell in store.load(folder).cells]
    text = html.escape(table.markdown(terminal.summary(cells)))
    store.write_atomically(target, f'<!doctype html><meta charset="utf-8"><pre>{text}</pre>'.encode())
    return target
