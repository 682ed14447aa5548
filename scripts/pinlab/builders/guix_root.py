"""`guix_root.py TREE HOME --[no-]substitutes ARGS...`: runs the pinned `guix ARGS` beside a daemon of its own.

Both see this machine's files, except that /usr is that of TREE and /gnu is under HOME. They run in a PID
namespace whose first process is ours, so the daemon and its builds end with the command, however that ends.
"""

import ctypes
import fcntl
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

_MS_BIND, _MS_REC, _MS_SLAVE = 0x1000, 0x4000, 0x80000
_MNT_DETACH, _PR_SET_PDEATHSIG = 2, 1
_libc = ctypes.CDLL(None, use_errno=True)

# As root, the daemon would want build users. As anyone else, it sandboxes builds in user namespaces.
_ROOT_APPEARS_AS = 1000
_SOCKET = "/.guix-daemon"
_ENVIRONMENT = {
    "GUIX_DAEMON_SOCKET": _SOCKET,
    "GUIX_STATE_DIRECTORY": "/gnu/state",
    "GUIX_LOG_DIRECTORY": "/gnu/log",
    "GUIX_CONFIGURATION_DIRECTORY": "/gnu/config",
    "XDG_CACHE_HOME": "/gnu/cache",
    "TMPDIR": "/gnu/tmp",
    "PATH": "/usr/bin",
    # This machine's /etc/ld.so.cache may name libraries of its own, as in /usr/local.
    "LD_LIBRARY_PATH": f"/usr/lib/{os.uname().machine}-linux-gnu",
    "LC_ALL": "C.UTF-8",
}
_QUERIES = {"-R", "--requisites", "--references", "--referrers", "--derivers", "--list-roots"}
# These would point at another Guix, or at libraries that are not in view.
_FOREIGN = ("GUILE_", "NIX_", "LD_", "LOCPATH", "GUIX_LOCPATH", "GUIX_DATABASE", "GUIX_EXTENSIONS")


def _checked(result: int, what: object) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(what))


def _mount(source: Path | str, target: Path, kind: bytes | None, flags: int) -> None:
    _checked(_libc.mount(os.fsencode(source), bytes(target), kind, ctypes.c_ulong(flags), None), target)


def _show(folder: Path, target: Path) -> None:
    """Puts into `target` each entry of `folder` that it does not have yet."""
    target.mkdir(exist_ok=True)
    for entry in folder.iterdir() if folder.is_dir() else ():
        if os.path.lexists(place := target / entry.name):
            continue
        if entry.is_symlink():
            place.symlink_to(entry.readlink())
        else:
            place.mkdir() if entry.is_dir() else place.touch()
            # What we may not look at, Guix does not need.
            with suppress(PermissionError, FileNotFoundError):
                _mount(entry, place, None, _MS_BIND | _MS_REC)


def _enter_root(tree: Path, home: Path) -> None:
    here, old = Path.cwd(), Path("/.old")
    _mount("none", Path("/"), None, _MS_REC | _MS_SLAVE)
    _mount("root", new := home / "view", b"tmpfs", 0)
    (new / old.name).mkdir()
    _checked(_libc.pivot_root(bytes(new), bytes(new / old.name)), "pivot_root")
    tree, home = (old / path.relative_to("/") for path in (tree, home))
    for folder in ("/proc", "/usr"):
        os.mkdir(folder)
    _mount("proc", Path("/proc"), b"proc", 0)
    _show(home / "root", Path("/"))
    # Guile would keep using a module that it compiled against records that have since changed.
    _mount("compiled", Path("/gnu/cache/guile"), b"tmpfs", 0)
    for folder in ("usr/share", "usr"):
        _show(tree / folder, Path("/", folder))
        _show(old / folder, Path("/", folder))
    for folder in ("bin", "sbin", "lib", "lib64"):
        os.symlink(f"usr/{folder}", f"/{folder}")
    _show(old, Path("/"))
    _checked(_libc.umount2(bytes(old), _MNT_DETACH), old)
    # Guix looks its user up, who may have no line there, or one that only this machine's libraries can find.
    (accounts := Path("/.passwd")).write_text(f"user:x:{os.geteuid()}:{os.getegid()}::/gnu/tmp:/bin/sh\n")
    _mount(accounts, Path("/etc/passwd"), None, _MS_BIND)
    os.chdir(here)


def _status(wait_status: int) -> int:
    code = os.waitstatus_to_exitcode(wait_status)
    return code if code >= 0 else 128 - code


def _listens() -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(_SOCKET) == 0


def _run_with_daemon(substitutes: bool, arguments: list[str]) -> int:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN)}
    environment |= _ENVIRONMENT
    jobs = max(2, os.process_cpu_count() or 1)
    flags = [f"--listen={_SOCKET}", f"--max-jobs={jobs}", "--no-offload", "--discover=no"]
    flags += [] if substitutes else ["--no-substitutes"]
    # Without these two, every output would be hashed and linked once more, and every log compressed.
    flags += ["--disable-deduplication", "--log-compression=none"]
    log = Path(f"{_SOCKET}.log")
    with log.open("w") as file:
        daemon = subprocess.Popen(
            ["guix-daemon", *flags],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    while not _listens():
        if daemon.poll() is not None:
            print(f"lab: the pinned guix-daemon did not start: {log.read_text().strip()}", file=sys.stderr)
            return 1
        time.sleep(0.005)
    client = subprocess.Popen(["guix", *arguments], env=environment)
    # The first process also inherits every orphan.
    while (ended := os.wait())[0] != client.pid:
        pass
    return _status(ended[1])


def main(tree: str, home: str, flag: str, *arguments: str) -> int:
    # A daemon protects what it uses under its process ID, which is not unique here. So `gc` waits its turn.
    lock = os.open(home, os.O_RDONLY)
    collects = "gc" in arguments[:1] and _QUERIES.isdisjoint(arguments)
    fcntl.flock(lock, fcntl.LOCK_EX if collects else fcntl.LOCK_SH)
    user, group = os.geteuid(), os.getegid()
    os.unshare(os.CLONE_NEWUSER | os.CLONE_NEWNS | os.CLONE_NEWPID)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user or _ROOT_APPEARS_AS} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group or _ROOT_APPEARS_AS} {group} 1")
    # An interrupted build leaves its folder.
    for folder in Path(home, "root/gnu/tmp").glob("guix-build-*") if collects else ():
        shutil.rmtree(folder, ignore_errors=True)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if first := os.fork():
        return _status(os.waitpid(first, 0)[1])
    _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    _enter_root(Path(tree), Path(home))
    return _run_with_daemon(flag == "--substitutes", list(arguments))


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except OSError as error:
        sys.exit(f"lab: cannot make a root for the pinned Guix: {error}")
