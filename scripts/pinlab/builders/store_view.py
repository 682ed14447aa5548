"""Shows this process a private store at /nix/store, where the machine has none.

Nix's profiles need that. And to run a program from a store that lies elsewhere, Nix would use chroot(2), in
which the kernel allows no user namespace: a `lab` started so could neither sandbox builds nor use `native`.
"""

import ctypes
import os
from pathlib import Path

_MS_BIND, _MS_REC, _MS_SLAVE = 0x1000, 0x4000, 0x80000
_MNT_DETACH = 2
_libc = ctypes.CDLL(None, use_errno=True)


def _checked(result: int, what: object) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(what))


def _mount(source: Path | str, target: Path, kind: bytes | None, flags: int) -> None:
    _checked(_libc.mount(os.fsencode(source), bytes(target), kind, ctypes.c_ulong(flags), None), target)


def enter(store: Path, store_dir: str, scratch: Path) -> None:
    """Moves to a root that shows all that the real one does. `scratch` is any folder; it is not changed."""
    here, user, group = Path.cwd(), os.geteuid(), os.getegid()
    try:
        os.unshare(os.CLONE_NEWNS)
    except PermissionError:
        os.unshare(os.CLONE_NEWUSER | os.CLONE_NEWNS)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    _mount("none", Path("/"), None, _MS_REC | _MS_SLAVE)
    _mount("root", scratch, b"tmpfs", 0)
    scratch.chmod(0o755)
    (scratch / ".old").mkdir()
    _checked(_libc.pivot_root(bytes(scratch), bytes(scratch / ".old")), "pivot_root")
    Path(store_dir).mkdir(parents=True)
    for entry in Path("/.old").iterdir():
        target = Path("/", entry.name)
        if entry.is_symlink():
            target.symlink_to(entry.readlink())
        elif not target.exists():
            target.mkdir() if entry.is_dir() else target.touch()
            _mount(entry, target, None, _MS_BIND | _MS_REC)
    _checked(_libc.umount2(b"/.old", _MNT_DETACH), "/.old")
    os.rmdir("/.old")
    _mount(store, Path(store_dir), None, _MS_BIND)
    os.chdir(here)
