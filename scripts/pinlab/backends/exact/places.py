"""Turns the counter's addresses into objects and functions."""

import bisect
import filecmp
import functools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from pinlab.backends.exact.debug_files import DebugFiles
from pinlab.backends.exact.elf import Functions
from pinlab.backends.exact.kernel_facts import code_symbols
from pinlab.backends.exact.protocol import WRITTEN_BIT
from pinlab.backends.plan import Layer, Plan
from pinlab.results.profile import UNNAMED

_BLOCK = 4096
GENERATED, WRITTEN = "[memory]", "[written]/"
"""The object of generated code, and what comes before the name of a file that was written during the run."""
_VDSO = "[vdso]"
# Of x86-64 and of AArch64, after the mark of a branch's target.
_LONE_JUMP = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?\xe9(.{4})|(?:\x5f\x24\x03\xd5)?(...)[\x14\x17]", re.DOTALL)

type Place = tuple[str, str]


class Page(NamedTuple):
    stretches: Sequence[tuple[int, Place | None, bool]]
    """Offset, what lies there if that is known yet, and whether it starts there."""
    dwarf_file: Path | None = None
    address: int = 0
    """In that file."""


class CodePlaces(Protocol):
    def at(self, address: int) -> Place: ...
    def page(self, address: int) -> Page: ...


# A cell's seeds share these.
_functions = functools.cache(Functions)


@functools.cache
def _lines(file: Path) -> list[str]:
    return file.read_text(errors="replace").split("\n")[:-1]


@functools.cache
def _programs_by_size(layer: Layer) -> dict[int, list[str]]:
    found = defaultdict(list)
    for path in dict.fromkeys(line.split("\t", 3)[3] for line in _lines(layer.image.with_name("extents"))):
        # A tracer's layer has only its image.
        if (file := Path(f"{layer.tree}{path}")).is_file():
            found[file.stat().st_size].append(path)
    return found


def page_of(functions: Functions, offset: int, place: Callable[[str], Place]) -> Page:
    if (start := functions.page_address(offset)) is None:
        return Page([(0, place(UNNAMED), False)])
    names = [(at, functions.named(at)) for at in functions.bounds(start)]
    before = [functions.named(start - 1), *(name for _, name in names)]
    stretches = [
        (at - start, place(name), name != last) for (at, name), last in zip(names, before, strict=False)
    ]
    return Page(stretches, functions.dwarf_file, start)


