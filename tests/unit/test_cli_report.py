"""`lab report`, its exports and the table that ends a run."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from pinlab.cli.report import command
from pinlab.errors import InputError
from pinlab.report import html, terminal
from pinlab.results.model import Results, Trace
from unit import synthetic_results as made


def run(*arguments: object) -> str:
    return CliRunner().invoke(command, [str(each) for each in arguments], catch_exceptions=False).stdout


def findings(page: Path) -> str:
    return page.read_text().split('<section id="findings">')[1].split("</section>")[0]


@pytest.fixture(scope="module")
def showcase(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return made.showcase(tmp_path_factory.mktemp("run é"))


def test_the_page_opens_on_the_findings(showcase: Path) -> None:
    page = Path(run(showcase).strip())
    assert page == showcase / "report.html"
    opening = findings(page)
    for text in ("1 of 4 cells: broken", "slow against plain", "steady_9 +1,700", "is quadratic in files"):
        assert text in opening
    assert "Not shown" not in opening
    assert "lab run demo --with &#39;size=16 kB&#39;" in page.read_text()


def test_links_lead_from_the_page_to_inert_artefacts_only(showcase: Path, tmp_path: Path) -> None:
    page = html.write_report([showcase], tmp_path / "page.html").read_text()
    assert 'href="../run%20%C3%A90/console.log"' in page
    assert "<li>plain/page.html</li>" in page
    assert "Kernel panic" in page and "\x1b[31m" not in page and "<img src=x" not in page


def test_the_baseline_can_be_chosen(showcase: Path, tmp_path: Path) -> None:
    run(showcase, "--baseline", "tls=slow", "--out", tmp_path)
    assert "plain against slow" in findings(tmp_path / "report.html")
    with pytest.raises(InputError, match="did you mean 'slow'"):
        run(showcase, "--baseline", "tls=slo")


@pytest.mark.parametrize("scenario", ["demo", "measure"])
def test_runs_of_the_same_cells_are_held_against_each_other(tmp_path: Path, scenario: str) -> None:
    folders = []
    for name, cost in (("old", 100), ("new", 150)):
        axes = {"package": name} if scenario == "measure" else {}
        cell = made.cell({"cost": made.metric([cost] * 5)}, scenario=scenario, axes=axes)
        folders.append(made.saved(tmp_path / name, cell))
    assert "old: cost +50.0%" in findings(html.write_report(folders, tmp_path / "page.html"))


def test_a_bad_artefact_or_plot_is_named_and_the_rest_is_shown(tmp_path: Path) -> None:
    (tmp_path / "stacks").write_text("no count")
    trace = Trace(tool="perf", node="n", name="t", path="stacks")
    cell = made.cell({}, profile="gone.gz", traces=[trace], presentation={"plots": {"p": {"kind": "pie"}}})
    opening = findings(html.write_report([made.saved(tmp_path, cell)], tmp_path / "page.html"))
    for text in ("gone.gz is missing", "stacks cannot be read: line 1", "plots.p.kind"):
        assert text in opening


def test_csv_holds_no_formula(tmp_path: Path) -> None:
    failed = made.cell({}, status="failed", error="=SUM(A1)", axes={"nice": "-5"})
    made.saved(tmp_path, made.cell({"@m": made.metric([-3, -1, -2])}), failed)
    first, second = csv.DictReader(io.StringIO(run(tmp_path, "--format", "csv")))
    assert (first["metric"], first["median"], first["clock"]) == ("'@m", "-2", "instructions")
    assert (second["error"], second["axis.nice"], second["median"]) == ("'=SUM(A1)", "-5", "")


def test_junit_survives_control_characters(tmp_path: Path) -> None:
    made.saved(tmp_path, made.cell({}), made.cell({}, status="failed", error="a\x00<b>", axes={"n": "1"}))
    root = ElementTree.fromstring(run(tmp_path, "--format", "junit"))
    assert (root.get("tests"), root.get("failures"), root.findtext(".//failure")) == ("2", "1", "a\ufffd<b>")


def test_bencher_leaves_emulated_time_out(tmp_path: Path) -> None:
    made.saved(tmp_path, made.cell({"cost": made.metric([1, 2, 4]), "time": made.metric([1], "emulated")}))
    expected = {"demo on exact, quick": {"cost": {"value": 2, "lower_value": 1, "upper_value": 4}}}
    assert json.loads(run(tmp_path, "--format", "bencher")) == expected


def test_the_table_names_clock_accelerator_failures_and_warnings(capsys: pytest.CaptureFixture[str]) -> None:
    shared = {"backend": "vm", "provenance": {"accelerator": "tcg"}}
    good = made.cell(
        {"time": made.metric([1234567], "emulated")}, axes={"n": "a"}, warnings=["odd"], **shared
    )
    bad = made.cell({}, axes={"n": "b"}, status="failed", error="\x1b]0;title\x07panic", **shared)
    terminal.print_table(Results(cells=[good, bad]))
    out = capsys.readouterr().out
    for text in ("1,234,567", "ns, emulated clock", "tcg", "no performance figure", "odd", "panic"):
        assert text in out
    assert "\x1b" not in out


def test_no_slow_library_is_imported() -> None:
    code = "import sys, pinlab.cli.report, pinlab.cli.compare; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "pinlab.report.html" in modules
    assert not {"numpy", "scipy", "plotly"} & set(modules)
