"""The linters. Those that Debian has are pinned; `.ci/run` installs the others. C is checked as it is built."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from pinlab import paths
from pinlab.checks import guile
from pinlab.checks.tally import Tally
from pinlab.host import namespaces

DEV = str(paths.ROOT / "scripts/dev")
_NOT_OURS = ("lab-results", "__pycache__")


def own_files() -> list[str]:
    found = []
    for folder, folders, names in os.walk(paths.ROOT):
        folders[:] = [name for name in folders if name not in _NOT_OURS and (name == ".ci" or name[0] != ".")]
        found += [path for name in names if not (path := Path(folder, name)).is_symlink()]
    return sorted(str(path.relative_to(paths.ROOT)) for path in found)


def _is_shell(name: str) -> bool:
    with (paths.ROOT / name).open("rb") as file:
        return name.endswith(".sh") or bool(re.match(rb"#!.*\b(ba)?sh\b", file.readline(100)))


def _typed_apart(files: list[str]) -> list[list[str]]:
    """Python outside the package, a folder at a time, since each folder's modules import each other by name."""
    folders: dict[str, list[str]] = {}
    for name in files:
        if (
            name.endswith(".py")
            and name.startswith(("modules/", "tests/scenarios/"))
            and Path(name).name != "script.py"
        ):
            folders.setdefault(os.path.dirname(name), []).append(name)
    return list(folders.values())


def run(tally: Tally, require_all: bool) -> None:
    files = own_files()
    nix = [name for name in files if name.endswith(".nix")]
    mypy = [DEV, "mypy", "--strict", "--cache-dir", str(paths.cache() / "mypy")]
    commands = {
        "pins match the declarations": [str(paths.ROOT / "scripts/lab"), "pin", "--check"],
        "ruff check": ["ruff", "check", "--no-cache"],
        "ruff format": ["ruff", "format", "--no-cache", "--check"],
        "import layers": ["lint-imports", "--no-cache"],
        "mypy": [*mypy, "scripts"],
        **{f"mypy {os.path.dirname(some[0])}": [*mypy, *some] for some in _typed_apart(files)},
        "shellcheck": [DEV, "shellcheck", "--external-sources", *filter(_is_shell, files)],
        "statix": ["statix", "check"],
        "deadnix": ["deadnix", "--fail", *nix],
        "nixpkgs-fmt": ["nixpkgs-fmt", "--check", *nix],
    }
    environment = os.environ | {"PYTHONPATH": str(paths.ROOT / "scripts")}  # For lint-imports.
    for name, command in commands.items():
        if shutil.which(command[0]):
            done = subprocess.run(
                command, cwd=paths.ROOT, env=environment, capture_output=True, text=True, errors="replace"
            )
            tally.add(name, done.stdout + done.stderr if done.returncode else None)
        elif require_all:
            tally.add(name, f"{command[0]} is not installed")
        else:
            tally.skip(name, "not installed; .ci/run shows how")
    scheme = [
        paths.ROOT / name
        for name in files
        if name.endswith(".scm") and not name.startswith("tests/scenarios/")
    ]
    if namespaces.usable():
        tally.add("guix style", guile.style(scheme))
        tally.add("guix lint", guile.lint())
    elif require_all:
        tally.add("guix style and lint", namespaces.cause_and_fix()[0])
    else:
        tally.skip("guix style and lint", namespaces.cause_and_fix()[0])