class UserPlaces:
    """An address in QEMU's memory lies in a layer's image, whose table of extents gives a file and an offset."""

    def __init__(self, qemu_pid: int, plan: Plan) -> None:
        self._layers = layers = plan.distinct_layers
        nodes = plan.software.values()
        trees = dict.fromkeys(
            [*(layer.tree for layer in layers), *(tree for node in nodes for tree in node.debug)]
        )
        copies = dict.fromkeys(one.tree for node in nodes for one in node.layers if one.name == "copied")
        self.debug_files = DebugFiles((*trees,), (*copies,))
        by_file = {os.path.realpath(layer.image): layer for layer in layers}
        self._mappings: list[tuple[range, Layer]] = []
        for line in Path(f"/proc/{qemu_pid}/maps").read_text().splitlines():
            span, *_, file = line.split(maxsplit=5)
            if file in by_file:
                start, end = (int(bound, 16) for bound in span.split("-"))
                self._mappings.append((range(start, end), by_file[file]))
        self._located = functools.cache(self._locate)

    def _extent(self, page: int) -> tuple[range, str, Functions, int]:
        nothing = _functions(Path(os.devnull), DebugFiles())
        for span, layer in self._mappings:
            if page * _BLOCK in span:
                block = page - span.start // _BLOCK
                extents = _lines(layer.image.with_name("extents"))
                if index := bisect.bisect(extents, block, key=lambda line: int(line.partition("\t")[0])):
                    start, count, file_block, path = extents[index - 1].split("\t", 3)
                    if block < int(start) + int(count):
                        functions = _functions(Path(f"{layer.tree}{path}"), self.debug_files)
                        first = span.start + int(start) * _BLOCK
                        return (
                            range(first, first + int(count) * _BLOCK),
                            path,
                            functions,
                            int(file_block) * _BLOCK,
                        )
                return range(page * _BLOCK, (page + 1) * _BLOCK), "[data]", nothing, 0
        # The guest's own memory. Of that, written_code.py knows all but the lab's programs.
        edges = sorted(
            [0, 1 << WRITTEN_BIT, *(edge for span, _ in self._mappings for edge in (span.start, span.stop))]
        )
        after = bisect.bisect(edges, page * _BLOCK)
        return range(edges[after - 1], edges[after]), GENERATED, nothing, 0

    def extent(self, address: int) -> tuple[range, Functions, int]:
        """The addresses around this one that hold a stretch of the same file, or of none, and its offset."""
        span, _, functions, offset = self._extent(address // _BLOCK)
        return span, functions, offset

    def _locate(self, page: int) -> tuple[str, Functions, int]:
        span, path, functions, offset = self._extent(page)
        return path, functions, offset + page * _BLOCK - span.start

    def equal_to(self, copy: Path) -> tuple[str, Functions] | None:
        """The program or library in a layer that has the same bytes."""
        for layer in self._layers:
            for path in _programs_by_size(layer).get(copy.stat().st_size, ()):
                if filecmp.cmp(copy, file := Path(f"{layer.tree}{path}"), shallow=False):
                    return path, _functions(file, self.debug_files)
        return None

    def at(self, address: int) -> Place:
        page, offset = divmod(address, _BLOCK)
        path, functions, page_offset = self._located(page)
        return path, functions.at(page_offset + offset)

    def page(self, address: int) -> Page:
        path, functions, offset = self._located(address // _BLOCK)
        return page_of(functions, offset, lambda name: (path, name))


class VdsoPlaces:
    """The vDSO names only what it exports, which may be a mere jump to the code."""

    def __init__(self, image: Path) -> None:
        self._functions, code = _functions(image, DebugFiles()), image.read_bytes()
        self._jumped_to: dict[str, str] = {}
        for start in self._functions.starts:
            if jump := _LONE_JUMP.match(code, start):
                distance = int.from_bytes(jump[1] or jump[2], "little", signed=True)
                target = jump.end() + (distance if jump[1] else 4 * (distance - 1))
                self._jumped_to[self._functions.at(target)] = self._functions.at(start)

    def _place(self, name: str) -> Place:
        return _VDSO, self._jumped_to.get(name, _VDSO) if name.startswith(UNNAMED) else name

    def at(self, address: int) -> Place:
        return self._place(self._functions.at(address))

    def page(self, address: int) -> Page:
        return page_of(self._functions, address, self._place)


class KernelPlaces:
    """From the snapshot's symbols, and from the guest's for code that was loaded since."""

    def __init__(self, symbols: Path, read_loaded: Callable[[], str]) -> None:
        self._symbols = self._at_boot = _lines(symbols)
        self._read_loaded = read_loaded
        self._asked = False

    def forget_loaded(self) -> None:
        self._asked = False

    def at(self, address: int) -> Place:
        start, place, sure = _nearest(self._symbols, address)
        if sure:
            return place
        if self._asked:
            return place if address - start < _BLOCK else ("[kernel]", UNNAMED)
        self._asked = True
        loaded = [f"{at:016x} {symbol} {module}" for at, symbol, module in code_symbols(self._read_loaded())]
        own = (line for line in self._at_boot if line.endswith(" [kernel]"))
        self._symbols = sorted([*own, *loaded], key=lambda line: line[:16])
        return self.at(address)

    def page(self, address: int) -> Page:
        """The guest is running, and cannot be asked for what it has loaded."""
        first, last = (bisect.bisect(self._at_boot, f"{edge:016x}") for edge in (address, address + _BLOCK))
        bounds = dict.fromkeys([address, *(int(line[:16], 16) for line in self._at_boot[first:last])])
        found = ((at, *_nearest(self._at_boot, at)) for at in bounds)
        return Page(
            [(at - address, place if sure else None, at == start) for at, start, place, sure in found]
        )


def _nearest(symbols: list[str], address: int) -> tuple[int, Place, bool]:
    """The symbol before an address, and whether it surely reaches that far."""
    # Lines start with sixteen hexadecimal digits, so they sort as addresses do.
    index = bisect.bisect(symbols, f"{address:016x}~")
    digits, name, owner = symbols[index - 1].split() if index else ("0", UNNAMED, "[kernel]")
    # The kernel's code, or a module's, is known to reach from its first symbol to the end of its last one's page.
    owner_goes_on = 0 < index < len(symbols) and symbols[index].endswith(f" {owner}")
    start = int(digits, 16)
    return start, (owner, name), owner_goes_on or address // _BLOCK == start // _BLOCK
