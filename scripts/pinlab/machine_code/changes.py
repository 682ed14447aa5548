"""The functions that differ between two sets of installed files."""

import filecmp
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pinlab.machine_code.binary import Binary, Function, is_runnable
from pinlab.machine_code.sameness import is_same

_DEBUG_FILES = "/usr/lib/debug/"


def _all_files(trees: Iterable[Path]) -> dict[str, Path]:
    """By their paths in a node. The first tree is on top."""
    found: dict[str, Path] = {}
    for tree in trees:
        for file in (folder / name for folder, _, names in tree.walk() for name in names):
            if not file.is_symlink() and file.is_file():
                found.setdefault(f"/{file.relative_to(tree)}", file)
    return {path: file for path, file in found.items() if not path.startswith(_DEBUG_FILES)}


def _differing(old: Sequence[Path], new: Sequence[Path]) -> tuple[dict[str, Path], dict[str, Path]]:
    before, after = (
        _all_files(tree for tree in own if tree not in other) for own, other in ((old, new), (new, old))
    )
    for path in before.keys() & after.keys():
        if filecmp.cmp(before[path], after[path], False):
            del before[path], after[path]
    return before, after


def _binaries(files: dict[str, Path], trees: Sequence[Path]) -> Iterator[Binary]:
    for path, file in sorted(files.items()):
        # A project may install broken files for its tests, on which pyelftools raises anything.
        with suppress(Exception):
            if is_runnable(file):
                yield Binary(file, path, trees)


def differ_only_in_named_code(old: Sequence[Path], new: Sequence[Path]) -> bool:
    """Then `changed_functions` overlooks nothing, as it would in data, a script or a stripped program."""
    before, after = _differing(old, new)
    was, now = (
        {one.path: one.data for one in _binaries(files, trees) if one.has_symbol_table}
        for files, trees in ((before, old), (after, new))
    )
    return was == now and all(path in now or path.endswith(".a") for path in before | after)


def changed_functions(old: Sequence[Path], new: Sequence[Path]) -> dict[Function, bool]:
    """Those in the trees `new` that no function in `old` equals, under any name, and whether their names are new."""
    was, now = (
        [function for binary in _binaries(files, trees) for function in binary.functions]
        for files, trees in zip(_differing(old, new), (old, new), strict=True)
    )
    kept = frozenset[str]().union(*(one.names for one in now))
    by_name, gone_by_size = defaultdict[str, list[Function]](list), defaultdict[int, list[Function]](list)
    for one in was:
        for name in one.names:
            by_name[name].append(one)
        if not one.names & kept:
            gone_by_size[len(one.code)].append(one)

    def forerunners(function: Function) -> list[Function]:
        named = [one for name in function.names for one in by_name[name]]
        if len(named) > 1:
            named = [one for one in named if one.binary.name == function.binary.name] or named
            named.sort(key=lambda one: one.code != function.code)
        return named or gone_by_size[len(function.code)]

    changed = (one for one in now if not any(is_same(other, one) for other in forerunners(one)))
    return {one: not any(by_name[name] for name in one.names) for one in changed}
