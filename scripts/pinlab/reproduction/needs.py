"""The pinned files without which a run cannot be made on a machine that has nothing.

They are read from a record as data, so none of its code runs.
"""

import json
from pathlib import Path

from pydantic import TypeAdapter

from pinlab.archives import unpacking
from pinlab.builders import nix_setup
from pinlab.closures import taking
from pinlab.downloads import fetch as downloads
from pinlab.errors import Dropped, InputError
from pinlab.pins import lock
from pinlab.pins.lock import CLOSURES, UPSTREAM, Lock, PinnedFile
from pinlab.pins.requirements import Ref
from pinlab.reproduction.listed_downloads import in_graph, whole_graph
from pinlab.results import record, store
from pinlab.results.record import Sha256
from pinlab.toml_file import read_toml
from pinlab.upstream import pinning

# The bootstrap's first Python is a part of `host`.
_HOST_SETS = ("host", "patchelf", "seed", nix_setup.PINNED["pinned"])


def _on_host(pinlab: Path, host: str) -> set[str]:
    sets, hashes = read_toml(pinlab / lock.RELATIVE / "sets.toml"), set[str]()
    for name in _HOST_SETS:
        refs = [Ref.parse(text, f"sets.toml: {name}") for text in sets[name]["packages"]]
        document = lock.read(str(lock.Scope(refs[0].suite, host)), pinlab / lock.RELATIVE)
        pinned = {ref.name for ref in refs} & document["packages"].keys()
        hashes |= {document["packages"][one]["sha256"] for one in lock.closure(document, pinned)}
    return hashes


def _listed(result: Path) -> tuple[list[PinnedFile], list[PinnedFile]]:
    """Those that the record needs, and those that it may: an older one says so only of `exact` cells."""
    made = record.load(result)
    labs = [unpacking.restore(result, tree) for tree in made.labs]
    locks: list[Lock] = [one for lab in labs for one in lock.read_all(lab / lock.RELATIVE).values()]
    files = TypeAdapter(list[PinnedFile]).validate_python([*lock.files([*locks, *made.request["pins"]])])
    TypeAdapter(list[Sha256]).validate_python([file.sha256 for file in files])
    files = sorted({(file.sha256, file.store_name): file for file in files}.values())
    graph = whole_graph(result, (cell.backend for cell in store.load(result).cells))
    built_from = in_graph(json.loads(graph.read_bytes())) if graph else made.downloads
    needed = {*_on_host(labs[0], made.host), *(built_from or ())}
    others = [file for file in files if file.sha256 not in needed] if built_from is None else []
    return [file for file in files if file.sha256 in needed], others


def recover_closures(result: Path, *, substitute: bool) -> None:
    """Puts into the cache the store items that the result's packages are made of."""
    pins = record.load(result).request["pins"]
    if any(document["suite"] == CLOSURES for document in pins):
        taking.recover(pins, {*_listed(result)[0]}, substitute=substitute)


def gather(result: Path) -> list[Path]:
    """Their places in the cache, which gets those that it lacks."""
    try:
        needed, possible = _listed(result)
        # To ask for a store path that a record names could start a build.
        recover_closures(result, substitute=False)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"the pins in the record of {result} are damaged: {cause}") from None
    # To fetch such a source is to run git, cargo or go as its pin says, so the pin must be one of our own.
    own = set(lock.files(lock.of_every_lab()))
    for file in needed:
        if file.archive == UPSTREAM and file not in own and not downloads.is_intact(file):
            raise InputError(
                f"{file.path} is not in the cache, and only the result's own code can fetch it. "
                f"If you trust {result}, run `lab reproduce` on it first"
            )
    from_debian = [file for file in possible if file.archive != UPSTREAM]
    downloads.fetch(from_debian, dropped=dict[PinnedFile, Dropped]())
    return [
        *pinning.fetch(needed),
        *(downloads.location(file) for file in possible if downloads.is_intact(file)),
    ]
