"""A suite of Google Benchmark, and timed loops. tests/full/test_suites_of_each_framework.py has the others."""

import json
from xml.etree import ElementTree

import pytest

import guests
import suite_projects as suites
import toy_project as toy
from lab_cli import ROOT, cells_in, lab

ONE_SEED = ("--seeds", "1", "--max-seeds", "1")
ON_ARM = guests.by_arch(x86_64="", aarch64=" arch=aarch64")


def test_a_suite_is_gated_benchmark_by_benchmark(tmp_path):
    suite, out = suites.GOOGLE_BENCHMARK, tmp_path / "out"
    project = suites.project_of(tmp_path / "suite", suite)
    line = suites.check_planted(project, out, suite, *ONE_SEED)
    opening = (out / "comment.md").read_text().partition("<details>")[0]
    assert line in opening and "20 benchmarks" in opening
    cases = ElementTree.parse(out / "junit.xml").findall(".//testcase")
    failed = [one.get("name") for one in cases if one.find("failure") is not None]
    assert len(cases) == 20 and failed == [f"Case7{ON_ARM}"]
    bencher = json.loads(lab("report", out / "base", "--format", "bencher").stdout)
    assert bencher[f"Allocates{ON_ARM}, quick"]["heap.bytes"]["value"] == 4000 and len(bencher) == 20

    [trailer] = [text for text in opening.splitlines() if text.startswith("Accept-Cost:")]
    toy.git(project, "switch", "-qc", "work")
    toy.git(project, "commit", "-qam", f"slower\n\n{trailer}")
    assert "in Case7:" in trailer
    assert suites.changed(suites.gate(project, out, suite, 0, *ONE_SEED)) == {"Case7": "accepted"}


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    files = {
        "Makefile": "clock-users: clock_users.c\n\t$(CC) $(CFLAGS) -o $@ $<\n",
        "clock_users.c": (ROOT / "tests/fixtures/clock_users.c").read_text(),
    }
    project = toy.fill(tmp_path_factory.mktemp("clock-users"), files)

    def measure(use, *options):
        out, command = tmp_path_factory.mktemp(use), ("--", "clock-users", use)
        lab("measure", *options, "--seeds", "1", "--source", f"users={project}", "--out", out, *command)
        return out, cells_in(out)[0]

    return measure


@pytest.mark.parametrize(
    ("use", "to_read_the_clock"), [("polls", 1500), ("polls --no-calls", 1500), ("alarms", 10)]
)
def test_a_timed_loop_is_measured_by_its_turn(measured, use, to_read_the_clock):
    metrics = measured(*use.split())[1]["metrics"]
    assert "instructions.total" not in metrics
    for name, work in (("loop-1", 6000), ("loop-2", 20_000)):
        assert 0 < metrics[f"benchmark.{name}.instructions"]["samples"][0] - work < to_read_the_clock


def test_a_time_limit_that_is_not_reached_makes_no_timed_loop(measured):
    _, cell = measured("has-limits")
    assert not cell["benchmarks"] and not cell["unjudged"]
    assert cell["metrics"]["instructions.user"]["samples"][0] == pytest.approx(20e6, rel=0.02)


@pytest.mark.parametrize("use", ["doubles", "sleeps"])
def test_work_that_the_clock_chooses_is_not_judged_by_its_total(measured, use):
    out, _ = measured(use)
    assert "depends on the clock" in lab("compare", out, out, "--fail-above", "1", status=1).stdout
