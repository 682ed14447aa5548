"""Takes a copy of the user's source, so that a build sees one state of it and leaves no trace in it."""

import functools
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pinlab import paths
from pinlab.errors import InputError
from pinlab.host import cache_use
from pinlab.inputs import tracked_files
from pinlab.inputs.tracked_files import git as git

_TIMES = ".pinlab-times"
"""Read by modules/recipes/helpers/file-times.pl."""
_SUBMODULE = "160000"


class Source(NamedTuple):
    tree: Path
    origin: str
    commit: str | None = None
    modified: bool = False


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


def _working_files(folder: Path) -> list[str]:
    @functools.cache
    def in_result(name: str) -> bool:
        return bool(name) and (in_result(os.path.dirname(name)) or is_result(f"{folder}/{name}"))

    found = tracked_files.select(folder).without(
        lambda name: name == _TIMES or in_result(os.path.dirname(name))
    )
    if not found.files:
        raise InputError(
            f"--source: {folder} holds no files" + (f"; {found.advice()}" if found.left_out else "")
        )
    found.announce()
    return found.files


def _edited(folder: Path, files: list[str]) -> list[str]:
    """Those whose times mean something. A checkout gives its files theirs in no particular order."""
    if not tracked_files.in_git(folder) or not git(folder, "ls-files"):
        return files
    prefix = git(folder, "rev-parse", "--show-prefix").removesuffix("\n")
    status = git(folder, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", ".")
    changed = {entry[3:].removeprefix(prefix) for entry in status.split("\0")}
    submodules = tuple(f"{name}/" for name in changed if name and (folder / name).is_dir())
    return [name for name in files if name in changed or name.startswith(submodules)]


def _times(folder: Path, files: list[str]) -> bytes:
    """The order of edits, by which make tells that a generated file is out of date. The store forgets it."""
    times = {
        name: (folder / name).stat().st_mtime_ns
        for name in _edited(folder, files)
        if not (folder / name).is_symlink()
    }
    ranks = {time: rank for rank, time in enumerate(sorted(set(times.values())), start=2)}
    return os.fsencode("".join(f"{ranks[time]} {name}\0" for name, time in times.items()))


def _digest(folder: Path, files: list[str], times: bytes) -> str:
    digest = hashlib.sha256(times)
    for name in files:
        path = folder / name
        content = os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()
        digest.update(os.fsencode(f"{name}\0{path.lstat().st_mode & 0o170100}\0{len(content)}\0") + content)
    return digest.hexdigest()


def _place(key: str) -> Path:
    cache_use.mark(place := paths.cache() / "sources" / key[:24])
    return place


def _empty_folder() -> Path:
    _place("").mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=".", dir=_place("")))


def _publish(filled: Path, tree: Path) -> None:
    try:
        filled.rename(tree)
    except OSError:  # Another run was faster.
        shutil.rmtree(filled)


def of_working_tree(folder: Path) -> Source:
    files = _working_files(folder)
    times = _times(folder, files)
    if not (tree := _place(_digest(folder, files, times))).exists():
        copy = _empty_folder()
        for name in files:
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / name, copy / name, follow_symlinks=False)
        if times:
            (copy / _TIMES).write_bytes(times)
        # Named after what was copied, since the user may have saved a file meanwhile.
        _publish(copy, tree := _place(_digest(copy, files, times)))
    return Source(tree, f"the working tree {folder.name}", *_head(folder))


def _head(folder: Path) -> tuple[str | None, bool]:
    """The commit that is checked out, and whether a tracked file differs from it."""
    with suppress(InputError):
        if tracked_files.in_git(folder) and git(folder, "ls-files"):
            return commit_of(folder, "HEAD"), bool(
                git(folder, "status", "--porcelain", "--untracked-files=no", ".")
            )
    return None, False


def _cuts(folder: Path) -> set[str]:
    """The commits whose parents a shallow clone lacks."""
    file = folder / git(folder, "rev-parse", "--git-path", "shallow").removesuffix("\n")
    return set(file.read_text().split()) if file.exists() else set()


def is_cut(folder: Path, *revisions: str) -> bool:
    cuts = _cuts(folder)
    return bool(cuts) and not cuts.isdisjoint(git(folder, "rev-list", *revisions).split())


def refuse_shallow(folder: Path, missing: str) -> None:
    if tracked_files.in_git(folder) and _cuts(folder):
        raise InputError(
            f"{folder} is a shallow clone, and lacks {missing}. Run `git fetch --unshallow origin "
            "'+refs/heads/*:refs/remotes/origin/*'`. In CI, set `fetch-depth: 0` on GitHub, or `GIT_DEPTH: 0` on GitLab"
        )


def commit_of(folder: Path, revision: str) -> str:
    try:
        return git(folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").strip()
    except InputError:
        refuse_shallow(folder, f"the revision '{revision}'")
        raise InputError(f"{folder} has no git revision '{revision}'") from None


def _trees(folder: Path, commit: str, inside: Path) -> Iterator[tuple[Path, str, Path]]:
    """Repository, tree and place: of a commit, and of each of its submodules that the user has checked out."""
    contents = git(folder, "rev-parse", f"{commit}:./").strip()
    yield Path(git(folder, "rev-parse", "--absolute-git-dir").removesuffix("\n")), contents, inside
    for entry in git(folder, "ls-tree", "-r", "-z", "--full-tree", contents).split("\0"):
        details, _, name = entry.partition("\t")
        if details.startswith(_SUBMODULE) and (folder / name / ".git").exists():
            yield from _trees(folder / name, commit_of(folder / name, details.split()[2]), inside / name)


def of_revision(folder: Path, revision: str) -> Source:
    commit = commit_of(folder, revision)
    parts = list(_trees(folder, commit, Path()))
    key = hashlib.sha256(repr([(contents, str(inside)) for _, contents, inside in parts]).encode())
    if not (tree := _place(key.hexdigest())).exists():
        copy = _empty_folder()
        for repository, contents, inside in parts:
            # An index of our own, and no `git archive`, which leaves out what is marked export-ignore.
            index = {"GIT_INDEX_FILE": f"{copy}.index"}
            place = ("--git-dir", str(repository), "--work-tree", str(copy / inside))
            git(
                copy / inside,
                *place,
                "-c",
                "core.sparseCheckout=false",
                "read-tree",
                contents,
                environment=index,
            )
            git(copy / inside, *place, "checkout-index", "--all", environment=index)
            os.unlink(index["GIT_INDEX_FILE"])
        _publish(copy, tree)
    return Source(tree, f"{folder.name} at {commit[:12]}", commit)


def take(text: str) -> Source:
    """`DIR` or `DIR@REVISION`."""
    if (whole := Path(text).expanduser()).is_dir():
        return of_working_tree(whole.resolve())
    for at in (index for index, letter in enumerate(text) if letter == "@"):
        if (folder := Path(text[:at]).expanduser()).is_dir():
            return of_revision(folder.resolve(), text[at + 1 :])
    raise InputError(f"--source: there is no folder {text}; give DIR or DIR@REVISION")
