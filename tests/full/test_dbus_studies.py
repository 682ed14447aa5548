"""What the D-Bus scenarios must show, where it takes a virtual machine or cells beyond the quick ones."""

import json

import pytest

from lab_cli import ONE_SEED, ROOT, lab, run_cells, samples


def test_dbus_stats_on_real_captures(tmp_path):
    (cell,) = run_cells(tmp_path, "dbus-traffic")
    files = {(tmp_path / path).name: tmp_path / path for path in cell["artifacts"]}
    records = ["--rules", files["bus.pcap.rules.json"]]
    records += ["--names", files["bus.pcap.names.json"], "--names", files["bus.pcap.names-after.json"]]
    for name in ("bus.pcap", "bus.pcapng"):
        stats = json.loads(lab("dbus-stats", files[name], *records, "--json").stdout)
        by_tshark = json.loads(files[f"{name}.tshark.json"].read_text())
        assert {kind: count for kind, count in stats["types"].items() if count} == by_tshark
        assert stats["messages"] > 100 and "unknown" not in stats["recipients"]
        flagged = {row["process"] for row in stats["sloppy_rules"]}
        assert {"early-sloppy", "late-sloppy"} <= flagged and "sound" not in flagged


def test_a_client_that_is_never_refused_fails_the_limits(tmp_path):
    (cell,) = run_cells(tmp_path, "dbus-limits", "--with", "bus=dbus-1.16", "--set", "attempts=3", status=1)
    assert "'refusal': 'none'" in cell["error"]


def test_cfs_preempts_the_daemon_after_every_send_unless_it_is_favoured(tmp_path):
    cells = run_cells(
        tmp_path, "dbus-fanout", "--with", "kernel=6.1", "--with", "nice=0,-15", "--with", "rules=0"
    )
    preemptions = {c["axes"]["nice"]: samples(c, "daemon.preemptions_per_signal")[0] for c in cells}
    assert preemptions == pytest.approx({"0": 10, "-15": 0}, abs=1.5)


def test_a_daemon_that_leaks_a_little_fails_the_cell(tmp_path):
    options = (
        "--size",
        "full",
        "--with",
        "bus=dbus-1.16",
        "--patch",
        f"dbus={ROOT}/tests/planted/dbus-leak.patch",
    )
    (cell,) = run_cells(tmp_path, "dbus-limits", *ONE_SEED, *options, status=1)
    assert "memory went on growing" in cell["error"]
