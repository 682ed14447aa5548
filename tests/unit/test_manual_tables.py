"""The manual's tables are those of the stored results, and their commands measure just what they read."""

import shlex
from collections import defaultdict

import pytest

from bench.manual_tables import measuring, pages, stored
from bench.manual_tables.definitions import TABLES
from bench.manual_tables.figures import Change, Comparison, Figures, Measured, StoredCell
from bench.manual_tables.table import Table, count, each, row_for_each, spread, timing
from pinlab import paths
from pinlab.cli import _architecture, run
from pinlab.declarations.catalogue import Catalogue
from pinlab.runs import selection

BLOCKS = pages.blocks()
OF_SCENARIOS = [
    t for t in TABLES.values() if not t.prepare and next(iter(t.commands.values())).startswith("run ")
]
CATALOGUE = Catalogue((paths.ROOT,))


def test_every_block_has_a_definition_and_every_result_a_block():
    names = [name for name, _ in BLOCKS]
    assert len(names) == len(set(names))
    assert {file.stem for file in stored.FOLDER.glob("*")} == set(names) == set(TABLES)


@pytest.mark.parametrize(("name", "text"), BLOCKS, ids=[name for name, _ in BLOCKS])
def test_a_table_is_that_of_its_stored_results(name, text):
    measured = stored.load(TABLES[name])
    assert measured, f"its commands have changed; run tests/bench/tables.py --measure {name}"
    assert text == pages.block(TABLES[name], measured), "run tests/bench/tables.py"


class AnyMetric(defaultdict):
    def __contains__(self, _):
        return True


def planned_cells(label, arguments):
    given = run.command.make_context("run", arguments).params
    scenarios = {name: CATALOGUE.scenario(name) for name in given["names"]}
    options = {"backend": given["backend"], "size": given["size"], "seed": 1, "seed_count": 1}
    selection.settings(given["set_"], scenarios.values())
    choices = selection.choices(_architecture.among(given["with_"], given["arch"]))
    for job in selection.jobs(CATALOGUE, scenarios, choices, **options):
        cell = StoredCell(run=label, backend=job.backend, axes=job.axes)
        if job.backend == "native":
            cell.timings = AnyMetric(lambda: (1, 1))
        else:
            cell.samples = AnyMetric(lambda: [1])
        yield cell


@pytest.mark.parametrize("table", OF_SCENARIOS, ids=lambda table: table.name)
def test_the_commands_give_just_the_cells_that_the_table_reads(table, monkeypatch):
    monkeypatch.setattr(Figures, "_factor", lambda *_: 1)
    measured = Measured(commands={}, revision="", processor="")
    for label, command in table.commands.items():
        verb, *arguments = shlex.split(command)
        if verb == "compare":
            change = Change(name="f", base=1, delta=1, spread=0, verdict="worse")
            measured.comparisons[label] = Comparison(metrics=[change], functions=[change], listed=1)
        else:
            measured.cells += planned_cells(label, arguments)
    figures = Figures(measured)
    assert len({len(row) for row in table.layout(figures)}) == 1
    assert measured.comparisons or {index for index, _ in figures.used} == set(range(len(measured.cells)))


EXAMPLE = Table(
    "example",
    {"out": "run example"},
    row_for_each(
        "Build",
        each("build", "a"),
        {"Cost": count("cost"), "Spread": spread("cost"), "µs": timing("t", "µs")},
    ),
)


def example(revision):
    common = {"run": "out", "axes": {"build": "a"}}
    cells = [
        StoredCell(
            **common, backend="exact", repeats=3, samples={"cost": [990, 1000, 1070], "unread": [1, 1, 1]}
        ),
        StoredCell(**common, backend="native", repeats=7, timings={"t": (2_500_000, 4.2)}),
    ]
    return Measured(
        commands=EXAMPLE.commands, revision=revision, processor="CPU", units={"t": "ns"}, cells=cells
    )


def test_a_block_has_means_converted_units_and_its_method():
    assert pages.block(EXAMPLE, example("1")).splitlines() == [
        "| Build |  Cost |  Spread |        µs |",
        "|-------+-------+---------+-----------|",
        "| =a=   | 1,020 | ±3.922% | 2,500 ±4% |",
        "",
        "From =exact=, as means of 3 seeds. Real times are from =native= (CPU): medians of 7 repeats, ± half their 95%"
        " interval.",
        "[[file:../tables/example.json][Commands and samples]].",
    ]


@pytest.mark.parametrize("cells", [[], example("1").cells * 2], ids=["missing", "ambiguous"])
def test_a_figure_must_be_in_one_cell(cells):
    with pytest.raises(LookupError, match="have cost"):
        pages.block(EXAMPLE, example("1").model_copy(update={"cells": cells}))


def test_measuring_goes_on_after_a_failure_and_resumes_until_the_code_changes(tmp_path, monkeypatch):
    broken, ran = Table("broken", {}, EXAMPLE.layout), []

    def measure(table, _, revision):
        ran.append(table.name)
        if table is broken:
            raise ChildProcessError("the cell failed")
        return example(revision)

    monkeypatch.setattr(stored, "FOLDER", tmp_path)
    monkeypatch.setattr(measuring, "measure", measure)
    for revision in ("1", "1", "2", "2-dirty", "2-dirty"):
        monkeypatch.setattr(measuring, "revision", lambda now=revision: now)
        assert measuring.measure_all([broken, EXAMPLE]) == ["broken"]
    assert ran.count("example") == 4 and ran[:3] == ["broken", "example", "broken"]
    assert stored.load(EXAMPLE).cells[0].samples == {"cost": [990, 1000, 1070]}
