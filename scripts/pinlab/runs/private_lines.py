"""Keeps the text of files that a record leaves out from the rest of the result. A cell cannot tell them from others."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from pinlab.results.detail import Lines, Text


def _by_name(files: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for file in files:
        found[os.path.basename(file)].append(file)
    return found


def _within(place: str) -> Iterator[str]:
    yield place
    for folder, inner, names in os.walk(place):
        inner[:] = [name for name in inner if name != ".git"]
        yield from (f"{folder}/{name}" for name in names)


@dataclass(frozen=True)
class PrivateFiles:
    left_out: tuple[str, ...] = ()
    """Files and folders on the host, like `recorded`."""
    recorded: tuple[str, ...] = ()

    @cached_property
    def _namesakes(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        private = (file for place in self.left_out if not place.endswith("/.git") for file in _within(place))
        return _by_name(private), _by_name(self.recorded)

    def strike_from(self, lines_file: Path) -> None:
        """A line goes if a private file of its name has it, unless a recorded one has it too. Its cost stays."""
        if not lines_file.exists() or not self._namesakes[0]:
            return
        private, public = self._namesakes
        if private.keys().isdisjoint(map(os.path.basename, Lines.files_with_text(lines_file))):
            return
        from pinlab.backends.exact.source_files import shown_lines  # Slow to import, and rarely needed.

        read = cache(lambda file: shown_lines(Path(file)))

        def is_in(files: dict[str, list[str]], text: Text) -> bool:
            namesakes = files.get(os.path.basename(text.file), [])
            return any(read(file)[text.line - 1 : text.line] == [text.text] for file in namesakes)

        lines = Lines.load(lines_file)
        kept = [text for text in lines.source if not is_in(private, text) or is_in(public, text)]
        if kept != lines.source:
            lines.source = kept
            lines.save(lines_file)
