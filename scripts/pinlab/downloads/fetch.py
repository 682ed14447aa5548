"""Brings pinned files into the cache: in parallel, hash-checked, from a mirror or the snapshot archive."""

import functools
import queue
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from pinlab import paths
from pinlab.downloads.mirror import CONNECTIONS, Mirrors, shown
from pinlab.downloads.pace import Pace, TransferError
from pinlab.errors import Dropped, LabError
from pinlab.files import locked, sha256_of
from pinlab.host import cache_use
from pinlab.pins.lock import PinnedFile
from pinlab.progress import Progress, counted

# Bytes a second. A slower transfer counts as stalled, or a trickle could hold a run for days.
SLOWEST_RATE = 2000
_GOOD_PART = 1 << 16


def location(file: PinnedFile) -> Path:
    """Nix and Guix name a store item after the file, so the hash goes into the folder's name."""
    return paths.cache() / "downloads" / file.sha256 / file.store_name


def fetch(
    files: Iterable[PinnedFile],
    mirrors: Mirrors | None = None,
    arrived: Callable[[PinnedFile], None] = lambda _: None,
    dropped: dict[PinnedFile, Dropped] | None = None,
) -> list[Path]:
    """The cached copies of `files`, in order. Missing and damaged ones are downloaded, the first ones first.

    With `dropped`, a file that no server has is entered there, and the others are still fetched.
    """
    files, missing = list(files), list[PinnedFile]()
    cache_use.mark(*(location(file).parent for file in files))
    for file in dict.fromkeys(files):
        arrived(file) if is_intact(file) else missing.append(file)
    if missing:
        _Downloads(missing, mirrors or Mirrors.find(), arrived, dropped).run()
    return [location(file) for file in files]


def is_intact(file: PinnedFile) -> bool:
    return location(file).is_file() and sha256_of(location(file)) == file.sha256


class _Stopped(Exception):
    """Another download failed, or the user interrupted."""


class _Downloads:
    def __init__(
        self,
        files: list[PinnedFile],
        mirrors: Mirrors,
        arrived: Callable[[PinnedFile], None],
        dropped: dict[PinnedFile, Dropped] | None,
    ) -> None:
        self.waiting: queue.SimpleQueue[PinnedFile] = queue.SimpleQueue()
        for file in files:
            self.waiting.put(file)
        self.outcomes: queue.SimpleQueue[Exception | None] = queue.SimpleQueue()
        self.mirrors, self.arrived, self.dropped = mirrors, arrived, dropped
        self.received = dict.fromkeys(files, 0)
        self.stop = threading.Event()
        # Places that failed in spite of retries go last, so that each file doesn't wait for them anew.
        self.ailing: dict[Pace, TransferError] = {}

    def run(self) -> None:
        total, left = sum(file.size for file in self.received) / 1e6, len(self.received)
        with Progress() as progress:
            slow = self.mirrors.snapshot_archive and not self.mirrors.addresses
            advice = ", from the slow snapshot archive; PINLAB_MIRROR names a faster mirror" if slow else ""
            progress.say(f"Fetching {counted(left, 'file')}, {total:.1f} MB{advice}")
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
                try:
                    self._fetch(file := self.waiting.get_nowait())
                except Dropped as error:
                    if self.dropped is None:
                        raise
                    self.dropped[file] = error
                else:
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
        places.sort(key=lambda place: self.mirrors.pace(place) in self.ailing)
        failures: dict[str, TransferError] = {}
        for place in places:
            pace = self.mirrors.pace(place)
            if pace in self.ailing and not pace.answered:
                failures[place] = self.ailing[pace]
                continue
            try:
                pace.retrying(functools.partial(self._download, place, file), patient=place == places[-1])
                return
            except TransferError as error:
                failures[place] = error
                if not error.refused:
                    self.ailing[pace] = error
        causes = "".join(f"\n  {shown(place)}: {error}" for place, error in failures.items())
        problem = f"cannot fetch {file.store_name}{causes or ': no mirror is known'}"
        if any(error.refused for error in failures.values()):
            raise Dropped(
                f"{problem}\nIf the mirror has dropped this version, `lab pin --refresh` pins the current one."
            )
        raise LabError(f"{problem}\nCheck the network, or set PINLAB_MIRROR to a Debian mirror that works.")

    def _download(self, place: str, file: PinnedFile) -> None:
        # The lock makes this name ours. What an earlier attempt or run left in it is continued.
        partial = location(file).with_name(".partial")
        had = partial.stat().st_size if partial.exists() else 0
        try:
            if had < file.size:
                self._append(place, file, partial, had)
            if (digest := sha256_of(partial)) != file.sha256:
                raise TransferError(f"wrong bytes: SHA-256 {digest}, pinned {file.sha256}")
        except TransferError as error:
            size = partial.stat().st_size
            if not size or not (error.passing or error.refused):
                partial.unlink()
            error.advanced = error.passing and size - had >= min(file.size / 8, _GOOD_PART)
            raise
        partial.replace(location(file))

    def _append(self, place: str, file: PinnedFile, partial: Path, had: int) -> None:
        size, start = had, time.monotonic()
        if self.stop.is_set():
            raise _Stopped
        with partial.open("ab") as output:
            for chunk in self.mirrors.chunks(place, file.path, had):
                self.received[file] = size = size + len(chunk)
                if self.stop.is_set():
                    raise _Stopped
                if size > file.size:
                    raise TransferError(f"wrong bytes: more than the pinned {file.size}")
                if time.monotonic() - start > self.mirrors.timeout + (size - had) / SLOWEST_RATE:
                    raise TransferError(f"slower than {SLOWEST_RATE} bytes a second")
                output.write(chunk)
        if size < file.size:
            raise TransferError(f"cut short at {size} of {file.size} bytes", passing=True)
