"""The comparison with Debian's dbus must notice a broken dbus-kernel, and the manual's VM must work."""

import pytest

from lab_cli import ROOT, lab, run_cells


@pytest.mark.parametrize("fault", ["unordered", "permissive"])
def test_a_planted_fault_makes_the_buses_differ(tmp_path, fault):
    patch = f"dbus={ROOT}/tests/planted/dbus-kernel-{fault}.patch"
    (cell,) = run_cells(tmp_path, "kernel-bus-semantics", "--patch", patch, status=1)
    assert "the buses differ at message" in cell["error"]


@pytest.mark.parametrize(("bus", "routed"), [("dbus-kernel", "2"), ("dbus-1.16", "none")])
def test_debians_programs_use_the_session_bus_of_a_lab_vm(bus, routed):
    script = """
        dbus-test-tool echo --name=a.b >/dev/null 2>&1 &
        until dbus-send --print-reply --dest=a.b / a.b.C 2>/dev/null; do sleep 0.2; done
        cat /sys/module/mcast/parameters/bus_messages 2>/dev/null || echo none
    """
    said = lab(
        "vm", "session-bus", "--with", f"bus={bus}", "--", "timeout", "-sKILL", "60", "bash", "-ic", script
    ).stdout
    assert said.startswith("method return") and said.split()[-1] == routed
