"""The script's interface on every back end. The assertions are in the fixture's script."""

import pytest

from lab_cli import FIXTURE_LAB, run_cells, samples


@pytest.mark.parametrize(("backend", "clock"), [("exact", "virtual"), ("native", "real"), ("vm", "emulated")])
def test_machine_methods(tmp_path, backend, clock):
    arguments = ("machine-api", "--backend", backend, "--budget", "0")
    [cell] = run_cells(tmp_path, *arguments, env={"PINLAB_PATH": FIXTURE_LAB})
    assert set(samples(cell, "finished")) == {1}
    assert cell["metrics"]["finished"]["clock"] == clock
