"""The judge on suites, and what tells a timed loop from other uses of the clock."""

import random

import pytest

import toy_project as toy
from pinlab.analysis.judge import Acceptance, Rules, decide
from pinlab.backends.exact.clocks import Log, Loop, Read, Ring
from pinlab.judging.rounds import Budget, settle
from pinlab.report import verdicts
from pinlab.results.model import Benchmark
from pinlab.results.profile import Profile
from pinlab.revisions import branch
from pinlab.suites import noticing
from unit import synthetic_results as made

MILLISECOND = 10**6


def suite(folder, costs, iterations=None):
    """`costs` has each benchmark's instructions per iteration, as one figure or one for each of three seeds."""
    benchmarks, metrics = [], {}
    for position, (name, cost) in enumerate(costs.items()):
        count, samples = (iterations or {}).get(name, 8), cost if isinstance(cost, list) else [cost] * 3
        (folder / f"{position}").mkdir(parents=True, exist_ok=True)
        totals = {made.site("work"): [round(count * one) for one in samples]}
        Profile([1, 2, 3], totals, {}).save(folder / (profile := f"{position}/profile.json.gz"))
        metrics[f"benchmark.{name}.instructions"] = made.metric(samples)
        benchmarks.append(
            Benchmark(
                name=name,
                position=position,
                iterations=[count] * 3,
                metrics=["instructions.total"],
                profile=profile,
            )
        )
    return made.saved(folder, made.cell(metrics, scenario="measure", seeds=[1, 2, 3], benchmarks=benchmarks))


def states(verdict):
    return {one.cell.benchmark.name: verdicts.state(one) for one in verdict.cells}


def test_benchmarks_that_come_go_or_change_their_name_are_shown_as_that(tmp_path):
    base = suite(tmp_path / "base", {"Parse": 100, "Old": 200, "Sort/8": 300, "Hash": 400, "Read": 500})
    new = suite(tmp_path / "new", {"Parse": 100, "Fresh": 200, "Sort/64": 3000, "Hash": 400, "ReadAll": 520})
    verdict = decide(base, new, Rules(1))
    assert states(verdict) == {
        "ReadAll": "worse, and renamed from Read",
        "Sort/8": "removed",
        "Sort/64": "added",
        "Fresh": "renamed from Old",
        "Parse": "same",
        "Hash": "same",
    }
    assert {one.cell.benchmark.name for one in verdict.cells if verdict.fails(one)} == {"ReadAll", "Sort/8"}


def test_a_suite_that_fails_has_removed_nothing(tmp_path):
    failed = made.cell({}, scenario="measure", status="failed", error="it crashed")
    verdict = decide(
        suite(tmp_path / "base", {"A": 1, "B": 2}), made.saved(tmp_path / "new", failed), Rules(1)
    )
    assert [one.state for one in verdict.cells] == ["failed"]


@pytest.mark.parametrize("name", ["Sort/threads:2", "sorts [a, b] at once", "Sort"])
def test_a_commit_can_accept_the_cost_of_one_benchmark(tmp_path, name):
    first = toy.commit(tmp_path / "toy", "base", 1)
    toy.commit(tmp_path / "toy", f"slower\n\nAccept-Cost: 12% {branch.scope(name)}it is right: now", 2)
    [accepted] = branch.find(tmp_path / "toy", first).acceptances
    assert accepted[:3] == Acceptance(12, name, "it is right: now", "")[:3]
    base, new = (suite(tmp_path / f"{cost}", {name: cost, "Other": cost}) for cost in (100, 110))
    assert states(decide(base, new, Rules(1, acceptances=[accepted]))) == {name: "accepted", "Other": "worse"}


def test_a_metric_can_name_one_benchmark(tmp_path):
    base, new = suite(tmp_path / "base", {"A": 100, "B": 100}), suite(tmp_path / "new", {"A": 100, "B": 200})
    assert decide(base, new, Rules(1, ["benchmark.A.*"])).passed
    assert not decide(base, new, Rules(1, ["benchmark.B.instructions"])).passed


