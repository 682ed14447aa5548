"""Verdicts on exact counts: a planted change is found, and noise is not taken for one."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats  # type: ignore[import-untyped]

from pinlab.analysis import counts, functions, provenance, student, verdict
from pinlab.results.profile import Profile, Site
from unit import synthetic_results as made

SEEDED = settings(derandomize=True, deadline=None)
five = st.lists(st.integers(0, 10**10), min_size=5, max_size=5)


def change(base: list[int], new: list[int], first_new_seed: int = 1) -> verdict.MetricChange:
    before = made.cell({"m": made.metric(base)}, seeds=range(1, 1 + len(base)))
    after = made.cell({"m": made.metric(new)}, seeds=range(first_new_seed, first_new_seed + len(new)))
    return verdict.measure(before, after, "m")


def diff(base: Profile, new: Profile) -> list[functions.FunctionChange]:
    return functions.diff(functions.Totals.of(base), functions.Totals.of(new)).changes


@SEEDED
@given(st.floats(1e-3, 1e4), st.floats(1, 400))
def test_student_agrees_with_scipy(t: float, degrees: float) -> None:
    assert student.p_value(t, degrees) == pytest.approx(2 * stats.t.sf(t, degrees), rel=1e-7, abs=1e-250)


@pytest.mark.parametrize(("level", "degrees"), [(0.1, 1), (0.1, 2), (0.0005, 2), (0.001, 47)])
def test_critical_values_agree_with_scipy(level: float, degrees: int) -> None:
    assert student.critical(level, degrees) == pytest.approx(stats.t.isf(level / 2, degrees), rel=1e-6)


@pytest.mark.parametrize("function", ["steady_42", "bignum_3"])
@pytest.mark.parametrize("trial", range(5))
def test_a_planted_1700_comes_first_among_noisy_functions(trial: int, function: str) -> None:
    seeds = range(5 * trial, 5 * trial + 5)
    base, new = made.profile(seeds, "base"), made.profile(seeds, "new", {function: 1700})
    assert 75e6 < made.totals(base)["instructions.total"].samples[0] < 85e6
    first = diff(base, new)[0]
    assert (first.name, first.delta, first.verdict) == (function, 1700, "worse")


def test_twenty_self_comparisons_on_other_seeds_raise_no_alarm() -> None:
    for trial in range(20):
        profiles = [made.profile(range(start, start + 5)) for start in (10 * trial, 10 * trial + 5)]
        base, new = (made.cell(made.totals(each), seeds=each.seeds) for each in profiles)
        changes = [verdict.measure(base, new, name) for name in base.metrics]
        assert {(each.changed, each.paired) for each in changes} == {(False, False)}
        assert changes[0].verdict == "same"
        assert diff(*profiles) == []


def test_other_seeds_list_a_function_in_about_one_cell_of_a_thousand() -> None:
    draw = random.Random(1)

    def side(seeds):
        names = (functions.Function("program", f"f{number}", "user") for number in range(5))
        return functions.Totals(seeds, {name: [round(draw.gauss(1e6, 1e3)) for _ in seeds] for name in names})

    alarms = [functions.diff(side([1, 2, 3, 4, 5]), side([6, 7, 8, 9, 10])).changes for _ in range(3000)]
    # Three are expected.
    assert sum(any(change.verdict != "unsure" for change in changes) for changes in alarms) <= 8


def test_pairing_sees_through_a_spread_far_larger_than_the_change() -> None:
    base = [80_000_000, 80_200_017, 79_900_003, 80_100_040, 79_800_001]
    new = [count + more for count, more in zip(base, (1700, 1712, 1691, 1697, 1700), strict=True)]
    assert (change(base, new).verdict, change(base, new).delta) == ("worse", 1700)
    assert change(base, new, first_new_seed=6).verdict == "same"


def test_seeds_pair_by_value_not_by_position() -> None:
    assert counts.pair_seeds([1, 2, 3], [3, 1, 2, 9]) == [(0, 1), (1, 2), (2, 0)]
    assert counts.pair_seeds([1, 2, 3], [3, 4, 5]) is None


def test_one_stray_tick_does_not_hide_a_change() -> None:
    assert change([9000] * 5, [10_700] * 4 + [15_700]).verdict == "worse"


def test_a_lucky_run_of_the_noises_own_step_is_no_change() -> None:
    ticks = [3, 5, 4, 2, 6]
    assert change([5000 * n for n in ticks], [5000 * (n + 1) for n in ticks]).verdict == "unsure"


def test_two_seeds_are_enough_for_a_large_change() -> None:
    assert change([1_000_000, 1_002_001], [1_101_300, 1_100_000]).verdict == "worse"


@pytest.mark.parametrize(("new", "expected"), [(10**6, "same"), (10**6 + 9, "unsure"), (2 * 10**6, "worse")])
def test_one_seed_says_that_the_spread_is_unknown(new: int, expected: str) -> None:
    assert (change([10**6], [new]).verdict, change([10**6], [new]).doubt) == (expected, "spread unknown")


def test_same_needs_evidence_that_the_change_is_small() -> None:
    assert change([5_000_000, 5_600_013, 4_700_100], [6_400_007, 5_500_000, 6_170_020]).verdict == "unsure"
    assert change([5_000_000, 5_600_013, 4_700_100], [5_600_000, 4_700_007, 5_000_020]).verdict == "unsure"
    assert change([5_000_000, 5_600_013, 4_700_100], [5_001_000, 5_599_007, 4_700_420]).verdict == "same"


def test_a_change_in_two_seeds_of_five_is_not_lost() -> None:
    found = change([10**6] * 5, [10**6, 1_200_000, 10**6, 1_200_000, 10**6])
    assert (found.verdict, found.change_percent, found.moved_seeds) == ("unsure", 8, 2)
    assert change([10**6] * 30, [10**6, 1_200_000, 10**6, 1_200_000, 10**6] * 6).verdict == "worse"
    base, new = made.profile(made.SEEDS), made.profile(made.SEEDS)
    for index in (1, 3):
        new.instructions[made.site("steady_5")][index] += 16_000_000
    assert [(each.name, each.delta, each.verdict) for each in diff(base, new)] == [
        ("steady_5", 6_400_000, "unsure")
    ]


def test_a_metric_without_a_direction_is_not_the_same_when_it_changed() -> None:
    base, new = (made.cell({"m": made.metric([count] * 5, better="neither")}) for count in (10, 20))
    found = verdict.measure(base, new, "m")
    assert (found.verdict, found.changed) == ("unsure", True)


@pytest.mark.parametrize("first_new_seed", [1, 11])
@pytest.mark.parametrize("deviation", [0.001, 0.01, 0.05])
def test_error_rates_with_three_seeds(deviation: float, first_new_seed: int) -> None:
    source = random.Random(1)

    def verdicts(factor: float) -> list[str]:
        def side(level: float) -> list[int]:
            return [round(source.gauss(level, 1e8 * deviation)) for _ in range(3)]

        return [change(side(1e8), side(1e8 * factor), first_new_seed).verdict for _ in range(1000)]

    unchanged = verdicts(1)
    assert unchanged.count("worse") + unchanged.count("better") <= 4
    assert verdicts(1.0101).count("same") <= 65


@SEEDED
@given(five, five, st.sampled_from([1, 6]))
def test_swapping_the_sides_mirrors_the_verdict(base: list[int], new: list[int], seed: int) -> None:
    there, back = change(base, new, seed), change(new, base, seed)
    assert (there.delta, there.changed) == (-back.delta, back.changed)
    assert change(base, base).verdict == "same" and not change(base, base, seed).changed


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (("f.isra.0", "/lib/libssl.so.1.1"), ("f.part.0.constprop.3", "/usr/lib/libssl.so.3")),
        (("f.cold", "/lib/libc-2.31.so"), ("f@@GLIBC_2.14", "/usr/lib/libc.so.6")),
        (("f", "/lib/ld-2.31.so"), ("f", "/lib/ld-linux-x86-64.so.2")),
        (("f", "/usr/bin/python3.9"), ("f", "/usr/bin/python3.13")),
        (("f", "/work/old"), ("f", "/work/new")),
    ],
)
def test_a_function_is_followed_across_builds(before: tuple[str, str], after: tuple[str, str]) -> None:
    base = Profile([1, 2], {made.site(*before): [100, 100]}, {})
    new = Profile([1, 2], {made.site(*after): [130, 130]}, {})
    assert [(each.name, each.delta) for each in diff(base, new)] == [("f", 30)]


def test_namesakes_in_two_libraries_stay_apart() -> None:
    base = Profile([1], {made.site("init", "liba.so"): [10], made.site("init", "libb.so"): [50]}, {})
    new = Profile([1], {made.site("init", "liba.so"): [50], made.site("init", "libb.so"): [10]}, {})
    assert {(each.object, each.delta) for each in diff(base, new)} == {("liba.so", 40), ("libb.so", -40)}


def steady(**more: int) -> functions.Totals:
    """A run of 21 million instructions, one million in the kernel, that no seed moves."""
    sites = {
        "own": (made.site("own"), 18_000_000),
        "parse": (made.site("parse", "/usr/bin/dash"), 1_000_000),
        "strcmp": (made.site("strcmp", "/lib/libc.so.6"), 1_000_000),
        "slab": (Site("main", "client", "tls", "kernel", "[kernel]", "slab"), 500_000),
        "entry": (Site("main", "client", "tls", "kernel", "[kernel]", "entry"), 500_000),
    }
    rows = {site: [count + more.get(name, 0)] * 3 for name, (site, count) in sites.items()}
    return functions.Totals.of(Profile([1, 2, 3], rows, {}))


@pytest.mark.parametrize(
    ("more", "listed"),
    [
        ({"own": 15, "strcmp": -3000, "slab": 6000}, []),
        ({"own": 1700, "strcmp": -3000, "slab": 6000}, ["own"]),
        ({"parse": 400}, []),
        ({"parse": 6000}, ["parse"]),
        ({"own": 2000, "strcmp": -300}, ["own", "strcmp"]),
        ({"entry": 9000, "slab": 6000}, ["entry", "slab"]),
        ({"entry": 40_000, "slab": -40_000}, ["entry", "slab"]),
    ],
)
def test_what_an_unrelated_edit_moves_is_set_apart(more: dict[str, int], listed: list[str]) -> None:
    found = functions.diff(steady(), steady(**more))
    assert [each.name for each in found.changes] == listed
    assert {each.name: each.delta for each in found.changes + found.incidental} == more


def test_a_small_change_in_a_patched_kernel_is_listed() -> None:
    plain, patched = ({"variants": {"k": {"subject": "linux", "patches": names}}} for names in ([], ["a"]))
    assert provenance.kernel(plain) != provenance.kernel(patched)
    assert provenance.kernel(plain) == provenance.kernel(plain | {"pins": {"a": "1"}})
    (found,) = functions.diff(steady(), steady(entry=1700), other_kernel=True).changes
    assert (found.name, found.delta) == ("entry", 1700)


def test_a_noisy_function_that_grew_manyfold_is_listed() -> None:
    base, new = made.profile([1, 2, 3], "base"), made.profile([1, 2, 3], "new")
    new.instructions[made.site("fresh")] = [100_000, 250_001, 160_000]
    assert [(each.name, each.verdict) for each in diff(base, new)] == [("fresh", "unsure")]
