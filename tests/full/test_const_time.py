"""What the quick size of const-time must show, with all its seeds."""

import json

import pytest

from lab_cli import by_axes, figure, lab, run_cells


@pytest.fixture(scope="module")
def const_time(tmp_path_factory):
    out = tmp_path_factory.mktemp("const-time")
    return out, by_axes(run_cells(out, "const-time"), "tls", "work")


def test_the_comparison_functions_lead_the_diff_of_a_handshake(const_time):
    sides = [f"{const_time[0]}:work=rsa2048,tls={tls}" for tls in ("s2n-tls-memcmp", "s2n-tls")]
    [compared] = json.loads(lab("compare", *sides, "--json").stdout)["cells"]
    first, second = compared["functions"][:2]
    assert (first["name"], first["verdict"]) == ("s2n_constant_time_equals", "worse")
    assert second["name"].startswith("__memcmp_") and second["verdict"] == "better"


def test_only_memcmp_gives_away_a_wrong_guess(const_time):
    safe, leaky = (const_time[1][tls, "comparisons"] for tls in ("s2n-tls", "s2n-tls-memcmp"))
    assert figure(safe, "unequal.instructions") == figure(safe, "equal.instructions") > 4 * 255
    assert figure(leaky, "unequal.instructions") < figure(leaky, "equal.instructions")
    for cell in (safe, leaky):
        # 16 KiB are 64 pieces and a bit, so none of the calls was compiled away.
        assert 50 < figure(cell, "pieces.instructions") / figure(cell, "equal.instructions") < 66
