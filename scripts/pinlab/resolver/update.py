"""Brings the lock files in line with the declarations."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

from pinlab.downloads import deb
from pinlab.downloads.fetch import fetch
from pinlab.downloads.mirror import CONNECTIONS
from pinlab.files import locked, write_atomically
from pinlab.pins import lock, requirements, stacking
from pinlab.pins.lock import Lock
from pinlab.resolver.archive import Archive
from pinlab.resolver.resolve import Resolver, same_source

Move = Literal["none", "dropped", "all"]


def update(
    root: Path, archive: Archive, move: Move = "none", base: Sequence[Path] = (), added: Collection[str] = ()
) -> tuple[list[str], list[str]]:
    """Rewrite the locks under `root`, which add to those of the labs in `base`. `added` are further architectures.

    Returns what changed, and the refs whose symbols are not to be had.
    """
    folder = root / lock.RELATIVE
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder, "another `lab pin`"):
        wanted, rules = requirements.collect(root, added), stacking.rules([*base, root])
        old = {suite: lock.read(suite, folder) for suite in sorted({*wanted, *lock.debian_suites(folder)})}
        whole: dict[str, Lock] = {}
        for suite in sorted(wanted, key=lambda suite: bool(lock.Scope.of(suite).foreign_guest)):
            kept = stacking.stacked(_kept(old[suite], archive, move), stacking.below(suite, base, whole))
            whole[suite] = Resolver(kept, archive, rules).resolve(wanted[suite])
            _keep_unchanged(old[suite], whole[suite])
            _pin_seed_member(whole[suite], archive)
        parts = {
            suite: stacking.own_part(document, stacking.below(suite, base, whole))
            for suite, document in whole.items()
        }
        new = {suite: part for suite, part in parts.items() if part != lock.empty(suite)}
        # Only now, so that an error leaves every file as it was.
        for suite in old:
            if suite not in new:
                (folder / f"{suite}.json").unlink(missing_ok=True)
            elif new[suite] != old[suite]:
                write_atomically(folder / f"{suite}.json", lock.render(new[suite]).encode())
    changes = [line for suite in old for line in _changes(old[suite], new.get(suite, lock.empty(suite)))]
    no_symbols = [
        f"{name}/{suite}"
        for suite in sorted(whole)
        for name in sorted(wanted[suite].symbols)
        if "debug" not in whole[suite]["packages"][name]
    ]
    return changes, no_symbols


def _kept(old: Lock, archive: Archive, move: Move) -> Lock:
    """The pins that are not to move."""
    if move == "none":
        return old
    kept, scope = lock.empty(old["suite"]), lock.Scope.of(old["suite"])
    if move == "dropped":
        # A mirror without the debug archive says nothing about which symbols still exist.
        files = [
            file
            for file in lock.files([old])
            if file.archive == "debian" or archive.debug_packages(scope.suite, scope.arch) is not None
        ]
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            gone = {
                f.path for f, served in zip(files, pool.map(archive.serves, files), strict=True) if not served
            }
        dropped = [pin for pin in old["packages"].values() if pin["path"] in gone]
        for name, pin in old["packages"].items():
            if not any(same_source(pin, other) for other in dropped):
                kept["packages"][name] = pin
        for name, source in old["sources"].items():
            if not any(file["path"] in gone for file in source["files"]):
                kept["sources"][name] = source
    return kept


def _keep_unchanged(old: Lock, new: Lock) -> None:
    """A pin that resolved to the same bytes again keeps its snapshot time, and so its line."""
    for name, pin in new["packages"].items():
        if (before := old["packages"].get(name)) and before["sha256"] == pin["sha256"]:
            pin["snapshot"] = before["snapshot"]
    for name, source in new["sources"].items():
        if name in old["sources"] and old["sources"][name]["files"] == source["files"]:
            source["snapshot"] = old["sources"][name]["snapshot"]


def _pin_seed_member(document: Lock, archive: Archive) -> None:
    seed = document["packages"].get(lock.SEED_PACKAGE)
    if lock.Scope.of(document["suite"]).suite == lock.SEED_SUITE and seed and "data_sha256" not in seed:
        [package] = fetch([lock.package_file(seed)], archive.mirrors)
        seed["data_sha256"] = hashlib.sha256(deb.data_member(package)).hexdigest()


def _changes(old: Lock, new: Lock) -> Iterator[str]:
    def versions(document: Lock) -> dict[str, str]:
        suite = document["suite"]
        packages = {f"{name}/{suite}": pin["version"] for name, pin in document["packages"].items()}
        return packages | {
            f"source {name}/{suite}": pin["version"] for name, pin in document["sources"].items()
        }

    before, after = versions(old), versions(new)
    for name in sorted(before | after):
        if name not in before:
            yield f"+ {name} {after[name]}"
        elif name not in after:
            yield f"- {name} {before[name]}"
        elif before[name] != after[name]:
            yield f"~ {name} {before[name]} -> {after[name]}"
