"""`lab measure`: a scenario of one node, made up around a command."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pinlab import paths
from pinlab.declarations import matrix
from pinlab.declarations.catalogue import require
from pinlab.declarations.checking import check, read_toml
from pinlab.declarations.scenarios import Scenario
from pinlab.errors import InputError
from pinlab.pins import resolve_adhoc
from pinlab.pins.wants import DEFAULT_SUITE, Ref
from pinlab.runs import own_code, selection
from pinlab.runs.jobs import Job
from pinlab.runs.workspace import Workspace

NAME = "measure"
_FOLDER = paths.ROOT / "modules/measure"
# What a script's commands need, in a root of another release.
_SHELL = (
    "base-files",
    "base-passwd",
    "bash",
    "coreutils",
    "dash",
    "findutils",
    "grep",
    "gzip",
    "mawk",
    "sed",
    "tar",
)
_BUILD_TOOLS = {"CMakeLists.txt": ["cmake"], "meson.build": ["meson"]}


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str]
    packages: Sequence[str] = ()
    variants: Sequence[str] = ()
    copies: Sequence[Path] = ()
    setup: str = ""
    memory: int | None = None
    timeout: int | None = None


def _add_packages(workspace: Workspace, references: Sequence[str], node: dict[str, Any]) -> None:
    """The first package's release is the node's, so the command runs on that release's libraries."""
    parsed = [Ref.parse(reference, "--package") for reference in references]
    if not parsed:
        return
    locks = resolve_adhoc(references)
    workspace.pins += locks.values()
    node["packages"] = [f"{ref.name}/{ref.suite}" for ref in parsed]
    suite = parsed[0].suite
    if suite != DEFAULT_SUITE:
        shell = [f"{name}/{suite}" for name in _SHELL]
        workspace.pins[:0] = resolve_adhoc(shell, symbols=False).values()
        node["root"] = f"shell-{suite}"
        workspace.sets[node["root"]] = {"packages": shell}
    pinned = [
        (f"{name}/{lock['suite']}", pin) for lock in locks.values() for name, pin in lock["packages"].items()
    ]
    node["symbols"] = [reference for reference, pin in pinned if "debug" in pin or "static" in pin]
    node["dev_packages"] = sorted(
        {f"{pin['static']}/{ref.partition('/')[2]}" for ref, pin in pinned if "static" in pin}
    )


def _add_variants(workspace: Workspace, command: Command, rows: dict[str, dict[str, Any]]) -> list[str]:
    """Those asked for, and one for each subject of the user's own code."""
    known, names = workspace.catalogue.variants, list(command.variants)
    for name in names:
        require("variant", name, known, "--variant")
    for subject, row in rows.items():
        family = [name for name, variant in known.items() if subject in (name, variant.subject)]
        if family and not set(family) & set(names) and known[family[0]].subject != "linux":
            # Rows that others inherit from are the plainest builds.
            names += sorted(
                (name for name in family if known[name].source), key=lambda n: len(known[n].flags)
            )[:1]
        elif not family and "tree" in row:
            tools = [
                tool
                for file, some in _BUILD_TOOLS.items()
                if Path(row["tree"], file).exists()
                for tool in some
            ]
            workspace.pins += resolve_adhoc(tools, symbols=False).values()
            own_release = [
                name for name in command.packages if Ref.parse(name, "--package").suite == DEFAULT_SUITE
            ]
            workspace.variants[subject] = {
                "subject": subject,
                "recipe": "generic",
                "build_packages": tools + own_release,
            }
            names.append(subject)
    return names


def _copies(given: Sequence[Path]) -> dict[str, str]:
    copies: dict[str, str] = {}
    for path in given:
        if not (path.is_file() or path.is_dir()):
            raise InputError(f"--copy: there is no file or folder {path}")
        target = f"/work/{Path(os.path.abspath(path)).name}"
        if "\n" in target or target == "/work/":
            raise InputError(f"--copy: {str(path)!r} cannot be a name in the working directory")
        if copies.setdefault(target, str(path.resolve())) != str(path.resolve()):
            raise InputError(f"--copy: two paths are named {path.name}; copy their folders instead")
    return copies


def jobs(
    workspace: Workspace,
    command: Command,
    rows: dict[str, dict[str, Any]],
    chosen: matrix.Choices,
    backend: str,
    seeds: list[int],
    tracers: list[str],
) -> list[Job]:
    declaration = read_toml(_FOLDER / "scenario.toml")
    node = declaration["nodes"]["machine"]
    node |= {"memory": command.memory} if command.memory else {}
    declaration |= {"timeout": command.timeout} if command.timeout else {}
    plain = check(Scenario, declaration, "lab measure")
    selection.check_backend(NAME, plain, backend, chosen, tracers)
    points = matrix.points(NAME, plain, workspace.catalogue, "quick", backend, chosen)
    copies = _copies(command.copies)
    workspace.files += map(Path, copies.values())

    _add_packages(workspace, command.packages, node)
    node["variants"] = _add_variants(workspace, command, rows)
    workspace.scenarios[NAME] = declaration | {"directory": str(_FOLDER)}
    scenario = check(Scenario, declaration, "lab measure")
    settings = {"command": list(command.arguments), "setup": command.setup}
    found = [
        Job(NAME, scenario, backend, point, "quick", seeds[:1] if tracer else seeds, tracer, settings, copies)
        for point in points
        for tracer in (None, *tracers)
    ]
    own_code.apply(workspace, rows, selection.variants_used(workspace.catalogue, found))
    return found
