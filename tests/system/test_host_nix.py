"""Both pinned versions of Nix, a Nix of the user's, and machines without user namespaces."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mock_mirror import Mirror, as_only_mirror
from pinlab import paths
from pinlab.builders import nix_seed
from pinlab.builders.nix import BuildFailure, Nix
from pinlab.downloads.fetch import fetch
from pinlab.errors import LabError
from pinlab.host import namespaces
from pinlab.pins import lock
from pinlab.tools import trees

TRIXIE = lock.read("trixie")
EXPRESSION = """
{ names }:
let
  pins = (builtins.fromJSON (builtins.readFile LOCK)).packages;
  fixed = name: outputHash: derivation {
    inherit name outputHash;
    system = "builtin"; builder = "builtin:fetchurl"; url = "file:///nonexistent";
    outputHashMode = "flat"; outputHashAlgo = "sha256";
  };
  unpacked = derivation {
    name = "busybox"; system = "builtin"; builder = "builtin:unpack-channel"; channelName = "usr";
    src = fixed "busybox-data.tar.xz" pins.busybox-static.data_sha256;
  };
  shell = name: script: derivation {
    inherit name;
    system = "x86_64-linux"; builder = "${unpacked}/usr/bin/busybox"; args = [ "sh" "-ec" script ];
  };
  all = rec {
    good = shell "good" "test -s ${fixed (baseNameOf pins.patchelf.path) pins.patchelf.sha256}; ls / >$out";
    bad = shell "bad-dependency" "echo 'a.c:1: error: planted'; seq 100; exit 3";
    worse = shell "worse" "echo other; exit 4";
    dependant = shell "dependant" "echo ${bad} >$out";
    extra = fixed "extra_1_amd64.deb" (builtins.hashString "sha256" "extra 1");
    needy = shell "needy" "cp ${fixed "gone.deb" (builtins.hashString "sha256" "gone")} $out";
    other = shell "other" "echo other >$out";
    shared = shell "shared" "sleep 1; echo done >$out";
    endless = shell "endless" "echo started; sleep 59.123";
    program = shell "program" ''
      mkdir -p $out/bin; cd $out/bin
      printf '%s\\n' '#!${unpacked}/usr/bin/busybox sh' 'exit 7' >program; chmod +x program
    '';
    thrown = throw "node 'a': no such option";
  };
in map (name: all.${name}) (builtins.fromJSON names)
"""
BUILD = """
import pathlib, sys
from pinlab.builders.nix import Nix
nix = Nix.find()
[output] = nix.realise(nix.instantiate(pathlib.Path(sys.argv[1]), {"names": f'["{sys.argv[2]}"]'})).values()
print(nix.real_path(output))
"""
FORBID_NAMESPACES = 'echo "$0" >/proc/sys/user/max_user_namespaces && exec "$@"'

pytestmark = pytest.mark.skipif(not namespaces.usable(), reason="needs user namespaces")


@pytest.fixture(scope="module")
def expression(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("with space") / "test.nix"
    path.write_text(
        EXPRESSION.replace("LOCK", json.dumps(str(lock.FOLDER / "trixie.json"), ensure_ascii=False))
    )
    return path


@pytest.fixture(scope="module")
def mirror(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Mirror]:
    """An empty cache, and a mock that serves the real cache's downloads."""
    files = [file for name in ("nix", "nix-oldest", "seed", "patchelf") for file in trees.files_of(name)]
    served = dict(zip((f"/debian/{file.path}" for file in files), fetch(files), strict=True))
    folder = tmp_path_factory.mktemp("caches")
    with as_only_mirror(folder / "with space") as mirror, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PINLAB_TIMEOUT", "30")
        patch.setenv("PINLAB_NIX", "pinned")
        patch.setenv("PYTHONPATH", str(paths.ROOT / "scripts"))
        mirror.files.update(served)
        yield mirror
    subprocess.run(["chmod", "-R", "u+w", folder], check=True)
    shutil.rmtree(folder)


@pytest.fixture(params=["pinned", "pinned-2.8", "system"])
def nix(request: pytest.FixtureRequest, mirror: Mirror, monkeypatch: pytest.MonkeyPatch) -> Nix:
    if request.param == "system":
        # Stands in for the user's installation, with sandbox-fallback on as by default.
        home = paths.cache() / "users-own"
        settings = f"store = {home}\nsubstituters =\nsandbox = true\nsandbox-paths =\nbuild-users-group ="
        monkeypatch.setenv("NIX_CONFIG", settings)
        monkeypatch.setenv("PATH", f"{trees.tree('nix')}/usr/bin", prepend=":")
        monkeypatch.delenv("PINLAB_NIX")
    else:
        monkeypatch.setenv("PINLAB_NIX", request.param)
    found = Nix.find()
    assert found.installation.kind == request.param
    return found


type Derivations = Callable[..., list[str]]


@pytest.fixture
def derivations(nix: Nix, expression: Path) -> Derivations:
    return lambda *names: nix.instantiate(expression, {"names": json.dumps(names)})


def test_builds_are_sandboxed_seeded_and_rooted(nix: Nix, derivations: Derivations) -> None:
    good, other, again = derivations("good", "bad", "good")
    assert good == again != other
    output = nix.realise([good])[good]
    assert isinstance(output, str)
    seeded = [path for path in nix_seed.seeds([TRIXIE], nix.store_dir) if nix.real_path(path).exists()]
    assert len(seeded) == 2
    nix.run(["nix-store", "--gc"], check=True, capture_output=True)
    assert "usr" not in nix.real_path(output).read_text().split()
    assert all(nix.real_path(path).exists() for path in seeded)
    assert (
        "sandbox-fallback = false" in nix.run(["nix", "show-config"], capture_output=True, text=True).stdout
    )


