"""`lab compare`, as a CI job meets it."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
from click.testing import CliRunner, Result

from lab_cli import ROOT
from pinlab.cli.compare import command
from pinlab.errors import InputError
from pinlab.results.model import Cell
from pinlab.results.profile import INTERRUPTS, Event, Profile, Site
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
    assert result.exit_code == 1 and "--seeds 3" in result.output
    result = between(tmp_path, [base], [new], "--fail-above", 1)
    assert result.exit_code == 0 and "passed, with doubts" in result.output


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


def two_nodes(folder: Path, client: int, server: int) -> Path:
    """Both nodes run `copy`. Only the client's handshake and the server's transfer vary."""
    rows = {
        Site("handshake", "client", "curl", "user", "libtls.so", "copy"): client,
        Site("handshake", "client", "curl", "user", "libtls.so", "steady"): 700,
        Site("transfer", "client", "curl", "user", "libtls.so", "steady"): 900,
        Site("transfer", "server", "httpd", "user", "libtls.so", "copy"): server,
        Site("transfer", INTERRUPTS, "softirq", "kernel", "[kernel]", "net_rx_action"): 5000,
    }
    calls = {Event("transfer", "server", "httpd", "syscall.read"): [4] * 3}
    cell = made.profiled_cell(folder, Profile([1, 2, 3], {key: [n] * 3 for key, n in rows.items()}, calls))
    cell.metrics["node.client.instructions.user"] = made.metric([client + 1600] * 3)
    cell.metrics["per_byte"] = made.metric([server / 7] * 3)
    return made.saved(folder, cell)


@pytest.fixture
def opposite(tmp_path: Path) -> list[Path]:
    return [two_nodes(tmp_path / "base", 10_000, 20_000), two_nodes(tmp_path / "new", 13_000, 17_000)]


def deltas(functions: list[dict[str, object]]) -> dict[object, object]:
    return {each["name"]: each["delta"] for each in functions}


def test_a_metric_is_explained_by_the_part_that_it_counts(opposite: list[Path]) -> None:
    (cell,) = json.loads(run(*opposite, "--json").output)["cells"]
    assert cell["functions"] == []
    assert deltas(cell["metrics"]["node.client.instructions.user"]["functions"]) == {"copy": 3000}
    assert deltas(cell["metrics"]["per_byte"]["functions"]) == {"copy": -3000}
    assert "(node client, user space): copy +3,000" in run(*opposite).output
    (cell,) = json.loads(run(*opposite, "--json", "--metric", "node.client.*").output)["cells"]
    assert deltas(cell["functions"]) == {"copy": 3000}


@pytest.mark.parametrize(
    ("options", "total", "calls", "delta"),
    [
        (["--node", "client"], 11_600, 0, 3000),
        (["--region", "transfer"], 25_900, 4, -3000),
        (["--process", "h*"], 20_000, 4, -3000),
        (["--node", "client", "--region", "handshake"], 10_700, 0, 3000),
        (["--node", "interrupts", "--node", "server"], 25_000, 4, -3000),
        (["--node", "[interrupts]"], 5000, 0, 0),
    ],
)
def test_selection(opposite: list[Path], options: list[str], total: int, calls: int, delta: int) -> None:
    result = run(*opposite, *options, "--json", "--fail-above", 1)
    (cell,) = json.loads(result.output)["cells"]
    found = cell["metrics"]
    assert (found["instructions.total"]["base"], found["syscalls"]["base"]) == (total, calls)
    assert deltas(cell["functions"]) == ({"copy": delta} if delta else {})
    assert result.exit_code == (delta > 0)


def test_a_selection_of_nothing_is_refused(opposite: list[Path], tmp_path: Path) -> None:
    with pytest.raises(InputError, match="did you mean 'client'"):
        run(*opposite, "--node", "clint")
    with pytest.raises(InputError, match="nothing was counted in region handshake, node server"):
        run(*opposite, "--node", "server", "--region", "handshake")
    with pytest.raises(InputError, match="has no profile"):
        between(tmp_path, [costing(1)], [costing(1)], "--node", "client")


def test_markdown_names_no_folder_of_the_host(opposite: list[Path]) -> None:
    assert run(*opposite, "--markdown").output.startswith("### new against base\n")


def lab_with(prelude: str, *arguments: object, **streams: Any) -> int:
    code = f"import pinlab.cli.main, pinlab.analysis.judge\n{prelude}\npinlab.cli.main.main()"
    command = [sys.executable, "-c", code, "compare", *map(str, arguments), "--fail-above", "1"]
    return subprocess.run(command, cwd=ROOT, **streams).returncode


def test_a_crash_is_no_tripped_gate(opposite: list[Path]) -> None:
    assert lab_with("pinlab.analysis.judge.decide = None", *opposite) == 3
    with open("/dev/full", "w") as full:
        assert lab_with("", *opposite, stdout=full) == 3


def test_a_reader_that_leaves_does_not_change_the_verdict(opposite: list[Path]) -> None:
    leave = "import os; reader, writer = os.pipe(); os.close(reader); os.dup2(writer, 1)"
    assert (lab_with(leave, *opposite), lab_with(leave, *opposite, "--node", "client")) == (0, 1)


def test_a_warning_of_both_sides_is_given_once(tmp_path):
    sides = ([costing(1000, warnings=["shared", own])] for own in ("old", "fresh"))
    said = [line for line in between(tmp_path, *sides).output.splitlines() if line.startswith("Warning")]
    assert said == ["Warning in both: shared", "Warning in base: old", "Warning in new: fresh"]


def test_a_count_of_bytes_names_no_clock(tmp_path):
    sizes = (made.metric([size] * 5).model_copy(update={"unit": "B"}) for size in (1000, 2000))
    said = between(tmp_path, *([made.cell({"cost": size})] for size in sizes)).output
    assert " B " in said and "clock" not in said
