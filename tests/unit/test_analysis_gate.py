"""What the gate judges by default, and what it and `lab bisect` do when the seeds cannot decide."""

import random

import pytest

from pinlab.analysis import gate
from pinlab.analysis.compare import compare
from pinlab.bisection.trials import Trials
from pinlab.experiments.commits import MOST_SEEDS, Commits
from pinlab.experiments.experiment import Experiment
from pinlab.results.profile import Profile, Site
from unit import synthetic_results as made


@pytest.fixture
def judge(tmp_path):
    def judged(base, new, *metrics, **options):
        folders = made.saved(tmp_path / "base", base), made.saved(tmp_path / "new", new)
        return gate.judge(compare(*folders, metrics=metrics), 1, **options)

    return judged


def counted(user=1000, kernel=1000, syscalls=10, time=1000, own=1000, **fields):
    counts = {
        "instructions.total": user + kernel,
        "instructions.user": user,
        "instructions.kernel": kernel,
        "node.a.instructions.kernel": kernel,
        "syscalls": syscalls,
        "context_switches": syscalls,
    }
    metrics = {name: made.metric([count] * 5) for name, count in counts.items()}
    metrics |= {"time": made.metric([time] * 5, "virtual"), "node.a.lag": made.metric([own] * 5, "virtual")}
    return made.cell(metrics, presentation={"headline": [*counts]}, **fields)


@pytest.mark.parametrize(
    ("change", "metrics", "tripped"),
    [
        ({"user": 500, "syscalls": 11}, [], False),
        ({"user": 500, "kernel": 1400}, [], False),
        ({"kernel": 1030}, [], True),
        ({"time": 1020}, [], True),
        ({"own": 1020, "user": 500}, [], True),
        ({"user": 500, "syscalls": 11}, ["syscalls"], True),
        ({"user": 500, "kernel": 1400}, ["node.*.kernel"], True),
    ],
)
def test_what_decides(judge, change, metrics, tripped):
    assert judge(counted(), counted(**change), *metrics).tripped == tripped


@pytest.mark.parametrize(("user", "tripped"), [(5000, False), (9000, True)])
def test_a_scripts_own_breakdown_passes_where_its_total_is_lower(judge, tmp_path, user, tripped):
    def cell(side, user, kernel):
        rows = {
            Site("main", "a", "p", "user", "p", "f"): [user] * 3,
            Site("main", "a", "p", "kernel", "[kernel]", "g"): [kernel] * 3,
        }
        made_cell = made.profiled_cell(tmp_path / side, Profile([1, 2, 3], rows, {}))
        made_cell.metrics["kernel_per_call"] = made.metric([kernel / 3] * 3)
        made_cell.metrics["calls_per_call"] = made.metric([kernel] * 3).model_copy(update={"unit": "calls"})
        return made_cell

    sides = cell("base", 10_000, 1000), cell("new", user, 2000)
    assert len(judge(*sides).regressions) == 2 * tripped
    assert judge(*sides, "kernel_per_call").tripped


def noisy(seeds, factor, build, deviation):
    sources = (random.Random(f"{build} {seed}") for seed in range(seeds))
    samples = [round(1e8 * source.gauss(factor, deviation)) for source in sources]
    return made.cell({"cost": made.metric(samples)}, seeds=range(seeds))


def test_a_change_past_the_threshold_does_not_pass_for_lack_of_seeds_and_the_advice_works(judge):
    passed = asked = decided = 0
    for trial in range(100):

        def with_seeds(count, trial=trial):
            return judge(noisy(count, 1, f"base {trial}", 0.05), noisy(count, 1.19, f"new {trial}", 0.05))

        first = with_seeds(3)
        passed += not first.tripped
        if first.undecided:
            assert f"--seeds {first.seeds_needed}" in first.undecided[0]
            asked += 1
            decided += bool(with_seeds(first.seeds_needed).regressions)
    assert passed == 0 and asked > 50 and decided > 0.8 * asked


def test_unpaired_seeds_are_told_to_pair(judge):
    base, new = (made.cell({"cost": made.metric([700, 1309, 1000])}, seeds=n) for n in ([1, 2, 3], [4, 5, 6]))
    assert "--seeds 6 and the same --seed" in judge(base, new).undecided[0]


def test_a_wide_interval_does_not_pass_on_a_lucky_mean(judge):
    base, new = (made.cell({"cost": made.metric(n)}) for n in ([1000] * 5, [900, 1101, 950, 1050, 1000]))
    assert judge(base, new).undecided


@pytest.mark.parametrize(
    ("new", "tripped"), [([170, 95, 140, 200, 110], True), ([90, 150, 100, 180, 119], False)]
)
def test_an_unsure_timing_past_the_threshold_fails(judge, new, tripped):
    base, new = (
        made.cell({"time": made.metric(times, "real")}, backend="native")
        for times in ([90, 150, 100, 180, 120], new)
    )
    outcome = judge(base, new)
    assert (bool(outcome.undecided), bool(outcome.doubts)) == (tripped, not tripped)


def test_different_schedulers_give_no_verdict(judge, tmp_path):
    stored, steady = counted(), counted(user=500, provenance={"scheduler": "steady"})
    outcome = judge(stored, steady, allow_missing=True)
    assert outcome.tripped and "--scheduler steady" in outcome.gaps[0]
    (cell,) = compare(tmp_path / "base", tmp_path / "new").cells
    assert {change.verdict for change in cell.metrics.values()} == {"unsure"}
    assert not judge(stored, counted(provenance={"scheduler": "kernel"})).tripped


@pytest.mark.parametrize(
    ("factor", "deviation", "verdict", "adds_seeds"),
    [
        (1.05, 0.0001, "bad", False),
        (1.05, 0.02, "bad", True),
        (1, 0.01, "good", True),
        (1.01, 0.2, "skip", True),
    ],
)
def test_bisect_adds_seeds_until_it_can_decide(tmp_path, factor, deviation, verdict, adds_seeds):
    ran = []

    class Synthetic(Commits):
        def _run(self, commit, seeds):
            ran.append((commit, seeds))
            cell = noisy(seeds, 1 if commit == "good" else factor, commit, deviation)
            return made.saved(tmp_path / f"{commit}-{seeds}", cell)

    commits = Synthetic(Experiment(), None, "subject", tmp_path, tmp_path)
    assert Trials(commits, "cost", 1).judge("good", "later")[0] == verdict
    assert len(ran) == len(set(ran)) and (len(ran) > 2) == adds_seeds
    assert max(seeds for _, seeds in ran) <= MOST_SEEDS
