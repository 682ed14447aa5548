"""The flake, and that Nix and Python read the declarations alike."""

import json
import shutil

import pytest

from lab_cli import ROOT, lab
from pinlab.architectures import HOST
from pinlab.builders.workspace import Workspace
from pinlab.declarations import matrix
from pinlab.declarations.catalogue import Catalogue

CATALOGUE = Catalogue((ROOT,))
CHECK = ".#checks.x86_64-linux.tls-throughput-exact"


def evaluate(function):
    arguments = ("--json", "--impure", "--expr", f"({function}) (import ./modules/nix {{ }})")
    return json.loads(lab("nix", "eval", *arguments, cwd=ROOT).stdout)


@pytest.mark.parametrize(("size", "arch"), [("quick", "x86_64"), ("full", "x86_64"), ("full", "aarch64")])
def test_both_find_the_same_cells(size, arch):
    by_nix = evaluate(
        'lab: builtins.mapAttrs (_: one: lab.util.genAttrs (one.backends or [ "exact" "vm" "native" ]) '
        f'(lab.forGuest.{arch}.matrix.points one "{size}")) lab.declarations.scenarios'
    )
    assert by_nix.keys() == CATALOGUE.scenario_folders.keys()
    for name, by_backend in by_nix.items():
        for backend, points in by_backend.items():
            if backend == "native" and arch != HOST.name:
                assert not points
                continue
            ours = matrix.points(name, CATALOGUE.scenario(name), CATALOGUE, size, backend, {"arch": [arch]})
            assert sorted(sorted(p.items()) for p in points) == sorted(sorted(p.items()) for p in ours), name


def test_both_apply_inheritance_alike():
    keys = ["subject", "source", "flags", "cflags", "packages", "build_packages", "measurement_only"]
    names = " ".join(f'"{key}"' for key in keys)
    by_nix = evaluate(f"lab: builtins.mapAttrs (_: lab.util.pick [ {names} ]) lab.declarations.variants")
    for name, row in CATALOGUE.variants.items():
        if row.fragments:  # Only Nix reads these, and puts their options before the row's flags.
            flags = by_nix[name]["flags"]
            by_nix[name]["flags"] = flags[len(flags) - len(row.flags) :]
        assert {k: v for k, v in by_nix[name].items() if v} == {k: v for k in keys if (v := getattr(row, k))}


def test_the_flake_needs_no_file_that_only_lab_can_make():
    """Such a file stands as a download that has no address."""
    archives = evaluate(
        "lab: builtins.mapAttrs (_: one: one.tree.dependencies.url or null) "
        "(lab.util.filterAttrs (_: one: one.row ? toolchain) lab.builds.variants)"
    )
    assert "rustls" in archives and not any(archives.values())
    sources = [row.source for row in CATALOGUE.variants.values() if row.source]
    assert not [source for source in sources if source.startswith(("git+", "crate:"))]


def test_the_oldest_nix_makes_the_same_derivation():
    newer, older = (
        lab("nix", "eval", "--raw", f"{CHECK}.drvPath", cwd=ROOT, env={"PINLAB_NIX": which}).stdout
        for which in ("pinned", "pinned-2.8")
    )
    assert newer.endswith(".drv") and newer == older


def test_no_store_path_is_in_a_variant_or_an_image():
    workspace = Workspace(CATALOGUE)
    axes = {"tls": "wolfssl-plain", "cipher": "aes-128-gcm", "record": "16384"}
    [plan] = workspace.build(
        [{"kind": "plan", "of": {"scenario": "tls-throughput", "backend": "vm", "axes": axes}}]
    )
    node = json.loads(plan.read_text())["nodes"]["client"]
    for path in [node["kernel"]["initrd"], *(f"{layer['image']}/image" for layer in node["layers"])]:
        assert workspace.nix.store_dir.encode() not in workspace.nix.real_path(path).read_bytes(), path


def test_a_check_fails_when_the_payload_is_corrupted(tmp_path):
    for part in ("modules", "profiles", "scripts", "tests/scenarios/tls-throughput"):
        shutil.copytree(ROOT / part, tmp_path / part)
    for file in ("flake.nix", "flake.lock"):
        shutil.copy(ROOT / file, tmp_path)
    declaration = tmp_path / "tests/scenarios/tls-throughput/scenario.toml"
    declaration.write_text(declaration.read_text().replace("corrupt_at = -1", "corrupt_at = 5"))
    done = lab("nix", "build", "--no-link", "--print-build-logs", f"path:{tmp_path}{CHECK[1:]}", status=None)
    assert done.returncode and "payload is corrupt at offset 5" in done.stderr
