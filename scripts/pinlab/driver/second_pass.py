"""Work is counted on one processor. Where more would change the time, the same seed runs again on four."""

from dataclasses import replace
from pathlib import Path

from pinlab.backends.plan import ASKED_FOR_PROCESSORS, Plan
from pinlab.driver import benchmarks
from pinlab.driver.passes import Pass
from pinlab.results.metrics import PROCESSORS, SECOND_PASS

SNAPSHOT = "second_snapshot"
"""Among a plan's tools."""
WANTED = "second-pass-wanted"
"""The only file of a cell that was built without second passes and needs one. So most cells never boot for it."""


def is_wanted(plan: Plan, first: Pass) -> bool:
    declared = any("cpus" in node.model_fields_set for node in plan.scenario.nodes.values())
    if declared or first.error or not first.timing:
        return False
    return first.timing.side_by_side or (
        ASKED_FOR_PROCESSORS in first.provenance and benchmarks.may_share_work(first)
    )


def plan_for(plan: Plan, snapshot: Path) -> Plan:
    return replace(plan, tools=plan.tools | {"snapshot": snapshot})


def merged(first: Pass, second: Pass) -> Pass:
    """A program that asked for the number of processors, and then used one, keeps the first estimate."""
    count = second.provenance.get(PROCESSORS, "several")
    if second.error:
        return replace(
            first,
            error=f"it ran on one processor, but failed on {count}, where its time is estimated; "
            f"--cpus 1, or `cpus = 1` for a node, keeps it to one\n{second.error}",
        )
    if first.findings.benchmarks:
        return benchmarks.with_times_of(first, second)
    if not any(one.timing and one.timing.side_by_side for one in (first, second)):
        return first
    return replace(first, timing=second.timing, provenance=first.provenance | {SECOND_PASS: count})
