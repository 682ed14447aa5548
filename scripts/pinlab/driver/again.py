"""A pass may find out that it must be made otherwise. It then runs again in new guests."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pinlab.backends.plan import PRIORITISED, Plan
from pinlab.driver.passes import Pass, run_pass


class _Attempt(NamedTuple):
    plan: Plan
    settings: dict[str, Any]
    rehearsal: bool = False
    """It leaves the result before it standing. Any other takes its place."""
    warnings: tuple[str, ...] = ()


def _next(attempt: _Attempt, done: Pass, settings: dict[str, Any]) -> _Attempt | None:
    plan, scenario = replace(attempt.plan, late_names={}), attempt.plan.scenario
    # Priorities keep their effect: unless steady scheduling was asked for, they rule it out.
    if (process := done.provenance.get(PRIORITISED)) and "scheduler" not in scenario.model_fields_set:
        warning = (
            f"the process '{process}' was given a priority, so the kernel's own scheduler was used; "
            'choose it with --scheduler kernel, or scheduler = "kernel"'
        )
        plan = replace(plan, scenario=scenario.model_copy(update={"scheduler": "kernel"}))
        return _Attempt(plan, settings, warnings=(warning,))
    # Calls are followed as they happen, so names must be known by then. The guest does just the same again.
    if done.late_names and not (attempt.plan.late_names or attempt.rehearsal or plan.debug):
        return attempt._replace(plan=replace(plan, late_names=done.late_names))
    if (asked := done.findings.again) and not done.error:
        return _Attempt(plan, settings | asked.settings, asked.rehearsal, attempt.warnings)
    return None


def _without_cycles(plan: Plan) -> Plan:
    """The guest does just the same, and its code is translated without the model's callbacks."""
    return replace(plan, scenario=plan.scenario.model_copy(update={"cycles": False}))


def until_done(plan: Plan, size: str, settings: dict[str, Any], seed: int, out: Path) -> Pass:
    attempt = _Attempt(plan, settings)
    result = last = run_pass(plan, size, settings, seed, out)
    while following := _next(attempt, last, settings):
        attempt = following
        if attempt.rehearsal:
            with tempfile.TemporaryDirectory(prefix="rehearsal-") as folder:
                last = run_pass(_without_cycles(attempt.plan), size, attempt.settings, seed, Path(folder))
            result.findings.unjudged = last.findings.unjudged
        else:
            shutil.rmtree(out)
            result = last = run_pass(attempt.plan, size, attempt.settings, seed, out)
    result = last if last.error else result
    result.findings.warnings += attempt.warnings
    return result
