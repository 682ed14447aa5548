"""Which files ran in a cell's regions, and whether they are the ones that its provenance names."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from pinlab.backends.software import Origin, Software
from pinlab.results.profile import Site
from pinlab.results.symbols import file_name

_C_LIBRARY = {"libc", "ld", "ld-linux-x86-64", "ld-linux-aarch64"}
_PROGRAM_FOLDERS = {"bin", "sbin", "libexec"}


class File(NamedTuple):
    path: str
    origin: str
    release: str | None

    def __str__(self) -> str:
        return f"{self.path} ({self.origin})"


def _stem(path: str) -> str:
    """The same for every version of a library: `libssl.so.1.1`, `libc-2.31.so`."""
    return re.sub(r"(-\d+(\.\d+)+)?\.so(\..*)?$", "", file_name(path))


def _identify(path: str, software: Software) -> File:
    layer = next((one for one in software.layers if os.path.lexists(f"{one.tree}{path}")), None)
    if layer is None:
        return File(path, "unknown", None)
    in_release = path.removeprefix(f"/opt/releases/{layer.release}")
    for variant in software.variants:
        if (
            variant.release
            and variant.release == layer.release
            and os.path.lexists(f"{variant.tree}{in_release}")
        ):
            return File(path, variant.name, layer.release)
    return File(path, layer.name, layer.release)


def _offered(variant: Origin) -> set[str]:
    """The stems of its libraries and programs."""
    return {
        _stem(name)
        for folder, _, names in variant.tree.walk()
        for name in names
        if folder.name in _PROGRAM_FOLDERS or re.fullmatch(r"lib.*\.so(\.[\d.]+)?", name)
    }


def _bypassed_variants(software: Software, processes: Mapping[str, set[File]]) -> Iterator[str]:
    """Another build may run beside a variant, as its peer, but not instead of it."""
    files = set[File]().union(*processes.values())
    for variant in software.variants:
        unused = _offered(variant) - {_stem(file.path) for file in files if file.origin == variant.name}
        for process, ran in sorted(processes.items()):
            for file in sorted(ran):
                if _stem(file.path) in unused:
                    yield (
                        f"{process} ran {file} instead of the {_stem(file.path)} of {variant.name}. "
                        "Measure a program that is built against that variant, or take the variant off the node"
                    )


def _mixed_releases(processes: Mapping[str, set[File]]) -> Iterator[str]:
    for process, ran in sorted(processes.items()):
        packaged = sorted(file for file in ran if file.release)
        runtimes = {file.release: file for file in packaged if _stem(file.path) in _C_LIBRARY}
        for file in packaged:
            if runtimes and file.release not in runtimes:
                yield (
                    f"{process} ran {file} on {next(iter(runtimes.values()))}. "
                    "Take all that a program loads from one release, and name no other's folders to it"
                )


class FilesRun:
    def __init__(self, software: Mapping[str, Software], sites: Iterable[Site]) -> None:
        self._software = software
        self._nodes: dict[str, dict[str, set[File]]] = defaultdict(lambda: defaultdict(set))
        for node, process, path in {(site.node, site.process, site.object) for site in sites}:
            if node in software and path.startswith("/"):
                self._nodes[node][process].add(_identify(path, software[node]))

    def origins(self) -> dict[str, dict[str, str]]:
        """By node, where each file came from."""
        return {
            node: dict(sorted({file.path: file.origin for ran in processes.values() for file in ran}.items()))
            for node, processes in sorted(self._nodes.items())
        }

    def contradiction(self) -> str | None:
        for node, processes in sorted(self._nodes.items()):
            for text in (*_bypassed_variants(self._software[node], processes), *_mixed_releases(processes)):
                return f"on {node}, {text}"
        return None
