"""Readies the store for a command line of the user's own, as `lab nix` and `lab guix` pass it on."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from pinlab import paths
from pinlab.architectures import HOST
from pinlab.builders.guix import Guix
from pinlab.builders.nix import Nix
from pinlab.errors import Dropped
from pinlab.pins import lock
from pinlab.progress import counted
from pinlab.roots import MARKER

_LOCAL = re.compile(r"(?:path:|git\+file:(?://)?)([^?#]+).*|([./][^#]*).*")


def prepare_nix(nix: Nix, arguments: Sequence[str]) -> None:
    own = list(arguments[: arguments.index("--")] if "--" in arguments else arguments)
    flakes = {word: folder for word in own if (folder := _flake_in(word))}
    dropped = nix.seed([*lock.for_any_command(), *_locks_of(list(flakes.values()))])
    _refuse_what_needs(dropped, lambda: _planned_by_nix(nix, own, list(flakes) or ["."]))


def prepare_guix(guix: Guix, arguments: Sequence[str]) -> None:
    def planned() -> str:
        if arguments[0] != "build":
            return ""
        command = guix.command(*arguments, "--dry-run")
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace").stderr

    _refuse_what_needs(guix.seed(lock.for_any_command()), planned)


def _flake_in(word: str) -> Path | None:
    """The folder of the flake that `word` names on this machine. As in Nix, a path may be below it."""
    if not (found := _LOCAL.fullmatch(word)):
        return None
    start = Path(unquote(found[1]) if found[1] else found[2].partition("?")[0])
    if inner := re.search(r"[?&]dir=([^&#]+)", word):
        start /= unquote(inner[1])
    if not os.path.isdir(start := start.resolve()):
        return None
    return next((folder for folder in (start, *start.parents) if os.path.isfile(folder / "flake.nix")), None)


def _locks_of(flakes: list[Path]) -> list[lock.Lock]:
    """Of those that are labs, or other checkouts of pinlab."""
    labs = [one for one in flakes if (one / MARKER).exists() or (one / "scripts/pinlab").is_dir()]
    found = [document for lab in labs for document in lock.read_all(lab / lock.RELATIVE).values()]
    own = lock.read(lock.UPSTREAM, paths.ROOT / lock.RELATIVE)
    return lock.for_guests((document for document in found if document != own), ())


def _planned_by_nix(nix: Nix, arguments: list[str], flakes: list[str]) -> str:
    """What Nix says that it would build."""

    def said(*line: str) -> subprocess.CompletedProcess[str]:
        return nix.run(line, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")

    if "build" in arguments:
        return said("nix", *arguments, "--dry-run").stderr
    if "check" in arguments and "--no-build" not in arguments:
        paths_of = "checks: map (check: check.drvPath) (builtins.attrValues checks)"
        checks = said("nix", "eval", "--json", f"{flakes[0]}#checks.{HOST.name}-linux", "--apply", paths_of)
        return said("nix-store", "--realise", "--dry-run", *json.loads(checks.stdout or "[]")).stderr
    if {"run", "shell", "install"}.intersection(arguments):
        return said("nix", "build", "--dry-run", *flakes).stderr
    return ""


def _refuse_what_needs(dropped: Mapping[str, Dropped], planned: Callable[[], str]) -> None:
    """The builder would ask the snapshot archive, whatever $PINLAB_SNAPSHOT says."""
    if not dropped:
        return
    plan = planned()
    for name, error in dropped.items():
        if f"-{name}.drv" in plan:
            raise error
    print(
        f"lab: warning: no server has {counted(len(dropped), 'pinned file')}, such as {min(dropped)}. "
        "`lab pin --refresh` pins the current ones.",
        file=sys.stderr,
    )