def test_failures_name_the_build_that_failed(nix: Nix, derivations: Derivations) -> None:
    drvs = derivations("dependant", "worse", "good")
    dependant, worse, good = nix.realise(drvs, keep_going=True).values()
    assert isinstance(dependant, BuildFailure)
    assert isinstance(worse, BuildFailure)
    assert isinstance(good, str)
    assert (dependant.name, dependant.lines[0]) == ("bad-dependency", "a.c:1: error: planted")
    assert dependant.log
    assert len(dependant.log.read_text().splitlines()) == 101
    assert "cannot build worse: its builder failed with exit code 4\n  other" in str(worse)
    [stopped] = nix.realise(drvs[:1]).values()
    assert stopped == dependant


def test_evaluation_errors_are_short(derivations: Derivations) -> None:
    with pytest.raises(LabError) as caught:
        derivations("thrown")
    assert str(caught.value) == "node 'a': no such option"


def test_extra_pins_are_seeded(nix: Nix, derivations: Derivations, mirror: Mirror) -> None:
    stanza, extra = mirror.package("extra"), lock.empty("sid")
    extra["packages"]["extra"] = lock.Package(
        version="1", path=stanza["Filename"], sha256=stanza["SHA256"], size=7, snapshot="0", depends=[]
    )
    [output] = nix.realise(derivations("extra"), extra_pins=[extra]).values()
    assert nix.real_path(str(output)).read_text() == "extra 1"
    mirror.requests.clear()
    assert nix.seed([extra]) == {} and mirror.requests == []


def test_a_dropped_pin_fails_only_what_needs_it(nix: Nix, derivations: Derivations) -> None:
    gone, sha256 = lock.empty("sid"), hashlib.sha256(b"gone").hexdigest()
    gone["packages"]["gone"] = lock.Package(
        version="1", path="pool/gone.deb", sha256=sha256, size=4, snapshot="0", depends=[]
    )
    needy, other = nix.realise(derivations("needy", "other"), keep_going=True, extra_pins=[gone]).values()
    assert isinstance(needy, BuildFailure) and "cannot fetch gone.deb" in needy.reason
    assert nix.real_path(str(other)).read_text() == "other\n"


def test_two_runs_share_a_build(nix: Nix, derivations: Derivations) -> None:
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(nix.realise, [derivations("shared")] * 2)
    assert first == second
    assert nix.real_path(str(*first.values())).read_text() == "done\n"


def test_nix_run_enters_the_store(
    nix: Nix, derivations: Derivations, expression: Path, tmp_path: Path
) -> None:
    nix.realise(derivations("program"))
    names = json.dumps(json.dumps(["program"]))
    (tmp_path / "run.nix").write_text(
        f'{{ it = builtins.head (import "{expression}" {{ names = {names}; }}); }}'
    )
    assert nix.run(["nix", "run", "--file", tmp_path / "run.nix", "it"]).returncode == 7


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_builder_outlives_the_lab(mirror: Mirror, expression: Path, how: signal.Signals) -> None:
    def builder_runs() -> bool:
        lines = subprocess.run("cat /proc/[0-9]*/cmdline", shell=True, capture_output=True).stdout
        return b"sleep\x0059.123" in lines

    def wait_until(condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    # After `&`, SIGINT would be ignored, and the builder would end only by itself.
    command = ["env", "--default-signal=INT", sys.executable, "-c", BUILD, expression, "endless"]
    with subprocess.Popen(command) as lab:
        wait_until(builder_runs)
        lab.send_signal(how)
        lab.wait(20)
    wait_until(lambda: not builder_runs())


@pytest.mark.parametrize("kind", ["pinned", "pinned-2.8"])
def test_root_builds_without_user_namespaces(mirror: Mirror, expression: Path, kind: str) -> None:
    forbid = ["unshare", "--map-root-user", "sh", "-c", FORBID_NAMESPACES, "0"]
    command = [*forbid, sys.executable, "-c", BUILD, str(expression), "good"]
    assert "no space in its path" in subprocess.run(command, capture_output=True, text=True).stderr
    cache = paths.cache().with_name("plain")
    environment = {"PINLAB_NIX": kind, "PINLAB_CACHE": str(cache)}
    first, second = (
        subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
        for _ in range(2)
    )
    assert first.returncode == 0, first.stderr
    assert first.stdout.startswith(f"{cache}/nix/{kind}-unsandboxed/store/")
    assert "usr" in Path(first.stdout.strip()).read_text().split()
    assert first.stderr.count("without Nix's sandbox") == 1
    assert (second.stdout, second.stderr) == (first.stdout, "")


def test_others_are_told_the_setting(mirror: Mirror) -> None:
    user = ["unshare", "--map-user=1000", "--map-group=1000", "--keep-caps"]
    lab = [*user, "sh", "-c", FORBID_NAMESPACES, "0", sys.executable, "-m", "pinlab"]
    for command in (["nix", "--version"], ["doctor"]):
        done = subprocess.run([*lab, *command], capture_output=True, text=True)
        assert done.returncode == 1
        assert "sudo sysctl -w user.max_user_namespaces=15000" in done.stdout + done.stderr
