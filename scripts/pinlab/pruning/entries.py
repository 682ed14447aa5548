"""The cache as things that can be dropped one by one, each with its last use and its size."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pinlab import paths
from pinlab.builders.nix import Nix
from pinlab.errors import LabError

DOWNLOADS, BUILDS, COPIES = "downloads", "builds", "sources and copies"
_PIPED = "piped input"
# `adhoc` is not here: it holds pins, and counts would move without them.
_PATTERNS = {
    DOWNLOADS: ["downloads/*", "indexes/*"],
    "tools": ["tools/*-*/", "bytecode", "mypy"],
    COPIES: ["sources/*", "copies/*/"],
    _PIPED: ["piped/*/"],
    "records": ["records/packed/*.*", "records/packed/graphs/*", "records/unpacked/*/"],
    "guest snapshots": ["guests/*"],
    BUILDS: ["evaluations/*", "reports/*", "nix/*/builds/*"],
}
_COPY_IN_STORE = ("file", "copies", "copies-image")


@dataclass
class Entry:
    path: Path
    kind: str
    used: float
    store_path: str | None = None
    size: int = 0
    is_only_copy: bool = False
    """Nothing here can make it again, and a mirror may have dropped it."""

    @property
    def is_copy(self) -> bool:
        """Of a file that was given to a node."""
        if self.store_path:
            return self.path.name.partition("-")[2] in _COPY_IN_STORE
        return self.path.parent.name == "copies"


def _found(pattern: str) -> Iterator[tuple[Path, float]]:
    for path in paths.cache().resolve().glob(pattern):
        with suppress(FileNotFoundError):
            yield path, path.lstat().st_mtime


def _uses_of_what_is_named(pattern: str) -> dict[str, float]:
    """Each such file lists things, one at the start of each line. Its use is theirs."""
    uses: dict[str, float] = {}
    for file, used in _found(pattern):
        with suppress(FileNotFoundError):
            for name in (line.partition(" ")[0] for line in file.read_text(errors="replace").splitlines()):
                uses[name] = max(used, uses.get(name, 0))
    return uses


def folders() -> list[Entry]:
    archives = _uses_of_what_is_named("records/packed/*.note")
    return [
        Entry(
            path,
            kind,
            max(used, archives.get(path.name.removesuffix(".tar.gz"), 0)),
            # The user's own store has a closure's items too.
            is_only_copy=pattern.startswith(("downloads/", "piped/")) and not any(path.glob("*.nar")),
        )
        for kind, patterns in _PATTERNS.items()
        for pattern in patterns
        for path, used in _found(pattern)
        if path.name != "by-lock"
    ]


def _is_packaged_kernel(tree: Path) -> bool:
    """Debian's, as unpacked. It packs no better than its download, and guests read only what was picked from it."""
    return any(tree.glob("usr/share/bug/linux-image-*"))


def stores(nix: Nix | None) -> list[Entry]:
    """The paths of `nix`, and as one entry each, the other stores that lie in the cache."""
    current = nix.installation.state.resolve() if nix else None
    whole = (found for pattern in ("nix/pinned*", "guix/pinned") for found in _found(pattern))
    entries = [Entry(path, BUILDS, used) for path, used in whole if path != current]
    if nix:
        downloaded = {path.name for path, _ in _found("downloads/*/*")}
        for path, used in nix.roots.last_uses(_uses_of_what_is_named("evaluations/*")).items():
            name = os.path.basename(path).partition("-")[2]
            kind = DOWNLOADS if name in downloaded or name.endswith(".deb") else BUILDS
            entries.append(Entry(nix.real_path(path), COPIES if name in _COPY_IN_STORE else kind, used, path))
            entries[-1].is_only_copy = kind == DOWNLOADS and name not in downloaded
            if name.startswith("linux-") and _is_packaged_kernel(nix.real_path(path)):
                entries[-1].kind = DOWNLOADS
    return entries


def disk_use(places: Sequence[Path]) -> dict[Path, int]:
    """A file that several of them hold counts for the first."""
    done = subprocess.run(
        ["du", "--summarize", "--null", "--block-size=1", "--files0-from=-"],
        input=b"".join(bytes(place) + b"\0" for place in places),
        capture_output=True,
    )
    # It also fails for a file that another command has just removed.
    if done.returncode and not done.stdout:
        raise LabError(f"cannot measure the cache: {os.fsdecode(done.stderr).strip()}")
    lines = (line.partition(b"\t") for line in done.stdout.split(b"\0") if line)
    return {Path(os.fsdecode(name)): int(size) for size, _, name in lines}