def test_a_change_is_sure_only_at_the_level_of_the_whole_suite(tmp_path):
    def state(others):
        calm = {f"Calm{number}": 50 for number in range(others)}
        base = suite(tmp_path / f"base{others}", {"Noisy": [99.5, 100.1, 100.4], **calm})
        new = suite(tmp_path / f"new{others}", {"Noisy": [104.9, 105.5, 104.6], **calm})
        return states(decide(base, new, Rules(1)))["Noisy"]

    assert (state(0), state(40)) == ("worse", "unsure")


def test_noise_in_many_benchmarks_seldom_fails_a_gate(tmp_path):
    source = random.Random(1)

    def side(name):
        costs = {f"B{number}": [source.gauss(1000, 30) for _ in range(3)] for number in range(20)}
        return lambda *_: suite(tmp_path / name, costs)

    failures = sum(not settle(side("base"), side("new"), Rules(1), Budget(seeds=3)).passed for _ in range(40))
    assert failures <= 5  # With a chance of one in twenty for each benchmark, it would be 25.


def test_both_sides_get_the_fewest_iterations_that_either_chose(tmp_path):
    def side(name, own):
        def measure(_, iterations):
            given = {"AB"[int(at)]: count for counts in iterations.values() for at, count in counts.items()}
            return suite(tmp_path / name, {"A": 100, "B": 100}, own | given)

        return measure

    verdict = settle(side("base", {"A": 8, "B": 32}), side("new", {"A": 2, "B": 128}), Rules(1), Budget())
    pairs = verdict.comparison.cells
    assert [[one.base.benchmark.iterations[0], one.new.benchmark.iterations[0]] for one in pairs] == [
        [2, 2],
        [32, 32],
    ]


def log(*loops, rings=(), work):
    """A loop is its milliseconds and its turns."""
    found = [
        Loop(0, length * MILLISECOND, 1, turns, length * MILLISECOND // turns) for length, turns in loops
    ]
    alarms = [Ring(0, length * MILLISECOND, 1) for length in rings]
    return Log(found, alarms, work * MILLISECOND, Read(0, 0, 0, 0))


@pytest.mark.parametrize(
    ("usual", "hurried", "depends"),
    [
        pytest.param(log((30, 600), work=31), log((30, 300), work=16), True, id="runs for a time"),
        pytest.param(log((30, 600), work=31), log((60, 600), work=31), False, id="reads the clock"),
        pytest.param(log((30, 600), work=31), log((40, 400), work=21), False, id="has a near limit"),
        pytest.param(log((30, 6), work=100), log((30, 3), work=99), False, id="has a collector"),
        pytest.param(log((2, 60), work=100), log((2, 30), work=98), False, id="paces a small part"),
        pytest.param(log((30, 6), work=1), log((30, 6), work=1), False, id="waits in turns"),
        pytest.param(log(rings=[30], work=31), log(rings=[30], work=16), True, id="runs until an alarm"),
        pytest.param(log(rings=[30], work=2), log(rings=[30], work=2), False, id="waits for an alarm"),
        pytest.param(log(rings=[10] * 3, work=31), log(rings=[10] * 6, work=31), False, id="shows progress"),
    ],
)
def test_only_work_that_halves_with_a_fast_clock_depends_on_it(usual, hurried, depends):
    assert any(noticing.compare(usual, hurried)) == depends


def test_the_reads_that_time_a_command_do_not_have_it_run_again():
    around = log(work=31)._replace(loops=[Loop(0, 30 * MILLISECOND + 500, 1, 2, 30 * MILLISECOND)])
    assert not noticing.is_suspect(around, 30 * MILLISECOND)
    assert noticing.is_suspect(log((29, 2), work=31), 30 * MILLISECOND)
