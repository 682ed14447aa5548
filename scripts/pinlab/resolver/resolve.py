"""Turns what is wanted from a suite into its lock, keeping the pins that exist.

Nothing is installed, only unpacked, so this is no solver: Conflicts and Breaks don't matter. Each name has
a few candidates, in order: its pin, the suite's version, the backport. One that is too old for a dependant is
struck off, and the walk starts again.
"""

import operator
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from debian.deb822 import Deb822, PkgRelation
from debian.debian_support import Version

from pinlab.errors import InputError, LabError, unknown
from pinlab.pins import lock
from pinlab.pins.lock import Lock, Package, Source, SourceFile
from pinlab.pins.requirements import Requirements
from pinlab.pins.rules import Rules
from pinlab.resolver.archive import DEBUG_ARCHIVE, Archive
from pinlab.resolver.index import Index

COMPARISONS = {"<<": operator.lt, "<=": operator.le, "=": operator.eq, ">=": operator.ge, ">>": operator.gt}
_BUILD_NEEDS = ("Build-Depends", "Build-Depends-Arch")
_BUILDS = re.compile(r".*-dev|autoconf.*|autopoint|bison|cmake|flex|gettext|gperf|meson|nasm|python3|texinfo")
LARGEST_ARCHIVE_PACKAGE = 20 << 20
PRIORITIES = ("required", "important", "standard", "optional", "extra")


class Candidate(NamedTuple):
    pin: Package
    stanza: Deb822 | None  # None for a pin that the index has moved on from.


class Need(NamedTuple):
    name: str
    bound: tuple[str, str] | None

    def accepts(self, version: str | None) -> bool:
        if self.bound is None or version is None:
            return self.bound is None
        return bool(COMPARISONS[self.bound[0]](Version(version), Version(self.bound[1])))

    def __str__(self) -> str:
        return f"{self.name} ({' '.join(self.bound)})" if self.bound else self.name


class _StartAgain(Exception):
    pass


