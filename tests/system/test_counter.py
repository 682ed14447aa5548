"""The measure proves itself: work of a known size must be found at that size, where it was done."""

import pytest

import guests
from lab_cli import FIXTURE_LAB, profile, run_cells, samples
from pinlab.results.profile import INTERRUPTS, Event, Site

PROGRAM = "/usr/local/bin/known"
CLOCK = guests.by_arch(x86_64="clock_gettime", aarch64="__kernel_clock_gettime")
SENDTO = guests.by_arch(x86_64="__x64_sys_sendto", aarch64="__arm64_sys_sendto")


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    out = tmp_path_factory.mktemp("counts")
    [cell] = run_cells(out, "known-counts", env={"PINLAB_PATH": FIXTURE_LAB})
    return cell, profile(out, cell)


def test_processes_that_share_code_are_counted_apart(measured):
    _, counted = measured
    assert (
        counted.instructions[Site("together", "left", "known", "user", PROGRAM, "spin")] == [400_000_001] * 2
    )
    assert (
        counted.instructions[Site("together", "right", "known", "user", PROGRAM, "spin")] == [300_000_001] * 2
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
    assert min(counted(measured, region="switches", process="hardirq", function="hrtimer_wakeup")) > 500
    assert {site.node for site in sites if site.function == SENDTO} == {"left"}
    assert {site.object for site in sites if site.function == "veth_xmit"} == {"[veth]"}


def counted(measured, **where):
    rows = [
        counts
        for site, counts in measured[1].instructions.items()
        if all(getattr(site, key) == value for key, value in where.items())
    ]
    return [sum(row[seed] for row in rows) for seed in range(2)]


def test_a_block_that_a_fault_cuts_short_is_counted_once(measured):
    assert counted(measured, region="faults", function="touch") == [24_001] * 2


def test_pages_come_from_one_list_whatever_ran_before(measured):
    assert min(counted(measured, region="faults", function="__rmqueue_pcplist")) > 1000
    for buddy_allocator in ("expand", "__free_one_page"):
        assert counted(measured, region="faults", function=buddy_allocator) == [0, 0]


def test_vdso_code_is_named(measured):
    assert counted(measured, region="clocks", object="[memory]") == [0, 0]
    assert counted(measured, region="clocks", function="[vdso]") == [0, 0]
    assert min(counted(measured, region="clocks", object="[vdso]", function=CLOCK)) > 20_000


def test_threads_that_spin_or_yield_give_way_within_one_turn(measured):
    # A third of the 30 waits are bare spins, and each of those lasts a turn of 3 ms.
    assert max(samples(measured[0], "turns")) < 12 * 0.003


def test_the_tick_is_not_counted(measured):
    assert counted(measured, function="tick_nohz_handler") == [0, 0]
    assert counted(measured, region="alone", node="left", space="kernel") == [0, 0]


def test_the_start_of_the_launching_shell_is_not_counted(measured):
    assert counted(measured, region="builtin", function="_dl_relocate_object") == [0, 0]
    assert min(counted(measured, region="builtin", process="bash", space="user")) > 0


def test_deferred_work_is_counted_only_where_it_was_caused(measured):
    assert min(counted(measured, region="files", function="shmem_free_in_core_inode")) > 2000
    # Every command frees one file: its input.
    after, idle = (
        counted(measured, region=name, function="shmem_free_in_core_inode")
        for name in ("after-files", "following")
    )
    assert after == idle


def test_following_a_schedule_is_not_counted(measured):
    processes = {site.process for site in measured[1].instructions if site.region == "following"}
    assert "tc" not in processes
    plain, following = (counted(measured, region=name) for name in ("after-files", "following"))
    assert following == pytest.approx(plain, rel=0.1)


def test_a_node_that_is_up_sends_nothing_unasked(measured):
    assert samples(measured[0], "announcements") == [0, 0]


@pytest.fixture(scope="module")
def paired(tmp_path_factory):
    """Without and with earlier draws, pings and connections."""
    out = tmp_path_factory.mktemp("paired")
    return run_cells(out, "paired-seeds", "--seeds", 2, env={"PINLAB_PATH": FIXTURE_LAB})


@pytest.mark.parametrize("source", ["library", "system_call", "device", "port", "pings"])
def test_a_regions_luck_depends_on_the_seed_and_the_region_alone(paired, source):
    plain, busy = ([*samples(cell, f"{source}.0"), *samples(cell, f"{source}.1")] for cell in paired)
    assert plain == busy and len(set(plain)) == 4


@pytest.mark.parametrize("metric", ["outside", "lost_segments"])
def test_a_seed_loses_the_same_packets_whatever_ran_before(paired, metric):
    plain, busy = (samples(cell, metric) for cell in paired)
    assert plain == busy and plain[0] != plain[1]


def test_restarting_the_random_numbers_is_not_counted(paired):
    assert samples(paired[0], "region.nothing.instructions.kernel") == [0, 0]
    assert max(samples(paired[0], "region.nothing.instructions.user")) < 10


def test_a_priority_keeps_its_effect(tmp_path):
    [cell] = run_cells(tmp_path / "default", "--seeds", 1, "--", "nice", "true", command="measure")
    assert cell["provenance"]["scheduler"] == "kernel"
    assert "was given a priority" in cell["warnings"][0]
    options = ("--seeds", 1, "--scheduler", "steady", "--", "chrt", "--idle", "0", "true")
    [cell] = run_cells(tmp_path / "steady", *options, command="measure", status=1)
    assert "use --scheduler kernel" in cell["error"]
