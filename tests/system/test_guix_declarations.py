"""Nix, Guix and Python read every declaration alike. Nothing is built here."""

import json
import shutil
import tomllib

import pytest

from guix_tools import Graph, guile
from lab_cli import FIXTURE_LAB, ROOT, lab
from pinlab.declarations import matrix
from pinlab.declarations.catalogue import Catalogue
from pinlab.errors import LabError
from pinlab.host import guix_setup
from pinlab.host.guix import Guix
from pinlab.host.nix import Nix
from pinlab.pins import lock

CATALOGUE = Catalogue((ROOT,))
NOTHING_ADDED = {"roots": [], "scenarios": {}, "pins": []}
AWKWARD_TOML = (
    "\ufeff"
    + r'''# A comment with "quotes" and [brackets]
"quoted.key" = 'C:\no\escapes'
dotted . key = "tab\t, return\r, \"quote\", \\, \u00e9, \U0001F600, ü # no comment"
numbers = [0, -1, +2, 1_000, 0xff, 0o17, 0b11, 1.5, -2e3, 6.0e-2,]
empty = { list = [], table = {}, text = "", no = false, yes = true }
long = """
one "two" ""three"" \
    four
"""""
[bare]
[outer.inner]
nested = [ [1, 2], # a comment
  [{ a.b = 1 }] ]
[outer]
late = 1
[[rows]]
n = 1
[rows.part]
m = 2
[[rows]]
'''
    + "raw = '''\nit's \\n'''\n"
).replace("\n", "\r\n")


@pytest.fixture(scope="module")
def read_by_guix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("read")
    (folder / "awkward.toml").write_text(AWKWARD_TOML)
    files = [folder / "awkward.toml"]
    files += [
        file
        for part in ("modules", "profiles", "templates", "tests")
        for file in (ROOT / part).rglob("*.toml")
    ]
    program = """
      (use-modules (pinlab declarations) (pinlab matrix) (pinlab tables) (pinlab toml))
      (define (table-from keys proc) (map cons keys (map proc keys)))
      (define (cells name)
        (define scenario (declared-scenario %default-lab name))
        (table-from '("quick" "full")
          (lambda (size)
            (table-from (scenario-backends scenario)
              (lambda (backend) (list->vector (scenario-points %default-lab scenario size backend)))))))
      (table-of ("files" (table-from (cdr (command-line)) read-toml))
                ("variants" (declared-variants %default-lab))
                ("cells" (table-from (declared-scenario-names %default-lab) cells)))"""
    return files, guile(folder, program, *files)


def test_guix_reads_every_toml_file_as_python_does(read_by_guix):
    files, read = read_by_guix
    assert read["files"] == {str(file): tomllib.loads(file.read_text("utf-8-sig")) for file in files}


def test_guix_applies_inheritance_as_python_does(read_by_guix):
    variants = read_by_guix[1]["variants"]
    assert variants.keys() == CATALOGUE.variants.keys()
    for name, row in CATALOGUE.variants.items():
        # The builders turn a kernel's fragments into flags.
        keys = type(row).model_fields.keys() - {"inherits", "fragments", *["flags"] * bool(row.fragments)}
        assert {k: v for k in keys if (v := variants[name].get(k))} == {
            k: v for k in keys if (v := getattr(row, k))
        }


def test_guix_finds_the_cells_that_python_does(read_by_guix):
    cells = read_by_guix[1]["cells"]
    assert cells.keys() == CATALOGUE.scenario_folders.keys()
    for name, by_size in cells.items():
        scenario = CATALOGUE.scenario(name)
        for size, by_backend in by_size.items():
            assert by_backend.keys() == set(scenario.backends)
            for backend, points in by_backend.items():
                ours = matrix.points(name, scenario, CATALOGUE, size, backend, {})
                assert sorted(sorted(p.items()) for p in points) == sorted(sorted(p.items()) for p in ours), (
                    name
                )


def assert_same_derivations(request):
    """Each has the same recipe, and the same inputs all the way down."""
    graphs = [Graph(Nix.find()), Graph(Guix(guix_setup.pinned()))]
    wanted = [graph.builder.evaluate(request) for graph in graphs]
    by_nix, by_guix = (graph.all_beneath(drvs) for graph, drvs in zip(graphs, wanted, strict=True))
    for want, *drvs in zip(request["wants"], *wanted, strict=True):
        assert graphs[0].describe(drvs[0]) == graphs[1].describe(drvs[1]), (want, sorted(by_nix ^ by_guix))
    assert by_nix == by_guix and len(by_nix) > len(request["wants"])


def test_every_package_and_check_of_the_flake_has_the_same_derivation_in_guix():
    names = json.loads(
        lab(
            "nix",
            "eval",
            "--json",
            "--file",
            ROOT / "modules/nix/output-names.nix",
            "--apply",
            "all: { inherit (all) packages checks; }",
        ).stdout
    )
    # Guix's `lab` has one file more, which makes Guix its builder.
    paths = [[kind, name] for kind, some in names.items() for name in some if name not in ("lab", "default")]
    assert_same_derivations(
        {"lab": NOTHING_ADDED, "wants": [{"kind": "output", "of": {"path": p}} for p in paths]}
    )


