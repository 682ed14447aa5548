"""Brings pinned files into the cache: in parallel, hash-checked, from a mirror or the snapshot archive."""

import functools
import hashlib
import threading
import time
from collections.abc import Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

from pinlab import paths
from pinlab.errors import LabError
from pinlab.host.files import locked, sha256_of
from pinlab.host.mirror import Mirrors, TransferError, retrying, shown
from pinlab.host.progress import Progress, counted
from pinlab.pins.lock import PinnedFile

CONNECTIONS = 6
# Bytes a second. A slower transfer counts as stalled, or a trickle could hold a run for days.
SLOWEST_RATE = 2000


def location(file: PinnedFile) -> Path:
    """Nix and Guix name a store item after the file, so the hash goes into the folder's name."""
    return paths.cache() / "downloads" / file.sha256 / file.store_name


def fetch(files: Iterable[PinnedFile], mirrors: Mirrors | None = None) -> list[Path]:
    """The cached copies of `files`, in order. Missing and damaged ones are downloaded."""
    files = list(files)
    missing = [file for file in {location(f): f for f in files}.values() if not _intact(file)]
    if missing:
        _Downloads(missing, mirrors or Mirrors.find()).run()
    return [location(file) for file in files]


def _intact(file: PinnedFile) -> bool:
    return location(file).is_file() and sha256_of(location(file)) == file.sha256


class _Stopped(Exception):
    """Another download failed, or the user interrupted."""


class _Downloads:
    def __init__(self, files: list[PinnedFile], mirrors: Mirrors) -> None:
        self.files = sorted(files, key=lambda file: -file.size)
        self.mirrors = mirrors
        self.received = dict.fromkeys(files, 0)
        self.stop = threading.Event()
        # Places that failed in spite of retries go last, so that each file doesn't wait for them anew.
        self.ailing: set[str] = set()

    def run(self) -> None:
        total = sum(file.size for file in self.files) / 1e6
        pool = ThreadPoolExecutor(CONNECTIONS)
        with Progress() as progress:
            progress.say(f"Fetching {counted(len(self.files), 'file')}, {total:.1f} MB")
            try:
                pending = {pool.submit(self._fetch, file) for file in self.files}
                report = progress.status if progress.interactive else progress.say
                while pending:
                    done, pending = wait(pending, 0.1 if progress.interactive else 10, FIRST_EXCEPTION)
                    for download in done:
                        download.result()
                    if pending:
                        received = sum(self.received.values()) / 1e6
                        report(f"  {received:.0f} of {total:.0f} MB, {counted(len(pending), 'file')} left")
            finally:
                self.stop.set()
                pool.shutdown(wait=False, cancel_futures=True)

    def _fetch(self, file: PinnedFile) -> None:
        try:
            with locked(location(file).with_name(".lock")):
                if not _intact(file):
                    self._try_each_place(file)
        except OSError as error:
            raise LabError(
                f"cannot write {location(file)}: {error.strerror}. Make room there, or set PINLAB_CACHE."
            ) from error

    def _try_each_place(self, file: PinnedFile) -> None:
        places = self.mirrors.of_archive(file.archive) + self.mirrors.snapshots(file.archive, file.snapshot)
        failures: dict[str, TransferError] = {}
        for place in sorted(places, key=lambda place: place in self.ailing):
            try:
                retrying(functools.partial(self._download, place, file))
                return
            except TransferError as error:
                failures[place] = error
                if not error.refused:
                    self.ailing.add(place)
        mend = "Check the network, or set PINLAB_MIRROR to a Debian mirror that works."
        if any(error.refused for error in failures.values()):
            mend = "If the mirror has dropped this version, `lab pin --refresh` pins the current one."
        causes = "".join(f"\n  {shown(place)}: {error}" for place, error in failures.items())
        raise LabError(f"cannot fetch {file.store_name}{causes or ': no mirror is known'}\n{mend}")

    def _download(self, place: str, file: PinnedFile) -> None:
        # The lock makes this name ours, and the next run overwrites what a killed one left.
        partial = location(file).with_name(".partial")
        digest, size, start = hashlib.sha256(), 0, time.monotonic()
        try:
            if self.stop.is_set():
                raise _Stopped
            with partial.open("wb") as output:
                for chunk in self.mirrors.chunks(place, file.path):
                    self.received[file] = size = size + len(chunk)
                    if self.stop.is_set():
                        raise _Stopped
                    if size > file.size:
                        raise TransferError(f"wrong bytes: more than the pinned {file.size}")
                    if time.monotonic() - start > self.mirrors.timeout + size / SLOWEST_RATE:
                        raise TransferError(f"slower than {SLOWEST_RATE} bytes a second")
                    digest.update(chunk)
                    output.write(chunk)
            if size < file.size:
                raise TransferError(f"cut short at {size} of {file.size} bytes")
            if digest.hexdigest() != file.sha256:
                raise TransferError(f"wrong bytes: SHA-256 {digest.hexdigest()}, pinned {file.sha256}")
            partial.replace(location(file))
        finally:
            partial.unlink(missing_ok=True)
