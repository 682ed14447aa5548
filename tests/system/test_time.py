"""Waits of a known length must be in the estimate at that length and on their line, and tickers must not."""

import shutil

import pytest

import guests
from lab_cli import ONE_SEED, ROOT, lab, run_cells, samples
from pinlab.analysis import paths
from pinlab.analysis.parts import Part
from pinlab.results import store
from pinlab.results.timeline import CriticalPath

SOURCE = ROOT / "tests/fixtures/projects/waits"
MILLISECOND = 1e6
# What starting and ending a thread takes, and a ticker's rounds on the one processor.
SLACK = guests.by_arch(x86_64=0.15, aarch64=0.22) * MILLISECOND


@pytest.fixture(scope="module", params=[1, 4])
def result(request, tmp_path_factory):
    out, source = tmp_path_factory.mktemp("result"), tmp_path_factory.mktemp("waits")
    for file in (*SOURCE.iterdir(), ROOT / "modules/programs/measure/pinlab.h"):
        shutil.copy(file, source)
    options = ("--source", f"mylib={source}", "--cpus", request.param, *ONE_SEED)
    [cell] = run_cells(out, *options, "--", "waits", command="measure")
    return out, cell


def time_of(result, region):
    return samples(result[1], f"region.{region}.time.estimated")[0]


def first_step(result, region, state):
    path = store.load_detail(result[0], store.load(result[0]).cells[0], CriticalPath)
    lengths = paths.mean_lengths(path, [Part(region=region)])
    return next((step, length) for step, length in lengths.items() if step.state == state)


def text_of(line):
    return (SOURCE / "waits.c").read_text().splitlines()[line - 1]


def test_work_takes_its_cycles(result):
    cycles = store.load_profile(result[0], result[1]["profile"]).estimates.column("cycles")
    work = sum(row[0] for site, row in cycles.items() if site.region == "alone")
    assert time_of(result, "alone") == pytest.approx(work / guests.GIGAHERTZ, rel=0.05)


@pytest.mark.parametrize(
    ("region", "milliseconds", "works"),
    [
        ("then_sleep", 8, 1),
        ("long_sleep_beside", 8, 0),
        ("short_sleep_beside", 0, 1),
        ("sleep_beside_then_more", 8, 1),
        ("ticker", 0, 1),
        ("slow_ticker", 4, 0),
        ("ticker_stopped_early", 0, 2),
        ("rounds_beside", 3, 0),
        ("killed_ticker", 0, 1),
        ("paced", 20, 0),
        ("locked", 0, 1),
    ],
)
def test_each_way_of_waiting_takes_what_it_would(result, region, milliseconds, works):
    expected = milliseconds * MILLISECOND + works * time_of(result, "alone")
    assert time_of(result, region) == pytest.approx(expected, abs=SLACK)


def test_a_sleep_is_on_its_line(result):
    step, length = first_step(result, "long_sleep_beside", "timer")
    assert (step.function, step.callee) == ("sleep_once", "usleep") and "the sleep" in text_of(step.line)
    assert length == pytest.approx(8 * MILLISECOND, rel=0.002)


def test_a_lock_is_on_its_line_with_its_holder(result):
    step, length = first_step(result, "locked", "lock")
    assert "the taking" in text_of(step.line) and "the letting go" in text_of(step.holder_line)
    assert length == pytest.approx(time_of(result, "alone") / 2, abs=SLACK / 2)


def test_the_path_adds_up_and_is_on_the_page(result):
    path = store.load_detail(result[0], store.load(result[0]).cells[0], CriticalPath)
    assert paths.total(path).samples == pytest.approx(samples(result[1], "time.estimated"), rel=1e-4)
    assert "waiting for a timer in usleep" in (result[0] / "report.html").read_text()
    assert '"critical path"' in lab("report", result[0], "--format", "perfetto").stdout
