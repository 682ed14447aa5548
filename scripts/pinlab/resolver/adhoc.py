"""Pins for packages that are named on the command line. They live in the cache, not in the lock files."""

import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pinlab import paths
from pinlab.architectures import HOST
from pinlab.errors import InputError
from pinlab.files import short_key, write_atomically
from pinlab.pins import lock
from pinlab.pins.lock import Lock
from pinlab.pins.requirements import DEFAULT_SUITE, LIBRARY, Ref, Requirements

if TYPE_CHECKING:
    from pinlab.resolver.resolve import Resolver


def resolve_adhoc(
    refs: Iterable[str],
    folder: Path = lock.FOLDER,
    symbols: bool = True,
    architectures: Iterable[str] = (HOST.name,),
) -> dict[str, Lock]:
    """By suite and architecture, a lock of their closures and symbols. A second call works offline."""
    parsed = sorted({Ref.parse(ref, "--package") for ref in refs})
    scopes = sorted({lock.Scope(ref.suite, arch) for arch in architectures for ref in parsed})
    return {
        str(scope): _cached(str(scope), [r.name for r in parsed if r.suite == scope.suite], folder, symbols)
        for scope in scopes
    }


def for_nodes(refs: Iterable[str], guests: Iterable[str]) -> list[Lock]:
    """Without symbols."""
    return [*resolve_adhoc(refs, symbols=False, architectures=guests).values()]


def for_builds(refs: Sequence[str], guests: Iterable[str]) -> list[Lock]:
    """A build takes its libraries from the guest's architecture, and its tools from the host's."""
    tools = [ref for ref in refs if not LIBRARY.fullmatch(ref.partition("/")[0])]
    return for_nodes(refs, guests) + for_nodes(tools, {HOST.name}.difference(guests))


def resolve_source(pin: lock.Package) -> tuple[Lock, list[str]]:
    """A lock of the package's source alone, and the packages that building it needs."""
    cache = paths.cache() / "adhoc" / pin["sha256"]
    if not (cache / "needs").exists():
        name, source, needs = _resolver(lock.read(DEFAULT_SUITE), lock.FOLDER).source_of(pin)
        document: Lock = lock.empty(DEFAULT_SUITE) | {"sources": {name: source}}
        write_atomically(cache / f"{DEFAULT_SUITE}.json", lock.render(document).encode())
        write_atomically(cache / "needs", " ".join(needs).encode())
    return lock.read(DEFAULT_SUITE, cache), (cache / "needs").read_text().split()


def forget_adhoc() -> None:
    shutil.rmtree(paths.cache() / "adhoc", ignore_errors=True)


def _cached(suite: str, names: list[str], folder: Path, symbols: bool) -> Lock:
    committed = lock.read(suite, folder)
    cache = (
        paths.cache() / "adhoc" / short_key((folder / "dependencies.toml").read_text(), str(symbols), *names)
    )
    with suppress(InputError):  # A damaged entry is resolved again.
        document = lock.read(suite, cache)
        if document["packages"] and _committed_versions(document, committed) == _stamp(cache, suite):
            return document
    document = _resolve(names, committed, folder, symbols)
    write_atomically(cache / f"{suite}.json", lock.render(document).encode())
    write_atomically(cache / f"{suite}.committed", _committed_versions(document, committed).encode())
    return document


def _committed_versions(document: Lock, committed: Lock) -> str:
    """An entry is out of date when a committed pin of one of its packages has come, gone or moved."""
    shared = sorted(document["packages"].keys() & committed["packages"].keys())
    return short_key(*(committed["packages"][name]["sha256"] for name in shared))


def _stamp(cache: Path, suite: str) -> str | None:
    path = cache / f"{suite}.committed"
    return path.read_text() if path.exists() else None


def _resolver(committed: Lock, folder: Path) -> "Resolver":
    # Slow to import, and the bootstrap imports this package before their libraries exist.
    from pinlab.downloads.mirror import Mirrors
    from pinlab.pins.rules import Rules
    from pinlab.resolver.archive import Archive
    from pinlab.resolver.resolve import Resolver

    return Resolver(committed, Archive(Mirrors.find()), Rules.read(folder))


def _resolve(names: list[str], committed: Lock, folder: Path, symbols: bool) -> Lock:
    from pinlab.resolver.archive import Unavailable
    from pinlab.resolver.resolve import same_source

    resolver = _resolver(committed, folder)
    try:
        document = resolver.resolve(Requirements(packages=dict.fromkeys(names, "--package")))
    except Unavailable:
        if not committed["packages"].keys() >= set(names):
            raise
        return _subset(committed, names)
    if not symbols:
        return document
    # A program's work is mostly done in its own libraries, and in libc.
    packages = document["packages"]
    own = [
        n for n, pin in packages.items() if n == "libc6" or any(same_source(pin, packages[r]) for r in names)
    ]
    used = {other for name in names for other in packages[name]["depends"]}
    libraries = sorted(name for name in {*own, *used} if name.startswith(("lib", "zlib")))
    resolver.add_symbols(document, sorted({*own, *libraries}))
    resolver.add_static_archives(document, libraries)
    return document


def _subset(committed: Lock, names: list[str]) -> Lock:
    """What can be said offline: the committed closure, with such symbols as are committed."""
    packages = committed["packages"]
    symbols = [
        packages[name]["debug"] for name in lock.closure(committed, names) if "debug" in packages[name]
    ]
    document = lock.empty(committed["suite"])
    document["packages"] = {name: packages[name] for name in lock.closure(committed, names + symbols)}
    return document
