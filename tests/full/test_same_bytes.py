"""Nix and Guix make the same bytes, each makes them again, and a failure under Guix is told as under Nix."""

import re

import pytest

from guix_tools import guix
from lab_cli import ROOT, lab, run_cells, samples
from pinlab.builders.workspace import Workspace

THROUGH_GUIX = {"PINLAB_BUILDER": "guix", "PINLAB_GUIX": "pinned"}
GUEST = {
    "description": "d",
    "directory": str(ROOT / "modules/measure"),
    "nodes": {"n": {"machine": "default"}},
}
TARGETS = [
    {"kind": "variant", "of": {"name": "wolfssl-plain"}},
    {"kind": "variant", "of": {"name": "dbus-1.16"}},
    {"kind": "program", "of": {"name": "mcast"}},
    {"kind": "plan", "of": {"scenario": "guest", "backend": "vm"}},
]


@pytest.fixture(scope="module")
def crossed():
    return lab("reproduce", "--cross", env=THROUGH_GUIX).stdout


def test_nix_and_guix_agree(crossed):
    equal = re.findall(r"^equal +(.*?)  ", crossed, re.M)
    assert {"wolfssl-plain", "dbus-1.16", "mcast", "guest-default: base-image"} <= set(equal)
    assert len(equal) == len(crossed.splitlines())


@pytest.mark.parametrize("name", ["nix", "guix"])
def test_a_second_build_gives_the_same_bytes(crossed, name, monkeypatch):
    monkeypatch.setenv("PINLAB_GUIX", "pinned")
    builder = Workspace(builder_name=name).builder
    *drvs, plan = builder.evaluate(
        {"lab": {"roots": [], "scenarios": {"guest": GUEST}, "pins": []}, "targets": TARGETS}
    )
    # The guest's trees, images and RAM disk. The emulator is no part of it.
    inputs = re.findall(r'\("([^"]+\.drv)",\[', builder.real_path(plan).read_text())
    drvs += [drv for drv in inputs if not drv.endswith(("-runner.drv", "-busybox.drv", "-checked.drv"))]
    if name == "nix":
        said = lab("nix", "build", "--rebuild", "--no-link", "-v", *(f"{drv}^*" for drv in drvs)).stderr
        assert all(f"checking outputs of '{drv}'" in said for drv in drvs)
    else:
        done = guix("build", "--check", "--no-grafts", *drvs)
        assert done.returncode == 0, done.stderr[-4000:]
        assert all(f"successfully built {drv}" in done.stderr for drv in drvs)


def test_a_result_of_nix_reproduces_through_guix(tmp_path):
    run_cells(
        tmp_path / "first",
        "--seeds",
        "1",
        "--copy",
        ROOT / "LICENSE",
        "--",
        "gzip",
        "LICENSE",
        command="measure",
    )
    unreachable = {"PINLAB_GUIX_CHANNEL": f"file://{tmp_path}/nothing"}
    done = lab("reproduce", "--guix", tmp_path / "first", "--out", tmp_path / "again", env=unreachable)
    assert "identical" in done.stdout and "builder.name: was nix, now guix" in done.stdout
    assert "so the pinned Guix" in done.stderr


def test_native_runs_from_guixs_store(tmp_path):
    [cell] = run_cells(tmp_path, "--backend", "native", "--", "true", command="measure", env=THROUGH_GUIX)
    assert min(samples(cell, "time")) > 0


def test_a_patch_that_does_not_apply_is_named(tmp_path):
    patch = ROOT / "profiles/variants/patches/dbus-read-64k.patch"
    arguments = ("tls-throughput", "--with", "tls=wolfssl-plain", "--patch", f"wolfssl={patch}")
    [cell] = run_cells(tmp_path, *arguments, status=1, env=THROUGH_GUIX)
    assert (
        "cannot build wolfssl-source" in cell["error"]
        and "dbus-read-64k.patch does not apply" in cell["error"]
    )


def test_a_failed_cell_keeps_its_artefacts(tmp_path):
    arguments = ("--seeds", "1", "--", "sh", "-c", "echo final output >&2; exit 3")
    [cell] = run_cells(tmp_path, *arguments, command="measure", status=1, env=THROUGH_GUIX)
    assert "final output" in cell["error"] and "cannot build" not in cell["error"]
    assert cell["artifacts"] and all((tmp_path / name).is_file() for name in cell["artifacts"])
