"""Debian's signed indexes: fetched from the mirror, verified, and kept in the cache."""

import functools
import lzma
import os
import subprocess
import sys
import time
import zlib
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from pathlib import Path

from debian.deb822 import Release

from pinlab import paths
from pinlab.architectures import ARCHITECTURES
from pinlab.downloads.fetch import fetch
from pinlab.downloads.mirror import Mirrors, shown
from pinlab.downloads.pace import TransferError
from pinlab.errors import LabError
from pinlab.files import locked, short_key, write_atomically
from pinlab.host import cache_use
from pinlab.pins.lock import PinnedFile
from pinlab.resolver.index import Index

DEBUG_ARCHIVE = "debian-debug"
TIME_FORMAT = "%Y%m%dT%H%M%SZ"
# Seconds for which a cached InRelease is used without asking the mirror.
MAX_AGE = 6 * 3600
# The snapshot archive imports every six hours, and a file outlives its last index by more than a day.
SNAPSHOT_LAG = timedelta(hours=12)


class Unavailable(LabError):
    """No mirror serves the suite."""


class Archive:
    """With `fresh`, the mirror is asked however young the cached indexes are."""

    def __init__(self, mirrors: Mirrors, *, fresh: bool = False) -> None:
        self.mirrors = mirrors
        self.fresh = fresh
        self._releases: dict[str, Release] = {}
        self._indexes: dict[tuple[str, str], Index] = {}
        self._no_debug: dict[str, str] = {}

    def packages(self, suite: str, arch: str) -> Index:
        return self._index("debian", suite, _packages_of(arch))

    def sources(self, suite: str) -> Index:
        return self._index("debian", suite, "main/source/Sources.xz")

    def debug_packages(self, suite: str, arch: str) -> Index | None:
        """None if the mirror doesn't carry the debug archive, as most don't."""
        if suite not in self._no_debug:
            try:
                return self._index(DEBUG_ARCHIVE, f"{suite}-debug", _packages_of(arch))
            except Unavailable as error:
                self._no_debug[suite] = str(error)
        return None

    @property
    def lacks_debug_archive(self) -> bool:
        return bool(self._no_debug)

    def serves(self, file: PinnedFile) -> bool:
        """Whether a mirror still has `file`. One that is down is an error, not a no."""

        def ask(place: str) -> None:
            with self.mirrors.open(place, file.path, "HEAD"):
                pass

        if not self.mirrors.addresses:
            raise LabError("apt knows no Debian mirror to ask which pins it has dropped; set PINLAB_MIRROR")
        for place in self.mirrors.of_archive(file.archive):
            try:
                self.mirrors.pace(place).retrying(functools.partial(ask, place), patient=True)
                return True
            except TransferError as error:
                if not error.refused:
                    raise LabError(f"cannot ask {shown(place)} for {file.store_name}: {error}") from error
        return False

    def _index(self, archive: str, suite: str, name: str) -> Index:
        if (suite, name) not in self._indexes:
            if suite not in self._releases:
                self._releases[suite] = self._release(archive, suite)
            release = self._releases[suite]
            entry = next((entry for entry in release["SHA256"] if entry["name"] == name), None)
            if entry is None:
                raise LabError(f"the mirror's {suite} has no {name}; set PINLAB_MIRROR to a full mirror")
            published = parsedate_to_datetime(str(release["Date"]))
            snapshot = (published + SNAPSHOT_LAG).strftime(TIME_FORMAT)
            file = PinnedFile(f"dists/{suite}/{name}", entry["sha256"], int(entry["size"]), snapshot, archive)
            with locked(self._folder(suite) / "lock"):
                self._indexes[suite, name] = Index(self._text_of(file, suite), snapshot)
        return self._indexes[suite, name]

    def _text_of(self, file: PinnedFile, suite: str) -> bytes:
        """Decompressing takes a second, so the text is cached, under a name that shows any damage."""
        folder, kind = self._folder(suite), Path(file.path).parent.name
        for cached in folder.glob(f"{kind}-*"):
            text = cached.read_bytes()
            if cached.name == f"{kind}-{file.sha256}-{zlib.crc32(text)}":
                return text
            cached.unlink()
        try:
            [compressed] = fetch([file], self.mirrors)
        except LabError:
            # The mirror may have moved on since we cached its InRelease.
            (folder / "InRelease").unlink(missing_ok=True)
            raise
        text = lzma.decompress(compressed.read_bytes())
        write_atomically(folder / f"{kind}-{file.sha256}-{zlib.crc32(text)}", text)
        compressed.unlink()
        return text

    def _release(self, archive: str, suite: str) -> Release:
        cached = self._folder(suite) / "InRelease"
        usable = cached.exists() and not self.fresh
        if usable and time.time() - cached.stat().st_mtime < MAX_AGE:
            with suppress(LabError):  # A damaged copy is fetched again.
                return _verified(cached.read_bytes(), suite)
        now = datetime.now(UTC).strftime(TIME_FORMAT)
        causes = ""
        places = self.mirrors.of_archive(archive) or self.mirrors.snapshots(archive, now)
        for place in places:
            ask = functools.partial(self._in_release, place, suite)
            try:
                signed = self.mirrors.pace(place).retrying(ask, patient=place == places[-1] and not usable)
            except TransferError as error:
                causes += f"\n  {shown(place)}: {error}"
                continue
            release = _verified(signed, suite)
            write_atomically(cached, signed)
            return release
        if usable:
            return _verified(cached.read_bytes(), suite)
        raise Unavailable(
            f"cannot fetch the index of {suite}{causes}\n"
            "Check the network, or set PINLAB_MIRROR to a Debian mirror that carries it."
        )

    def _in_release(self, place: str, suite: str) -> bytes:
        return b"".join(self.mirrors.chunks(place, f"dists/{suite}/InRelease"))

    def _folder(self, suite: str) -> Path:
        cache_use.mark(indexes := paths.cache() / "indexes" / short_key(*self.mirrors.addresses))
        return indexes / suite


def _packages_of(arch: str) -> str:
    return f"main/binary-{ARCHITECTURES[arch].debian}/Packages.xz"


def _verified(signed: bytes, suite: str) -> Release:
    """The signed part of an InRelease file. Valid-Until is not enforced: pins may well be old."""
    keyring = os.environ.get("PINLAB_KEYRING") or f"{sys.prefix}/share/keyrings/debian-archive-keyring.gpg"
    command = [f"{sys.prefix}/bin/gpgv", "--keyring", os.path.abspath(keyring), "--status-fd=2", "--output=-"]
    done = subprocess.run(command, input=signed, capture_output=True)
    # As for apt, one good signature will do: the others may be by keys newer or older than the keyring.
    verdicts = {line.split()[1] for line in done.stderr.splitlines() if line.startswith(b"[GNUPG:] ")}
    if b"GOODSIG" not in verdicts or verdicts & {b"BADSIG", b"ERROR"}:
        raise LabError(
            f"the mirror's index of {suite} has no good signature by a key in {keyring}. "
            "Try another mirror (PINLAB_MIRROR), or a newer keyring (PINLAB_KEYRING)."
        )
    release = Release(done.stdout)
    if suite not in (release.get("Codename"), release.get("Suite")):
        raise LabError(f"asked for {suite}, the mirror served {release.get('Codename')}; try another mirror")
    return release
