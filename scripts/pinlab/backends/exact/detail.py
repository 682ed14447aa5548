"""Reads the counter's answer to `detail`: costs by function and line, calls, and stacks."""

from collections.abc import Callable, Iterable, Sequence
from operator import add

from pinlab.backends.base import Detail
from pinlab.backends.exact import own_lines
from pinlab.backends.exact.bytecode import Bytecode
from pinlab.backends.exact.code_pages import CodePages
from pinlab.backends.exact.protocol import COSTS, CYCLE, MOST_CHAINS, Row
from pinlab.backends.exact.source_files import SourceFiles
from pinlab.results.detail import Call, Frame, Line
from pinlab.results.profile import CAUSES, INTERRUPTS, Chain, Site

MODELS = {"x86_64": "zen3-2", "aarch64": "n1-1"}
"""Raise the number with any change to the model, since two models' estimates are not compared."""
_WARNINGS: dict[str, str] = {
    Row.CALLS_LOST: f"the run has over {MOST_CHAINS:,} different stacks, so its calls are left out",
    Row.SITES_LOST: f"the run has over {MOST_CHAINS:,} different chains of calling lines, so its calls have no lines",
}

type Context = tuple[str, str, str]


def _add[Key](table: dict[Key, list[int]], key: Key, row: list[int]) -> None:
    table[key] = [*map(add, table[key], row)] if key in table else row


def _whole(parts: int) -> int:
    return (parts + CYCLE // 2) // CYCLE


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
    found, context = Detail({}, {}, {}, {}, {}, {}, []), None
    frames: dict[str, int] = {}
    source_of, bytecode = own_lines.reader(sources), Bytecode(sources)
    for text in dump:
        kind, _, rest = text[:-1].decode(errors="replace").partition("\t")
        if kind == Row.CONTEXT:
            context, frames = context_of(*rest.split("\t")), {}
        elif kind in _WARNINGS:
            found.warnings.append(_WARNINGS[kind])
        elif kind == Row.LISTED:
            bytecode.add_function(rest)
        elif kind == Row.SPOT:
            bytecode.add_spot(*map(int, rest.split("\t")))
        elif context and kind == Row.SPOT_COST and context[1] != INTERRUPTS:
            for line, row in bytecode.own_lines(context, *map(int, rest.split("\t"))):
                _add(found.own, line, row)
        elif context and kind == Row.PLACE:
            label, *numbers, where = rest.split("\t", 1 + len(COSTS))
            site, row = Site(*context, *pages.function(label)), [*map(int, numbers)]
            source = source_of(site.node, site.object, where)
            _add(found.estimates, site, row)
            if source.innermost:
                _add(found.lines, Line(*site, *source.innermost), row)
            for line, _ in source.own_lines(site):
                _add(found.own, line, [0, row[0], row[0], sum(row[1 : 1 + len(CAUSES)])])
        elif context and kind == Row.CHAIN:
            label, instruction, parts, where = rest.split("\t", 3)
            site = Site(*context, *pages.function(label))
            file, number = (source_of(site.node, site.object, where).innermost or ("", 0))[:2]
            _add(found.chains, Chain(*site, instruction, file, number), [int(parts)])
        elif context and kind == Row.CALL:
            caller, label, *numbers, where = rest.split("\t", 6)
            site, callee = Site(*context, *pages.function(caller)), pages.function(label)
            source, row = source_of(site.node, site.object, where), [*map(int, numbers)]
            file, number = source.innermost[:2] if source.innermost else ("", 0)
            _add(found.calls, Call(*site, *callee, file, number), row)
            for line, deepest in source.own_lines(site, callee):
                _add(found.own, line, [row[0] * deepest, *row[1:]])
        elif context and kind == Row.FRAME:
            node, parent, label, instructions, parts = rest.split("\t")
            frames[node] = len(found.frames) + 1
            frame = Frame(frames[node], frames.get(parent, 0), *context, *pages.function(label))
            found.frames[frame] = [int(instructions), _whole(int(parts))][: 1 + cycles]

    def rounded[Key](table: dict[Key, list[int]]) -> dict[Key, list[int]]:
        return {key: [*row[:3], _whole(row[3])][: 3 + cycles] for key, row in table.items()}

    return found._replace(
        estimates={site: _estimates(row) for site, row in found.estimates.items() if cycles},
        lines={line: [row[0], *(_estimates(row) if cycles else ())] for line, row in found.lines.items()},
        chains={chain: [_whole(parts)] for chain, [parts] in found.chains.items() if cycles},
        calls=rounded(found.calls),
        own=rounded(found.own),
        calls_have_lines=bool(found.calls) and not found.warnings,
    )
