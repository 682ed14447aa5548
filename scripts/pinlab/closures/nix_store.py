"""Has Nix build a package, and reads its closure."""

import json
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from pinlab.architectures import HOST
from pinlab.builders import nix_setup
from pinlab.builders.nix import Nix
from pinlab.builders.nix_log import last_error
from pinlab.builders.nix_roots import batches
from pinlab.closures.closure import SMALL, Closure, Item, NotBuilt
from pinlab.closures.derivations import takes_a_folder
from pinlab.closures.following import follow
from pinlab.closures.package import Package, published
from pinlab.errors import InputError, LabError
from pinlab.results.symbols import STORE_ITEM

_BUILD_FAILED = re.compile(
    r"^error: (?:builder for|Cannot build|build of|hash mismatch)[^']*'([^']+)'", re.MULTILINE
)
_STATUS = re.compile(r"failed with exit code (\d+)")


def build(package: Package, scratch: Path) -> Closure:
    """The closure is safe from the garbage collector while `scratch` exists."""
    own = nix_setup.find()
    nix = Nix(nix_setup.with_defaults(own, "flake-registry"))
    arguments, locked, public = _arguments(package), {f"package {package}": str(package)}, True
    if package.kind in ("flake", "name") and not STORE_ITEM.match(package.text):
        reference = re.split("[#^]", arguments[0], maxsplit=1)[0]
        metadata = json.loads(_run(nix, package, "flake", "metadata", "--json", reference, *arguments[1:]))
        inputs = {name: one["locked"] for name, one in metadata["locks"]["nodes"].items() if "locked" in one}
        locked = {f"package {package}": _reference(metadata.get("locked", {})) + package.selector}
        locked |= {f"input {name} of {package}": _reference(one) for name, one in inputs.items()}
        public = package.kind == "name" and not _is_local(metadata["resolved"])
        public = public or not all(map(_is_local, inputs.values()))
        if package.guest != HOST.name:
            arguments[0] = _for_guest(nix, package, reference, arguments)
    elif package.kind == "item":
        public = bool(nix.invalid([package.text]))
    # No cache has any part of a flake that takes nothing from elsewhere, so the pinned Nix asks none.
    if public:
        nix = Nix(nix_setup.with_defaults(own, "flake-registry", "substituters"))
    built = json.loads(_run(nix, package, "build", "--json", "--out-link", f"{scratch}/result", *arguments))
    outputs = [str(link.readlink()) for link in sorted(scratch.glob("result*"))]
    if not outputs:
        raise InputError(f"{package} gives no package; for a derivation, name its output, as in NAME.drv^out")
    derivations = [one["drvPath"] for one in built if isinstance(one, dict) and "drvPath" in one]
    return _closure(nix, outputs, derivations, locked, scratch)


def _arguments(package: Package) -> list[str]:
    if package.kind == "item":
        return [package.text]
    if package.kind == "file":
        return ["--file", str(package.place), *filter(None, [package.selector.removeprefix("#")])]
    reference = package.text
    if package.revision and package.place:
        repository, commit = package.revision
        inside = package.place.relative_to(repository)
        query = {**dict(package.query), "rev": commit} | ({"dir": str(inside)} if inside.parts else {})
        reference = (
            f"git+file://{quote(str(repository))}?{urlencode(query, quote_via=quote)}{package.selector}"
        )
    overrides = [word for pair in package.overrides for word in ("--override-input", *pair)]
    return [reference, "--no-write-lock-file", *overrides]


def _for_guest(nix: Nix, package: Package, reference: str, arguments: list[str]) -> str:
    """Nix looks a name up among the host's packages, where it may well be a cross build. The guest's go first."""
    selector, caret, outputs = arguments[0].removeprefix(reference).partition("^")
    name = selector.removeprefix("#") or "default"
    for kind in ("packages", "legacyPackages"):
        attribute = f"{reference}#{kind}.{package.guest}-linux.{name}"
        line = nix.command("nix", "eval", attribute, "--apply", "_: true", *arguments[1:])
        if not subprocess.run(line, cwd=package.folder, env=nix.environment, capture_output=True).returncode:
            return attribute + caret + outputs
    return arguments[0]


