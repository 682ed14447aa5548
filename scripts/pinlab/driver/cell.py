"""Runs a cell's passes, and puts what they found together as one result."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pinlab.backends.base import Counts
from pinlab.backends.plan import Plan
from pinlab.declarations.scenarios import Scenario
from pinlab.driver import again, benchmarks, profiles, second_pass, time_figures
from pinlab.driver.files_run import FilesRun
from pinlab.driver.passes import Pass
from pinlab.results.model import Cell
from pinlab.results.profile import UNNAMED

FILE = "cell.json"


def _unnamed_warning(counts: Counts) -> list[str]:
    unnamed: Counter[str] = Counter()
    for site, count in counts.instructions.items():
        if site.function.startswith(UNNAMED):
            unnamed[site.object] += count
    if (share := unnamed.total() / sum(counts.instructions.values())) < 0.01:
        return []
    return [
        f"{share:.1%} of the instructions are in functions without a name, most in {unnamed.most_common()[0][0]}"
    ]


def presentation(scenario: Scenario) -> dict[str, Any]:
    joined = {network for node in scenario.nodes.values() for network in node.networks}
    return scenario.model_dump(
        include={"description", "headline", "findings", "plots", "published"}, exclude_defaults=True
    ) | {
        "topology": {
            "nodes": {name: {"networks": node.networks} for name, node in scenario.nodes.items()},
            "links": {name: link.summary() for name, link in scenario.networks.items() if name in joined},
        }
    }


@dataclass(eq=False)
class CellRun:
    plan: Plan
    size: str
    settings: dict[str, Any]
    out: Path
    passes: list[Pass] = field(default_factory=list)
    calibration_runs: list[float] = field(default_factory=list)

    @property
    def error(self) -> str | None:
        return next((one.error for one in self.passes if one.error), None)

    def _run_aside(self, plan: Plan, seed: int, name: str) -> Pass:
        with tempfile.TemporaryDirectory(prefix="pass-") as folder:
            try:
                result = again.until_done(plan, self.size, self.settings, seed, Path(folder))
            except KeyboardInterrupt:
                shutil.copytree(folder, self.out / f"stopped-{name}")
                raise
            if result.error:
                shutil.copytree(folder, self.out / f"failed-{name}")
            return result

    def with_second_pass(self, done: Pass, snapshot: Path | None) -> Pass:
        if not snapshot or not second_pass.is_wanted(self.plan, done):
            return done
        plan = second_pass.plan_for(self.plan, snapshot)
        alike = replace(self, settings=self.settings | benchmarks.same_iterations(done))
        return second_pass.merged(done, alike._run_aside(plan, done.seed, f"second-pass-{done.seed}"))

    def attempt(self, seed: int, first: bool) -> Pass:
        """Artefacts are kept from the first pass, and from one that fails."""
        if first:
            done = again.until_done(self.plan, self.size, self.settings, seed, self.out)
        else:
            done = self._run_aside(self.plan, seed, f"seed-{seed}")
        return self.with_second_pass(done, self.plan.tools.get(second_pass.SNAPSHOT))

    def run(self, seed: int) -> None:
        self.passes.append(self.attempt(seed, first=not self.passes))

    def run_until_failure(self, seeds: Sequence[int]) -> None:
        for seed in seeds:
            if not self.error:
                self.run(seed)

    def _measure(self, cell: Cell) -> None:
        if len({one.provenance.get("scheduler") for one in self.passes}) > 1:
            cell.status = "failed"
            cell.error = "a priority was set under some seeds only; run them all with --scheduler kernel"
            return
        recorded = [one.findings.metrics for one in self.passes]
        for name in dict.fromkeys(name for metrics in recorded for name in metrics):
            if missing := [one.seed for one in self.passes if name not in one.findings.metrics]:
                cell.status, cell.metrics = "failed", {}
                cell.error = f"the metric '{name}' is missing from the pass with seed {missing[0]}"
                return
            samples = [metrics[name].samples[0] for metrics in recorded]
            cell.metrics[name] = recorded[0][name].model_copy(update={"samples": samples})
        cell.series = self.passes[0].findings.series
        if counts := [one.counts for one in self.passes if one.counts]:
            details = [one.detail for one in self.passes if one.detail]
            profile = profiles.save(self.out, cell.seeds, counts, details)
            cell.profile = profiles.FILE
            cell.metrics |= profiles.metrics(counts, profile)
            cell.metrics |= time_figures.save(self.out, cell.seeds, [one.timing for one in self.passes])
            cell.metrics |= profiles.save_memory(self.out, cell.seeds, [one.memory for one in self.passes])
            ran = FilesRun(self.plan.software, profile.instructions)
            cell.files = ran.origins()
            if contradiction := ran.contradiction():
                cell.status, cell.metrics, cell.error = "failed", {}, contradiction
            cell.warnings += _unnamed_warning(counts[0])

    def _measure_part(self, cell: Cell, out: Path, passes: list[Pass]) -> None:
        replace(self, out=out, passes=passes)._measure(cell)

    def finish(self) -> Cell:
        """Also written to `out`, to which its paths are relative."""
        plan = self.plan
        cell = Cell(
            scenario=plan.name,
            backend=plan.backend,
            axes=plan.axes,
            size=self.size,
            status="failed" if self.error else "ok",
            error=self.error,
            seeds=[one.seed for one in self.passes],
            yardstick=self.calibration_runs,
            traces=self.passes[0].findings.traces,
            warnings=list(dict.fromkeys(text for one in self.passes for text in one.findings.warnings)),
            provenance=plan.provenance | self.passes[0].provenance,
            presentation=presentation(plan.scenario),
        )
        cell.warnings += [
            f"{trace.tool} lost {trace.lost_events} events on {trace.node}"
            for trace in cell.traces
            if trace.lost_events
        ]
        # A tracer changes what it watches, so its pass gives no figure.
        if not self.error and not plan.tracer:
            cell.unjudged = next(filter(None, (one.findings.unjudged for one in self.passes)), None)
            if any(one.findings.benchmarks for one in self.passes):
                benchmarks.measure(cell, self.out, self.passes, self._measure_part)
            else:
                self._measure(cell)
        cell.artifacts = sorted(
            str(path.relative_to(self.out)) for path in self.out.rglob("*") if path.is_file()
        )
        (self.out / FILE).write_text(cell.model_dump_json())
        return cell
