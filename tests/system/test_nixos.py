"""modules/nixos, against the stand-in for nixpkgs in tests/fixtures."""

import json
import shutil
from pathlib import Path

import pytest

from lab_cli import ROOT, cells_in, lab, samples
from pinlab.builders.nix import Nix
from pinlab.declarations.catalogue import Catalogue
from pinlab.declarations.links import Limits, Link

PRELUDE = """
let
  lab = import ./modules/nix {
    roots = [ ./tests/fixtures/lab ];
    variants = {
      tuned = { inherits = "s2n-tls"; flags = [ "S2N_LTO=ON" ]; cflags = [ "-O3" ]; };
      "openssl-3.5-portable" = { inherits = "openssl-3.5"; flags = [ "no-asm" ]; };
      older = { inherits = "gnutls-3.7"; };
      spaced = { inherits = "gnutls-3.8"; flags = [ "--with-name=a b" ]; };
    };
  };
  flake = import ./modules/nixos { inherit lab; nixpkgs = ./tests/fixtures/nixpkgs; };
  inherit (flake.legacyPackages.x86_64-linux) fromNixpkgs nixosTests;
  test = pinlab: (import ./tests/fixtures/nixpkgs { overlays = [ flake.overlays.default ]; }).testers.runNixOSTest {
    imports = [ flake.lib.scenarioTest ];
    pinlab = { scenario = "foreign-driver"; } // pinlab;
  };
in with builtins;
"""


def nix(command, expression, *options, status=0):
    return lab("nix", command, *options, "--impure", "--expr", PRELUDE + expression, cwd=ROOT, status=status)


def evaluate(expression):
    return json.loads(nix("eval", expression, "--json").stdout)


@pytest.fixture(scope="module")
def overlay():
    return evaluate("""{
      inherit (fromNixpkgs) refusals;
      made = mapAttrs (_: package: {
        weakened = package.passthru.measurementOnly or false && package.meta.knownVulnerabilities != [ ];
        source = package.src.name or null;
      } // lab.util.pick [
        "name" "version" "patches" "configureFlags" "mesonFlags" "cmakeFlags" "env" "NIX_CFLAGS_COMPILE"
      ] package) (removeAttrs fromNixpkgs.variants (attrNames fromNixpkgs.refusals));
    }""")


def test_every_row_is_made_or_refused(overlay):
    rows = {name.replace(".", "_") for name in Catalogue((ROOT,)).variants} | {
        "tuned",
        "openssl-3_5-portable",
        "older",
        "spaced",
    }
    assert overlay["made"].keys() | overlay["refusals"].keys() == rows


def test_a_row_adds_to_the_package_in_its_build_systems_way(overlay):
    made = overlay["made"]
    assert made["gnutls-3_8-noaccel"]["name"] == "gnutls-3.8-noaccel-3.8.13"
    assert made["gnutls-3_8-noaccel"]["configureFlags"] == [
        "--own",
        "--enable-hardware-acceleration",
        "--disable-hardware-acceleration",
    ]
    own, added = made["dbus-1_16-read64k"]["patches"]
    assert own == "own.patch" and added.endswith("-dbus-read-64k.patch")
    assert made["tuned"]["cmakeFlags"] == ["-DS2N_LTO=ON"]
    assert made["tuned"]["NIX_CFLAGS_COMPILE"] == "-own -fno-omit-frame-pointer -O3"
    assert "env" not in made["tuned"]
    assert (made["openssl"]["version"], made["openssl-3_5"]["version"]) == ("3.6.2", "3.5.4")
    assert made["openssl-3_5-portable"]["configureFlags"] == ["shared", "no-asm"]
    assert made["linux-6_12"] == {"version": "6.12.90", "weakened": False, "source": None}


