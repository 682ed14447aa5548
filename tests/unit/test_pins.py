"""`lab pin` and ad-hoc pins, against a signed mock archive."""

import json
import re
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

from mock_mirror import Mirror, Stanza, as_only_mirror, new_key
from pinlab import paths
from pinlab.downloads.mirror import Mirrors
from pinlab.errors import InputError, LabError
from pinlab.pins import lock, requirements
from pinlab.pins.check import disagreements
from pinlab.resolver.adhoc import resolve_adhoc
from pinlab.resolver.archive import Archive
from pinlab.resolver.update import Move, update

RULES = """
[ignore.installation]
reason = "unused"
depends = ["deb*"]
except_of = ["installer"]
[prefer]
mawk = "small"
"""


@dataclass
class Project:
    root: Path
    mirror: Mirror
    key: Path

    @property
    def pins(self) -> Path:
        return self.root / "profiles/pins"

    def publish(self, *packages: Stanza, suite: str = "trixie") -> None:
        self.mirror.publish(self.key, suite, list(packages))

    def require(self, *packages: str, more: str = "") -> None:
        (self.pins / "sets.toml").write_text(f"[set]\npackages = {json.dumps(packages)}\n{more}")

    def pin(self, move: Move = "none", fresh: bool = True) -> tuple[list[str], list[str]]:
        return update(self.root, Archive(Mirrors.find(), fresh=fresh), move)

    def locked(self, suite: str = "trixie") -> dict[str, lock.Package]:
        return lock.read(suite, self.pins)["packages"]

    def versions(self, suite: str = "trixie") -> dict[str, str]:
        return {name: pin["version"] for name, pin in self.locked(suite).items()}


@pytest.fixture(scope="module")
def key(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return new_key(tmp_path_factory.mktemp("key"))


@pytest.fixture
def project(tmp_path: Path, key: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Project]:
    monkeypatch.setenv("PINLAB_KEYRING", str(key.with_suffix(".gpg")))
    with as_only_mirror(tmp_path / "cache") as mirror:
        project = Project(tmp_path / "project", mirror, key)
        project.pins.mkdir(parents=True)
        (project.pins / "dependencies.toml").write_text(RULES)
        yield project


def test_a_package_on_an_axis_is_wanted_at_each_value(tmp_path: Path) -> None:
    (scenario := tmp_path / "tests/scenarios/s").mkdir(parents=True)
    (scenario / "scenario.toml").write_text(
        'axes.suite.values = ["bullseye", "bookworm", "trixie"]\naxes.tool.values = ["gzip", "zstd"]\n'
        'skip.old.when = { suite = ["bullseye"], tool = ["zstd"] }\n'
        'skip.slow.when = { suite = ["bookworm"], backend = ["vm"] }\nnodes.m.packages = ["@tool@/@suite@"]\n'
    )
    (machines := tmp_path / "profiles/machines").mkdir(parents=True)
    (machines / "m.toml").write_text('m.packages = ["sed/@suite@"]\n')
    assert {suite: sorted(wanted.packages) for suite, wanted in requirements.collect(tmp_path).items()} == {
        "bullseye": ["gzip", "sed"],
        "bookworm": ["gzip", "sed", "zstd"],
        "trixie": ["gzip", "sed", "zstd"],
    }
    (machines / "m.toml").write_text('m.packages = ["sed/@release@"]\n')
    with pytest.raises(InputError, match="`values` for the axis release"):
        requirements.collect(tmp_path)


def test_wants_are_found_at_any_depth(tmp_path: Path) -> None:
    path = tmp_path / "tests/scenarios/a/scenario.toml"
    path.parent.mkdir(parents=True)
    text = (
        '\ufeffsource = "src"\r\n[nodes.source]\r\nx = [{ dev_packages = ["aa/sid"], symbols = ["bb"] }]\r\n'
    )
    path.write_text(text)
    found = requirements.collect(tmp_path)
    assert list(found["sid"].packages) == ["aa"]
    trixie = found["trixie"]
    assert (list(trixie.packages), list(trixie.symbols), list(trixie.sources)) == (["bb"], ["bb"], ["src"])


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        (
            'packages = ["gzpi"]',
            "sets.toml: set.packages: unknown trixie package 'gzpi'; did you mean 'gzip'?",
        ),
        ('packages = ["awk"]', "virtual package; name one of: gawk, mawk"),
        ('packages = ["gzip/trixy"]', "did you mean 'trixie'?"),
        ('packages = "gzip"', "must be a list"),
        ('packages = ["Gzip 1.2"]', "write NAME or NAME/SUITE"),
        ('source = "gawk"', "'gawk' is a binary package; its source is 'gnu-awk'"),
        ("packages = [", "sets.toml: "),
    ],
)
def test_bad_declarations(project: Project, declaration: str, message: str) -> None:
    package = project.mirror.package
    project.publish(
        package("gzip"), package("mawk", Provides="awk"), package("gawk", "1", "gnu-awk", Provides="awk")
    )
    (project.pins / "sets.toml").write_text(f"[set]\n{declaration}\n")
    with pytest.raises(InputError, match=re.escape(message)):
        project.pin()
    assert not list(project.pins.glob("*.json"))


