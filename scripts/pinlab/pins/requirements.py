"""What the declarations require of Debian. Keys are found at any depth, so this knows no schema."""

import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pinlab import paths
from pinlab.architectures import ARCHITECTURES, HOST
from pinlab.errors import InputError, unknown
from pinlab.pins import lock
from pinlab.pins.lock import Scope
from pinlab.toml_file import read_toml

DEFAULT_SUITE = "trixie"
RELEASES = ("bullseye", "bookworm", "trixie")
SUITES = (*RELEASES, *(f"{release}-backports" for release in RELEASES), "sid")
FOLDERS = ("profiles", "tests/scenarios", "modules/programs")
PACKAGE_KEYS = ("packages", "build_packages", "dev_packages")
# Binary packages that hold the source of Debian's kernels, with Debian's patches applied.
PACKAGED_SOURCE = "linux-source-"
CRATE_FETCHER = "cargo"
CROSS_SET = "cross"
# As in modules/nix/cross.nix: of a build's packages these are the guest's, and the others the host's.
LIBRARY = re.compile(r"(lib|zlib).*|.*-dev")
_UPSTREAM = re.compile(r"\.|.*:")
_AXIS = re.compile(r"@([^@/]+)@")


class Ref(NamedTuple):
    name: str
    suite: str

    def __str__(self) -> str:
        return f"{self.name}/{self.suite}"

    @staticmethod
    def parse(text: object, where: str) -> "Ref":
        match = re.fullmatch(r"([a-z0-9][a-z0-9+.-]+)(?:/([^/]+))?", text) if isinstance(text, str) else None
        if not match:
            raise InputError(f"{where}: {text!r} is not a Debian package; write NAME or NAME/SUITE")
        suite = match[2] or DEFAULT_SUITE
        if suite not in SUITES:
            raise InputError(f"{where}: {unknown('suite', suite, SUITES)}")
        return Ref(match[1], suite)


@dataclass
class Requirements:
    """What is required of one suite. Each name maps to a place that requires it, for messages."""

    packages: dict[str, str] = field(default_factory=dict)
    symbols: dict[str, str] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)


def collect(root: Path = paths.ROOT, added: Collection[str] = ()) -> dict[str, Requirements]:
    """By lock. Any of the lab's architectures may be the host's: this one's, those that it has pinned, and `added`."""
    architectures = sorted({HOST.name, *lock.pinned_architectures(root / lock.RELATIVE), *added})
    locks: dict[str, Requirements] = {}
    files = sorted(path for folder in FOLDERS for path in (root / folder).rglob("*.toml"))
    documents = {path: read_toml(path) for path in files if path.name != "Cargo.toml"}
    scenarios = [document for path, document in documents.items() if path.name == "scenario.toml"]

    def required(scope: Scope) -> Requirements:
        return locks.setdefault(str(scope), Requirements())

    for (path, document), guest in itertools.product(documents.items(), architectures):
        for keys, value, on_host in _requiring_keys(document, (), guest, on_host=False):
            where = f"{path.relative_to(root)}: {'.'.join(keys)}"
            if keys[-1] != "source" and not isinstance(value, list):
                raise InputError(f'{where}: must be a list, such as ["gzip", "openssl/bookworm"]')
            # A machine takes the axes of whichever scenario uses it.
            users = [document] if path.name == "scenario.toml" else scenarios
            texts = [value] if keys[-1] == "source" else value
            for text in (one for written in texts for one in _on_axes(written, users, where)):
                name, suite = Ref.parse(text, where)
                if keys[-1] == "source" and not name.startswith(PACKAGED_SOURCE):
                    required(Scope(suite)).sources.setdefault(name, where)
                    continue
                if (path.name, keys[0]) != ("sets.toml", CROSS_SET):
                    required(Scope(suite, guest)).packages.setdefault(name, where)
                if keys[-1] == "symbols":
                    required(Scope(suite, guest)).symbols.setdefault(name, where)
                if on_host or (keys[-1] in ("build_packages", "toolchain") and not LIBRARY.fullmatch(name)):
                    for host in (host for host in architectures if host != guest):
                        required(Scope(suite, host, guest)).packages.setdefault(name, where)
    return locks


def _on_axes(text: object, scenarios: list[dict[str, Any]], where: str) -> list[object]:
    """`text` with each value that its `@AXIS@` can take, short of those that a scenario always skips."""
    if not isinstance(text, str) or not (names := sorted(set(_AXIS.findall(text)))):
        return [text]
    found: list[object] = []
    for scenario in scenarios:
        try:
            values = [[*map(str, scenario["axes"][name]["values"])] for name in names]
            skips = [
                {axis: [*map(str, some)] for axis, some in skip["when"].items()}
                for skip in scenario.get("skip", {}).values()
            ]
        except (KeyError, TypeError, AttributeError):
            continue
        for point in (dict(zip(names, one, strict=True)) for one in itertools.product(*values)):
            if not any(all(point.get(axis) in some for axis, some in skip.items()) for skip in skips):
                found.append("".join(point[p] if i % 2 else p for i, p in enumerate(_AXIS.split(text))))
    if not found:
        raise InputError(
            f"{where}: {text!r} needs a scenario with `values` for the axis {' and '.join(names)}"
        )
    return found


def package_set(name: str) -> list[Ref]:
    sets = read_toml(lock.FOLDER / "sets.toml")
    if name not in sets:
        raise InputError(f"sets.toml: {unknown('set', name, sets)}")
    return [Ref.parse(text, f"sets.toml: {name}") for text in sets[name]["packages"]]


def _requiring_keys(
    value: Any, keys: tuple[str, ...], guest: str, on_host: bool
) -> Iterator[tuple[tuple[str, ...], Any, bool]]:
    """Each with whether it is of a set or a program that runs on the host."""
    if keys == ("published",):  # There, a source is where a figure was printed.
        return
    if isinstance(value, dict):  # Also a node or variant that happens to be called "source".
        if value.get("only_on", guest) != guest:
            return
        for key, child in value.items():
            if keys[-1:] != ("on",) or key == guest or key not in ARCHITECTURES:
                yield from _requiring_keys(
                    child, (*keys, key), guest, on_host or value.get("on_host") is True
                )
    elif keys[-1] == "toolchain":
        yield keys, [value], on_host
    elif keys[-1] == "source" and isinstance(value, str) and _UPSTREAM.match(value):
        yield (*keys, "packages"), [CRATE_FETCHER] * value.startswith("crate:"), on_host
    elif keys[-1] in (*PACKAGE_KEYS, "symbols", "source"):
        yield keys, value, on_host
    elif isinstance(value, list):
        for child in value:
            yield from _requiring_keys(child, keys, guest, on_host)