def test_wolfssl_is_built_from_each_rows_own_source(overlay):
    for name, row in Catalogue((ROOT,)).variants.items():
        if row.subject == "wolfssl":
            made = overlay["made"][name.replace(".", "_")]
            assert made["configureFlags"][-len(row.flags) :] == row.flags
            assert made["env"]["NIX_CFLAGS_COMPILE"].split()[1:] == row.cflags
            assert made["weakened"] == row.measurement_only
            assert made["source"].startswith(f"wolfssl_{made['version']}")
    assert overlay["made"]["wolfssl-5_5"]["version"].startswith("5.5.")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("openssl-3_0", "binary libssl3/bookworm of another Debian release"),
        ("dbus-1_14", "it is dbus 1.14, and this nixpkgs has 1.16.2"),
        ("gnupg-2_4", "it is gnupg 2.4, and this nixpkgs has 2.40.1"),
        ("gnupg-1_4", "it is gnupg 1.4, and this nixpkgs has 2.40.1"),
        ("older", "it is gnutls 3.7"),
        ("dbus-broker-37", "has no package 'dbus-broker'"),
        ("linux-debug", "whole kernel configuration"),
        ("spaced", "'--with-name=a b'"),
    ],
)
def test_a_row_that_nixpkgs_cannot_honour_is_refused(overlay, name, reason):
    assert reason in overlay["refusals"][name]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (
            "fromNixpkgs.variants.dbus-1_14",
            "variant 'dbus-1.14' cannot be made from nixpkgs: it is dbus 1.14",
        ),
        (
            '(test { axes.dealy = "1s"; }).script',
            "unknown axis 'dealy'; choose from: arch, cpus, delay, kernel",
        ),
        ('(test { axes.delay = "1s"; }).script', 'skips {"delay":"1s"} on vm'),
        ("(test { settings.pongs = 1; }).script", "unknown setting 'pongs'; choose from: pings"),
    ],
)
def test_bad_input_is_named(expression, message):
    assert message in nix("eval", expression, status=1).stderr


def test_a_test_may_choose_its_kernel():
    default, chosen = evaluate('map (axes: (test { inherit axes; }).vms) [ { } { kernel = "6.1"; } ]')
    assert chosen.keys() == default.keys() and chosen != default


def test_the_links_module_has_the_options_of_a_declared_link():
    options = evaluate("""
      let
        types = { submodule = module: module.options; nullOr = type: type; attrsOf = type: type; };
        options = import ./modules/nixos/link-options.nix { inherit types; mkOption = option: option; };
      in map attrNames [ options options.schedule.type ]""")
    assert options == [sorted(Link.model_fields.keys() - {"sent_by"}), sorted(Limits.model_fields)]


def test_every_scenario_that_needs_no_exact_is_a_test_with_a_guest_for_each_node():
    tests = evaluate('mapAttrs (_: lab.util.pick [ "vms" "vlans" ]) nixosTests')
    catalogue = Catalogue((ROOT,))
    assert catalogue.scenario_folders.keys() - tests.keys() == {
        "dbus-limits",
        "dbus-startup",
        "multicast-net",
    }
    for name in catalogue.scenario_folders.keys() & tests.keys():
        scenario = catalogue.scenario(name)
        assert tests[name]["vlans"] == list(range(1, len(scenario.networks) + 1))
        # Older drivers find a machine's name after the first `run-` of the path.
        found = {node: path.partition("run-")[2] for node, path in tests[name]["vms"].items()}
        assert found == {node: f"{node}-vm" for node in scenario.nodes}


def test_a_script_and_its_guests_work_under_another_driver():
    expression = 'test { axes.delay = "30ms"; settings.pings = 3; }'
    [built] = json.loads(nix("build", expression, "--no-link", "--json").stdout)
    out = Nix.find().real_path(built["outputs"]["out"])
    [cell] = cells_in(out)
    assert (cell["status"], cell["axes"], cell["warnings"]) == ("ok", {"delay": "30ms"}, ["caught"])
    assert samples(cell, "pings") == [3] and cell["metrics"]["declared"]["clock"] == "emulated"
    # A busy host makes any of them longer.
    for metric, least in {"declared": 30, "changed": 200, "by_module": 100}.items():
        assert samples(cell, metric)[0] >= least
    assert cell["artifacts"] == ["hostname"] and (out / "hostname").read_text() == "near\n"


@pytest.mark.parametrize("which", ["pinned", "pinned-2.8"])
def test_only_legacy_packages_fetch_nixpkgs(which, tmp_path):
    copy, own, env = tmp_path / "pinlab", tmp_path / "own", {"PINLAB_NIX": which}
    for part in ("modules", "profiles", "scripts", "templates"):
        shutil.copytree(ROOT / part, copy / part, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "tests/scenarios").mkdir(parents=True)
    for file in filter(Path.is_file, ROOT.glob("[!.]*")):
        shutil.copy(file, copy)
    locks = json.loads((ROOT / "flake.lock").read_text())
    locked = locks["nodes"]["nixpkgs"]["locked"]
    missing = {"type": "path", "path": str(tmp_path / "no-nixpkgs"), "narHash": locked["narHash"]}
    locks["nodes"]["nixpkgs"]["locked"] = missing
    (copy / "flake.lock").write_text(json.dumps(locks))
    lab("init", own, "--pinlab", f"path:{copy}")

    for flake in (copy, own):
        lab("nix", "flake", "check", "--no-build", f"path:{flake}", env=env)
    assert "no-nixpkgs" in lab("nix", "eval", f"path:{own}#nixosTests.parse-ini", env=env, status=1).stderr