def _run(nix: Nix, package: Package, *arguments: str) -> str:
    ended = follow(nix.command("nix", *arguments), package.folder, nix.environment)
    if not ended.status:
        return ended.output
    if failed := _BUILD_FAILED.search(ended.said):
        status = _STATUS.search(said := ended.said[failed.start() :])
        raise NotBuilt(
            (status and nix.log(failed[1])) or said, failed[1], int(status[1]) if status else 1, "nix log"
        )
    raise InputError(f"Nix cannot build {package}: {last_error(ended.said)}")


def _is_local(source: Mapping[str, Any]) -> bool:
    return source.get("type") == "path" or str(source.get("url")).startswith("file:")


def _reference(source: Mapping[str, Any]) -> str:
    """Of a locked source, as flake.lock has one."""
    kind, pins = (
        source.get("type", "path"),
        {key: source[key] for key in ("dir", "rev", "narHash") if key in source},
    )
    if "owner" in source:
        place = f"{kind}:{source['owner']}/{source['repo']}"
        pins |= {"host": source["host"]} if "host" in source else {}
    else:
        # A URL's own query may hold a token.
        place = (
            f"{kind}+{source['url'].partition('?')[0]}"
            if "url" in source
            else f"path:{source.get('path', '.')}"
        )
    return published(place) + (f"?{urlencode(pins, quote_via=quote)}" if pins else "")


def _described(nix: Nix, paths: Iterable[str]) -> Iterator[tuple[Item, str]]:
    """Each with its derivation. Every release of Nix writes this listing alike, unlike its JSON."""
    for some in batches(sorted(paths)):
        lines = iter(nix.output("nix-store", "--dump-db", *some).splitlines())
        for path in lines:
            digest, size, deriver, references = (next(lines) for _ in range(4))
            yield Item(path, digest.removeprefix("sha256:"), int(size)), deriver
            for _ in range(int(references)):
                next(lines)


def _requisites(nix: Nix, paths: Sequence[str]) -> list[str]:
    return nix.output("nix-store", "--query", "--requisites", *paths).splitlines() if paths else []


def _makers(nix: Nix, derivations: Iterable[str]) -> dict[str, str]:
    """Those that are in the store, by each of their outputs."""
    present = (one for one in derivations if one.endswith(".drv") and nix.real_path(one).is_file())
    return {output: derivation for derivation in present for output in nix.outputs_of(derivation).values()}


def _closure(
    nix: Nix, asked: list[str], derivations: list[str], locked: dict[str, str], scratch: Path
) -> Closure:
    makers = _makers(nix, _requisites(nix, derivations))

    def debug_of(path: str) -> str | None:
        return nix.outputs_of(makers[path]).get("debug") if path in makers else None

    outputs = [path for path in asked if path != debug_of(path)] or asked
    described = dict(_described(nix, _requisites(nix, outputs)))
    makers = _makers(nix, described.values()) | makers
    own = frozenset(one.path for one in described if takes_a_folder(makers.get(one.path, ""), nix.real_path))
    known = {item: path for item in described if (path := debug_of(item.path))}
    absent = set(nix.invalid(known.values()))
    wanted = {path for item, path in known.items() if item.size <= SMALL or item.path in outputs}
    if fetched := sorted(absent & wanted):
        # Given no derivation, Nix only asks its substituters. What they lack stays without names.
        line = nix.command("nix-store", "--realise", "--keep-going", "--ignore-unknown", *fetched)
        follow([*line, "--add-root", f"{scratch}/debug"], scratch, nix.environment)
        absent = set(nix.invalid(absent))
    debug = tuple(item for item, _ in _described(nix, set(known.values()) - absent))
    return Closure("nix", (*outputs,), (*described,), own, debug, locked)


def dump(files: Mapping[str, Path], substitute: bool) -> None:
    """Writes each store item to its file as a NAR, unless the store lacks it."""
    nix = Nix(nix_setup.with_defaults(nix_setup.find(), "substituters"))
    if substitute and (absent := nix.invalid(files)):
        follow(
            nix.command("nix-store", "--realise", "--keep-going", "--ignore-unknown", *absent),
            Path("/"),
            nix.environment,
        )
    for path in files.keys() - set(nix.invalid(files)):
        with files[path].open("wb") as file:
            done = nix.run(["nix-store", "--dump", nix.real_path(path)], stdout=file, stderr=subprocess.PIPE)
        if done.returncode:
            raise LabError(f"cannot copy {path}: {last_error(done.stderr.decode(errors='replace'))}")
