"""Files on their way to and from a guest, as tar archives."""

import io
import tarfile
from pathlib import Path

from pinlab.driver.errors import RequestedAssertionFailed


def pack(source: Path) -> bytes:
    """Without owners or dates, which would make a run depend on the host."""

    def plain(member: tarfile.TarInfo) -> tarfile.TarInfo:
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=1, mode=member.mode | 0o200)

    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as tar:
        tar.add(source, source.name, filter=plain)
    return packed.getvalue()


def unpack(archive: bytes, folder: Path) -> None:
    """Takes files and folders only, and nothing that would land outside `folder`."""

    def data_only(member: tarfile.TarInfo, destination: str) -> tarfile.TarInfo | None:
        if member.issparse():  # A few bytes could stand for terabytes.
            raise tarfile.TarError(f"{member.name!r} is a sparse file")
        return tarfile.data_filter(member, destination) if member.isfile() or member.isdir() else None

    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:") as tar:
            tar.extractall(folder, filter=data_only)
    except tarfile.TarError as error:
        raise RequestedAssertionFailed(f"the guest sent a bad archive: {error}") from None


def inside(folder: Path, relative: str) -> Path:
    path = folder / relative
    if not path.resolve().is_relative_to(folder.resolve()):
        raise RequestedAssertionFailed(f"'{relative}' lies outside the output folder")
    return path
