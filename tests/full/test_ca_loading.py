"""OpenSSL 3.0 made loading a CA bundle several times dearer than 1.1.1, and 3.5 took most of that back."""

import json

from lab_cli import lab, profile, run_cells, samples
from pinlab.results.profile import UNNAMED

BUNDLE = "/etc/ssl/certs/ca-certificates.crt"


def test_the_regression_is_found_and_named(tmp_path):
    # One bundle for all three, since each release has its own.
    [cell] = run_cells(
        tmp_path / "bundle", "--package", "ca-certificates", "--", "cat", BUNDLE, command="measure"
    )
    [output] = [name for name in cell["artifacts"] if name.endswith("stdout.txt")]
    (bundle := tmp_path / "ca.pem").write_bytes((tmp_path / "bundle" / output).read_bytes())

    cost = {}
    for suite in ("bullseye", "bookworm", "trixie"):
        options = ("--package", f"openssl/{suite}", "--copy", bundle, "--seeds", "5")
        command = ("openssl", "storeutl", "-noout", "-certs", "ca.pem")
        [cell] = run_cells(tmp_path / suite, *options, "--", *command, command="measure")
        counts = profile(tmp_path / suite, cell).instructions
        unnamed = sum(count[0] for site, count in counts.items() if site.function.startswith(UNNAMED))
        assert unnamed < 0.01 * samples(cell, "instructions.total")[0]
        cost[suite] = samples(cell, "instructions.user")[0]
        print(f"{suite}: {cost[suite]:,} user instructions, {unnamed:,} of all unnamed")
    assert cost["bookworm"] > 3 * cost["bullseye"] and cost["bookworm"] > 2 * cost["trixie"]

    [change] = json.loads(lab("compare", tmp_path / "bullseye", tmp_path / "bookworm", "--json").stdout)[
        "cells"
    ]
    assert change["metrics"]["instructions.user"]["verdict"] == "worse"
    print(grown := [(one["name"], one["delta"]) for one in change["functions"][:12]])
    assert any(name.startswith(("ossl_", "OSSL_DECODER")) and delta > 0 for name, delta in grown)
