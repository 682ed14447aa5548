"""`lab compare`, as a CI job meets it."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner, Result

from pinlab.cli.compare import command
from pinlab.errors import InputError
from pinlab.results.model import Cell
from unit import synthetic_results as made


def run(*arguments: object) -> Result:
    return CliRunner().invoke(command, [str(each) for each in arguments], catch_exceptions=False)


def costing(count: int, **fields: object) -> Cell:
    return made.cell({"cost": made.metric([count] * 5)}, **fields)


def between(folder: Path, base: list[Cell], new: list[Cell], *options: object) -> Result:
    return run(made.saved(folder / "base", *base), made.saved(folder / "new", *new), *options)


def test_two_values_of_an_axis_in_every_output(tmp_path: Path) -> None:
    sides = [f"{made.showcase(tmp_path)}:tls=plain", f"{tmp_path}:tls=slow"]
    (cell,) = json.loads(run(*sides, "--json").output)["cells"]
    assert cell["metrics"]["instructions.user"]["verdict"] == "worse"
    assert cell["metrics"]["instructions.user"]["change_percent"] == pytest.approx(15, abs=1)
    assert (cell["functions"][0]["name"], cell["functions"][0]["delta"]) == ("steady_7", 9_000_000)
    assert {"key": "variants.slow.flags", "base": None, "new": "--slow"} in cell["provenance"]
    assert "+9,000,000" in run(*sides).output
    markdown = run(*sides, "--markdown").output
    assert "| steady_7 |" in markdown and "<img" not in markdown.replace("\\<", "")


@pytest.mark.parametrize(("new", "status"), [(900, 0), (1010, 0), (1011, 1)])
def test_the_gate_trips_above_its_threshold(tmp_path: Path, new: int, status: int) -> None:
    assert between(tmp_path, [costing(1000)], [costing(new)], "--fail-above", "1%").exit_code == status


def test_a_rise_from_zero_trips_the_gate_and_stays_valid_json(tmp_path: Path) -> None:
    result = between(tmp_path, [costing(0)], [costing(3)], "--fail-above", 50, "--json")
    assert result.exit_code == 1
    assert json.loads(result.output)["cells"][0]["metrics"]["cost"]["change_percent"] is None


def test_with_one_seed_the_gate_goes_by_its_threshold(tmp_path: Path) -> None:
    base, new = (made.cell({"cost": made.metric([count])}, seeds=[1]) for count in (10**6, 10**6 + 1000))
    result = between(tmp_path, [base], [new], "--fail-above", 0.01)
    assert result.exit_code == 1 and "spread unknown" in result.output


@pytest.mark.parametrize(
    ("second", "message", "status_if_allowed"),
    [
        ([], "only in base", 0),
        ([made.cell({}, axes={"n": "b"})], "cost is on one side only", 0),
        ([made.cell({}, axes={"n": "b"}, status="failed", error="boom")], "failed in new", 1),
    ],
)
def test_nothing_missing_passes_silently(
    tmp_path: Path, second: list[Cell], message: str, status_if_allowed: int
) -> None:
    base = [costing(5, axes={"n": "a"}), costing(5, axes={"n": "b"})]
    for options, status in (([], 1), (["--allow-missing"], status_if_allowed)):
        result = between(tmp_path, base, [base[0], *second], "--fail-above", 1, *options)
        assert result.exit_code == status and message in result.output


def test_emulated_time_decides_no_gate_unless_named(tmp_path: Path) -> None:
    cells = [made.cell({"time": made.metric([5, 6, 7], "emulated")}, backend="vm")]
    assert "no metric can be gated" in between(tmp_path, cells, cells, "--fail-above", 1).output
    assert between(tmp_path, cells, cells, "--fail-above", 1, "--metric", "time").exit_code == 0


def test_measure_cells_are_compared_whatever_their_axes(tmp_path: Path) -> None:
    base, new = (costing(n, scenario="measure", axes={"package": str(n)}) for n in (100, 400))
    assert "+300%" in between(tmp_path, [base], [new]).output


@pytest.mark.parametrize(
    ("new", "options", "message"),
    [
        (made.cell({"cost": made.metric([1], "real")}, backend="native"), [], "different clocks"),
        (made.cell({"cost": made.metric([1], "virtual")}), [], "different clocks"),
        (costing(1, size="full"), [], "no cell in common"),
        (costing(1), ["--metric", "cots"], "did you mean 'cost'"),
    ],
)
def test_refusals(tmp_path: Path, new: Cell, options: list[str], message: str) -> None:
    with pytest.raises(InputError, match=message):
        between(tmp_path, [costing(1)], [new], *options)
