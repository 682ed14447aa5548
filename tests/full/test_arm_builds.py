"""Projects, packages and records on aarch64, from a host of any architecture."""

import io
import shutil
import tarfile

import pytest

import packaged_project
from lab_cli import ONE_SEED, ROOT, cells_in, lab, run_cells, samples
from pinlab.downloads import deb
from pinlab.downloads.fetch import fetch
from pinlab.pins import lock
from toy_project import git

ARM = ("--arch", "aarch64")
CRC = "e8b7be43"
# What each prints when it is built on an ARM machine, where `char` is unsigned.
SAID = {
    "make": f"make aarch64 unsigned, an option, ./script, two words {CRC}",
    "cmake": f"cmake aarch64 1 {CRC}",
    "meson": f"meson aarch64 255 {CRC}",
    "cargo": "cargo aarch64 true",
    "go": "go arm64 255",
}
# A flake without nixpkgs, whose package for each system is a static busybox.
FLAKE = """{
  outputs = _:
    let
      packageOf = file: { default = derivation {
        name = "box-1";
        system = "x86_64-linux";
        builder = "${./host}/busybox";
        args = [ "sh" "-c" "b=${./host}/busybox; $b install -D ${file} $out/bin/busybox" ];
      }; };
    in
    { packages.x86_64-linux = packageOf ./host/busybox // { only-x86 = (packageOf ./host/busybox).default; };
      packages.aarch64-linux = packageOf ./arm; };
}
"""


def says(expected, command):
    return "--", "sh", "-c", f'said=$({command} 2>&1); echo "$said"; test "$said" = "$0"', expected


@pytest.fixture
def projects(tmp_path):
    return shutil.copytree(ROOT / "tests/fixtures/cross-projects", tmp_path / "projects")


@pytest.fixture(scope="module")
def busyboxes():
    def of(suite):
        [package] = fetch([lock.package_file(lock.read(suite)["packages"][lock.SEED_PACKAGE])])
        with tarfile.open(fileobj=io.BytesIO(deb.data_member(package))) as archive:
            return archive.extractfile("./usr/bin/busybox").read()

    return {"host/busybox": of("trixie"), "arm": of("trixie.arm64")}


@pytest.fixture
def boxes(tmp_path, busyboxes):
    (folder := tmp_path / "boxes/host").mkdir(parents=True)
    for name, content in busyboxes.items():
        (file := folder.parent / name).write_bytes(content)
        file.chmod(0o755)
    return folder.parent


@pytest.mark.parametrize("system", SAID)
def test_a_project_is_built_as_on_an_arm_machine(tmp_path, projects, system):
    options = ["--source", f"mine=with-{system}", "--package", "zlib1g-dev"]
    options += ["--flags", "mine=-Ctarget-cpu=native"] * (system == "cargo")
    command = says(SAID[system], f"by-{system}")
    lab("measure", "--out", tmp_path / "out", *ARM, *ONE_SEED, *options, *command, cwd=projects)


def test_a_flake_gives_its_package_for_the_guest(tmp_path, boxes):
    (boxes / "flake.nix").write_text(FLAKE)
    git(boxes, "init", "-q")
    git(boxes, "add", ".")
    options = {"cwd": boxes, "env": packaged_project.OFFLINE}
    measure = ("measure", "--out", tmp_path / "out", *ARM, *ONE_SEED, "--nix")
    lab(*measure, ".", *says("aarch64", "busybox uname -m"), **options)
    refused = lab(*measure, ".#only-x86", "--", "true", status=1, **options)
    assert "use --arch x86_64, or a package for aarch64-linux" in refused.stdout


def test_a_copied_program_needs_its_architecture(tmp_path, boxes):
    measure = ("measure", "--out", tmp_path / "out", *ONE_SEED, "--copy", "arm", "--")
    assert "use --arch aarch64" in lab(*measure, "./arm", cwd=boxes, status=2).stderr
    assert "--arch" in lab(*measure, "sh", "-c", "./arm", cwd=boxes, status=1).stdout


def test_another_release_runs_on_its_own_libraries(tmp_path):
    packages = ("--package", "gzip", "--package", "openssl/bullseye")
    lab(
        "measure",
        "--out",
        tmp_path,
        *ARM,
        *ONE_SEED,
        *packages,
        *says("1.1.1", "openssl version | cut -c9-13"),
    )


def test_a_result_reproduces_and_exports_only_what_it_ran_on(tmp_path):
    [cell] = run_cells(out := tmp_path / "out", *ARM, *ONE_SEED, "--", "true", command="measure")
    lab("reproduce", out, "--out", again := tmp_path / "again")
    assert samples(cells_in(again)[0], "instructions.total") == samples(cell, "instructions.total")
    lab("export", out, "--out", archive := tmp_path / "export.tar")
    with tarfile.open(archive) as exported:
        names = " ".join(exported.getnames())
    assert "qemu-system-arm_" in names and "qemu-system-x86_" not in names


def test_lab_vm_boots_an_arm_machine():
    assert lab("vm", *ARM, "--", "uname", "-m").stdout.strip() == "aarch64"


@pytest.mark.parametrize(
    ("kernel", "backend", "release"),
    [
        ("5.10", "vm", "5.10."),
        ("6.1", "vm", "6.1."),
        ("backports", "exact", "7."),
        ("small", "exact", "6.12."),
    ],
)
def test_each_kernel_runs(tmp_path, kernel, backend, release):
    options = (*ARM, *ONE_SEED, "--with", f"kernel={kernel}", "--backend", backend)
    lab("measure", "--out", tmp_path, *options, *says(release, f"uname -r | cut -c-{len(release)}"))


def test_exact_refuses_a_kernel_that_cannot_run_code_from_its_images(tmp_path):
    options = (*ARM, *ONE_SEED, "--with", "kernel=6.1")
    assert "CONFIG_ZONE_DEVICE" in lab("measure", "--out", tmp_path, *options, "--", "true", status=1).stdout


def test_guix_builds_a_cell_that_counts_the_same(tmp_path, projects):
    measure = (*ARM, *ONE_SEED, "--source", "mine=with-make", "--package", "zlib1g-dev", "--", "by-make")

    def counts(builder):
        options = {"cwd": projects, "env": {"PINLAB_BUILDER": builder, "PINLAB_GUIX": "pinned"}}
        [cell] = run_cells(tmp_path / builder, *measure, command="measure", **options)
        assert cell["provenance"]["builder"]["name"] == builder
        return samples(cell, "instructions.total")

    assert counts("guix") == counts("nix")
