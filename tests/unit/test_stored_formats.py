"""What a release has stored must open, whole, in every later one. Never regenerate these fixtures."""

import json

import pytest

from lab_cli import ROOT, lab
from pinlab.results import store

FORMAT_1 = ROOT / "tests/fixtures/results/format-1"


def test_no_field_is_lost():
    stored = json.loads((FORMAT_1 / "results.json").read_bytes())
    assert store.load(FORMAT_1).model_dump(mode="json", exclude_unset=True) == stored


def test_it_is_compared_by_function():
    sides = (f"{FORMAT_1}:tls=wolfssl-plain", f"{FORMAT_1}:tls=wolfssl-intelasm")
    [cell] = json.loads(lab("compare", *sides, "--json").stdout)["cells"]
    assert cell["metrics"]["instructions_per_byte"]["change_percent"] == pytest.approx(-95.2, abs=0.05)
    assert cell["functions"][0]["name"].endswith("AesEncrypt_C")


def test_it_makes_a_report(tmp_path):
    done = lab("report", FORMAT_1, "--out", tmp_path / "report.html")
    assert "AesEncrypt_C" in (tmp_path / "report.html").read_text() and "missing" not in done.stderr
