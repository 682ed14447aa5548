"""Fetches a source from git, a URL or the crate registry."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from pinlab.declarations import origins
from pinlab.downloads.mirror import Mirrors
from pinlab.downloads.pace import TransferError
from pinlab.errors import InputError, LabError
from pinlab.host.scratch import scratch_folder
from pinlab.pins.lock import PinnedFile
from pinlab.progress import Progress
from pinlab.upstream import tarballs
from pinlab.upstream.toolchains import Toolchain


def _git(folder: Path, url: str, *arguments: str) -> str:
    if not shutil.which("git"):
        raise InputError(f"{url} needs git to fetch; install it")
    # The user's settings may say how to reach a server, but not what a checkout holds.
    settings = ["core.autocrlf=false", "core.eol=lf", "core.attributesFile=", "core.hooksPath=/dev/null"]
    settings += ["protocol.file.allow=always"] * url.startswith("file:")
    command = ["git", *(word for one in settings for word in ("-c", one)), *arguments]
    # Inside a git hook, these name the user's own repository.
    outer = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    variables = {name: value for name, value in os.environ.items() if name not in outer}
    done = subprocess.run(
        command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        raise InputError(f"cannot fetch {url}: {done.stderr.strip()}")
    return done.stdout.strip()


def _from_git(folder: Path, url: str, revision: str) -> tuple[Path, str]:
    (tree := folder / "tree").mkdir()
    _git(tree, url, "init", "--quiet", "--template=")
    _git(tree, url, "remote", "add", "origin", url)
    try:
        _git(tree, url, "fetch", "--quiet", "--depth=1", "origin", revision)
        wanted = "FETCH_HEAD"
    except InputError:  # Not every server gives a commit by its name, and none by a short one.
        _git(tree, url, "fetch", "--quiet", "--tags", "origin")
        wanted = revision if re.fullmatch("[0-9a-f]+", revision) else _git_name(tree, url, revision)
    try:
        commit = _git(tree, url, "rev-parse", "--verify", f"{wanted}^{{commit}}")
    except InputError:
        raise InputError(f"{url} has no revision '{revision}'; name a tag, a branch or a commit") from None
    _git(tree, url, "checkout", "--quiet", commit)
    _git(tree, url, "submodule", "update", "--quiet", "--init", "--recursive", "--checkout")
    name = Path(urlsplit(url).path).name.removesuffix(".git")
    return tarballs.pack(tree, folder / f"{name}-{commit[:12]}.tar"), commit


def _git_name(tree: Path, url: str, revision: str) -> str:
    return revision if _git(tree, url, "tag", "--list", revision) else f"origin/{revision}"


def _from_url(folder: Path, url: str) -> Path:
    # tar tells the compression by itself, and no name of Debian's patches or components can occur.
    target = folder / f"{re.sub(r'[^A-Za-z0-9]+', '-', Path(urlsplit(url).path).name).strip('-')}.archive"

    mirrors = Mirrors.find()

    def download() -> None:
        with target.open("wb") as file:
            file.writelines(mirrors.chunks(url, ""))

    try:
        mirrors.pace(url).retrying(download, patient=True)
    except TransferError as error:
        raise LabError(f"cannot fetch {url}: {error}") from None
    return target


def _from_registry(folder: Path, name: str, version: str, cargo: Toolchain) -> Path:
    (folder / "lib.rs").touch()
    (folder / "Cargo.toml").write_text(
        '[package]\nname = "pinlab-fetch"\nversion = "0.0.0"\n[lib]\npath = "lib.rs"\n[workspace]\n'
        f'[dependencies]\nwanted = {{ package = "{name}", version = "={version}", default-features = false }}\n'
    )
    cargo.run(folder, "vendor", "--respect-source-config", "--versioned-dirs", "vendor")
    (folder / f"vendor/{name}-{version}/.cargo-checksum.json").unlink()
    return tarballs.pack(folder / f"vendor/{name}-{version}", folder / f"{name}-{version}.tar")


def fetch(text: str, cargo: Toolchain) -> tuple[PinnedFile, str]:
    """The file, whose `snapshot` names what gives the same one again, and its version."""
    origin = origins.parse(text)
    Progress().say(f"Fetching {text}")
    with scratch_folder() as folder:
        if origin.kind == "git":
            file, commit = _from_git(folder, origin.place, origin.version)
            return tarballs.keep(file, f"git+{origin.place}#{commit}"), commit
        if origin.kind == "crate":
            return tarballs.keep(
                _from_registry(folder, origin.place, origin.version, cargo), text
            ), origin.version
        tarballs.unpack(file := _from_url(folder, origin.place), folder / "tried")
        pinned = tarballs.keep(file, text)
        return pinned, f"sha256:{pinned.sha256[:12]}"
