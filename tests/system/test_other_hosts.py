"""A cheap case of each fault that only another kind of host shows. tests/hosts has the hosts themselves."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from lab_cli import ROOT, cells_in, lab
from mock_mirror import serving
from pinlab.backends.native import Native
from pinlab.backends.plan import Plan
from pinlab.builders.workspace import Workspace
from pinlab.pins import lock
from pinlab.tools import trees

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, for files of another owner")
FLAKE = """{
  outputs = _:
    let
      pins = (builtins.fromJSON (builtins.readFile ./profiles/pins/sid.json)).packages;
      files = builtins.mapAttrs (_: pin: derivation {
        name = baseNameOf pin.path; url = "URL/by-nix"; system = "builtin"; builder = "builtin:fetchurl";
        outputHash = pin.sha256; outputHashMode = "flat"; outputHashAlgo = "sha256";
      }) pins;
    in { packages.x86_64-linux = files; checks.x86_64-linux = { inherit (files) CHECKED; }; };
}"""


@needs_root
def test_native_writes_over_layers_of_another_owner(tmp_path):
    workspace = Workspace(builder_name="nix")
    axes = {"tls": "openssl", "cipher": "aes-128-gcm", "record": "16384", "link": "unshaped"}
    [file] = workspace.build(
        [{"kind": "plan", "of": {"scenario": "tls-throughput", "backend": "native", "axes": axes}}]
    )
    (foreign := tmp_path / "layer/opt/data").mkdir(parents=True)
    (foreign / "old").write_text("one\n")
    subprocess.run(["chown", "-R", "54321:54321", tmp_path / "layer"], check=True)
    text = file.read_text().replace('"/nix/store/', f'"{workspace.nix.real_path("/nix/store")}/')
    layers = (described := json.loads(text))["nodes"]["client"]["layers"]
    layers.insert(0, layers[0] | {"tree": str(tmp_path / "layer")})
    (tmp_path / "plan.json").write_text(json.dumps(described))
    (scratch := tmp_path / "scratch").mkdir()
    with ExitStack() as cleanup:
        node = Native(Plan.load(tmp_path / "plan.json"), 1, scratch, cleanup).guests["client"]
        assert node.run("cd /opt/data; echo two >>old; gzip old; zcat old.gz", 30) == (0, b"one\ntwo\n")


def test_vm_needs_no_bin_sh(tmp_path):
    hidden = 'mount --bind /dev/null "$(readlink -f /bin/sh)"; exec "$@"'
    measure = [sys.executable, "-m", "pinlab", "measure", "--backend", "vm", "--budget", "0", "--seeds", "1"]
    lab("nix", "eval", "--expr", "1")
    subprocess.run(
        ["unshare", "-rm", "sh", "-ec", hidden, "-", *measure, "--out", tmp_path, "--", "true"], check=True
    )
    assert [cell["status"] for cell in cells_in(tmp_path)] == ["ok"]


def test_a_build_takes_nixs_cores(tmp_path):
    (tmp_path / "Makefile").write_text(
        "all:\ninstall:\n\tinstall -D seen $(DESTDIR)/usr/local/seen\nall: seen\nseen:\n\techo '$(MAKEFLAGS)' >seen\n"
    )
    command = ("grep", "-w", "j7", "/usr/local/seen")
    options = ("--source", f"jobs={tmp_path}", "--seeds", "1", "--out", tmp_path.with_name("jobs-out"))
    lab("measure", *options, "--", *command, env={"NIX_CONFIG": "cores = 7"})


@needs_root
def test_an_input_is_copied_in_silence_and_its_equal_files_are_apart(tmp_path):
    (tmp_path / "input").mkdir()
    (tmp_path / "input/a").write_text("same")
    (tmp_path / "input/b").hardlink_to(tmp_path / "input/a")
    subprocess.run(["chown", "-R", "54321:54321", tmp_path / "input"], check=True)
    busybox = trees.tree("seed") / "usr/bin/busybox"
    script = '. "$0"; copy_tree input copy; echo other >copy/a; cat copy/b; stat -c %Y copy/b'
    command = ["unshare", "-r", busybox, "sh", "-c", script, ROOT / "modules/recipes/common.sh"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"busybox": str(busybox)}, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("same1\n", "")


@needs_root
def test_root_builds_where_it_may_mount_nothing(tmp_path):
    busybox, recipes = trees.tree("seed") / "usr/bin/busybox", ROOT / "modules/recipes"
    for program in ("bin/sh", "usr/bin/env"):
        (tmp_path / "tree" / program).parent.mkdir(parents=True)
        shutil.copy(busybox, tmp_path / "tree" / program)
    (inside := tmp_path / "inside.sh").write_text("echo built >/out/file")
    unset = "archives patches folders helpers sourceTree sourceFolder flags subject program cflags"
    given = {"busybox": busybox, "common": recipes / "common.sh", "enter": recipes / "enter.sh"}
    given |= {"inside": inside, "recipe": inside, "trees": tmp_path / "tree", "out": tmp_path / "result"}
    # Without the second, root cannot map itself into a user namespace.
    command = [
        shutil.which("setpriv"),
        "--bounding-set=-sys_admin,-setfcap",
        busybox,
        "sh",
        recipes / "build.sh",
    ]
    subprocess.run(command, cwd=tmp_path, env=dict.fromkeys(unset.split(), "") | given, check=True)
    assert (tmp_path / "result/file").read_text() == "built\n"
    assert (tmp_path / "root/dev/null").is_char_device()


def test_lab_nix_seeds_a_lab_from_outside_and_fails_only_on_a_dropped_pin_that_is_needed(tmp_path):
    lab("nix", "eval", "--expr", "1")
    (own := tmp_path / "own" / lock.RELATIVE).mkdir(parents=True)
    (tmp_path / "own/.pinlab").touch()
    with serving() as mirror:
        pins = lock.empty("sid")
        for name in ("kept", "gone"):
            # New in every run, so that no store has it.
            stanza = mirror.package(name, str(mirror.server_port) + str(os.getpid()))
            fields = {"path": stanza["Filename"], "sha256": stanza["SHA256"], "size": int(stanza["Size"])}
            pins["packages"][name] = lock.Package(version="1", snapshot="0", depends=[], **fields)
        del mirror.files[f"/debian/{pins['packages']['gone']['path']}"]
        (own / "sid.json").write_text(lock.render(pins))

        def nix(*arguments, checked="kept", status=0):
            (tmp_path / "own/flake.nix").write_text(
                FLAKE.replace("URL", mirror.url).replace("CHECKED", checked)
            )
            settings = mirror.settings() | {"PINLAB_SNAPSHOT": "off"}
            return lab("nix", *arguments, cwd=tmp_path, env=settings, status=status).stderr

        assert "no server has 1 pinned file, such as gone_" in nix("flake", "check", "./own")
        nix("build", "--no-link", f"path:{tmp_path}/own#kept")
        assert "cannot fetch gone_" in nix("build", "./own#gone", status=1)
        assert "cannot fetch gone_" in nix("flake", "check", tmp_path / "own", checked="gone", status=1)
        assert "/by-nix" not in mirror.requests
