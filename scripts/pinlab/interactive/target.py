"""Turns `lab vm`'s arguments into the one cell that it boots."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pinlab import paths
from pinlab.architectures import AXIS, FIRST
from pinlab.backends.plan import Plan
from pinlab.builders.nix import BuildFailure
from pinlab.builders.workspace import Workspace
from pinlab.declarations import matrix
from pinlab.declarations.catalogue import Catalogue, require
from pinlab.declarations.checking import check
from pinlab.declarations.scenarios import Axis, Scenario
from pinlab.errors import InputError, LabError
from pinlab.inputs import new_subjects, own_code
from pinlab.resolver.adhoc import for_nodes
from pinlab.runs import selection
from pinlab.runs.jobs import Job
from pinlab.runs.packages import install
from pinlab.toml_file import read_toml

_TOOL_SETS = ["debugging", "perf", "bpftrace"]
_TOOL_MEGABYTES = 1024
# perf's own disassembler shows no source, and crashes on a large function.
_PERF_CONFIG = "[annotate]\nobjdump = /usr/bin/objdump\n"


def _axes_over_variants(catalogue: Catalogue) -> list[tuple[str, Axis]]:
    """Each with its subjects named."""
    scenarios = map(catalogue.scenario, sorted(catalogue.scenario_folders))
    axes = (item for one in scenarios for item in one.axes.items() if not item[1].values)
    return [(name, axis.model_copy(update={"subjects": catalogue.subjects_of(axis)})) for name, axis in axes]


def _swap(
    catalogue: Catalogue, present: list[str], variant: str, subjects: Sequence[str | None]
) -> list[str]:
    rivals = [name for name, row in catalogue.variants.items() if row.subject in subjects]
    return [name for name in present if name not in rivals] + [variant]


def _machine_variants(catalogue: Catalogue, machine: str, chosen: matrix.Choices) -> list[str]:
    """A machine borrows the scenarios' axes. One that is named after a subject also takes their default."""
    variants, borrowed = catalogue.machines[machine].variants, sorted(chosen.keys() - {"kernel", AXIS})
    lacking = not variants and any(row.subject == machine for row in catalogue.variants.values())
    axes = _axes_over_variants(catalogue) if borrowed or lacking else []
    if lacking:
        variants = [str(axis.default) for _, axis in axes if axis.default and machine in axis.subjects][:1]
    for wanted in borrowed:
        require("axis", wanted, {"kernel", AXIS, *(name for name, _ in axes)}, "--with")
        subjects = [subject for name, axis in axes if name == wanted for subject in axis.subjects]
        valid = [name for name, row in catalogue.variants.items() if row.subject in subjects]
        [value] = chosen.pop(wanted)
        require(f"value of {wanted}", value, valid, "--with")
        variants = _swap(catalogue, variants, value, subjects)
    return variants


def _declaration(catalogue: Catalogue, name: str, chosen: matrix.Choices) -> dict[str, Any]:
    require("machine or scenario", name, {*catalogue.machines, *catalogue.scenario_folders})
    if name in catalogue.scenario_folders:
        catalogue.scenario(name)
        folder = catalogue.scenario_folders[name]
        return read_toml(folder / "scenario.toml") | {"directory": str(folder)}
    machine = catalogue.machines[name]
    catalogue.check_node(machine, f"machine '{name}'", catalogue.program_folders)
    node = machine.model_dump(exclude_unset=True) | {"variants": _machine_variants(catalogue, name, chosen)}
    if "kernel" in chosen:
        node.pop("kernel", None)
    return {
        "description": machine.description,
        "nodes": {name: node},
        "links": {network: {} for network in machine.networks},
        "directory": str(paths.ROOT / "modules/measure"),
    }


def job(
    workspace: Workspace,
    name: str,
    chosen: matrix.Choices,
    variants: Sequence[str],
    packages: Sequence[str],
    code: own_code.OwnCode,
) -> tuple[Workspace, Job]:
    """`variants` and `packages` go to every node."""
    catalogue, chosen = workspace.catalogue, dict(chosen)
    for axis in (axis for axis, values in chosen.items() if len(values) > 1):
        raise InputError(f"--with {axis}: `lab vm` boots one cell, so give one value")
    for variant in variants:
        require("variant", variant, catalogue.variants, "--variant")
        if catalogue.variants[variant].subject == "linux":
            raise InputError(
                f"--variant: choose a kernel with --with kernel={variant.removeprefix('linux-')}"
            )
    declaration = _declaration(catalogue, name, chosen)

    def checked() -> Scenario:
        return check(Scenario, {k: v for k, v in declaration.items() if k != "directory"}, f"lab vm {name}")

    plain = checked()
    of_defaults = plain.model_copy(update={"quick": {}})
    point = matrix.points(name, of_defaults, catalogue, "quick", "vm", chosen)[0]
    for node in declaration["nodes"].values():
        present = [
            point.get(text.strip("@"), text) if "@" in text else text for text in node.get("variants", [])
        ]
        for variant in variants:
            present = _swap(catalogue, present, variant, [catalogue.variants[variant].subject])
        node["variants"] = present
        node["packages"] = [*node.get("packages", []), *packages]
        node["sets"] = [*node.get("sets", []), *_TOOL_SETS]
        node["files"] = {"/etc/perfconfig": _PERF_CONFIG} | node.get("files", {})
    workspace = replace(workspace, guests=[point.get(AXIS, FIRST)])
    pins = for_nodes(packages, workspace.guests)
    workspace, rows = code.take(workspace.adding(scenarios={name: declaration}, pins=pins))
    workspace, added = new_subjects.for_every_node(workspace, rows)
    found = Job(name, checked(), "vm", point, "quick", [1], variants=added)
    workspace = own_code.apply(workspace, rows, selection.variants_used(catalogue, [found]))
    workspace, [found] = install(workspace, [found], code)
    return workspace, found


def build(workspace: Workspace, cell: Job, accelerator: str) -> Plan:
    [output] = workspace.build([cell.plan()])
    if isinstance(output, BuildFailure):
        raise LabError(str(output))
    plan = Plan.load(output, workspace.builder.real_path)
    for node in plan.scenario.nodes.values():
        node.memory += _TOOL_MEGABYTES
    return replace(plan, accelerator=accelerator)