class Resolver:
    def __init__(self, old: Lock, archive: Archive, rules: Rules) -> None:
        self.suite, self.arch, _ = lock.Scope.of(old["suite"])
        self.old = old
        self.archive = archive
        self.rules = rules
        self.suites = list(dict.fromkeys([self.suite.removesuffix("-backports"), self.suite]))
        self._candidates: dict[str, list[Candidate]] = {}

    def resolve(self, required: Requirements) -> Lock:
        document = lock.empty(self.old["suite"])
        for name, where in required.packages.items():
            self._want(name, where)
        while required.packages and not document["packages"]:
            try:
                document["packages"] = self._walk(required.packages)
            except _StartAgain:
                continue
        self.add_symbols(document, required.symbols)
        self.add_static_archives(document, required.symbols)
        for name, where in required.sources.items():
            document["sources"][name] = self.old["sources"].get(name) or self._source(name, where)
        return document

    def add_symbols(self, document: Lock, names: Iterable[str]) -> None:
        """Pin the debug symbols of those of `names` that have any, in exactly the pinned version."""
        packages = document["packages"]
        for name in names:
            for debug, pin in self._debug_candidates(name):
                if pin["version"] == packages[name]["version"]:
                    packages.setdefault(debug, {**pin, "depends": []})
                    packages[name]["debug"] = debug
                    break

    def add_static_archives(self, document: Lock, names: Iterable[str]) -> None:
        """For each library without debug symbols, pin its -dev package, whose archive can give its names."""
        packages = document["packages"]
        for name in (name for name in names if "debug" not in packages[name]):
            # What is pinned stays, and needs no index.
            old = self.old["packages"].get(name)
            if (
                old
                and old["sha256"] == packages[name]["sha256"]
                and old.get("static") in self.old["packages"]
            ):
                packages.setdefault(old["static"], {**self.old["packages"][old["static"]], "depends": []})
                packages[name]["static"] = old["static"]
                continue
            folder = posixpath.dirname(packages[name]["path"])
            for dev in (dev for index in self._indexes() for dev in index.development_packages(folder)):
                for pin, stanza in self._candidates_of(dev):
                    if (
                        same_source(pin, packages[name])
                        and pin["size"] <= LARGEST_ARCHIVE_PACKAGE
                        and stanza
                        and any(need.name == name for needs in self._needs(dev, stanza) for need in needs)
                    ):
                        packages.setdefault(dev, {**pin, "depends": []})
                        packages[name].setdefault("static", dev)

    def source_of(self, pin: Package) -> tuple[str, Source, list[str]]:
        """Its name, its pin, and of what Debian builds it with, the libraries and the usual generators."""
        name = posixpath.basename(posixpath.dirname(pin["path"]))
        source = self._source(name, "--rebuild")
        stanza = next(
            one for suite in reversed(self.suites) for one in self.archive.sources(suite).versions(name)
        )
        relations = PkgRelation.parse_relations(", ".join(filter(None, map(stanza.get, _BUILD_NEEDS))))
        native = (first["name"] for first, *_ in relations if not first["arch"] and not first["restrictions"])
        return (
            name,
            source,
            sorted({one for one in native if _BUILDS.fullmatch(one) and self._candidates_of(one)}),
        )

    def _want(self, name: str, where: str) -> None:
        if not self._candidates_of(name):
            if providers := sorted(self._providers(Need(name, None))):
                raise InputError(
                    f"{where}: '{name}' is a virtual package; name one of: {', '.join(providers)}"
                )
            kind = f"{self.old['suite']} package"
            raise InputError(f"{where}: {_unknown(kind, name, self._indexes())}")
        # NAME/SUITE-backports means the backport, also where the base version was pinned as a dependency.
        if len(self.suites) > 1 and self.archive.packages(self.suite, self.arch).versions(name):
            backports = [c for c in self._candidates[name] if "bpo" in c.pin["version"]]
            self._candidates[name] = backports or self._candidates[name]

    def _walk(self, roots: Iterable[str]) -> dict[str, Package]:
        packages: dict[str, Package] = {}
        queue = sorted(roots)
        while queue:
            name = queue.pop()
            if name not in packages:
                pin, stanza = self._candidates_of(name)[0]
                if stanza is None:
                    depends = {other for other in pin["depends"] if not self.rules.ignores(name, other)}
                else:
                    depends = {self._choose(name, needs) for needs in self._needs(name, stanza)}
                packages[name] = {**pin, "depends": sorted(depends - {name})}
                packages[name].pop("debug", None)
                queue += packages[name]["depends"]
            if not all(self._candidates_of(other) for other in packages[name]["depends"]):
                raise LabError(f"{name}'s pin depends on a package that {self.suite} has lost; use --update")
        return packages

    def _needs(self, name: str, stanza: Deb822) -> Iterator[list[Need]]:
        """Each dependency that counts, as its alternatives."""
        for field in ("Pre-Depends", "Depends"):
            for group in PkgRelation.parse_relations(stanza[field]) if field in stanza else []:
                if not any(self.rules.ignores(name, relation["name"]) for relation in group):
                    yield [Need(relation["name"], relation["version"]) for relation in group]

    def _choose(self, dependant: str, alternatives: list[Need]) -> str:
        options: list[Need] = []
        for need in alternatives:
            if any(need.accepts(candidate.pin["version"]) for candidate in self._candidates_of(need.name)):
                options.append(need)
            else:
                options += (Need(provider, None) for provider in self._providers(need))
        if not options and len(self._candidates[dependant]) > 1:
            # It is tied to a version that was struck off.
            self._strike_off(dependant)
            raise _StartAgain
        if not options:
            raise LabError(
                f"{dependant} needs {' | '.join(map(str, alternatives))}, which {self.suite} lacks. "
                "If it can do without, say so in profiles/pins/dependencies.toml."
            )
        chosen = next((need for need in options if need.name in self.rules.prefer), options[0])
        if not chosen.accepts(self._candidates_of(chosen.name)[0].pin["version"]):
            self._strike_off(chosen.name)
            raise _StartAgain
        return chosen.name

    def _strike_off(self, name: str) -> None:
        """Packages of one source only work together, so they move together."""
        struck = self._candidates[name].pop(0).pin
        for sibling in self.old["packages"]:
            if same_source(self.old["packages"][sibling], struck):
                candidates = self._candidates_of(sibling)
                if len(candidates) > 1 and same_source(candidates[0].pin, struck):
                    del candidates[0]

    def _providers(self, need: Need) -> list[str]:
        """Those that Debian ranks highest come first."""
        ranks: dict[str, int] = {}
        for index in self._indexes():
            for name, version in index.providers(need.name).items():
                if need.accepts(version):
                    ranks.setdefault(
                        name, PRIORITIES.index(index.versions(name)[0].get("Priority", "optional"))
                    )
        return sorted(ranks, key=lambda name: (ranks[name], name))

    def _candidates_of(self, name: str) -> list[Candidate]:
        if name not in self._candidates:
            found = [Candidate(_pin(s, index), s) for index in self._indexes() for s in index.versions(name)]
            if pinned := self.old["packages"].get(name):
                same = [c for c in found if c.pin["sha256"] == pinned["sha256"]]
                found = [
                    Candidate(pinned, same[0].stanza if same else None),
                    *(c for c in found if c not in same),
                ]
            self._candidates[name] = found
        return self._candidates[name]

    def _debug_candidates(self, name: str) -> Iterator[tuple[str, Package]]:
        """Lazily, since the debug archive's index is needed only as a last resort."""
        pinned = self.old["packages"]
        if name in pinned and (debug := pinned[name].get("debug", "")) in pinned:
            yield debug, pinned[debug]
        for candidate in self._candidates_of(f"{name}-dbg"):
            # python3-dbg and its like are other builds, not symbols.
            if (
                candidate.stanza
                and "Build-Ids" in candidate.stanza
                and not name.startswith(("python", "libpython"))
            ):
                yield f"{name}-dbg", candidate.pin
        for suite in self.suites:
            if index := self.archive.debug_packages(suite, self.arch):
                for stanza in index.versions(f"{name}-dbgsym"):
                    yield f"{name}-dbgsym", {**_pin(stanza, index), "archive": DEBUG_ARCHIVE}

    def _source(self, name: str, where: str) -> Source:
        """The newest that the mirror serves: an index can be ahead of its files."""
        indexes, listed = [self.archive.sources(suite) for suite in reversed(self.suites)], list[Source]()
        for index in indexes:
            for stanza in (*index.versions(name), *index.kept_versions(name)):
                rows = sorted(
                    (line.split() for line in stanza["Checksums-Sha256"].strip().splitlines()),
                    key=lambda row: row[2],
                )
                files: list[SourceFile] = [
                    {"path": f"{stanza['Directory']}/{file}", "sha256": sha256, "size": int(size)}
                    for sha256, size, file in rows
                    if re.search(r"\.(tar|diff)\.\w+$", file)
                ]
                if self.suite == "sid":
                    # Every upload replaces the packaging, which no recipe reads. Upstream's archive outlasts it.
                    files = [file for file in files if ".debian.tar." not in file["path"]]
                listed.append({"version": stanza["Version"], "snapshot": index.snapshot, "files": files})
        if listed:
            return next(
                filter(self._is_served, listed if listed[1:] and self.archive.mirrors.addresses else ()),
                listed[0],
            )
        for candidate in self._candidates_of(name):
            source = posixpath.basename(posixpath.dirname(candidate.pin["path"]))
            raise InputError(f"{where}: '{name}' is a binary package; its source is '{source}'")
        raise InputError(f"{where}: {_unknown(f'{self.suite} source package', name, indexes)}")

    def _is_served(self, source: Source) -> bool:
        return all(map(self.archive.serves, lock.files([lock.empty(self.suite) | {"sources": {"": source}}])))

    def _indexes(self) -> list[Index]:
        return [self.archive.packages(suite, self.arch) for suite in self.suites]


def same_source(one: Package, other: Package) -> bool:
    return (
        posixpath.dirname(one["path"]) == posixpath.dirname(other["path"])
        and one["version"] == other["version"]
    )


def _pin(stanza: Deb822, index: Index) -> Package:
    return {
        "version": stanza["Version"],
        "path": stanza["Filename"],
        "sha256": stanza["SHA256"],
        "size": int(stanza["Size"]),
        "snapshot": index.snapshot,
        "depends": [],
    }


def _unknown(kind: str, name: str, indexes: list[Index]) -> str:
    """Like errors.unknown, which would list all of Debian when nothing is near."""
    message = unknown(kind, name, (other for index in indexes for other in index.names()))
    return message if "did you mean" in message else f"unknown {kind} '{name}'"
