"""What can be told of an ARM host without one. tests/hosts/arm.py runs one."""

import json
import os
import re
import shutil
import subprocess

import pytest

from lab_cli import ROOT, lab
from pinlab.builders.workspace import Workspace
from pinlab.declarations.catalogue import Catalogue


def evaluate(expression):
    return json.loads(lab("nix", "eval", "--json", "--impure", "--expr", expression, cwd=ROOT).stdout)


@pytest.mark.parametrize(("guest", "qemu"), [("aarch64", "arm"), ("x86_64", "x86")])
def test_its_steps_run_only_its_own_tools(guest, qemu):
    workspace = Workspace(Catalogue((ROOT,)))
    cell = {"scenario": "tls-throughput", "backend": "exact", "axes": {"arch": guest}}
    graph = workspace.nix.graph(
        {"lab": {"host": "aarch64", "checked": True}, "targets": [{"kind": "cell", "of": cell}]}
    )
    steps = graph["steps"].values()
    assert {step["system"] for step in steps if "busybox" in step} == {"aarch64-linux"}
    debs = [step["name"] for step in steps if step["kind"] == "download"]
    assert any(re.fullmatch(rf"qemu-system-{qemu}_.*_arm64\.deb", name) for name in debs)
    assert any(name.endswith("_amd64.deb") for name in debs) == (guest == "x86_64")
    for tree in (step for step in steps if step.get("name") in ("runner", "imager", "toolchain")):
        keys = re.findall(r"<step:(\w+)>", tree["environment"]["debs"])
        assert {graph["steps"][key]["name"].rpartition("_")[2] for key in keys} <= {"arm64.deb", "all.deb"}


def test_the_flake_has_its_outputs():
    systems = evaluate("""let
      lab = import ./modules/nix { checked = true; };
      nixos = import ./modules/nixos { inherit lab; nixpkgs = ./tests/fixtures/nixpkgs; };
    in with lab.flake; map (one: builtins.seq one.drvPath one.system) [
      packages.aarch64-linux.default checks.aarch64-linux.tls-throughput-exact devShells.aarch64-linux.default
      nixos.legacyPackages.aarch64-linux.fromNixpkgs.variants.gnutls-3_8.checked
    ]""")
    assert set(systems) == {"aarch64-linux"}


@pytest.mark.parametrize(
    ("locks", "systems"),
    [
        ([], ["aarch64-linux", "x86_64-linux"]),
        (["sid"], ["x86_64-linux"]),
        (["sid.arm64"], ["aarch64-linux"]),
    ],
)
def test_a_lab_offers_the_systems_that_it_is_pinned_for(tmp_path, locks, systems):
    (pins := tmp_path / "profiles/pins").mkdir(parents=True)
    for name in locks:
        shutil.copy(ROOT / f"profiles/pins/{name}.json", pins)
    flake = f"(import ./modules/nix {{ roots = [ (/. + {json.dumps(str(tmp_path))}) ]; }}).flake"
    offered = evaluate(f"builtins.mapAttrs (_: builtins.attrNames) {flake}")
    assert offered["checks"] == offered["packages"] == systems and offered["hydraJobs"] == systems[-1:]
    assert offered["apps"] == ["aarch64-linux", "x86_64-linux"]


def test_a_cross_build_bears_no_trace_of_its_compiler():
    """It would not be the bytes of a native build, and counts could differ between hosts."""
    agent = '(import ./modules/nix { checked = true; }).forGuest.aarch64.builds.tool "agent"'
    workspace = Workspace(Catalogue((ROOT,)), builder_name="nix")
    [built] = workspace.nix.realise([evaluate(f"({agent}).drvPath")], extra_pins=workspace.locks).values()
    content = (workspace.nix.real_path(built) / "usr/local/bin/pinlab-agent").read_bytes()
    assert b"/usr/lib/gcc/aarch64-linux-gnu/" in content and b"gcc-cross" not in content


def test_a_machine_without_pins_is_refused(tmp_path):
    (tmp_path / "uname").write_text("#!/bin/sh\necho Linux riscv64\n")
    (tmp_path / "uname").chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = subprocess.run([ROOT / "scripts/lab", "list"], env=environment, capture_output=True, text=True)
    assert done.returncode == 1 and re.search("Linux riscv64.*x86_64 and aarch64", done.stderr)
