"""`--out` moves an earlier result aside, and touches nothing else."""

from pathlib import Path

import pytest

from pinlab.errors import InputError
from pinlab.results import out_folder, store
from pinlab.results.model import Cell
from unit import synthetic_results as made
from unit.test_records import fill, listing

OURS = {
    "cells/demo/driver.log": "",
    "pins/sid.json": '{"suite": "sid"}',
    "record/graph.json": "{}",
    "record/record.json": "{}",
    "report.html": "<title>demo · pinlab</title>",
}


def result(folder, **changes):
    cell = {"status": "ok", "artifacts": ["cells/demo/driver.log"]} | changes
    return fill(made.saved(folder, Cell(scenario="demo", backend="exact", axes={}, **cell)), **OURS)


@pytest.mark.parametrize("changes", [{}, {"status": "failed", "error": store.UNFINISHED, "artifacts": []}])
def test_a_whole_or_stopped_result_moves_aside_and_notes_stay(tmp_path, changes):
    out_folder.open_folder(fill(result(tmp_path, **changes), notes="mine"))
    [aside] = (tmp_path / "earlier").iterdir()
    assert listing(aside) == [*OURS, "results.json"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["earlier", "notes"]


@pytest.mark.parametrize(
    "name",
    ["results.json", "report.html", "cells/x.csv", "cells/demo/notes", "pins/a.json", "record/talk.wav"],
)
def test_a_file_of_the_users_is_named_and_nothing_moves(tmp_path, name):
    before = listing(fill(result(tmp_path), **{name: '{"mine": 1}'}))
    with pytest.raises(InputError, match=name):
        out_folder.open_folder(tmp_path)
    assert listing(tmp_path) == before


def test_a_discarded_result_makes_room_whatever_lies_beside_it(tmp_path):
    out_folder.discard(fill(result(tmp_path), **{"notes": "mine", "earlier/1/results.json": "{}"}))
    assert listing(out_folder.open_folder(tmp_path)) == ["earlier/1/results.json", "notes"]


def test_a_file_named_latest_is_not_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(fill(tmp_path, **{"lab-results/latest": "mine"}))
    out_folder.open_folder(None)
    assert Path("lab-results/latest").read_text() == "mine"


def test_a_process_may_run_into_its_own_folder_again(tmp_path):
    result(out_folder.open_folder(tmp_path, hold=True))
    assert list(out_folder.open_folder(tmp_path, hold=True).iterdir()) == [tmp_path / "earlier"]
