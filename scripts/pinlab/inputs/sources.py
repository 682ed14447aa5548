"""Takes a copy of the user's source, so that a build sees one state of it and leaves no trace in it."""

import functools
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pinlab import paths
from pinlab.errors import InputError
from pinlab.files import write_atomically
from pinlab.host import cache_use
from pinlab.inputs import edit_order, tracked_files
from pinlab.inputs.tracked_files import git as git
from pinlab.upstream import lfs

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


def working_files(folder: Path) -> tracked_files.Selection:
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
    return found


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


def kept(name: str, content: bytes) -> Path:
    """A file that goes with a source."""
    if not (file := _place(hashlib.sha256(content).hexdigest()) / name).exists():
        write_atomically(file, content)
    return file


def _announced(folder: Path) -> list[str]:
    (found := working_files(folder)).announce()
    return found.files


def of_working_tree(folder: Path, parts: Sequence[str] = ()) -> Source:
    """With `parts`, only those files and folders of it, each as if the user had named it."""
    files = [] if parts else _announced(folder)
    for part in parts:
        files += (
            [f"{part}/{name}" for name in _announced(folder / part)] if (folder / part).is_dir() else [part]
        )
    lfs.refuse_pointers(folder / name for name in files)
    times = edit_order.of(folder, files, by_git=not parts and is_tracked(folder))
    if not (tree := _place(_digest(folder, files, times))).exists():
        copy = _empty_folder()
        for name in files:
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / name, copy / name, follow_symlinks=False)
        if times:
            (copy / _TIMES).write_bytes(times)
        # Named after what was copied, since the user may have saved a file meanwhile.
        _publish(copy, tree := _place(_digest(copy, files, times)))
    return Source(tree, f"the working tree {folder.name}", *((None, False) if parts else head_of(folder)))


def is_tracked(folder: Path) -> bool:
    return tracked_files.in_git(folder) and bool(git(folder, "ls-files"))


def head_of(folder: Path) -> tuple[str | None, bool]:
    """The commit that is checked out, and whether a tracked file differs from it."""
    with suppress(InputError):
        if is_tracked(folder):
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


def submodules(folder: Path, commit: str) -> Iterator[tuple[str, str]]:
    """The name and the commit of each that the user has checked out."""
    for entry in git(folder, "ls-tree", "-r", "-z", commit).split("\0"):
        details, _, name = entry.partition("\t")
        if details.startswith(_SUBMODULE) and (folder / name / ".git").exists():
            yield name, commit_of(folder / name, details.split()[2])


def _trees(folder: Path, commit: str, inside: Path) -> Iterator[tuple[Path, str, Path]]:
    """Repository, tree and place: of a commit, and of its submodules."""
    contents = git(folder, "rev-parse", f"{commit}:./").strip()
    yield Path(git(folder, "rev-parse", "--absolute-git-dir").removesuffix("\n")), contents, inside
    for name, recorded in submodules(folder, commit):
        yield from _trees(folder / name, recorded, inside / name)


def _trim(copy: Path) -> None:
    """To what is taken of a working tree: no results, and no empty folder for a submodule that is not there."""
    for folder, _, _ in copy.walk(top_down=False):
        if folder != copy and (is_result(str(folder)) or not any(folder.iterdir())):
            shutil.rmtree(folder)


def _lent_locks(folder: Path, commit: str) -> dict[str, bytes]:
    """Many a Rust library commits no Cargo.lock. Its commits then get the one that the user has added."""
    tracked = filter(None, git(folder, "ls-files", "-z", "--", ":(glob)**/Cargo.lock").split("\0"))
    return {
        name: lock.read_bytes()
        for name in tracked
        if (lock := folder / name).is_file()
        and git(folder, "ls-tree", "--name-only", "-z", commit, "--", name, f"{name[:-4]}toml")
        == f"{name[:-4]}toml\0"
    }


def of_revision(folder: Path, revision: str) -> Source:
    commit = commit_of(folder, revision)
    parts, locks = list(_trees(folder, commit, Path())), _lent_locks(folder, commit)
    key = hashlib.sha256(
        repr([*((contents, inside) for _, contents, inside in parts), *locks.items()]).encode()
    )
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
        for name, content in locks.items():
            (copy / name).write_bytes(content)
        _trim(copy)
        lfs.fill_pointers(copy, folder, f"{folder.name} at {commit[:12]}")
        _publish(copy, tree)
    lent = ", with the working tree's Cargo.lock" * bool(locks)
    return Source(tree, f"{folder.name} at {commit[:12]}{lent}", commit)
