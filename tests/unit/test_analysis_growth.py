"""Growth exponents."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pinlab.analysis import growth
from pinlab.analysis.compare import Profiles
from pinlab.results.profile import Profile
from unit import synthetic_results as made

SIZES = (25, 50, 100, 200, 400, 800, 1600, 3200)


@settings(derandomize=True, deadline=None)
@given(st.floats(0.5, 3), st.floats(0, 10))
def test_start_up_cost_does_not_flatten_the_exponent(exponent: float, start_up: float) -> None:
    fit = growth.fit([(size, [start_up + (size / 3200) ** exponent]) for size in SIZES])
    assert fit and fit.exponent == pytest.approx(exponent, abs=0.011)


@pytest.mark.parametrize(
    ("values", "shape"),
    [
        ([1000, 1001, 1000, 1009], "flat"),
        ([800, 400, 200, 100], "falling"),
        ([100, 900, 200, 3000], "irregular"),
        ([110, 120, 140, 180], "linear"),
        ([101, 104, 116, 164], "quadratic"),
    ],
)
def test_shapes(values: list[int], shape: str) -> None:
    fit = growth.fit([(size, [value]) for size, value in zip(SIZES, values, strict=False)])
    assert fit and fit.shape == shape


@pytest.mark.parametrize("ratio", [2, 4, 10])
@pytest.mark.parametrize("past_the_step", [1, 2])
@pytest.mark.parametrize("height", [10, 100])
def test_a_step_in_a_linear_cost_is_no_steep_power(ratio, past_the_step, height):
    sizes = [ratio**power for power in range(-3, 1)]
    fit = growth.fit([(size, [1 + size + height * (size >= sizes[-past_the_step])]) for size in sizes])
    assert fit.shape in ("irregular", "linear", "sublinear")


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([2, 4, 10]), st.floats(-4, 2), st.floats(0, 10))
def test_a_quadratic_term_that_overtakes_a_linear_one_is_no_step(ratio, linear, start_up):
    sizes = [ratio**power for power in range(-3, 1)]
    fit = growth.fit([(size, [start_up + 10**linear * size + size**2]) for size in sizes])
    assert fit.shape in ("linear", "superlinear", "quadratic")


def test_sizes_and_versions_are_told_apart() -> None:
    texts = ["256", "16kB", "16 KiB", "3.2MB", "1B", "6.12", "0", "-5", "rsa2048"]
    assert [growth.parse_size(text) for text in texts] == [256, 16e3, 16384, 3.2e6, 1, None, None, None, None]


def test_quadratic_work_is_named_with_its_function(tmp_path: Path) -> None:
    cells = []
    for size in SIZES:
        costs = {"start": 50_000_000, "parse": 60_000 * size, "rebuild_names": 150 * size**2}
        profile = Profile([1], {made.site(name): [cost] for name, cost in costs.items()}, {})
        cells.append(made.profiled_cell(tmp_path, profile, str(size), axes={"files": str(size)}))
    found = growth.find(cells, Profiles(tmp_path))[0]
    assert (found.axis, found.fit.shape) == ("files", "quadratic")
    assert [(each.name, each.exponent) for each in found.functions] == [("rebuild_names", 2.0)]
