"""Builds what jobs need, and runs each in the way that suits its back end."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pinlab.backends.plan import Plan
from pinlab.builders.nix import BuildFailure
from pinlab.builders.workspace import Workspace
from pinlab.driver import failure_artifacts
from pinlab.driver.cell import CellRun
from pinlab.driver.second_pass import WANTED
from pinlab.errors import InputError
from pinlab.host import readiness
from pinlab.host.scratch import scratch_in_cache
from pinlab.progress import Progress, counted
from pinlab.results.model import Cell, Subject
from pinlab.runs import direct, repeats
from pinlab.runs.folder import ResultFolder
from pinlab.runs.jobs import Job, RunOptions

_ANY_ORIGIN = "a folder"
"""What modules/nix/builds.nix calls a tree, since it is not told where that came from."""


def check_host(options: RunOptions) -> None:
    readiness.require_usable_host()
    if options.accelerator == "kvm" and not os.access("/dev/kvm", os.R_OK | os.W_OK):
        finding = readiness.kvm()
        raise InputError(f"{finding.found}; {finding.fix}, or leave the option out")


class _Execution:
    def __init__(self, workspace: Workspace, options: RunOptions, folder: ResultFolder, total: int) -> None:
        self._workspace, self._options, self._folder = workspace, options, folder
        self._progress, self._total, self._ended = Progress(), total, 0

    def _report(self, job: Job, cell: Cell) -> None:
        cell.provenance["builder"] = self._workspace.builder.provenance
        for name, origin in self._workspace.origins.items():
            if variant := cell.provenance.get("variants", {}).get(name):
                variant["source"] = variant["source"].replace(_ANY_ORIGIN, origin, 1)
        self._ended += 1
        tell = self._progress.status if cell.status == "ok" else self._progress.say
        tell(f"[{self._ended}/{self._total}] {cell.status}: {job}")
        self._folder.save_if_due()

    def _take_built(self, job: Job, output: Path | BuildFailure) -> None:
        folder = self._folder
        if isinstance(output, Path):
            folder.copy_in(job, output)
        elif not failure_artifacts.restore(self._workspace.builder.log(output.derivation), folder.place(job)):
            return self._report(job, folder.fail(job, str(output)))
        return self._report(job, folder.collect(job))

    def run(self, jobs: list[Job], cached: set[Job], later: list[Job]) -> None:
        if jobs:
            planned = self._build(jobs, cached, later)
            with scratch_in_cache():
                self._run_directly(planned)
            self._progress.status("")

    def _build(
        self, jobs: list[Job], cached: set[Job], later: list[Job], second_pass: bool = False
    ) -> dict[Job, Path]:
        """Takes in the `cached` jobs, which run as builds. Returns the plans of the others."""
        targets, soon = (
            [job.derivation(second_pass) if job in cached else job.plan(second_pass=True) for job in some]
            for some in (jobs, later)
        )
        try:
            outputs = self._workspace.build(targets, soon)
        except KeyboardInterrupt:
            for job, ready in zip(jobs, self._workspace.ready(targets), strict=True):
                if ready and job in cached and not (ready / WANTED).exists():
                    self._take_built(job, ready)
            raise
        planned, self._progress = {}, Progress()  # The builder has not been silent.
        side_by_side = []
        for job, output in zip(jobs, outputs, strict=True):
            if isinstance(output, Path) and (output / WANTED).exists():
                side_by_side.append(job)
            elif job in cached or isinstance(output, BuildFailure):
                self._take_built(job, output)
            else:
                planned[job] = output
        if side_by_side:
            self._progress.say(f"Estimating the time of {counted(len(side_by_side), 'cell')} on 4 processors")
            self._build(side_by_side, cached, [], second_pass=True)
        return planned

    def _run_directly(self, planned: dict[Job, Path]) -> None:
        jobs = {}
        for job, file in planned.items():
            plan = replace(
                Plan.load(file, self._workspace.builder.real_path),
                accelerator=self._options.accelerator,
                debug=self._options.debug,
            )
            jobs[CellRun(plan, job.size, job.settings, self._folder.place(job))] = job

        def finish(run: CellRun) -> None:
            run.finish()
            self._report(jobs[run], self._folder.collect(jobs[run]))

        # Counts do not mind company. Times do, so those cells have the host to themselves.
        for backend, width in (("exact", len(os.sched_getaffinity(0))), ("vm", 1)):
            for run in direct.run_all(
                {run: job for run, job in jobs.items() if job.backend == backend}, width
            ):
                finish(run)
        if native := [run for run, job in jobs.items() if job.backend == "native"]:
            seeds = jobs[native[0]].seeds
            with self._progress:
                repeats.repeat(native, seeds[0], len(seeds), self._options.budget, self._progress)
            for run in native:
                finish(run)


def execute(
    workspace: Workspace,
    jobs: list[Job],
    options: RunOptions,
    folder: ResultFolder,
    measured: Callable[[], None] = lambda: None,
) -> None:
    """Only `exact` repeats bit for bit, so only its results come from Nix's cache.

    `measured` is called before any tracer runs.
    """
    cached = {job for job in jobs if job.backend == "exact" and not (options.fresh or options.debug)}
    tracing = [job for job in jobs if job.tracer]
    traced = len(tracing)
    Progress().say(
        f"Running {counted(len(jobs) - traced, 'cell')}"
        + (f" and {traced} tracing pass{'es' * (traced > 1)}" if traced else "")
        + (
            f"; guests of the vm back end use {options.accelerator.upper()}"
            if any(j.backend == "vm" for j in jobs)
            else ""
        )
    )
    folder.keep_pins(workspace.pins)
    folder.results.subjects = {name: Subject(**state) for name, state in workspace.subjects.items()}
    execution = _Execution(workspace, options, folder, len(jobs))
    try:
        execution.run([job for job in jobs if not job.tracer], cached, tracing)
        measured()
        execution.run(tracing, cached, [])
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(f"The cells that had ended are in {folder.path}")
        raise
    finally:
        Progress().status("")
        folder.save()
