"""Runs a side into a result folder. Its builds and its seeds come from the store, by content."""

import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pinlab.errors import InputError
from pinlab.judging.side import Side
from pinlab.reproduction import recording
from pinlab.results import record, store
from pinlab.results.record import Record
from pinlab.runs import execute
from pinlab.runs.folder import ResultFolder
from pinlab.runs.jobs import Job, RunOptions

type Seeds = Mapping[str, int]
"""By `cell_key`, how many seeds the cells get that need more than their own."""
type Iterations = Mapping[str, Mapping[str, int]]
"""By `cell_key` and by a benchmark's position, the iterations that take the place of those it would choose."""
type Measure = Callable[[Seeds, Iterations], Path]


def cell_key(scenario: str, axes: Mapping[str, str]) -> str:
    """The same for a job and for its cell."""
    return repr((scenario, sorted(axes.items())))


def measure(side: Side, seeds: Seeds, iterations: Iterations, options: RunOptions, out: Path) -> Path:
    """A good result in `out` stands if its record says that it ran the same on the same files."""
    if not side.command and not side.scenarios:
        return ResultFolder(out, [], sys.argv[1:]).path
    workspace, jobs = side.plan()
    jobs = [_with_seeds(job, seeds.get(cell_key(job.name, job.axes), 0)) for job in jobs]
    jobs = [_with_iterations(job, iterations.get(cell_key(job.name, job.axes))) for job in jobs]
    if (out / store.FILE_NAME).exists() and _holds(out, recording.describe(workspace, jobs, options)):
        return out
    folder = ResultFolder(out, jobs, sys.argv[1:])
    recording.keep(workspace, jobs, options, folder)
    execute.execute(workspace, jobs, options, folder)
    return folder.path


def _with_seeds(job: Job, count: int) -> Job:
    return replace(job, seeds=list(range(job.seeds[0], job.seeds[0] + max(len(job.seeds), count))))


def _with_iterations(job: Job, iterations: Mapping[str, int] | None) -> Job:
    return replace(job, settings=job.settings | {"iterations": iterations}) if iterations else job


def _holds(out: Path, wanted: Record) -> bool:
    with suppress(InputError):
        cells = store.load(out).cells
        repeatable = all(cell.status == "ok" and cell.backend == "exact" for cell in cells)
        return repeatable and not wanted.left_out and record.load(out).key == wanted.key
    return False
