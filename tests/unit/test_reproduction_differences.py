"""When `lab reproduce` says `identical`, and how it says otherwise."""

import random

import pytest

from pinlab.reproduction import differences, summary
from pinlab.results.model import Series
from unit import synthetic_results as made

COUNTS = [1_000_000, 1_000_500, 999_000, 1_000_100, 1_000_200]


@pytest.fixture
def judge(tmp_path):
    def said(old, new):
        folders = made.saved(tmp_path / "old", *old), made.saved(tmp_path / "new", *new)
        return "\n".join(summary.lines(differences.find(*folders)))

    return said


def counted(samples=COUNTS, **fields):
    return made.cell({"instructions.user": made.metric(samples)}, **fields)


def test_one_instruction_differs_though_it_is_within_the_spread(judge):
    assert judge([counted()], [counted()]) == "identical\nIn 1 cell: 5 counts equal."
    said = judge([counted([*COUNTS[:2], 999_001, *COUNTS[3:]])], [counted()])
    assert said.startswith("differs in 1 of 1 cell") and "was 999,001, now 999,000 (-1) with seed 3" in said


def series(value):
    return {"rate": Series(unit="B/s", x_unit="s", clock="virtual", points=[(0, value)])}


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        ([], [counted()], "not in the result"),
        ([counted()], [], "was not run again"),
        ([made.cell({})], [counted()], "instructions.user: only in the new run"),
        ([counted(COUNTS[:1])], [counted()], "had 1 sample, now 5"),
        ([counted()], [counted(status="failed", error="boom")], "failed this time: boom"),
        ([counted(status="failed")], [counted(status="failed", error="boom")], "failed both times"),
        ([counted(status="failed")], [counted()], "had failed"),
        ([counted(series=series(1))], [counted(series=series(2))], "the series rate"),
        (
            [counted(provenance={"pins": {"a": "1"}})],
            [counted(provenance={"pins": {"a": "2"}})],
            "pins.a: was 1",
        ),
        ([made.cell({"instructions.user": made.metric(COUNTS, "emulated")})], [counted()], "was in ns"),
    ],
)
def test_what_else_differs(judge, old, new, text):
    said = judge(old, new)
    assert said.startswith("differs") and text in said


def test_another_host_is_only_noted(judge):
    said = judge([counted(provenance={"host": {"cpu": "A"}})], [counted(provenance={"host": {"cpu": "B"}})])
    assert said.startswith("identical\n") and "Note: host.cpu: was A, now B" in said


def test_a_profile_that_differs_names_the_function(judge, tmp_path):
    old = made.profiled_cell(tmp_path / "old", made.profile([1]))
    new = made.profiled_cell(tmp_path / "new", made.profile([1], extra={"steady_1": 7, "steady_2": -7}))
    assert old.metrics == new.metrics and "steady_1 +7" in judge([old], [new])


def test_timings_are_held_against_their_noise(judge):
    source = random.Random(1)

    def timed(factor, repeats=30):
        return [made.cell({"time": made.timings(source, repeats, factor)}, backend="native")]

    assert judge(timed(1), timed(1)) == "identical\nIn 1 cell: 1 timing within the noise."
    assert judge(timed(1), timed(1.5)).startswith("differs")
    assert judge(timed(1), timed(0.5)).startswith("differs")
    [slow], [quick] = timed(1000), timed(1)
    slow.yardstick, quick.yardstick = [2.0], [1.0]
    assert "beyond a noise of 200%" in judge([slow], [quick])
    assert "1 timing too noisy or too few to judge" in judge(timed(1, 1), timed(1.5, 1))
