"""A scenario's findings are worked out from the cells of the run."""

import pytest

from pinlab.report import html, study
from pinlab.report.runs import Runs
from pinlab.results.presentation import Finding
from pinlab.results.selection import select
from unit.synthetic_results import HOSTILE, cell, metric, saved

BY_BUS = {"title": "Calls", "metrics": ["cost", "absent"], "axis": "bus", "values": ["old", "new", "near"]}


def costing(cost, clock="instructions", status="ok", **axes):
    return cell({"cost": metric([cost] * 5, clock)}, axes=axes, status=status)


def answers(folder, cells, **finding):
    runs = Runs([select(saved(folder, *cells))])
    return {one.title: one.table.rows for one in study.answers(runs, [Finding(**finding)], runs.cells)}


def test_cells_are_compared_in_the_declared_order_and_only_with_their_like(tmp_path):
    cells = [
        costing(cost * scale, bus=bus, size=size)
        for size, scale in (("1", 1), ("2", 3))
        for bus, cost in (("near", 1_890_000), ("new", 1_000_000), ("unasked", 5), ("old", 1_800_000))
    ]
    rows = [["old", "1,800,000"], ["new", "1,000,000\n1.80 times less"], ["near", "1,890,000\n+5.00%"]]
    assert answers(tmp_path / "one", cells, **BY_BUS, where={"size": "1"}) == {"Calls": rows}
    both = answers(tmp_path / "both", cells, **BY_BUS)
    assert list(both) == ["Calls (size=1)", "Calls (size=2)"] and both["Calls (size=1)"] == rows


@pytest.mark.parametrize(
    "cells",
    [
        [costing(1, bus="new"), costing(2, bus="near")],
        [costing(1, bus="old"), costing(2, bus="new", status="failed")],
        [costing(1, bus="old", size="1"), costing(2, bus="new", size="2")],
        [costing(1, "emulated", bus="old"), costing(2, "emulated", bus="new")],
    ],
    ids=["no base", "failed", "unlike", "emulated"],
)
def test_there_is_no_answer_without_two_figures_that_can_be_compared(tmp_path, cells):
    assert answers(tmp_path, cells, **BY_BUS) == {}


def test_a_claim_on_all_cells_is_not_made_if_one_failed(tmp_path):
    claim = {"title": "All hold", "metrics": ["cost"]}
    cells = [costing(1, bus="old"), costing(2, bus="new")]
    assert answers(tmp_path / "ok", cells, **claim) == {"All hold": [["old", "1"], ["new", "2"]]}
    assert answers(tmp_path / "not", [*cells, costing(3, bus="near", status="failed")], **claim) == {}


def test_the_page_opens_on_the_finding_and_keeps_its_text_as_text(tmp_path):
    cells = [costing(1_800_000, bus="old"), costing(1_000_000, bus="new")]
    for each in cells:
        each.presentation = {"headline": ["cost"], "findings": {"calls": BY_BUS | {"published": HOSTILE}}}
    page = html.write_report([saved(tmp_path, *cells)], tmp_path / "page.html").read_text()
    assert page.index("1.80 times less") < page.index("Published:") < page.index('class="badge')
    assert HOSTILE not in page
