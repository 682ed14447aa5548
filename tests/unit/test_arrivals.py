"""The arithmetic of multicast-net."""

import runpy

from lab_cli import ROOT

shares = runpy.run_path(str(ROOT / "tests/scenarios/multicast-net/arrivals.py"))["shares"]


def test_each_fault_is_counted_apart_and_the_edges_are_not():
    numbers = [number for number in range(500, 620) if number not in (503, 520, 521, 522)]
    numbers.remove(550)
    numbers.insert(numbers.index(553), 550)
    numbers += [560, 561]
    assert shares(numbers) == {"loss": 3, "duplicates": 2, "reordered": 1}
