"""Reads the counter's answer to `detail`: costs by function and line, calls, and stacks."""

from collections.abc import Callable, Iterable, Sequence
from operator import add

from pinlab.backends.base import Detail
from pinlab.backends.exact.code_pages import CodePages
from pinlab.backends.exact.source_files import SourceFiles
from pinlab.results.detail import Call, Frame, Line
from pinlab.results.profile import CAUSES, Site

MODEL = "haswell-2"
"""Raise the number with any change to the model, since two models' estimates are not compared."""
_CYCLE = 32

type Context = tuple[str, str, str]


def _add[Key](table: dict[Key, list[int]], key: Key, row: list[int]) -> None:
    table[key] = [*map(add, table[key], row)] if key in table else row


def _whole(parts: int) -> int:
    return (parts + _CYCLE // 2) // _CYCLE


def _estimates(row: Sequence[int]) -> list[int]:
    """In the order of `ESTIMATES`, from the counter's instructions, causes and events."""
    causes = [_whole(parts) for parts in row[1 : 1 + len(CAUSES)]]
    return [sum(causes), *causes, *row[1 + len(CAUSES) :]]


def read(
    dump: Iterable[bytes],
    context_of: Callable[[str, str, str], Context | None],
    pages: CodePages,
    sources: SourceFiles,
    *,
    cycles: bool,
) -> Detail:
    found, context = Detail({}, {}, {}, {}, []), None
    frames: dict[str, int] = {}
    for text in dump:
        kind, *fields = text[:-1].decode(errors="replace").split("\t")
        if kind == "c":
            context, frames = context_of(*fields), {}
        elif kind == "x":
            found.warnings.append("the run has over two million different stacks, so its calls are left out")
        elif context and kind == "p":
            label, folder, file, number, inlined = fields[:5]
            site, row = Site(*context, *pages.function(label)), [*map(int, fields[5:])]
            _add(found.estimates, site, row)
            if number != "0":
                name = sources.name(site.node, site.object, folder, file)
                _add(found.lines, Line(*site, name, int(number), inlined), row)
        elif context and kind == "a":
            call = Call(*context, *pages.function(fields[0]), *pages.function(fields[1]))
            _add(found.calls, call, [*map(int, fields[2:5]), _whole(int(fields[5]))][: 3 + cycles])
        elif context:
            frames[fields[0]] = len(found.frames) + 1
            frame = Frame(frames[fields[0]], frames.get(fields[1], 0), *context, *pages.function(fields[2]))
            found.frames[frame] = [int(fields[3]), _whole(int(fields[4]))][: 1 + cycles]
    return found._replace(
        estimates={site: _estimates(row) for site, row in found.estimates.items() if cycles},
        lines={line: [row[0], *(_estimates(row) if cycles else ())] for line, row in found.lines.items()},
    )
