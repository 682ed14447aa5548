"""The measure proves itself: work of a known size must be found at that size, where it was done."""

import pytest

from lab_cli import FIXTURE_LAB, profile, run_cells, samples
from pinlab.results.profile import INTERRUPTS, Event, Site

PROGRAM = "/usr/local/bin/known"


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    out = tmp_path_factory.mktemp("counts")
    [cell] = run_cells(out, "known-counts", env={"PINLAB_PATH": FIXTURE_LAB})
    return cell, profile(out, cell)


def test_processes_that_share_code_are_counted_apart(measured):
    _, counted = measured
    assert (
        counted.instructions[Site("together", "left", "known", "user", PROGRAM, "spin")] == [60_000_001] * 2
    )
    assert (
        counted.instructions[Site("together", "right", "known", "user", PROGRAM, "spin")] == [40_000_001] * 2
    )
    assert min(counted.events[Event("together", "left", "known", "switch")]) > 5


def test_markers_bound_a_region_to_the_instruction(measured):
    cell, counted = measured
    assert counted.instructions[Site("marked", "left", "known", "user", PROGRAM, "spin")] == [1701] * 2
    # The rest is the call itself and the end marker.
    assert all(1701 < count < 1711 for count in samples(cell, "region.marked.instructions.user"))


def test_system_calls_are_counted_by_name(measured):
    assert measured[1].events[Event("calls", "right", "known", "syscall.getppid")] == [1234] * 2


def test_context_switches_equal_the_kernels_own_count(measured):
    cell, counted = measured
    assert counted.events[Event("switches", "left", "known", "switch")] == samples(cell, "switches_by_rusage")


def test_receiving_is_no_nodes_work_and_modules_have_names(measured):
    sites = [site for site in measured[1].instructions if site.region == "ping"]
    assert {(site.node, site.process) for site in sites if site.function == "icmp_rcv"} == {
        (INTERRUPTS, "softirq")
    }
    assert {site.process for site in sites if site.function == "hrtimer_interrupt"} == {"hardirq"}
    assert {site.node for site in sites if site.function == "__x64_sys_sendto"} == {"left"}
    assert {site.object for site in sites if site.function == "veth_xmit"} == {"[veth]"}
