"""Finds the functions whose machine code differs between two sides, and that no cell ran."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pinlab.analysis.compare import Comparison
from pinlab.analysis.not_run import IdleFunction, NotRun
from pinlab.backends.plan import Plan
from pinlab.builders.nix import BuildFailure
from pinlab.errors import LabError
from pinlab.judging.measuring import cell_key
from pinlab.judging.side import Side
from pinlab.machine_code import instruction_sets
from pinlab.machine_code.binary import Function, object_name
from pinlab.machine_code.changes import changed_functions, differ_only_in_named_code
from pinlab.results import store
from pinlab.results.benchmarks import suite_axes
from pinlab.results.profile import Site
from pinlab.results.symbols import function_name

type Trees = tuple[Path, ...]


def _plans(side: Side) -> dict[str, Plan]:
    workspace, jobs = side.plan()
    jobs = [job for job in jobs if not job.tracer]
    plans = {}
    for job, built in zip(jobs, workspace.build([job.plan() for job in jobs]), strict=True):
        if isinstance(built, BuildFailure):
            raise LabError(str(built))
        plans[cell_key(job.name, job.axes)] = Plan.load(built, workspace.builder.real_path)
    return plans


def _searched(plan: Plan, node: str) -> Trees:
    """Of a closure, only the user's own packages. A new lock can change every function of the others."""
    software = plan.software[node]
    others = {layer.tree for layer in software.layers if layer.own is False}
    return (*(layer.tree for layer in plan.layers[node] if layer.tree not in others), *software.debug)


def split_by_running(
    changed: Sequence[Function], sites: Iterable[Site]
) -> tuple[list[Function], list[Function]]:
    """Those that ran, if only as a copy inlined into another of them, and those that did not."""
    seen = {
        (object_name(path), function_name(name))
        for path, name in {(one.object, one.function) for one in sites}
    }
    ran = {one for one in changed if any((one.binary.name, name) in seen for name in one.names)}
    if len(ran) < len(changed):
        inlined = {definition for one in ran for definition in one.binary.dwarf.inlined(one.start)}
        ran |= {one for one in changed if inlined and one.binary.dwarf.definition(one.start) in inlined}
    return [one for one in changed if one in ran], [one for one in changed if one not in ran]


def _told(idle: Mapping[str, list[Function]], runners: Mapping[str, Path]) -> list[IdleFunction]:
    arches = {one.binary.arch for copies in idle.values() for one in copies}
    absent = {name for arch in arches for name in instruction_sets.absent_features(runners[arch], arch)}
    told = (
        IdleFunction(
            name, sorted({one.binary.path for one in copies}), instruction_sets.lacking(copies, absent)
        )
        for name, copies in idle.items()
    )
    return sorted(told, key=lambda one: (not one.needs, one.name))


def find(base: Side, new: Side, comparison: Comparison) -> NotRun:
    """Only a profile shows what ran, so this needs `exact`, and cells that all came to their end."""
    pairs = comparison.cells
    if not pairs or comparison.failures or not all(pair.base.profile and pair.new.profile for pair in pairs):
        return NotRun()
    before, after = _plans(base), _plans(new)
    sites = defaultdict[tuple[str, Trees, Trees], set[Site]](set)
    for pair in pairs:
        old_plan, new_plan = (
            plans[cell_key(cell.scenario, suite_axes(cell))]
            for plans, cell in ((before, pair.base), (after, pair.new))
        )
        if old_plan.layers == new_plan.layers:
            continue
        counted = {
            site
            for side, cell in ((comparison.base, pair.base), (comparison.new, pair.new))
            for site in store.load_profile(side.folder, cell.profile or "").instructions
        }
        for node in old_plan.layers.keys() & new_plan.layers.keys():
            old, now = (_searched(plan, node) for plan in (old_plan, new_plan))
            sites[new_plan.arch, old, now] |= {
                site for site in counted if site.node == node or site.space == "kernel"
            }
    in_added = {
        site
        for cell in comparison.only_new
        if cell.profile and sites
        for site in store.load_profile(comparison.new.folder, cell.profile).instructions
    }
    ran, idle = set[str](), defaultdict[str, list[Function]](list)
    same: dict[str, bool] = {}
    for (arch, old, now), counted in sites.items():
        changed = changed_functions(old, now)
        same[arch] = same.get(arch, True) and not changed and differ_only_in_named_code(old, now)
        running, resting = split_by_running([*changed], counted)
        ran.update(one.name for one in running)
        # An added benchmark brings its own functions. It is no evidence on those that the base has too.
        brought = set(split_by_running([one for one in resting if changed[one]], in_added)[0])
        for one in (one for one in resting if one not in brought):
            idle[one.name].append(one)
    never = {name: copies for name, copies in idle.items() if name not in ran}
    runners = {plan.arch: plan.tools["runner"] for plan in after.values()}
    return NotRun(_told(never, runners), len(ran) + len(never), sorted(filter(same.get, same)))
