"""Brings pinned files into the cache: in parallel, hash-checked, from a mirror or the snapshot archive."""

import functools
import hashlib
import queue
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from pinlab import paths
from pinlab.downloads.mirror import Mirrors, TransferError, retrying, shown
from pinlab.errors import LabError
from pinlab.files import locked, sha256_of
from pinlab.host import cache_use
from pinlab.pins.lock import PinnedFile
from pinlab.progress import Progress, counted

CONNECTIONS = 6
# Bytes a second. A slower transfer counts as stalled, or a trickle could hold a run for days.
SLOWEST_RATE = 2000


def location(file: PinnedFile) -> Path:
    """Nix and Guix name a store item after the file, so the hash goes into the folder's name."""
    return paths.cache() / "downloads" / file.sha256 / file.store_name


def fetch(
    files: Iterable[PinnedFile],
    mirrors: Mirrors | None = None,
    arrived: Callable[[PinnedFile], None] = lambda _: None,
) -> list[Path]:
    """The cached copies of `files`, in order. Missing and damaged ones are downloaded, the first ones first."""
    files, missing = list(files), list[PinnedFile]()
    cache_use.mark(*(location(file).parent for file in files))
    for file in dict.fromkeys(files):
        arrived(file) if is_intact(file) else missing.append(file)
    if missing:
        _Downloads(missing, mirrors or Mirrors.find(), arrived).run()
    return [location(file) for file in files]


def is_intact(file: PinnedFile) -> bool:
    return location(file).is_file() and sha256_of(location(file)) == file.sha256


class _Stopped(Exception):
    """Another download failed, or the user interrupted."""


class _Downloads:
    def __init__(
        self, files: list[PinnedFile], mirrors: Mirrors, arrived: Callable[[PinnedFile], None]
    ) -> None:
        self.waiting: queue.SimpleQueue[PinnedFile] = queue.SimpleQueue()
        for file in files:
            self.waiting.put(file)
        self.outcomes: queue.SimpleQueue[Exception | None] = queue.SimpleQueue()
        self.mirrors, self.arrived = mirrors, arrived
        self.received = dict.fromkeys(files, 0)
        self.stop = threading.Event()
        # Places that failed in spite of retries go last, so that each file doesn't wait for them anew.
        self.ailing: set[str] = set()

    def run(self) -> None:
        total, left = sum(file.size for file in self.received) / 1e6, len(self.received)
        with Progress() as progress:
            progress.say(f"Fetching {counted(left, 'file')}, {total:.1f} MB")
            # Daemon threads, unlike an executor's, don't make Ctrl-C wait for a stalled connection.
            for _ in range(min(CONNECTIONS, left)):
                threading.Thread(target=self._work, daemon=True).start()
            try:
                while left:
                    with suppress(queue.Empty):
                        if error := self.outcomes.get(timeout=0.1):
                            raise error
                        left -= 1
                    received = sum(self.received.values()) / 1e6
                    progress.status(f"{received:.0f} of {total:.0f} MB, {counted(left, 'file')} left")
            finally:
                self.stop.set()

    def _work(self) -> None:
        try:
            while True:
                self._fetch(file := self.waiting.get_nowait())
                self.arrived(file)
                self.outcomes.put(None)
        except (queue.Empty, _Stopped):
            return
        except Exception as error:
            self.outcomes.put(error)

    def _fetch(self, file: PinnedFile) -> None:
        try:
            with locked(location(file).with_name(".lock")):
                if not is_intact(file):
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
        fix = "Check the network, or set PINLAB_MIRROR to a Debian mirror that works."
        if any(error.refused for error in failures.values()):
            fix = "If the mirror has dropped this version, `lab pin --refresh` pins the current one."
        causes = "".join(f"\n  {shown(place)}: {error}" for place, error in failures.items())
        raise LabError(f"cannot fetch {file.store_name}{causes or ': no mirror is known'}\n{fix}")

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
