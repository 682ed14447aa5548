"""Chooses a Guix: the user's own, a pinned one that keeps everything in the cache, or `guix time-machine`."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from pinlab import paths
from pinlab.errors import InputError, LabError, unknown
from pinlab.files import short_key, write_atomically
from pinlab.host import cache_use, namespaces
from pinlab.pins import lock, requirements
from pinlab.tools import trees

KINDS = ("system", "pinned", "time-machine")
CHANNELS = paths.ROOT / "channels.scm"
_PROBE_SECONDS = 20


@dataclass(frozen=True)
class Installation:
    kind: str  # A value of $PINLAB_GUIX.
    command: tuple[str, ...]  # What stands for `guix` on a command line.
    state: Path  # Ours, in the cache: GC roots and build logs.
    version: str
    commit: str | None  # Of Guix's channel, where that is known.
    store_root: Path = Path("/")  # What store paths are relative to on this file system.


def choice() -> str:
    setting = os.environ.get("PINLAB_GUIX")
    if setting and setting not in KINDS:
        raise InputError(f"PINLAB_GUIX: {unknown('Guix', setting, KINDS)}")
    return setting or ("system" if shutil.which("guix") else "pinned")


def find() -> Installation:
    kind = choice()
    if kind == "time-machine":
        return _time_machine(os.environ.get("PINLAB_GUIX_CHANNEL") or _channel("url"))
    return _system() if kind == "system" else pinned()


def _channel(field: str) -> str:
    found = re.search(rf'\({field}\s+"([^"]+)"', CHANNELS.read_text()) if CHANNELS.exists() else None
    if not found:
        raise InputError(f"{CHANNELS} gives no {field} for Guix; restore the file from git")
    return found[1]


def _system() -> Installation:
    program = shutil.which("guix")
    if program is None:
        raise InputError("PINLAB_GUIX is 'system', but guix is not on PATH; install Guix, or unset it")
    shown = subprocess.run([program, "--version"], capture_output=True, text=True, errors="replace")
    if shown.returncode or not shown.stdout.split():
        raise LabError(
            f"your Guix does not work: {shown.stderr.strip()}\nMend it, or set PINLAB_GUIX=pinned."
        )
    # One that `guix pull` made gives its commit as its version.
    version = shown.stdout.strip().splitlines()[0].split()[-1]
    commit = version if re.fullmatch("[0-9a-f]{40}", version) else None
    return Installation("system", (program,), paths.cache() / "guix/system", version, commit)


def _trust_compiled_files(tree: Path) -> None:
    """Guile passes over a compiled file that is older than its source."""
    for source in tree.glob("usr/share/guile/**/*.scm"):
        os.utime(source, (1, 1))


def pinned(substitutes: bool = False) -> Installation:
    if paths.ROOT.is_relative_to("/gnu"):
        raise InputError(
            "this lab is in /gnu/store, where the pinned Guix has a store of its own; "
            "set PINLAB_GUIX=system, or use scripts/lab in a checkout"
        )
    if not namespaces.usable():
        cause, fix = namespaces.cause_and_fix()
        raise LabError(f"the pinned Guix cannot make its root: {cause}. To fix that, {fix}.")
    tree, home = trees.root_of("guix", _trust_compiled_files), paths.cache().resolve() / "guix/pinned"
    cache_use.mark(home)
    for folder in ("view", *(f"root/gnu/{name}" for name in ("store", "state", "log", "cache/guile", "tmp"))):
        (home / folder).mkdir(parents=True, exist_ok=True)
    # The keys of Guix's own substitute servers.
    if not (keys := home / "root/gnu/config/acl").exists():
        write_atomically(keys, (tree / "etc/guix/acl").read_bytes())
    launcher = (sys.executable, "-I", "-S", str(Path(__file__).with_name("guix_root.py")))
    flag = "--substitutes" if substitutes else "--no-substitutes"
    guix = next(ref for ref in requirements.package_set("guix") if ref.name == "guix")
    version = lock.of_host(guix.suite)["packages"]["guix"]["version"]
    command = (*launcher, str(tree), str(home), flag)
    return Installation("pinned", command, home, version, _channel("commit"), home / "root")


def _why_unreachable(url: str, guix: Installation) -> str | None:
    """Asks with Guix's own Git library, so the answer is the one that `time-machine` would get."""
    probe = Path(__file__).with_name("guix-probe.scm")
    try:
        done = subprocess.run(
            [*guix.command, "repl", "--", str(probe), url],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PROBE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"no answer in {_PROBE_SECONDS} s"
    return (done.stderr.strip().splitlines() or ["no reason given"])[-1] if done.returncode else None


@functools.cache
def _time_machine(url: str) -> Installation:
    # Without substitutes, the time machine would compile Guix and all that it needs from the bootstrap seeds.
    base = _system() if shutil.which("guix") else pinned(substitutes=True)
    if cause := _why_unreachable(url, base):
        fallback = pinned()
        print(
            f"lab: Guix's channel cannot be reached ({cause}), so the pinned Guix {fallback.version} "
            "is used in place of `guix time-machine`.",
            file=sys.stderr,
        )
        return fallback
    channels = CHANNELS
    if url != _channel("url"):
        text = CHANNELS.read_text().replace(f'"{_channel("url")}"', json.dumps(url, ensure_ascii=False))
        write_atomically(channels := base.state / f"channels-{short_key(text)}.scm", text.encode())
    command = (*base.command, "time-machine", "-C", str(channels), "--")
    commit = _channel("commit")
    return replace(base, kind="time-machine", command=command, version=commit, commit=commit)
