"""The guests' architecture in pins, cells, copied programs and comparisons."""

import importlib.util
import struct
from pathlib import Path

import pytest

from mock_mirror import as_only_mirror, new_key
from pinlab import paths
from pinlab.analysis.compare import compare
from pinlab.declarations import checking, matrix
from pinlab.declarations.catalogue import Catalogue
from pinlab.declarations.scenarios import Scenario
from pinlab.downloads.mirror import Mirrors
from pinlab.errors import InputError
from pinlab.measure import foreign
from pinlab.pins import lock
from pinlab.pins.check import disagreements
from pinlab.resolver.archive import Archive
from pinlab.resolver.update import update
from pinlab.results.selection import select
from unit import synthetic_results as synthetic

SHIPPED = Catalogue((paths.ROOT,))
ARM = {"arch": ["aarch64"]}
DECLARED = """
runner = { packages = ["shared"], on_host = true, on.aarch64.packages = ["emulator"] }
cross = { packages = [], on_host = true, on.aarch64.packages = ["compiler"] }
variant = { build_packages = ["tool", "libz-dev"], on.x86_64.packages = ["for-x86"] }
other = { only_on = "aarch64", packages = ["for-arm"] }
"""


def elf(machine):
    return b"\x7fELF\2\1".ljust(18, b"\0") + struct.pack("<H", machine)


def points(chosen, backend="exact", **declared):
    scenario = checking.check(Scenario, {"description": "", "nodes": {"m": {}}} | declared, "mine")
    return matrix.points("mine", scenario, SHIPPED, "quick", backend, chosen)


def test_a_lab_pins_another_architecture_once_asked_and_from_then_on(tmp_path, monkeypatch):
    key, pins = new_key(tmp_path), tmp_path / "lab" / lock.RELATIVE
    monkeypatch.setenv("PINLAB_KEYRING", str(key.with_suffix(".gpg")))
    pins.mkdir(parents=True)
    (pins / "sets.toml").write_text(DECLARED)

    def pinned(*added):
        update(tmp_path / "lab", Archive(Mirrors.find(), fresh=True), added=added)
        assert not list(disagreements(tmp_path / "lab"))
        return {
            name: [Path(pin["path"]).stem for pin in one["packages"].values()]
            for name, one in lock.read_all(pins).items()
        }

    with as_only_mirror(tmp_path / "cache") as mirror:
        names = ["shared", "emulator", "compiler", "tool", "libz-dev", "for-x86", "for-arm"]
        amd64 = [mirror.package(name) for name in names]
        arm64 = [one | {"Filename": one["Filename"].replace("amd64", "arm64")} for one in amd64]
        mirror.publish(key, "trixie", amd64, for_arm64=arm64)
        own = {"trixie": ["for-x86_1_amd64", "libz-dev_1_amd64", "shared_1_amd64", "tool_1_amd64"]}
        assert pinned() == own
        assert not any("arm64" in path for path in mirror.requests)
        both = own | {
            "trixie.arm64": [
                f"{name}_1_arm64" for name in ("emulator", "for-arm", "libz-dev", "shared", "tool")
            ],
            "trixie.amd64-for-arm64": ["compiler_1_amd64", "emulator_1_amd64"],
        }
        assert pinned("aarch64") == both
        assert pinned() == both


def test_nothing_for_arm_is_fetched_unasked():
    def fetched(documents):
        return " ".join(file.store_name for file in lock.files(documents))

    usual, asked = fetched(lock.for_any_command()), fetched(lock.for_guests(lock.of_every_lab(), ["aarch64"]))
    for word in ("_arm64.deb", "aarch64-linux-gnu", "qemu-system-arm", "qemu-user"):
        assert word not in usual and word in asked
    assert "amd64-cross" not in asked


def test_a_cell_names_its_architecture_unless_all_are_x86_64():
    assert points({}) == points({"arch": ["x86_64"]}) == [{}]
    assert points(ARM) == [{"arch": "aarch64"}]
    assert points({"arch": ["x86_64", "aarch64"]}) == [{"arch": "x86_64"}, {"arch": "aarch64"}]
    with pytest.raises(InputError, match="unknown value of arch 'arm64'"):
        points({"arch": ["arm64"]})
    with pytest.raises(InputError, match="unknown value of arch 'riscv64'"):
        points({}, axes={"arch": {"values": ["x86_64", "riscv64"]}})
    with pytest.raises(InputError, match="for aarch64, use --backend exact or vm"):
        points(ARM, "native")


