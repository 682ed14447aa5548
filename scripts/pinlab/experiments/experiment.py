"""Scenarios or a command with all their options, apart from the code that they run on."""

import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pinlab.builders.workspace import Workspace
from pinlab.declarations.scenarios import DEFAULT_SEEDS
from pinlab.errors import InputError
from pinlab.inputs import new_subjects, own_code
from pinlab.measure import command as measured
from pinlab.reproduction import recording
from pinlab.results import record, store
from pinlab.results.record import Record
from pinlab.runs import execute, selection
from pinlab.runs.folder import ResultFolder
from pinlab.runs.jobs import Job, RunOptions

type Plan = tuple[Workspace, list[Job]]


@dataclass(frozen=True)
class Experiment:
    scenarios: Sequence[str] = ()
    command: measured.Command | None = None
    code: own_code.OwnCode = field(default_factory=own_code.OwnCode)
    with_: Sequence[str] = ()
    backend: str | None = None
    seed: int = 1
    seeds: int | None = None
    size: str = "quick"
    set_: Sequence[str] = ()
    tracers: Sequence[str] = ()
    scheduler: str | None = None
    calls: bool | None = None
    cycles: bool | None = None

    def plan(self) -> Plan:
        workspace = Workspace()
        jobs = self._of_command(workspace, self.command) if self.command else self._of_scenarios(workspace)
        return workspace, selection.overridden(jobs, self.scheduler, self.calls, self.cycles)

    def _of_command(self, workspace: Workspace, command: measured.Command) -> list[Job]:
        backend = self.backend or "exact"
        count = self.seeds or (DEFAULT_SEEDS if backend == "exact" else 1)
        rows, chosen = self.code.rows(workspace), selection.choices(self.with_)
        seeds = list(range(self.seed, self.seed + count))
        return measured.jobs(workspace, command, rows, chosen, backend, seeds, [*self.tracers])

    def _of_scenarios(self, workspace: Workspace) -> list[Job]:
        scenarios = {name: workspace.catalogue.scenario(name) for name in self.scenarios}
        jobs = selection.jobs(
            workspace.catalogue,
            scenarios,
            selection.choices(self.with_),
            backend=self.backend,
            size=self.size,
            tracers=self.tracers,
            seed=self.seed,
            seed_count=self.seeds,
            settings=selection.settings(self.set_, scenarios.values()),
        )
        rows = self.code.rows(workspace)
        added = new_subjects.for_every_node(workspace, rows)
        jobs = [replace(job, variants=added) for job in jobs]
        own_code.apply(workspace, rows, selection.variants_used(workspace.catalogue, jobs))
        return jobs


def with_seeds(jobs: Sequence[Job], count_of: Callable[[Job], int]) -> list[Job]:
    """A job keeps the seeds that it has beyond its count."""
    return [
        replace(job, seeds=list(range(job.seeds[0], job.seeds[0] + max(len(job.seeds), count_of(job)))))
        for job in jobs
    ]


def run(plan: Plan, options: RunOptions, out: Path, *, reuse: bool = False) -> Path:
    """With `reuse`, a good result in `out` stands if its record says that it ran the same on the same files."""
    workspace, jobs = plan
    if reuse and _holds(out, recording.describe(workspace, jobs, options)):
        return out
    folder = ResultFolder(out, jobs, sys.argv[1:])
    recording.keep(workspace, jobs, options, folder.path)
    execute.execute(workspace, jobs, options, folder)
    return folder.path


def _holds(out: Path, wanted: Record) -> bool:
    with suppress(InputError):
        cells = store.load(out).cells
        repeatable = all(cell.status == "ok" and cell.backend == "exact" for cell in cells)
        return repeatable and not wanted.left_out and record.load(out).key == wanted.key
    return False


def discard(result: Path) -> None:
    """Of a result that this very command has made, and is about to make with more seeds."""
    for name in ("cells", "pins", record.FOLDER):
        shutil.rmtree(result / name, ignore_errors=True)
    (result / store.FILE_NAME).unlink()


def cell_key(scenario: str, axes: Mapping[str, str]) -> str:
    """The same for a job and for its cell."""
    return repr((scenario, sorted(axes.items())))
