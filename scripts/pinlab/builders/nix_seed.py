"""Puts pinned files into a Nix store from outside, so that Nix never downloads them."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from pinlab import paths
from pinlab.downloads import deb
from pinlab.errors import Dropped, LabError
from pinlab.files import write_atomically
from pinlab.pins import lock
from pinlab.pins.lock import Lock, PinnedFile

MEMBER_NAME = "busybox-data.tar.xz"
BASE32_DIGITS = "0123456789abcdfghijklmnpqrsvwxyz"


class Seed(NamedTuple):
    file: PinnedFile
    member_sha256: str | None = None  # Set if the seed is the file's data.tar.xz, not the file.


def seeds(documents: Iterable[Lock], store_dir: str) -> dict[str, Seed]:
    """Everything that `documents` pin, by store path."""
    documents = list(documents)
    found = {fixed_path(store_dir, f.store_name, f.sha256): Seed(f) for f in lock.files(documents)}
    for document in documents:
        for pin in document["packages"].values():
            if sha256 := pin.get("data_sha256"):
                found[fixed_path(store_dir, MEMBER_NAME, sha256)] = Seed(lock.package_file(pin), sha256)
    return found


def provide(
    wanted: Iterable[Seed], arrived: Callable[[Seed, Path], None] = lambda *_: None
) -> dict[Seed, Path | Dropped]:
    """Files in the cache that have the seeds' names and bytes. `arrived` hears of each as soon as it is there."""
    # Slow to import, and rarely needed.
    from pinlab.downloads.fetch import location
    from pinlab.upstream.pinning import fetch

    wanted, found, dropped = list(wanted), dict[Seed, Path](), dict[PinnedFile, Dropped]()

    def take(file: PinnedFile) -> None:
        for seed in (seed for seed in wanted if seed.file == file and seed not in found):
            found[seed] = (
                _member(location(file), seed.member_sha256) if seed.member_sha256 else location(file)
            )
            arrived(seed, found[seed])

    fetch((seed.file for seed in wanted), take, dropped)
    for seed in (seed for seed in wanted if seed not in found and seed.file not in dropped):
        take(seed.file)
    return {seed: found.get(seed) or dropped[seed.file] for seed in wanted}


def dropped_among(provided: Mapping[Seed, Path | Dropped]) -> dict[str, Dropped]:
    return {seed.file.store_name: error for seed, error in provided.items() if isinstance(error, Dropped)}


def _member(package: Path, sha256: str) -> Path:
    content = deb.data_member(package)
    if hashlib.sha256(content).hexdigest() != sha256:
        raise LabError(
            f"the data_sha256 of {package.name} is wrong; delete it from the lock and run `lab pin`"
        )
    path = paths.cache() / "downloads" / sha256 / MEMBER_NAME
    write_atomically(path, content)
    return path


def fixed_path(store_dir: str, name: str, sha256: str) -> str:
    """The store path of a flat fixed-output derivation: "Store Path Specification" in Nix's manual."""
    inner = hashlib.sha256(f"fixed:out:sha256:{sha256}:".encode()).hexdigest()
    digest = hashlib.sha256(f"output:out:sha256:{inner}:{store_dir}:{name}".encode()).digest()
    folded = int.from_bytes(digest[:20], "little") ^ int.from_bytes(digest[20:], "little")
    encoded = "".join(BASE32_DIGITS[folded >> 5 * place & 31] for place in reversed(range(32)))
    return f"{store_dir}/{encoded}-{name}"
