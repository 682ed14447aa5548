"""What the D-Bus scenarios must show, on their quick cells."""

import json

import pytest

from lab_cli import ONE_SEED, run_cells, samples
from pinlab.results.traces import trace_slices


def figure(cell, metric):
    return samples(cell, metric)[0]


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    """Of calls through libdbus, by bus and size."""
    return {
        (cell["axes"]["bus"], cell["axes"]["bytes"]): cell
        for cell in run_cells(tmp_path_factory.mktemp("calls"), "dbus-pingpong", *ONE_SEED)
        if cell["axes"]["library"] == "libdbus"
    }


def test_a_call_that_the_kernel_routes_costs_far_less_and_the_daemon_nothing(cells):
    stock, routed = (cells[bus, "100"] for bus in ("dbus-1.16", "dbus-kernel"))
    assert figure(stock, "instructions_per_call") >= 1.6 * figure(routed, "instructions_per_call")
    assert figure(routed, "daemon.instructions_per_call") == 0
    assert figure(routed, "switches_per_call") == pytest.approx(2, abs=0.05)


def test_the_read_size_patch_shows_at_large_sizes_only(cells):
    def stock_and_patched(size, metric):
        return [figure(cells[bus, size], metric) for bus in ("dbus-1.16", "dbus-1.16-read64k")]

    # The payload is read four times: 49 pieces of 2,048 bytes, or 2 of 65,536. Some reads find nothing.
    stock, patched = stock_and_patched("100000", "recvmsg_per_call")
    assert 4 * 49 <= stock <= 4 * 52 and 4 * 2 <= patched <= 4 * 4
    stock, patched = stock_and_patched("100000", "instructions_per_call")
    assert 0.4 < patched / stock < 0.6
    assert stock_and_patched("100", "recvmsg_per_call") == pytest.approx([8, 8], abs=0.1)
    stock, patched = stock_and_patched("100", "instructions_per_call")
    assert patched == pytest.approx(stock, rel=0.02)


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    """The cell of ten listeners, and its artefacts by name."""
    out = tmp_path_factory.mktemp("fanout")
    (cell,) = run_cells(
        out, "dbus-fanout", *ONE_SEED, "--with", "nice=0", "--with", "rules=0", "--trace", "bpftrace"
    )
    return cell, {(out / path).name: out / path for path in cell["artifacts"]}


def test_bpftrace_and_the_kernel_count_the_same_switches(traced):
    cell, files = traced
    counted = json.loads(files["switches.json"].read_text())
    assert counted["bpftrace"] == pytest.approx(counted["kernel"], abs=1)
    # For each of 50 signals, the emitter, the daemon and ten listeners each run once.
    assert sum(counted["bpftrace"].values()) / 50 == pytest.approx(12, abs=0.5)
    preemptions = figure(cell, "daemon.preemptions_per_signal")
    assert preemptions < 1
    assert figure(cell, "switches_per_signal") - preemptions == pytest.approx(12, abs=0.1)


def test_the_phases_add_up_to_what_the_untraced_daemon_costs(traced):
    cell, files = traced
    phases = json.loads(files["phases.json"].read_text())["ns_per_signal"]
    assert set(phases) == {"receive", "dispatch", "match", "send", "main loop"}
    assert min(phases.values()) > 0
    assert sum(phases.values()) == pytest.approx(figure(cell, "daemon.instructions_per_signal"), rel=0.1)


def test_the_timeline_has_a_lane_for_each_process(traced):
    lanes = {each.lane for each in trace_slices(traced[1]["timeline.json"])}
    assert sorted(lane.split()[0] for lane in lanes) == ["dbus-daemon", "emitter", *["listener"] * 10]


def test_rules_that_match_nothing_cost_only_the_daemon(tmp_path):
    none, many = sorted(
        run_cells(tmp_path, "dbus-fanout", *ONE_SEED, "--with", "nice=0"),
        key=lambda cell: int(cell["axes"]["rules"]),
    )
    daemon, listeners = (f"{role}.instructions_per_signal" for role in ("daemon", "listeners"))
    assert figure(many, daemon) > 3 * figure(none, daemon)
    assert figure(many, listeners) == pytest.approx(figure(none, listeners), rel=0.05)


def test_each_daemon_stops_a_client_at_its_limits(tmp_path):
    limits = ("unauthenticated", "connections", "descriptors", "match-rules")
    accepted = {
        cell["axes"]["bus"]: [figure(cell, f"{limit}.accepted") for limit in limits]
        for cell in run_cells(tmp_path, "dbus-limits", *ONE_SEED)
    }
    assert accepted == {"dbus-1.16": [6, 8, 10, 20], "dbus-broker-37": [16, 16, 15, 160]}
