"""A side: what is run, on which code. It is a value, so the side of another commit is a changed copy."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from pinlab.builders.workspace import Workspace
from pinlab.declarations.catalogue import Catalogue
from pinlab.declarations.scenarios import DEFAULT_SEEDS
from pinlab.inputs import new_subjects, own_code
from pinlab.measure import command as measured
from pinlab.roots import roots
from pinlab.runs import packages, selection, twins
from pinlab.runs.jobs import Job

type Plan = tuple[Workspace, list[Job]]


@dataclass(frozen=True)
class Side:
    scenarios: Sequence[str] = ()
    command: measured.Command | None = None
    code: own_code.OwnCode = field(default_factory=own_code.OwnCode)
    labs: tuple[Path, ...] = field(default_factory=roots)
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
        return self._plan

    @cached_property
    def _plan(self) -> Plan:
        workspace = Workspace(Catalogue(self.labs))
        workspace, jobs = (
            self._of_command(workspace, self.command) if self.command else self._of_scenarios(workspace)
        )
        jobs = selection.overridden(jobs, self.scheduler, self.calls, self.cycles)
        jobs = twins.added(workspace, jobs)
        return packages.install(workspace, jobs, self.code)

    def _of_command(self, workspace: Workspace, command: measured.Command) -> Plan:
        backend = self.backend or "exact"
        count = self.seeds or (DEFAULT_SEEDS if backend == "exact" else 1)
        chosen = selection.choices(self.with_)
        workspace = replace(workspace, guests=selection.guests(chosen))
        workspace, rows = self.code.take(workspace, with_git="git" in command.packages)
        seeds = list(range(self.seed, self.seed + count))
        workspace, jobs = measured.jobs(workspace, command, rows, chosen, backend, seeds, [*self.tracers])
        spare = seeds[-1] if backend == "exact" and not self.seeds else None
        return workspace, [replace(job, spare_seed=spare) for job in jobs]

    def _of_scenarios(self, workspace: Workspace) -> Plan:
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
        workspace, rows = self.code.take(replace(workspace, guests=sorted({job.arch for job in jobs})))
        workspace, added = new_subjects.for_every_node(workspace, rows)
        jobs = [replace(job, variants=added) for job in jobs]
        return own_code.apply(workspace, rows, selection.variants_used(workspace.catalogue, jobs)), jobs
