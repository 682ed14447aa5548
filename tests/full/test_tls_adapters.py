"""A library joins the TLS scenarios with one folder, in a lab outside the checkout."""

import shutil

from lab_cli import ONE_SEED, ROOT, lab, run_cells

VARIANT = '[mine]\nsubject = "mine"\npackages = ["libmbedtls21"]\ndev_packages = ["libmbedtls-dev"]\n'


def test_a_folder_makes_a_library_a_value_of_the_axes(tmp_path):
    (tmp_path / ".pinlab").touch()
    (tmp_path / "profiles/variants").mkdir(parents=True)
    (tmp_path / "profiles/variants/mine.toml").write_text(VARIANT)
    refused = lab("run", "tls-throughput", "--with", "tls=mine", cwd=tmp_path, status=2).stderr
    assert "has no adapter" in refused and "tls-adapters.org" in refused

    adapter = shutil.copytree(
        ROOT / "modules/programs/tls-adapter-mbedtls", tmp_path / "modules/programs/mine"
    )
    (adapter / "program.toml").write_text(
        'description = "Mine"\nprovides = "tls"\nsubjects = ["mine"]\nlacks = ["bio"]\n'
    )
    (adapter / "adapter.mk").write_text("ADAPTER_PACKAGES := mbedtls mbedx509 mbedcrypto\n")
    lab("pin", cwd=tmp_path)
    axes = {
        "tls": "mine",
        "client": "mine",
        "server": "openssl",
        "roots": 25,
        "layout": "files",
        "check": "none",
    }
    axes |= {"protocol": "1.3", "session": "resumed", "delay": 0, "io": "callback"}
    chosen = [f"--with={axis}={value}" for axis, value in axes.items()]
    scenarios = ["tls-throughput", "tls-records", "tls-handshake", "trust-store"]
    cells = run_cells(tmp_path / "out", *scenarios, *chosen, *ONE_SEED, cwd=tmp_path)
    assert sorted({cell["scenario"] for cell in cells}) == sorted(scenarios)
    assert any("records hold 16383 bytes" in warning for cell in cells for warning in cell["warnings"])
    assert (
        "has no BIOs"
        in lab("run", "tls-records", "--with=tls=mine", "--with=io=bio", cwd=tmp_path, status=2).stderr
    )
