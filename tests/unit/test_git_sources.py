"""What is taken from git depends on the commit alone: not on the kind of its hashes, nor on the user's settings."""

import hashlib
import shutil
import tarfile
import tempfile
from pathlib import Path

import pytest

import toy_project as toy
from pinlab.errors import InputError
from pinlab.inputs import copies, sources, standard_input
from pinlab.upstream import git_sources
from unit.test_records import fill

DATA = "the real file\n"
OID = hashlib.sha256(DATA.encode()).hexdigest()
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{OID}\nsize {len(DATA)}\n"
needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")


@pytest.fixture(autouse=True)
def settings(tmp_path, monkeypatch):
    (file := tmp_path / "gitconfig").touch()
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(file))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("PINLAB_CACHE", str(tmp_path / "cache"))
    return file


def repository(folder, files, kind="sha1", inner=None):
    toy.git(fill(folder, **files), "init", "-q", "-b", "main", f"--object-format={kind}")
    (folder / "link").symlink_to(next(iter(files)))
    if inner:
        toy.git(folder, "-c", "protocol.file.allow=always", "submodule", "add", "-q", f"../{inner.name}")
    toy.git(folder, "add", ".")
    toy.git(folder, "commit", "-qm", "start")
    return folder


def fetched(origin, revision="main"):
    folder = Path(tempfile.mkdtemp(dir=origin.parent))
    return git_sources.fetch(folder, origin.as_uri(), revision)[0]


def text_in(archive, name):
    with tarfile.open(archive) as opened:
        return opened.extractfile(f"top/{name}").read().decode()


@pytest.mark.parametrize("default", ["sha1", "sha256"])
@pytest.mark.parametrize("kind", ["sha1", "sha256"])
def test_either_kind_is_fetched_under_either_default(tmp_path, monkeypatch, kind, default):
    inner = repository(tmp_path / "inner", {"a": "1"}, kind)
    outer = repository(tmp_path / "outer", {"b": "2"}, kind, inner)
    toy.git(outer, "tag", "-am", "first", "v1")
    toy.git(outer, "commit", "-qm", "later", "--allow-empty")
    first = toy.git(outer, "rev-parse", "HEAD~").strip()
    toy.git(outer, "symbolic-ref", "HEAD", "refs/heads/unborn")
    monkeypatch.setenv("GIT_DEFAULT_HASH", default)
    for revision in ("main", "v1", first, first[:10]):
        assert text_in(fetched(outer, revision), "inner/a") == "1"


def test_the_users_filters_and_settings_do_not_change_a_pin(tmp_path, settings):
    files = {"a.c": "text\n", ".gitattributes": "*.c filter=shout text\n"}
    outer = repository(tmp_path / "outer", files, inner=repository(tmp_path / "inner", files))
    plain = fetched(outer).read_bytes()
    fill(tmp_path, **{"attributes": "* eol=crlf\n", "theirs/info/attributes": "* filter=shout eol=crlf\n"})
    settings.write_text(
        '[filter "shout"]\nsmudge = tr a-z A-Z\nrequired = true\n[submodule]\nactive = none\n'
        f"[core]\nautocrlf = true\nsymlinks = false\nattributesFile = {tmp_path}/attributes\n"
        f"[init]\ntemplateDir = {tmp_path}/theirs\n"
    )
    assert fetched(outer).read_bytes() == plain


def with_pointers(folder, inner=None):
    """As a clone has it where git-lfs was not set up, but with the file in its store."""
    files = {"data/a.bin": POINTER, "data/fixture": POINTER, ".gitattributes": "*.bin filter=lfs -text\n"}
    return fill(
        repository(folder, files, inner=inner), **{f".git/lfs/objects/{OID[:2]}/{OID[2:4]}/{OID}": DATA}
    )


@needs_lfs
def test_a_pin_holds_the_files_that_lfs_keeps(tmp_path, settings, monkeypatch):
    outer = with_pointers(tmp_path / "outer", with_pointers(tmp_path / "inner"))
    archive = fetched(outer)
    assert [text_in(archive, name) for name in ("data/a.bin", "inner/data/a.bin")] == [DATA, DATA]
    assert text_in(archive, "data/fixture") == POINTER
    settings.write_text('[filter "lfs"]\nprocess = git-lfs filter-process\n[lfs]\nfetchexclude = *\n')
    monkeypatch.setenv("GIT_LFS_SKIP_SMUDGE", "1")
    assert fetched(outer).read_bytes() == archive.read_bytes()
    shutil.rmtree(outer / ".git/lfs")
    with pytest.raises(InputError, match=r"cannot fetch data/a\.bin of .* from Git LFS"):
        fetched(outer)


@needs_lfs
def test_so_does_a_revision_of_a_folder_below_the_attributes(tmp_path):
    project = with_pointers(tmp_path / "project")
    before = sorted(project.glob(".git/hooks/*"))
    assert (sources.of_revision(project / "data", "HEAD").tree / "a.bin").read_text() == DATA
    assert sorted(project.glob(".git/hooks/*")) == before


def test_a_commit_without_a_cargo_lock_gets_the_working_trees_and_one_with_a_lock_keeps_it(tmp_path):
    project = toy.repository(
        tmp_path / "crate", {"Cargo.toml": "", "own/Cargo.toml": "", "own/Cargo.lock": "old"}
    )
    for lock in ("first", "second"):
        fill(project, **{"Cargo.lock": lock, "own/Cargo.lock": "new", "later/Cargo.lock": "new"})
        toy.git(project, "add", "--intent-to-add", ".")
        taken = sources.of_revision(project, "HEAD")
        locks = {str(file.relative_to(taken.tree)): file.read_text() for file in taken.tree.rglob("*.lock")}
        assert locks == {"Cargo.lock": lock, "own/Cargo.lock": "old"}
        assert taken.origin.endswith("with the working tree's Cargo.lock")


def test_without_git_lfs_a_pointer_is_never_taken_for_its_file(tmp_path, monkeypatch):
    project = with_pointers(tmp_path / "project")
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name: None if name == "git-lfs" else which(name))
    for take in (lambda: fetched(project), lambda: sources.of_revision(project, "HEAD")):
        with pytest.raises(InputError, match=r"keeps data/a\.bin in Git LFS, which needs git-lfs"):
            take()
    for take in (
        lambda: sources.of_working_tree(project),
        lambda: copies.take([copies.Copy.of(project / "data")]),
        lambda: copies.take([copies.Copy.of(project / "data/a.bin")]),
        lambda: standard_input.take(str(project / "data/a.bin")),
    ):
        with pytest.raises(InputError, match=r"a\.bin is a Git LFS pointer.*git lfs pull"):
            take()
    assert copies.take([copies.Copy.of(project / "data/fixture")]).places
