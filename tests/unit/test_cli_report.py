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
from pinlab.report import exports, html, section, terminal
from pinlab.results import store
from pinlab.results.model import Trace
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
def test_runs_of_the_same_cells_are_compared(tmp_path: Path, scenario: str) -> None:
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
    made.saved(tmp_path, made.cell({"cost": made.metric([1, 2, 6]), "time": made.metric([1], "emulated")}))
    expected = {"demo on exact, quick": {"cost": {"value": 3, "lower_value": 1, "upper_value": 6}}}
    assert json.loads(run(tmp_path, "--format", "bencher")) == expected


def test_version_1_of_benchers_format_has_the_axes_as_parameters(tmp_path: Path) -> None:
    made.saved(tmp_path, *(made.cell({"cost": made.metric([n])}, axes={"n": str(n)}) for n in (1, 2)))
    for _ in range(2):  # It knows its own file.
        run(tmp_path, "--format", "bencher-v1", "--out", tmp_path / "out.json")
    figures = [{"cost": dict.fromkeys(("value", "lower_value", "upper_value"), n)} for n in (1, 2)]
    assert json.loads((tmp_path / "out.json").read_text()) == {
        "demo on exact, quick": [{"parameters": {"n": str(n)}, "measures": figures[n - 1]} for n in (1, 2)]
    }


def test_a_wide_table_is_split_at_100_columns(capsys: pytest.CaptureFixture[str]) -> None:
    figures = {f"figure_number_{n}": made.metric([10**12 + n, 10**12 + n + 2]) for n in range(9)}
    terminal.print_table([made.cell(figures, presentation={"headline": [*figures]})])
    out = capsys.readouterr().out
    assert max(map(len, out.splitlines())) <= 100 and all(f"{10**12 + n + 1:,}" in out for n in range(9))


def test_the_table_names_clock_accelerator_failures_and_warnings(capsys: pytest.CaptureFixture[str]) -> None:
    shared = {"backend": "vm", "provenance": {"accelerator": "tcg"}}
    good = made.cell(
        {"time": made.metric([1234567], "emulated")}, axes={"n": "a"}, warnings=["odd"], **shared
    )
    bad = made.cell({}, axes={"n": "b"}, status="failed", error="\x1b]0;title\x07panic", **shared)
    terminal.print_table([good, bad])
    out = capsys.readouterr().out
    for text in ("1,234,567", "ns, emulated clock", "tcg", "no performance figure", "odd", "panic"):
        assert text in out
    assert "\x1b" not in out


def test_no_slow_library_is_imported() -> None:
    code = "import sys, pinlab.cli.report, pinlab.cli.compare; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "pinlab.report.html" in modules
    assert not {"numpy", "scipy", "plotly"} & set(modules)


def rivals(folder: Path, costs: dict[str, tuple[list[int], int]]) -> str:
    cells = [
        made.cell(
            {"cost": made.metric(cost), "calls": made.metric([calls] * 3)},
            axes={"tls": name},
            seeds=[1, 2, 3],
            presentation={"headline": ["cost", "calls"]},
        )
        for name, (cost, calls) in costs.items()
    ]
    return findings(html.write_report([made.saved(folder, *cells)], folder / "page.html"))


def test_the_findings_rank_the_cells_and_give_gains_beside_losses(tmp_path: Path) -> None:
    costs = {"a": ([9000, 9007, 8993], 50), "b": ([7000, 6995, 7005], 80), "c": ([8000, 8011, 7989], 50)}
    opening = rivals(tmp_path, costs)
    for text in ("sure order", "b (7,000), c (8,000), a (9,000)", "a: cost -22.2%", "a: calls +60.0%"):
        assert text in opening
    opening = rivals(tmp_path, costs | {"c": ([8000, 9511, 8989], 50)})
    assert "open order" in opening and "sure order" not in opening
    assert "badge unsure" in opening and "c against a: cost -1.85%" in opening


def test_a_gain_in_a_later_metric_is_not_crowded_out(tmp_path: Path) -> None:
    costs = {f"v{n}": ([1000 * n] * 3, 50) for n in range(1, 20)} | {"frugal": ([1000] * 3, 25)}
    assert "frugal against v1: calls -50.0%" in rivals(tmp_path, costs)


@pytest.mark.parametrize("kind", ["html", *exports.FORMATS])
def test_only_its_own_files_are_replaced(showcase: Path, tmp_path: Path, kind: str) -> None:
    (out := tmp_path / "out").touch()
    for _ in range(2):
        run(f"{showcase}:scenario=sweep,files=25", "--format", kind, "--out", out)
    for mine in ("mine\n", "<!doctype html>\n<title>Mine</title>", "### Notes on exact\n\nMine", '{"a": 1}'):
        out.write_text(mine)
        with pytest.raises(InputError, match="was not written by `lab report`"):
            run(showcase, "--format", kind, "--out", out)
        assert out.read_text() == mine


def test_a_page_that_no_option_names_is_kept_too(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    folders = [made.saved(tmp_path / name, made.cell({})) for name in "ab"]
    monkeypatch.chdir(tmp_path)
    for page, arguments in ((tmp_path / "report.html", folders), (folders[0] / "report.html", folders[:1])):
        page.write_text("mine")
        with pytest.raises(InputError, match="was not written by"):
            run(*arguments)
        assert page.read_text() == "mine"


def test_the_page_names_no_folder_of_the_host(tmp_path: Path) -> None:
    folders = [made.saved(tmp_path / name / "out", made.cell({}, profile="gone.gz")) for name in "ab"]
    stored = store.load(folders[0])
    stored.command = ["run", "--out", str(folders[0])]
    store.save(stored, folders[0])
    page = Path(run(*folders, "--out", tmp_path).strip()).read_text()
    assert "gone.gz is missing" in page and "a/out" in page and tmp_path.name not in page


def test_a_run_s_page_is_made_again_only_for_other_cells_or_files(tmp_path: Path, monkeypatch) -> None:
    monkeypatch.setenv("PINLAB_CACHE", str(tmp_path / "cache"))
    built, build = [], section.build
    monkeypatch.setattr(section, "build", lambda *arguments: built.append(1) or build(*arguments))

    def was_made(name: str, function: str, description: str = "") -> bool:
        counts = made.profile(made.SEEDS, extra={function: 1_000_000})
        cell = made.profiled_cell(
            folder := tmp_path / name, counts, presentation={"description": description}
        )
        built.clear()
        page, anew = html.write_run_report(made.saved(folder, cell)).read_bytes(), bool(built)
        assert page == html.write_report([folder], folder / "plain.html").read_bytes()
        return anew

    runs = [("a", "one"), ("b", "one"), ("c", "other"), ("d", "one", "described")]
    assert [was_made(*run) for run in runs] == [True, False, True, True]
