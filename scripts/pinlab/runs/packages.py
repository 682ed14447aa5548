"""Puts Nix and Guix packages on the nodes of jobs: those of the command line, and those that a lab declares."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pinlab import paths
from pinlab.builders.workspace import Workspace
from pinlab.closures.closure import NotBuilt
from pinlab.closures.package import Package, Tool
from pinlab.declarations.catalogue import Catalogue
from pinlab.declarations.nodes import Node
from pinlab.errors import InputError
from pinlab.inputs import new_subjects
from pinlab.inputs.own_code import OwnCode
from pinlab.pins.lock import Lock
from pinlab.results.model import AD_HOC
from pinlab.runs import host_paths, selection
from pinlab.runs.jobs import Job


class _Built(NamedTuple):
    subject: str
    row: dict[str, Any]
    pins: list[Lock]
    commit: tuple[str | None, bool]


_known: dict[Package, _Built] = {}
"""A command plans a side again for more seeds, and must then measure the same build."""


def _built(package: Package) -> _Built:
    from pinlab.closures.taking import is_at_hand  # Most runs have no package.

    if package not in _known or not all(map(is_at_hand, _known[package].pins)):
        _known[package] = _build(package)
    return _known[package]


def _build(package: Package) -> _Built:
    from pinlab.inputs.packages import closure_of, commit_of

    try:
        closure = closure_of(package)
    except NotBuilt as failure:
        told = {
            "name": failure.name,
            "status": failure.status,
            "log": host_paths.hide(str(failure), paths.cache()),
        }
        return _Built(package.subject or "package", {"closure": {"failure": told}}, [], commit_of(package))
    return _Built(package.subject or closure.name, closure.row(), [closure.lock()], commit_of(package))


def of_variant(catalogue: Catalogue, name: str) -> Package | None:
    row = catalogue.variants[name]
    if not (text := row.nix or row.guix):
        return None
    package = Package.of("nix" if row.nix else "guix", text, row.declared_in, f"variant '{name}'")
    channels = Path(row.channels).resolve() if row.channels else None
    return replace(package, overrides=(*row.override_inputs.items(),), channels=channels)


def _of_node(catalogue: Catalogue, job: Job, name: str) -> Iterator[Package]:
    def listed(table: Node, folder: Path) -> Iterator[Package]:
        by_tool: dict[Tool, list[str]] = {"nix": table.nix, "guix": table.guix}
        for tool, texts in by_tool.items():
            yield from (Package.of(tool, _on_axes(text, job), folder, f"node '{name}'") for text in texts)

    node = job.scenario.nodes[name]
    machine = catalogue.machines.get(named := _on_axes(node.machine or "", job))
    if machine and (machine.nix or machine.guix):
        yield from listed(machine, catalogue.machine_folders[named])
    if node.nix or node.guix:
        # `lab vm` makes a scenario of a machine.
        yield from listed(
            node, catalogue.scenario_folders.get(job.name) or catalogue.machine_folders[job.name]
        )


def _on_axes(text: str, job: Job) -> str:
    for axis, value in job.axes.items():
        text = text.replace(f"@{axis}@", value)
    return text


def _by_subject(some: Sequence[_Built], fix: str) -> dict[str, dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = {}
    for subject, row, *_ in some:
        if rows.setdefault(subject, row) != row and "failure" not in row["closure"]:
            raise InputError(f"two packages are both {subject}; {fix}")
        rows[subject] = row
    return rows


def _family(catalogue: Catalogue, subject: str) -> set[str]:
    return {name for name, variant in catalogue.variants.items() if subject in (name, variant.subject)}


def install(workspace: Workspace, jobs: Sequence[Job], code: OwnCode) -> tuple[Workspace, list[Job]]:
    """One of the command line takes the place of its subject wherever a node has that, and else goes on every node."""
    catalogue, known = workspace.catalogue, dict[Package, _Built]()

    def build(package: Package) -> _Built:
        if len(workspace.guests) > 1:
            raise InputError(f"{package} is built for one architecture; make a run with each --arch")
        if package not in known:
            known[package] = _built(replace(package, guest=workspace.guests[0]))
        return known[package]

    def declared(package: Package) -> _Built:
        return build(code.as_declared(package))

    used = selection.variants_used(catalogue, jobs) & catalogue.variants.keys()
    named = {package.subject for package in code.packages}
    given = _by_subject([*map(build, code.packages)], "make two runs, and `lab compare` them")
    on_nodes = [_node_rows(catalogue, job, declared, given) for job in jobs]
    declared_subjects = {subject for nodes in on_nodes for rows in nodes.values() for subject in rows}
    changes, added = dict[str, dict[str, Any]](), dict[str, dict[str, Any]]()
    for subject, row in given.items():
        family = _family(catalogue, subject)
        if any(catalogue.variants[name].subject == "linux" for name in family):
            raise InputError(
                "a kernel is built from its source, and cannot be a package; use --source linux=DIR"
            )
        if subject in workspace.variants or family & used & _edited(code, catalogue):
            raise InputError(f"{subject} is given as a package and as a source, patch or flag; leave one out")
        if family & used:
            changes |= dict.fromkeys(family & used, row)
        elif subject not in declared_subjects:
            if subject in named and jobs and jobs[0].name != AD_HOC:
                _refuse_unused(workspace, subject, family)
            added[f"{subject}-package" if subject in catalogue.variants else subject] = row | {
                "subject": subject
            }
    for name in sorted(used - changes.keys()):
        if package := of_variant(catalogue, name):
            changes[name] = declared(package).row
    pins = [document for one in known.values() for document in one.pins]
    states = {known[package].subject: known[package].commit for package in code.packages}
    commits = {
        name: {"commit": commit, "modified": edited} for name, (commit, edited) in states.items() if commit
    }
    return workspace.adding(variants=added, changes=changes, pins=pins, subjects=commits), [
        replace(job, variants=[*job.variants, *added], packages=nodes)
        for job, nodes in zip(jobs, on_nodes, strict=True)
    ]


def _edited(code: OwnCode, catalogue: Catalogue) -> set[str]:
    subjects = [subject for subject, _ in (*code.patches, *code.flags)] + [
        one.subject for one in code.sources
    ]
    return {name for subject in subjects for name in _family(catalogue, subject)}


def _refuse_unused(workspace: Workspace, subject: str, family: set[str]) -> None:
    """The scenario would run without it, and seem to have measured it."""
    if family:
        raise InputError(
            f"no cell of this run has {subject}, so there is nothing to replace; choose one with --with"
        )
    new_subjects.refuse_misspelt(workspace, subject)


def _node_rows(
    catalogue: Catalogue, job: Job, build: Callable[[Package], _Built], given: dict[str, dict[str, Any]]
) -> dict[str, dict[str, Any]]:
    nodes = {
        name: _by_subject([*map(build, _of_node(catalogue, job, name))], f"take one off node '{name}'")
        for name in job.scenario.nodes
    }
    return {
        name: {subject: given.get(subject, row) | {"subject": subject} for subject, row in rows.items()}
        for name, rows in nodes.items()
        if rows
    }
