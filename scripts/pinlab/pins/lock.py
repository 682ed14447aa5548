"""The lock files, profiles/pins/*.json. Nix, Guix and the bootstrap's awk read them too."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict, cast

from pinlab import paths
from pinlab.architectures import ARCHITECTURES, FIRST, HOST
from pinlab.errors import InputError
from pinlab.roots import roots

FORMAT = 1
UPSTREAM = "upstream"
"""In the place of a suite: sources that are not Debian's. The `snapshot` of each says where it is fetched."""
CLOSURES = "closures"
"""In the place of a suite, and only for one run: the store items of Nix and Guix packages, each as an archive."""
RELATIVE = "profiles/pins"
FOLDER = paths.ROOT / RELATIVE
# Builds start from this package, whose data.tar.xz is pinned too: nothing exists yet to cut it out with.
SEED_SUITE, SEED_PACKAGE = "trixie", "busybox-static"


class Package(TypedDict):
    version: str
    path: str
    sha256: str
    size: int
    snapshot: str
    depends: list[str]
    archive: NotRequired[str]
    debug: NotRequired[str]
    static: NotRequired[str]
    data_sha256: NotRequired[str]


class SourceFile(TypedDict):
    path: str
    sha256: str
    size: int


class Source(TypedDict):
    version: str
    snapshot: str
    files: list[SourceFile]


class Lock(TypedDict):
    format: int
    suite: str
    packages: dict[str, Package]
    sources: dict[str, Source]


class Scope(NamedTuple):
    """What one lock holds. As a text, it is the lock's `suite` and the name of its file.

    `trixie` has amd64's packages, and the sources. `trixie.arm64` has arm64's. `trixie.amd64-for-arm64` adds to
    `trixie` what an x86-64 host needs only for ARM guests.
    """

    suite: str
    arch: str = FIRST
    foreign_guest: str | None = None

    def __str__(self) -> str:
        debian = ARCHITECTURES[self.arch].debian
        if self.foreign_guest:
            return f"{self.suite}.{debian}-for-{ARCHITECTURES[self.foreign_guest].debian}"
        return self.suite if self.arch == FIRST else f"{self.suite}.{debian}"

    @staticmethod
    def of(text: str) -> "Scope":
        suite = text.partition(".")[0]
        scopes = (Scope(suite, arch, guest) for arch in ARCHITECTURES for guest in (None, *ARCHITECTURES))
        return next((scope for scope in scopes if str(scope) == text), Scope(text))

    @property
    def native(self) -> "Scope":
        return Scope(self.suite, self.arch)


class PinnedFile(NamedTuple):
    path: str
    sha256: str
    size: int
    snapshot: str
    archive: str = "debian"

    @property
    def store_name(self) -> str:
        return re.sub(r"[^A-Za-z0-9+._=-]", "_", self.path.rpartition("/")[2])


def empty(suite: str) -> Lock:
    return {"format": FORMAT, "suite": suite, "packages": {}, "sources": {}}


def read(suite: str, folder: Path = FOLDER) -> Lock:
    """The suite's lock, which is empty if there is no file."""
    path = folder / f"{suite}.json"
    try:
        document = json.loads(path.read_bytes())
    except FileNotFoundError:
        return empty(suite)
    except ValueError as error:
        raise InputError(f"{path}: {error}. Restore the file from git, then run `lab pin`.") from error
    if (
        not isinstance(document, dict)
        or document.keys() != empty(suite).keys()
        or document["format"] != FORMAT
    ):
        raise InputError(f"{path} is not a lock file of format {FORMAT}; a newer pinlab may have written it")
    return cast(Lock, document)


def of_host(suite: str, folder: Path = FOLDER) -> Lock:
    """The suite's packages that run on this machine."""
    return read(str(Scope(suite, HOST.name)), folder)


def read_all(folder: Path = FOLDER) -> dict[str, Lock]:
    return {path.stem: read(path.stem, folder) for path in sorted(folder.glob("*.json"))}


def debian_suites(folder: Path) -> set[str]:
    return read_all(folder).keys() - {UPSTREAM}


def of_labs(labs: Iterable[Path]) -> list[Lock]:
    return [document for lab in labs for document in read_all(lab / RELATIVE).values()]


def of_every_lab() -> list[Lock]:
    return of_labs(roots())


def pinned_architectures(folder: Path) -> set[str]:
    return {Scope.of(name).arch for name, document in read_all(folder).items() if document["packages"]}


def for_guests(documents: Iterable[Lock], guests: Collection[str]) -> list[Lock]:
    """Without the packages that this host needs for none of them."""

    def is_needed(scope: Scope) -> bool:
        if scope.foreign_guest:
            return scope.arch == HOST.name and scope.foreign_guest in guests
        return scope.arch in (HOST.name, *guests)

    return [one if is_needed(Scope.of(one["suite"])) else one | {"packages": {}} for one in documents]


def for_any_command() -> list[Lock]:
    """Without pinlab's own upstream sources, which only some variants need, and which take a compiler to fetch."""
    own = read(UPSTREAM)
    return for_guests((document for document in of_every_lab() if document != own), ())


def render(document: Lock) -> str:
    """JSON with one line per pin, so that a diff shows what moved."""

    def table(pins: dict[str, Any]) -> str:
        lines = ",\n".join(f"  {json.dumps(name)}: {json.dumps(pins[name])}" for name in sorted(pins))
        return f"{{\n{lines}\n }}" if pins else "{}"

    return (
        f'{{"format": {FORMAT}, "suite": "{document["suite"]}",\n'
        f' "packages": {table(document["packages"])},\n "sources": {table(document["sources"])}}}\n'
    )


def closure(document: Lock, names: Iterable[str]) -> list[str]:
    found: set[str] = set()
    queue = list(names)
    while queue:
        name = queue.pop()
        if name not in document["packages"]:
            raise InputError(f"{name}/{document['suite']} is not pinned; run `lab pin`")
        if name not in found:
            found.add(name)
            queue += document["packages"][name]["depends"]
    return sorted(found)


def package_file(pin: Package) -> PinnedFile:
    return PinnedFile(pin["path"], pin["sha256"], pin["size"], pin["snapshot"], pin.get("archive", "debian"))


def files(documents: Iterable[Lock]) -> Iterator[PinnedFile]:
    for document in documents:
        yield from map(package_file, document["packages"].values())
        archive = document["suite"] if document["suite"] in (UPSTREAM, CLOSURES) else "debian"
        for source in document["sources"].values():
            for file in source["files"]:
                yield PinnedFile(file["path"], file["sha256"], file["size"], source["snapshot"], archive)
