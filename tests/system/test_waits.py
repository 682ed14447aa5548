"""The disk, tasks that never block, and work that the kernel puts off: each at its known size, where it was caused."""

import shutil

import pytest

import guests
from lab_cli import FIXTURE_LAB, profile, run_cells, samples
from pinlab import paths

CALLS, PAGE = 20, 4096
FLUSH, COMMIT, WRITE, READ = 447_000, 891_000, 23_000, 50_000
BURN = guests.by_arch(x86_64=100_003, aarch64=200_007)


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    out = tmp_path_factory.mktemp("waits")
    [cell] = run_cells(out, "known-waits", env={"PINLAB_PATH": FIXTURE_LAB})
    return cell, profile(out, cell)


def by_seed(rows, **where):
    found = [counts for key, counts in rows.items() if where.items() <= key._asdict().items()]
    return [sum(counts[seed] for counts in found) for seed in range(2)]


def waited(cell, region):
    """For each call, beyond plain writes."""
    times = (samples(cell, f"region.{name}.time.estimated")[0] for name in (region, "root.write"))
    return (next(times) - next(times)) / CALLS


@pytest.mark.parametrize(
    ("way", "nanoseconds"),
    [
        ("fsync", WRITE + COMMIT),
        ("fdatasync", WRITE + COMMIT),
        ("overwrite", WRITE + FLUSH),
        ("directory", COMMIT),
        ("sync", WRITE + COMMIT + FLUSH),  # It flushes the declared disk too.
        ("syncfs", WRITE + COMMIT),
        ("range", WRITE),
        ("o-sync", WRITE + COMMIT),
        ("o-dsync", WRITE + COMMIT),
        ("rwf-sync", WRITE + COMMIT),
        ("direct", WRITE),
        ("direct-read", READ),
        ("msync", WRITE + FLUSH),
        ("ring-fsync", WRITE + COMMIT),
        ("ring-dsync", WRITE + COMMIT),
    ],
)
def test_each_wait_for_the_disk_is_counted_and_takes_its_time(measured, way, nanoseconds):
    cell, counted = measured
    assert by_seed(counted.disk.column("syncs"), region=f"root.{way}") == [CALLS] * 2
    written = 0 if way == "direct-read" else CALLS * PAGE
    assert by_seed(counted.disk.column("written"), region=f"root.{way}") == [written] * 2
    # The rest is the calls' own work, which is most where each sets up a ring.
    assert waited(cell, f"root.{way}") == pytest.approx(nanoseconds, rel=0.07)


def test_requests_that_are_submitted_together_overlap(measured):
    cell, counted = measured
    assert by_seed(counted.disk.column("syncs"), region="root.ring-direct") == [CALLS] * 2
    assert waited(cell, "root.ring-direct") < WRITE / 2


def test_the_totals_are_those_of_the_callers(measured):
    cell, counted = measured
    assert samples(cell, "disk.syncs") == by_seed(counted.disk.column("syncs")) == [22 * CALLS] * 2
    assert samples(cell, "disk.written") == by_seed(counted.disk.column("written"))
    [use] = (use for use in counted.disk.rows if use.region == "root.fsync" and use.operation == "fsync")
    source = (FIXTURE_LAB / "tests/scenarios/known-waits" / use.file).read_text().splitlines()
    assert use.function == "use_disk" and "fsync(" in source[use.line - 1]


def test_memory_is_no_disk(measured):
    assert not [use for use in measured[1].disk.rows if use.region == "memory"]
    assert samples(measured[0], "region.memory.time.estimated")[0] < COMMIT


def test_neither_the_overlays_copy_nor_the_captured_output_is_written(measured):
    assert by_seed(measured[1].disk.column("written"), region="copy-up") == [1, 1]
    assert by_seed(measured[1].disk.column("syncs"), region="copy-up") == [0, 0]


@pytest.mark.parametrize("way", ["fsync", "o-dsync", "direct", "direct-read", "msync", "syncfs"])
def test_a_declared_disk_is_counted_alike(measured, way):
    for column in ("syncs", "written"):
        rows = measured[1].disk.column(column)
        assert by_seed(rows, region=f"ext4.{way}") == by_seed(rows, region=f"root.{way}")


def test_a_declared_disk_runs_its_file_system_and_waits_for_it(measured):
    cell, counted = measured
    assert all(by_seed(counted.instructions, region="ext4.fsync", function="jbd2_journal_commit_transaction"))
    assert waited(cell, "ext4.fsync") == pytest.approx(WRITE + COMMIT, rel=0.2)
    assert WRITE < waited(cell, "ext4.direct") < FLUSH


@pytest.mark.parametrize("way", ["poll", "retry", "pause"])
def test_a_task_that_polls_gives_way_at_once(measured, way):
    assert max(by_seed(measured[1].instructions, region=way)) < CALLS * 40_000


def test_a_task_that_computes_gives_way_wherever_the_ticks_fall(measured):
    one, other = by_seed(measured[1].instructions, region="spin", space="user")
    assert one == pytest.approx(CALLS * 3_000_000, rel=0.001)
    assert one == pytest.approx(other, abs=CALLS * 10)


@pytest.mark.parametrize("way", ["now", "job", "delayed", "rcu", "chain", "thread", "repeating", "last"])
def test_work_that_is_put_off_is_counted_once_where_it_was_caused(measured, way):
    assert by_seed(measured[1].instructions, region=way, function="burn") == [BURN] * 2
    assert samples(measured[0], "put_off") == [BURN] * 2


@pytest.mark.parametrize("way", ["job", "delayed", "rcu", "chain", "thread"])
def test_putting_work_off_is_no_gain(measured, way):
    cell, counted = measured
    nanoseconds = (
        by_seed(counted.estimates.column("cycles"), region="now", function="burn")[0] / guests.GIGAHERTZ
    )
    for figure, cost in (("instructions.kernel", BURN), ("time.estimated", nanoseconds)):
        none, later = (min(samples(cell, f"region.{region}.{figure}")) for region in ("cancelled", way))
        assert later - none == pytest.approx(cost, rel=0.15)


@pytest.mark.parametrize("region", ["cancelled", "innocent"])
def test_work_that_was_cancelled_or_queued_earlier_is_not(measured, region):
    assert by_seed(measured[1].instructions, region=region, function="burn") == [0, 0]


@guests.on_the_host
def test_files_on_native_are_on_the_hosts_disk_or_the_cell_says_so(tmp_path):
    options = ("--backend", "native", "--seeds", 1, "--budget", 0.1)
    [cell] = run_cells(tmp_path, *options, "--", "stat", "-f", "-c", "%b %S", "/work", command="measure")
    blocks, size = map(int, next(tmp_path.rglob("stdout.txt")).read_text().split())
    on_disk = blocks * size == shutil.disk_usage(paths.cache()).total
    warned = any("files were in memory" in text for text in cell["warnings"])
    assert (cell["provenance"]["files"], warned) == (
        ("the host's disk", False) if on_disk else ("memory", True)
    )
