"""Booted guests, kept in the cache. A snapshot is a folder with QEMU's `state` and the guest's `disk.img`."""

import errno
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from pinlab import paths
from pinlab.backends.errors import GuestFailure
from pinlab.backends.vm.guest import DEVICES, VmGuest
from pinlab.files import short_key
from pinlab.host import cache_use


def place(start_script: str, own_files: object) -> Path:
    """The script names the hardware and, by their store paths, all that is on the disks."""
    return paths.cache() / "guests" / short_key(start_script, DEVICES, repr(own_files))


def _copy_sparse(source: Path, target: Path) -> None:
    with source.open("rb", buffering=0) as reader, target.open("wb") as writer:
        writer.truncate(source.stat().st_size)
        end = 0
        while True:
            try:
                start = reader.seek(end, os.SEEK_DATA)
            except OSError as error:
                if error.errno == errno.ENXIO:
                    return
                raise
            end = min(reader.seek(start, os.SEEK_HOLE), start + (16 << 20))
            writer.seek(start)
            writer.write(os.pread(reader.fileno(), end - start, start))


def _migrate(guest: VmGuest, command: str, link: str, file: Path) -> None:
    # QEMU splits a file's address at commas, so it is given a plain name in its own folder.
    (guest.state / link).unlink(missing_ok=True)
    (guest.state / link).symlink_to(file)
    guest.qmp.call("migrate-set-parameters", **{"max-bandwidth": 1 << 40})
    guest.qmp.call(command, uri=f"file:{link}")
    while (progress := guest.qmp.call("query-migrate")).get("status") != "completed":
        if progress.get("status") == "failed":
            raise GuestFailure(progress.get("error-desc", "QEMU gave no reason"))
        time.sleep(0.01)


def save(guest: VmGuest, snapshot: Path) -> None:
    """The guest must have no 9p share mounted. It goes on running."""
    snapshot.parent.mkdir(parents=True, exist_ok=True)
    work = Path(tempfile.mkdtemp(prefix=".", dir=snapshot.parent))
    guest.qmp.call("stop")
    try:
        _migrate(guest, "migrate", "saved", work / "state")
        _copy_sparse(guest.state / "disk.img", work / "disk.img")
        with suppress(OSError):  # Another `lab vm` was faster.
            work.rename(snapshot)
    finally:
        shutil.rmtree(work, ignore_errors=True)
        guest.qmp.call("cont")


def restore(guest: VmGuest, snapshot: Path) -> bool:
    """False if there is no such snapshot. A damaged one is deleted."""
    cache_use.mark(snapshot)
    if not snapshot.is_dir():
        return False
    try:
        _copy_sparse(snapshot / "disk.img", guest.state / "disk.img")
        guest.start(options="-incoming defer")
        _migrate(guest, "migrate-incoming", "restored", snapshot / "state")
        guest.qmp.call("cont")
    except (GuestFailure, OSError):
        guest.release()
        (guest.state / "disk.img").unlink(missing_ok=True)
        shutil.rmtree(snapshot, ignore_errors=True)
        return False
    guest.connected = True
    return True
