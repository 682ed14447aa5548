"""A bit that flips in the store gives an error and no figure, and `lab doctor` repairs it."""

import contextlib
import os

import pytest

from lab_cli import FIXTURE_LAB, cells_in, lab, run_cells, samples
from pinlab import paths
from pinlab.backends.plan import Plan
from pinlab.builders.workspace import Workspace


@contextlib.contextmanager
def one_bit_flipped(file):
    def flip(path):
        path.chmod(0o644)
        with path.open("r+b") as stream:
            stream.seek(path.stat().st_size // 2)
            byte = stream.read(1)[0]
            stream.seek(-1, os.SEEK_CUR)
            stream.write(bytes([byte ^ 1]))
        path.chmod(0o444)

    flip(file)
    try:
        yield
    finally:
        if file.exists():
            lab("doctor", "--repair", file, status=None)


@pytest.mark.parametrize("victim", ["snapshot", "cell"])
def test_damage_in_the_store_gives_no_figure_and_is_repaired(tmp_path, monkeypatch, victim):
    monkeypatch.setenv("PINLAB_PATH", str(FIXTURE_LAB))
    workspace = Workspace()
    if not workspace.nix.real_path(workspace.nix.store_dir).is_relative_to(paths.cache().resolve()):
        pytest.skip("this would damage your own store")
    [sound] = run_cells(tmp_path / "sound", "own-snapshot")
    which = {"scenario": "own-snapshot", "backend": "exact", "second_pass": False}
    plan, cell = workspace.build([{"kind": kind, "of": which} for kind in ("plan", "run")])
    snapshot = Plan.load(plan, workspace.nix.real_path).tools["snapshot"]
    file, options = {"snapshot": (snapshot / "state", ["--fresh"]), "cell": (cell / "cell.json", [])}[victim]

    with one_bit_flipped(file):
        done = lab("run", "own-snapshot", *options, "--out", tmp_path / "damaged", status=1)
        assert "is damaged; `lab doctor --repair`" in " ".join((done.stdout + done.stderr).split())
        assert cells_in(tmp_path / "damaged")[0]["metrics"] == {}
        assert "Removed" in lab("doctor", "--repair", file).stdout
    [fixed] = run_cells(tmp_path / "fixed", "own-snapshot", *options)
    assert samples(fixed, "instructions.total") == samples(sound, "instructions.total")