def test_what_a_command_line_adds_has_the_same_derivations_in_guix(tmp_path):
    (source := tmp_path / "my söurce").mkdir()
    (source / "Makefile").write_text("all:\n")
    patch = shutil.copy(ROOT / "profiles/variants/patches/dbus-read-64k.patch", tmp_path / "my fix.patch")
    node = {
        "machine": "shaper-device",
        "variants": ["mine", "dbus-1.16"],
        "packages": ["libssl3/bookworm"],
        "sets": ["debugging"],
    }
    added = {
        "roots": [str(FIXTURE_LAB), str(ROOT / "templates/lab")],
        "variants": {
            "mine": {"subject": "mine", "recipe": "generic", "tree": str(source), "tree_origin": "here"}
        },
        "changes": {"dbus-1.16": {"patches": [str(patch)], "cflags": ['-DNAME="é\\"'], "flags": ["-Dx=a b"]}},
        "scenarios": {
            "made-up": {
                "description": "d",
                "directory": str(ROOT / "modules/measure"),
                "nodes": {"n": node, "bare": {}},
            }
        },
        "pins": [],
    }
    settings = {"command": ["echo", "$(x) 'é' \"😀\" \\ \x01\n\t"], "ratio": 0.5, "none": []}
    cells = [
        {
            "scenario": "made-up",
            "backend": "exact",
            "tracer": "perf",
            "axes": {"kernel": "6.1"},
            "settings": settings,
            "seeds": [7],
        },
        {
            "scenario": "made-up",
            "backend": "native",
            "copies": {"/work/a b": str(source), "/work/c": str(patch)},
        },
        {"scenario": "two-kernels", "backend": "vm"},
        {"scenario": "parse-ini", "backend": "exact", "axes": {"build": "inih"}},
    ]
    wants = [{"kind": "run", "of": cell} for cell in cells]
    wants += [{"kind": "variant", "of": {"name": "mine"}}, {"kind": "program", "of": {"name": "mcast"}}]
    assert_same_derivations({"lab": added, "wants": wants})


def test_a_mistake_gets_a_message_and_no_backtrace(tmp_path):
    (file := tmp_path / "profiles/variants/bad.toml").parent.mkdir(parents=True)
    file.write_text('[bad]\nflags = ["a" "b"]\n')
    request = {
        "lab": NOTHING_ADDED | {"roots": [str(tmp_path)]},
        "wants": [{"kind": "variant", "of": {"name": "bad"}}],
    }
    with pytest.raises(LabError) as raised:
        Guix(guix_setup.pinned()).evaluate(request)
    assert str(raised.value) == f"pinlab: {file}:2: expected ',' or ']'"


def test_the_channel_offers_every_variant_guest_and_scenario(tmp_path):
    """A profile of channels has links into their checkouts. `channels.scm` has Guix's own introduction."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site/pinlab").symlink_to(ROOT / "modules/guix/pinlab")
    program = """
      (use-modules (gnu packages) (guix channels) (guix packages) (guix ui) (pinlab tables))
      (define (identify channel)
        (let ((introduction (channel-introduction channel)))
          (object->string (list (channel-url channel)
                                (channel-introduction-first-signed-commit introduction)
                                (channel-introduction-first-commit-signer introduction)))))
      (define metadata ((@@ (guix channels) read-channel-metadata-from-source) (getcwd)))
      (table-of ("directory" ((@@ (guix channels) channel-metadata-directory) metadata))
                ("ours" (identify (car (primitive-load "channels.scm"))))
                ("official" (identify %default-guix-channel))
                ("packages" (list->vector (fold-packages (lambda (one all) (cons (package-name one) all)) '()
                                                         (list (resolve-interface '(pinlab packages)))))))"""
    found = guile(tmp_path, program, modules=tmp_path / "site")
    assert found["directory"] == "/modules/guix" and found["ours"] == found["official"]
    names = [*CATALOGUE.variants, *(f"guest-{machine}" for machine in CATALOGUE.machines)]
    names += [f"{name}-{CATALOGUE.scenario(name).backends[0]}" for name in CATALOGUE.scenario_folders]
    assert {"pinlab", *(f"pinlab-{name}" for name in names)} <= set(found["packages"])


def test_stock_variants_and_the_system_evaluate_to_derivations(tmp_path):
    """In one process, since they share the derivations of Guix's whole toolchain."""
    builder = Guix(guix_setup.pinned())
    builder.seed_first_tool(lock.of_every_lab())
    program = """
      (use-modules (guix) (pinlab declarations) (pinlab stock) (pinlab system))
      (with-store store
        (define (beneath object)
          (let ((drv (run-with-store store (lower-object object))))
            (list->vector (requisites store (list (derivation-file-name drv))))))
        (parameterize ((%graft? #f))
          (acons "system" (beneath %lab-system)
                 (map (lambda (one) (cons (package-name one) (beneath one))) (stock-variants %default-lab)))))"""
    beneath = guile(tmp_path, program)

    def has(name, ending):
        return [path for path in beneath[name] if path.endswith(ending)]

    def flags_of(variant):
        name = f"pinlab-stock-{variant}"
        [script] = [path for path in has(name, "-builder") if f"-{name}-" in path]
        return builder.real_path(script).read_text()

    assert all(flag in flags_of("wolfssl-intelasm") for flag in CATALOGUE.variants["wolfssl-intelasm"].flags)
    assert "--enable-intelasm" not in flags_of("wolfssl-plain")
    assert has("pinlab-stock-dbus-1.16-read64k", "-dbus-read-64k.patch")
    assert not has("pinlab-stock-dbus-1.16", "-dbus-read-64k.patch")
    for part in ("-pinlab.drv", "-ingress-shaper-1.0.drv", "-shepherd-ingress-shaper.scm.drv"):
        assert has("system", part), part
