"""A user's lab stands on pinlab's pins. Its locks hold only what it adds, so the two never disagree."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from debian.debian_support import Version

from pinlab.pins import lock
from pinlab.pins.lock import Lock, Package
from pinlab.pins.rules import Rules


def rules(roots: Sequence[Path]) -> Rules:
    folders = [root / lock.RELATIVE for root in roots]
    every = [Rules.read(folder) for folder in folders if (folder / "dependencies.toml").exists()]
    return Rules(
        ignore={name: rule for some in every for name, rule in some.ignore.items()},
        prefer={name: reason for some in every for name, reason in some.prefer.items()},
    )


def _joined(under: Package | None, over: Package) -> Package:
    if under is None or Version(over["version"]) > Version(under["version"]):
        return over
    if under["sha256"] != over["sha256"]:
        return under
    return {**over, **under, "depends": sorted({*under["depends"], *over["depends"]})}


def below(suite: str, base: Sequence[Path], own: Mapping[str, Lock]) -> list[Lock]:
    """What a lab's lock adds to: those of the labs in `base`, and for a foreign guest the host's among `own`."""
    native = str(lock.Scope.of(suite).native)
    documents = [lock.read(name, root / lock.RELATIVE) for root in base for name in sorted({native, suite})]
    return documents + ([own[native]] if native != suite and native in own else [])


def stacked(own: Lock, under: Sequence[Lock]) -> Lock:
    """`own` with the packages of `under`. Of two versions, the newer counts."""
    whole: Lock = {**own, "packages": {}}
    for document in (*under, own):
        for name, pin in document["packages"].items():
            whole["packages"][name] = _joined(whole["packages"].get(name), pin)
    return whole


def own_part(whole: Lock, under: Sequence[Lock]) -> Lock:
    """A source stays even if `under` pins it too: a subject moves only when its lab says so."""
    given = stacked(lock.empty(whole["suite"]), under)["packages"]
    added = {
        name: pin
        for name, pin in whole["packages"].items()
        if _joined(given.get(name), pin) != given.get(name)
    }
    return {**whole, "packages": added}
