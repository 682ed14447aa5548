"""The measure proves itself: changes of known size are planted in wolfSSL, and must be found at that size."""

import json
from statistics import median

import pytest

from lab_cli import ROOT, lab, profile, run_cells, samples

AXES = {
    "client": "wolfssl-intelasm",
    "server": "wolfssl-intelasm",
    "key": "rsa3072",
    "protocol": "1.3",
    "session": "full",
    "delay": "0",
}
RUN = ("tls-handshake", *(f"--with={axis}={value}" for axis, value in AXES.items()), "--set", "handshakes=1")
SEEDS = 5


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    out = tmp_path_factory.mktemp("base")
    [cell] = run_cells(out, *RUN, "--seeds", SEEDS)
    assert median(samples(cell, "instructions.total")) == pytest.approx(80e6, abs=0.5e6)
    return out


def planted(base, out, patch):
    """The patched cell, and its comparison with the base."""
    [cell] = run_cells(out, *RUN, "--seeds", SEEDS, "--patch", f"wolfssl={ROOT}/tests/planted/{patch}.patch")
    [compared] = json.loads(lab("compare", base, out, "--json").stdout)["cells"]
    return cell, compared


def test_1700_instructions_are_found_in_their_function(base, tmp_path):
    _, compared = planted(base, tmp_path, "instructions")
    first = compared["functions"][0]
    assert (first["name"], first["verdict"]) == ("SendTls13ClientHello", "worse")
    assert first["delta"] == 1700
    assert len(compared["functions"]) == 1
    assert compared["metrics"]["syscalls"]["verdict"] == "same"


def test_100_system_calls_are_found_as_kernel_cost(base, tmp_path):
    cell, compared = planted(base, tmp_path, "system-calls")
    calls = compared["metrics"]["syscalls"]
    assert (calls["delta"], calls["verdict"]) == (100, "worse")
    events = profile(tmp_path, cell).events
    assert {event.node: n for event, n in events.items() if event.name == "syscall.getppid"} == {
        "client": [100] * SEEDS
    }

    functions = compared["functions"]
    assert (functions[0]["space"], functions[0]["verdict"]) == ("kernel", "worse")
    assert any("getppid" in one["name"] and one["space"] == "kernel" for one in functions)
    kernel, user = (sum(f["delta"] for f in functions if f["space"] == space) for space in ("kernel", "user"))
    assert kernel > 10 * abs(user)