def test_closure_follows_the_rules(project: Project) -> None:
    package = project.mirror.package
    project.publish(
        package(
            "app", Pre_Depends="early", Depends="awk, debconf | other, lib (>= 9) | abi (= 2), python:any"
        ),
        package("installer", Depends="debconf, app"),
        *map(package, ("early", "debconf", "other", "lib", "unrelated")),
        package("python", Depends="app"),
        package("gawk", Provides="awk"),
        package("mawk", Provides="awk"),
        package("abi1", Provides="abi (= 1)"),
        package("abi2", Provides="x, abi (= 2)"),
    )
    project.require("installer")
    project.pin()
    locked = project.locked()
    assert locked["app"]["depends"] == ["abi2", "early", "mawk", "python"]
    assert locked["installer"]["depends"] == ["app", "debconf"]
    assert locked["app"]["snapshot"] == "20260103T210000Z"
    text = (project.pins / "trixie.json").read_text()
    assert re.findall(r'^  "(.*?)": \{.*\},?$', text, re.MULTILINE) == sorted(locked)
    assert len(locked) == 7
    assert "127.0.0.1" not in text


def test_sources_leave_out_dsc_and_signatures(project: Project) -> None:
    names = ("s_2.dsc", "s_2.orig.tar.gz", "s_2.orig.tar.gz.asc", "s_2.orig-x.tar.xz", "s_2-1.debian.tar.xz")
    source = {"Package": "ss", "Version": "2-1", "Directory": "pool/s"}
    source["Checksums-Sha256"] = "".join(f"\n {'0' * 64} 5 {name}" for name in names)
    leftover = source | {"Version": "3", "Extra-Source-Only": "yes"}
    project.mirror.publish(project.key, "trixie", [], (source, leftover))
    project.require(more='source = "ss"')
    project.pin()
    pinned = lock.read("trixie", project.pins)["sources"]["ss"]
    assert pinned["version"] == "2-1"
    assert [f["path"] for f in pinned["files"]] == [f"pool/s/{names[i]}" for i in (4, 3, 1)]


def test_pins_stay_until_asked_to_move(project: Project) -> None:
    package = project.mirror.package
    project.publish(package("aa", Depends="bb"), package("bb"), package("cc"), package("old"))
    project.require("aa", "cc", "old")
    project.pin()
    project.publish(package("aa", "2", Depends="bb"), package("bb", "2"), package("cc", "2"), package("new"))
    project.require("aa", "cc", "new")
    assert project.pin()[0] == ["+ new/trixie 1", "- old/trixie 1"]
    del project.mirror.files["/debian/pool/bb/bb_1_amd64.deb"]
    assert project.pin("dropped")[0] == ["~ bb/trixie 1 -> 2"]
    assert project.pin("all")[0] == ["~ aa/trixie 1 -> 2", "~ cc/trixie 1 -> 2"]


def test_refresh_takes_a_failing_mirror_for_an_error(project: Project) -> None:
    project.publish(project.mirror.package("aa"))
    project.require("aa")
    project.pin()
    project.mirror.faults["/pool/"] = ["busy"] * 50
    with pytest.raises(LabError, match="cannot ask"):
        project.pin("dropped")


