"""Takes a copy of the user's source, so that a build sees one state of it and leaves no trace in it."""

import functools
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pinlab import paths
from pinlab.errors import InputError


class Source(NamedTuple):
    tree: Path
    origin: str


def git(folder: Path, *arguments: str, environment: dict[str, str] | None = None) -> str:
    if not shutil.which("git"):
        raise InputError("this needs git; install it")
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    done = subprocess.run(command, capture_output=True, env=os.environ | (environment or {}))
    if done.returncode:
        raise InputError(
            f"git {arguments[0]} failed in {folder}: {done.stderr.decode(errors='replace').strip()}"
        )
    return os.fsdecode(done.stdout)


def _in_git(folder: Path) -> bool:
    return any((parent / ".git").exists() for parent in (folder, *folder.parents)) and bool(
        shutil.which("git")
    )


def is_result(path: str) -> bool:
    """A result holds its source. Were it taken for a part of that source, each run would double the next."""
    if os.path.basename(path) == "lab-results":
        return True
    try:
        if not os.path.isfile(file := f"{path}/results.json"):
            return False
        with open(file, "rb") as results:
            return bool(re.match(rb'{\s*"format": \d+,\s*"cells"', results.read(64)))
    except OSError:
        return False


def unignored(folder: Path, parts: Iterable[str] = ()) -> list[str]:
    """What git tracks or would add. Empty outside git, and in a folder that git ignores as a whole."""
    if not _in_git(folder):
        return []
    listed = git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *parts)
    files = []
    for name in sorted({name.rstrip("/") for name in listed.split("\0")} - {""}):
        path = f"{folder}/{name}"
        if os.path.isdir(path) and not os.path.islink(path):  # A submodule.
            if os.path.exists(f"{path}/.git"):
                files += [f"{name}/{inner}" for inner in unignored(Path(path))]
        elif os.path.lexists(path):
            files.append(name)
    return files


def _working_files(folder: Path) -> list[str]:
    """Without the user's own build products, where git knows them, and without results."""
    if not (files := unignored(folder)):
        found = (
            path.relative_to(folder) for path in folder.rglob("*") if path.is_symlink() or path.is_file()
        )
        files = sorted(str(path) for path in found if ".git" not in path.parts)

    @functools.cache
    def in_result(name: str) -> bool:
        return bool(name) and (in_result(os.path.dirname(name)) or is_result(f"{folder}/{name}"))

    return [name for name in files if not in_result(os.path.dirname(name))]


def _staged(key: str) -> tuple[Path, Path | None]:
    """A copy's place in the cache, and a folder to fill if it is not there yet."""
    tree = paths.cache() / "sources" / key[:24]
    tree.parent.mkdir(parents=True, exist_ok=True)
    return tree, None if tree.exists() else Path(tempfile.mkdtemp(prefix=".", dir=tree.parent))


def _publish(filled: Path, tree: Path) -> None:
    try:
        filled.rename(tree)
    except OSError:  # Another run was faster.
        shutil.rmtree(filled)


def of_working_tree(folder: Path) -> Source:
    if not (files := _working_files(folder)):
        raise InputError(f"--source: {folder} holds no files")
    digest = hashlib.sha256()
    for name in files:
        path = folder / name
        content = os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()
        digest.update(os.fsencode(f"{name}\0{path.lstat().st_mode & 0o170100}\0{len(content)}\0") + content)
    tree, empty = _staged(digest.hexdigest())
    if empty:
        for name in files:
            (empty / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / name, empty / name, follow_symlinks=False)
        _publish(empty, tree)
    return Source(tree, f"the working tree {folder.name}")


def commit_of(folder: Path, revision: str) -> str:
    try:
        return git(folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").strip()
    except InputError:
        raise InputError(f"{folder} has no git revision '{revision}'") from None


def of_revision(folder: Path, revision: str) -> Source:
    commit = commit_of(folder, revision)
    contents = git(folder, "rev-parse", f"{commit}:./").strip()
    tree, empty = _staged(contents)
    if empty:
        # An index of our own, and no `git archive`, which leaves out what is marked export-ignore.
        index = {"GIT_INDEX_FILE": f"{empty}.index"}
        top = Path(git(folder, "rev-parse", "--absolute-git-dir").strip())
        place = ("--git-dir", str(top), "--work-tree", str(empty))
        git(empty, *place, "-c", "core.sparseCheckout=false", "read-tree", contents, environment=index)
        git(empty, *place, "checkout-index", "--all", environment=index)
        os.unlink(index["GIT_INDEX_FILE"])
        _publish(empty, tree)
    return Source(tree, f"{folder.name} at {commit[:12]}")


def take(text: str) -> Source:
    """`DIR` or `DIR@REVISION`."""
    if (whole := Path(text).expanduser()).is_dir():
        return of_working_tree(whole.resolve())
    for at in (index for index, letter in enumerate(text) if letter == "@"):
        if (folder := Path(text[:at]).expanduser()).is_dir():
            return of_revision(folder.resolve(), text[at + 1 :])
    raise InputError(f"--source: there is no folder {text}; give DIR or DIR@REVISION")
