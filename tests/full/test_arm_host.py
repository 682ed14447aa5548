"""pinlab on an ARM host."""

import subprocess
import sys

from lab_cli import ROOT, lab
from pinlab.builders.guix import Guix
from pinlab.pins import lock


def test_a_cell_has_the_same_counts_on_an_emulated_one():
    subprocess.run([sys.executable, ROOT / "tests/hosts/arm.py"], check=True)


def test_guix_makes_the_command_for_one():
    pins, guix = lock.read("trixie.arm64"), Guix.find()
    # Guix unpacks this one as it computes a derivation.
    assert not guix.seed([pins | {"packages": {lock.SEED_PACKAGE: pins["packages"][lock.SEED_PACKAGE]}}])
    made = lab("guix", "build", "--system=aarch64-linux", "--derivations", "-f", "guix.scm", cwd=ROOT)
    text = guix.real_path(made.stdout.strip()).read_text()
    assert '"aarch64-linux"' in text and "x86_64" not in text