def test_a_counterpart_takes_a_variants_place_unless_the_user_named_it():
    axes = {"tls": {"values": ["wolfssl-intelasm", "wolfssl-armasm", "openssl"]}}
    assert [one["tls"] for one in points(ARM, axes=axes)] == ["wolfssl-armasm"]
    every = {"axes": axes, "quick": {"all": {"tls": "all"}}}
    assert [one["tls"] for one in points({}, **every)] == ["wolfssl-intelasm", "openssl"]
    with pytest.raises(InputError, match="only for x86_64; use --arch x86_64, or take wolfssl-armasm"):
        points(ARM | {"tls": ["wolfssl-intelasm"]}, axes=axes)


def test_an_heir_has_its_parents_flags_for_the_guest_but_no_counterpart(tmp_path):
    (file := tmp_path / "profiles/variants/mine.toml").parent.mkdir(parents=True)
    file.write_text(
        'mine = { inherits = "wolfssl-5.7", flags = ["--a"], on.aarch64.flags = ["--b"] }\n'
        'patched.inherits = "wolfssl-intelasm"\n'
    )
    catalogue = Catalogue((paths.ROOT, tmp_path))
    on_x86, on_arm = (catalogue.for_guest(arch).variants["mine"].flags for arch in ("x86_64", "aarch64"))
    assert on_x86[-1] == "--a" and "--enable-intelasm" in on_x86 and "--enable-armasm" not in on_x86
    assert on_arm[-2:] == ["--a", "--b"] and "--enable-armasm" in on_arm and "--enable-intelasm" not in on_arm
    assert (catalogue.variants["patched"].only_on, catalogue.variants["patched"].counterpart) == (
        "x86_64",
        None,
    )


def test_a_copied_command_of_the_other_architecture_names_the_option(tmp_path):
    (tmp_path / "bench").write_bytes(elf(183))
    places = {"/work/build": str(tmp_path)}
    for command in ("./build/bench", "build/../build/bench", "/work/build/bench"):
        with pytest.raises(InputError, match="for aarch64, and the guest is x86_64; use --arch aarch64"):
            foreign.refuse(command, places, ["x86_64"])
        foreign.refuse(command, places, ["aarch64"])
    foreign.refuse("gzip", places, ["x86_64"])


def test_a_package_of_the_other_architecture_names_the_option(tmp_path):
    spec = importlib.util.spec_from_file_location(
        "commands", paths.ROOT / "modules/recipes/closures/commands.py"
    )
    spec.loader.exec_module(commands := importlib.util.module_from_spec(spec))
    (folder := tmp_path / "nix/store/a-bench/bin").mkdir(parents=True)
    (folder / "bench").write_text("#!/bin/sh\n")
    commands.refuse_foreign(output := Path("/nix/store/a-bench"), [tmp_path], "aarch64")
    (folder / ".bench-wrapped").write_bytes(elf(62))
    commands.refuse_foreign(output, [tmp_path], "x86_64")
    with pytest.raises(SystemExit, match="built for x86_64, and the guest is aarch64; use --arch x86_64"):
        commands.refuse_foreign(output, [tmp_path], "aarch64")


@pytest.mark.parametrize("scenario", ["demo", "measure"])
def test_two_architectures_are_never_compared(tmp_path, scenario):
    def saved(name, *every):
        metrics = {"instructions.total": synthetic.metric([100] * len(synthetic.SEEDS))}
        cells = (synthetic.cell(metrics, scenario=scenario, axes=axes) for axes in every)
        return synthetic.saved(tmp_path / name, *cells)

    arm, x86 = {"arch": "aarch64"}, {"arch": "x86_64"}
    plain, both = saved("plain", {}), saved("both", arm, x86)
    for sides in ((plain, saved("arm", arm)), (select(both, x86), select(both, arm))):
        with pytest.raises(InputError, match="different architectures are never compared"):
            compare(*sides).require_pairs()
    assert [one.new.axes for one in compare(plain, both).cells] == [x86]
