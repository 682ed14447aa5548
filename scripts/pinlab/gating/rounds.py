"""Runs both sides, and gives more seeds to the cells that are still unsure."""

import time
from dataclasses import dataclass
from pathlib import Path

from pinlab.experiments import experiment
from pinlab.experiments.commits import more_seeds
from pinlab.experiments.experiment import cell_key
from pinlab.gating.judgement import Judge, Verdict
from pinlab.gating.sides import Side, Sides
from pinlab.progress import Progress, counted
from pinlab.runs.jobs import RunOptions

BASE, BRANCH = "base", "branch"


@dataclass(frozen=True)
class Budget:
    seeds: int
    seconds: float
    """For the seeds that are added. A round that has begun is finished."""


def _run(side: Side, counts: dict[str, int], options: RunOptions, out: Path) -> Path:
    with side.planned() as (workspace, jobs):
        jobs = experiment.with_seeds(jobs, lambda job: counts.get(cell_key(job.name, job.axes), 0))
        return experiment.run((workspace, jobs), options, out)


def _wanted(verdicts: list[Verdict], counts: dict[str, int], most: int) -> dict[str, int]:
    wanted = {}
    for verdict in (one for one in verdicts if one.undecided):
        key = cell_key(verdict.cell.scenario, verdict.cell.axes)
        if (count := max(len(verdict.cell.seeds), counts.get(key, 1))) < most:
            wanted[key] = more_seeds(count, verdict.seeds_needed, most)
    return wanted


def settle(sides: Sides, judge: Judge, budget: Budget, options: RunOptions, out: Path) -> list[Verdict]:
    counts, end = dict[str, int](), None
    while True:
        # The branch is first, since a mistake in the options shows there.
        Progress().say("Measuring the working tree")
        branch, base = _run(sides.branch, counts, options, out / BRANCH), None
        if sides.base:
            Progress().say("Measuring the base")
            base = _run(sides.base, counts, options, out / BASE)
        verdicts = judge.verdicts(base, branch)
        end = end or time.monotonic() + budget.seconds
        if not base or not (more := _wanted(verdicts, counts, budget.seeds)) or time.monotonic() >= end:
            return verdicts
        Progress().say(f"Unsure of {counted(len(more), 'cell')}; going on to {max(more.values())} seeds")
        counts |= more
        experiment.discard(base)
        experiment.discard(branch)