def test_a_pin_that_is_too_old_moves_with_its_source(project: Project) -> None:
    package = project.mirror.package
    project.publish(
        package("lib", "1", "src"), package("tool", "1", "src", Depends="lib (= 1)"), package("zz")
    )
    project.require("tool", "zz")
    project.pin()
    newer = [package(name, "2", "src", Depends="lib (= 2)") for name in ("tool", "lib-dev")]
    project.publish(package("lib", "2", "src"), package("zz", "2"), *newer)
    project.require("tool", "zz", "lib-dev")
    project.pin()
    assert project.versions() == {"lib": "2", "lib-dev": "2", "tool": "2", "zz": "1"}


def test_backports_take_from_their_base_what_suffices(project: Project) -> None:
    package, new = project.mirror.package, "2~bpo13+1"
    project.publish(*map(package, ("app", "lib", "libc")), package("plugin", Depends="lib (= 1)"))
    project.publish(
        package("app", new, Depends="lib (>= 2~), libc, plugin"),
        package("plugin", new, Depends=f"lib (= {new})"),
        package("lib", new),
        package("libc", new),
        suite="trixie-backports",
    )
    project.require("app/trixie-backports")
    project.pin()
    assert project.versions("trixie-backports") == {"app": new, "lib": new, "plugin": new, "libc": "1"}
    project.require()
    project.pin()
    assert not list(project.pins.glob("*.json"))


def test_symbols_with_and_without_the_debug_archive(project: Project) -> None:
    package = project.mirror.package
    project.publish(package("libc6"), package("libc6-dbg", Build_Ids="00"), package("libx"), package("liby"))
    project.require(more='symbols = ["libc6", "libx", "liby"]')
    project.mirror.faults["/debian-debug/"] = ["refuse"]
    assert project.pin()[1] == ["libx/trixie", "liby/trixie"]
    assert project.locked()["libc6"]["debug"] == "libc6-dbg"
    assert sum("debug" in path for path in project.mirror.requests) == 1
    assert list(disagreements(project.root)) == []

    project.publish(package("libx-dbgsym", Depends="libx"), package("liby-dbgsym", "2"), suite="trixie-debug")
    assert project.pin()[1] == ["liby/trixie"]
    assert project.locked()["libx"]["debug"] == "libx-dbgsym"
    assert project.locked()["libx-dbgsym"]["archive"] == "debian-debug"

    # Someone whose mirror lacks that archive must not lose the pin for everybody.
    project.mirror.faults["/debian-debug/"] = ["refuse"] * 9
    assert project.pin()[0] == project.pin("dropped")[0] == []


@pytest.mark.parametrize("forgery", ["key", "text", "index", "suite"])
def test_forged_indexes_are_refused(project: Project, tmp_path: Path, forgery: str) -> None:
    files, folder = project.mirror.files, "/debian/dists/trixie"
    project.key = new_key(tmp_path) if forgery == "key" else project.key
    project.publish(project.mirror.package("aa"))
    if forgery == "text":
        files[f"{folder}/InRelease"] = bytes(files[f"{folder}/InRelease"]).replace(b"03 Jan", b"04 Jan")
    elif forgery == "index":
        project.mirror.faults["Packages"] = ["wrong"] * 3
    elif forgery == "suite":
        project.publish(suite="sid")
        files[f"{folder}/InRelease"] = files["/debian/dists/sid/InRelease"]
    project.require("aa")
    expected = {"index": "wrong bytes", "suite": "served sid"}.get(forgery, "no good signature")
    with pytest.raises(LabError, match=expected):
        project.pin()


def test_indexes_are_cached_and_damage_is_fixed(project: Project) -> None:
    project.publish(project.mirror.package("aa"))
    project.require("aa")
    with ThreadPoolExecutor(3) as pool:
        changes = [
            change
            for changes, _ in pool.map(lambda _: project.pin(fresh=False), range(3))
            for change in changes
        ]
    assert changes == ["+ aa/trixie 1"]
    assert len(project.mirror.requests) == 2
    for path in paths.cache().glob("indexes/*/trixie/[IP]*"):
        path.write_text("damaged")
    (project.pins / "trixie.json").unlink()
    assert project.pin(fresh=False)[0] == changes


