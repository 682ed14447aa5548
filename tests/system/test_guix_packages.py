"""What the Guix modules offer. No variant or cell is built here."""

import json
import re

import pytest

import tiny_lab
from guix_tools import guile, guix
from lab_cli import ROOT
from pinlab.builders import guix_setup
from pinlab.builders.guix import Guix
from pinlab.builders.nix import Nix
from pinlab.builders.workspace import Workspace
from pinlab.declarations.catalogue import Catalogue

CATALOGUE = Catalogue((ROOT,))
pytestmark = pytest.mark.usefixtures("guix_with_schema")


def in_flake(*roots):
    """Its packages and checks, as Guix would name them if it too had no dots."""
    paths = " ".join(f"(/. + {json.dumps(str(root), ensure_ascii=False)})" for root in roots)
    names = f"with (import ./modules/nix {{ roots = [ {paths} ]; }}).outputs; builtins.attrNames (packages // checks)"
    command = ["nix-instantiate", "--eval", "--strict", "--json", "--expr", names]
    done = Nix.find().run(command, cwd=ROOT, capture_output=True, check=True)
    return sorted(f"pinlab-{name}" for name in json.loads(done.stdout) if name not in ("lab", "default"))


def without_dots(names):
    return sorted(name.replace(".", "_") for name in names)


def test_a_users_lab_offers_the_same_as_its_flake(tmp_path):
    own = tiny_lab.write(tmp_path / "my läb")
    skipping = tiny_lab.DECLARATION + '[skip.all]\nwhen = { backend = ["native"] }\nreason = "r"\n'
    (own / "tests/scenarios/count/scenario.toml").write_text("\ufeff" + skipping.replace("\n", "\r\n"))
    roots = (own, ROOT / "templates/lab")
    program = """
      (use-modules (guix packages) (pinlab packages))
      (list->vector (map package-name (lab-packages (lab (roots (cdr (command-line)))))))"""
    names = guile(tmp_path, program, *roots)
    assert without_dots(names) == in_flake(*roots)
    assert {"pinlab-count-exact", "pinlab-inih"} <= set(names)
    assert not {"pinlab-count-native", "pinlab-openssl"} & set(names)


def test_the_manuals_cell_is_that_of_lab_run(tmp_path):
    [example] = re.findall(
        r"(?s)begin_src scheme\n(.*?)#\+end_src", (ROOT / "docs/reference/guix.org").read_text()
    )
    program = f"""
      (use-modules (guix))
      (with-store store
        (derivation-file-name (run-with-store store (lower-object (eval-string {json.dumps(example)})))))"""
    axes = {"tls": "wolfssl-plain", "cipher": "aes-128-gcm", "record": "16384", "link": "unshaped"}
    want = {"kind": "run", "of": {"scenario": "tls-throughput", "backend": "exact", "axes": axes}}
    by_lab = Guix(guix_setup.pinned()).evaluate(Workspace(CATALOGUE).request([want]))
    assert [guile(tmp_path, program)] == by_lab


def test_the_channel_offers_the_same_as_the_flake(tmp_path):
    """A profile of channels has links into their checkouts, and `guix pull` lists them without a daemon."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site/pinlab").symlink_to(ROOT / "modules/guix/pinlab")
    program = """
      (use-modules (gnu packages) (guix channels) (guix packages) (guix ui) (pinlab evaluator) (pinlab packages))
      ((@ (guix store) %daemon-socket-uri) "/none")
      (define (identify channel)
        (let ((introduction (channel-introduction channel)))
          (object->string (list (channel-url channel)
                                (channel-introduction-first-signed-commit introduction)
                                (channel-introduction-first-commit-signer introduction)))))
      (define metadata ((@@ (guix channels) read-channel-metadata-from-source) (getcwd)))
      (define stock (fold-packages cons '() (list (resolve-interface '(pinlab stock)))))
      (table #:stock (list->vector (map (compose ->bool supported-package?) (cons pinlab-openssl stock)))
             #:directory ((@@ (guix channels) channel-metadata-directory) metadata)
             #:ours (identify (car (primitive-load "channels.scm")))
             #:official (identify %default-guix-channel)
             #:packages (list->vector (fold-packages (lambda (one all) (cons (package-name one) all)) '()
                                                     (list (resolve-interface '(pinlab packages))))))"""
    found = guile(tmp_path, program, modules=tmp_path / "site")
    assert found["directory"] == "/modules/guix" and found["ours"] == found["official"]
    assert len(found["stock"]) > 1 and all(found["stock"])
    assert without_dots(found["packages"]) == ["pinlab", *in_flake()]


def test_the_channel_loads_when_guix_has_dropped_packages():
    dropped = ("tls", "wolfssl", "linux", "bpftrace", "freedesktop", "elogind")
    done = guix("repl", "--", ROOT / "tests/hosts/load-channel.scm", ROOT / "modules/guix", *dropped)
    assert done.returncode == 0, done.stderr
    assert {"pinlab", "ingress-shaper", "pinlab-stock-openssl"} <= set(done.stdout.split())
    assert "pinlab-stock-wolfssl" not in done.stdout


def test_stock_variants_and_the_system_evaluate_to_derivations(tmp_path):
    """In one process, since they share the derivations of Guix's whole toolchain."""
    builder = Guix(guix_setup.pinned())
    program = """
      (use-modules (guix) (pinlab stock) (pinlab system))
      (with-store store
        (define (closure object)
          (let ((drv (run-with-store store (lower-object object))))
            (list->vector (requisites store (list (derivation-file-name drv))))))
        (parameterize ((%graft? #f))
          (acons "system" (closure %lab-system)
                 (map (lambda (one) (cons (package-name one) (closure one))) (stock-variants)))))"""
    closure = guile(tmp_path, program)

    def has(name, ending):
        return [path for path in closure[name] if path.endswith(ending)]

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
