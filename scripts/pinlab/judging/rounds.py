"""The one loop that adds seeds: it measures two sides until the judge is sure, or the budget is spent."""

import time
from dataclasses import dataclass, replace

from pinlab.analysis import suites
from pinlab.analysis.judge import Rules, Verdict, decide
from pinlab.declarations.scenarios import DEFAULT_SEEDS
from pinlab.judging.measuring import Iterations, Measure, Seeds, cell_key
from pinlab.progress import Progress, counted
from pinlab.results.benchmarks import suite_axes

_GROWTH = 2  # A few seeds tell the spread only roughly, and may ask for far more than it takes.


@dataclass(frozen=True)
class Budget:
    seeds: int = 48
    seconds: float = 600
    """For the seeds that are added. A round that has begun is finished."""


def _wanted(verdict: Verdict, seeds: Seeds, most: int) -> Seeds:
    wanted: dict[str, int] = {}
    for one in (one for one in verdict.cells if one.state == "unsure"):
        key = cell_key(one.cell.scenario, suite_axes(one.cell))
        if (count := max(len(one.cell.seeds), seeds.get(key, 1))) < most:
            needed = max(finding.seeds_needed or most for finding in one.grounds)
            more = min(max(needed, count + 1), max(_GROWTH * count, DEFAULT_SEEDS), most)
            wanted[key] = max(more, wanted.get(key, 0))
    return wanted


def _alike(verdict: Verdict, side: int, known: Iterations) -> Iterations:
    """Where a benchmark has run unlike iterations, both sides get the fewest."""
    wanted = {key: dict(counts) for key, counts in known.items()}
    for pair in verdict.comparison.cells:
        cell, counts = (pair.base, pair.new)[side], suites.unlike_iterations(pair.base, pair.new)
        if cell.benchmark and counts and set(cell.benchmark.iterations) != {counts[0]}:
            own = wanted.setdefault(cell_key(cell.scenario, suite_axes(cell)), {})
            own.setdefault(f"{cell.benchmark.position}", counts[0])
    return wanted


def settle(base: Measure, new: Measure, rules: Rules, budget: Budget) -> Verdict:
    seeds, end = dict[str, int](), None
    iterations: list[Iterations] = [{}, {}]
    while True:
        # The new side is first, since a mistake in the options shows there.
        after = new(seeds, iterations[1])
        verdict = decide(base(seeds, iterations[0]), after, rules)
        if (alike := [_alike(verdict, side, known) for side, known in enumerate(iterations)]) != iterations:
            Progress().say("The sides chose different iterations; going on with the same")
            iterations = alike
            continue
        end = end or time.monotonic() + budget.seconds
        if not (more := _wanted(verdict, seeds, budget.seeds)) or time.monotonic() >= end:
            return replace(verdict, spent=True)
        Progress().say(f"Unsure of {counted(len(more), 'cell')}; going on to {max(more.values())} seeds")
        seeds = {**seeds, **more}