def test_check_is_offline(project: Project) -> None:
    project.publish(*map(project.mirror.package, ("aa", "bb")))
    project.require("aa")
    project.pin()
    project.mirror.requests.clear()
    project.require("bb", more='source = "ss"')
    assert list(disagreements(project.root)) == [
        "bb/trixie is not pinned, and is wanted by profiles/pins/sets.toml: set.packages",
        "aa/trixie is pinned, and nothing wants it",
        "source ss/trixie is not pinned, and is wanted by profiles/pins/sets.toml: set.source",
    ]
    assert project.mirror.requests == []


def test_adhoc_pins_reuse_the_lock_and_are_cached(project: Project) -> None:
    package = project.mirror.package
    project.publish(package("libc6"))
    project.require("libc6")
    project.pin()
    project.publish(
        package("libc6", "2"), package("app", Depends="libapp, libc6"), package("libapp", "1", "app")
    )
    project.publish(package("libapp-dbgsym"), suite="trixie-debug")
    for path in paths.cache().glob("indexes/*/*/InRelease"):
        path.unlink()
    first = resolve_adhoc(["app"], project.pins)
    packages = first["trixie"]["packages"]
    assert sorted(packages) == ["app", "libapp", "libapp-dbgsym", "libc6"]
    assert packages["libc6"]["version"] == "1"
    for path in paths.cache().glob("indexes/*/*/InRelease"):
        path.unlink()
    project.mirror.requests.clear()
    assert resolve_adhoc(["app/trixie", "app"], project.pins) == first
    assert project.mirror.requests == []

    project.pin("all")
    assert resolve_adhoc(["app"], project.pins)["trixie"]["packages"]["libc6"]["version"] == "2"


def test_adhoc_pins_of_locked_packages_need_no_mirror(project: Project) -> None:
    project.publish(project.mirror.package("aa"), project.mirror.package("bb"))
    project.require("aa", "bb")
    project.pin()
    project.mirror.files.clear()
    next(paths.cache().glob("indexes/*/trixie/InRelease")).unlink()
    assert list(resolve_adhoc(["aa"], project.pins)["trixie"]["packages"]) == ["aa"]
    with pytest.raises(LabError, match="cannot fetch the index of trixie"):
        resolve_adhoc(["cc"], project.pins)


def test_the_bootstrap_reads_the_lock_as_python_does() -> None:
    script, document = paths.ROOT / "scripts/bootstrap/closure.awk", lock.read("trixie")
    output = subprocess.check_output(
        ["awk", "-v", "roots=python3 g++", "-f", script, lock.FOLDER / "trixie.json"]
    )
    pins = [document["packages"][name] for name in lock.closure(document, ["python3", "g++"])]
    assert sorted(output.decode().splitlines()) == sorted(
        f"{p['path']} {p['sha256']} {p['snapshot']}" for p in pins
    )


def test_a_lab_pins_only_what_it_adds_to_its_base(project: Project, tmp_path: Path) -> None:
    package = project.mirror.package
    project.publish(package("libc"), package("old"))
    project.require("libc", "old")
    project.pin()
    before = (project.pins / "trixie.json").read_text()

    own = tmp_path / "own"
    (own / "profiles").mkdir(parents=True)
    (own / "profiles/mine.toml").write_text('packages = ["tool"]')
    project.publish(package("libc", "2"), package("old", "2"), package("tool", Depends="libc, old (>= 2)"))
    assert "tool/trixie is not pinned" in "".join(disagreements(own, [project.root]))
    for move in ("none", "all"):
        update(own, Archive(Mirrors.find(), fresh=True), move, [project.root])
        pins = lock.read("trixie", own / "profiles/pins")["packages"]
        assert {name: pin["version"] for name, pin in pins.items()} == {"tool": "1", "old": "2"}
    assert not list(disagreements(own, [project.root]))
    assert (project.pins / "trixie.json").read_text() == before

    project.require("tool")
    project.pin("all")
    assert "pinlab's own pin now serves" in "".join(disagreements(own, [project.root]))
    update(own, Archive(Mirrors.find(), fresh=True), "none", [project.root])
    assert not list((own / "profiles/pins").iterdir())
