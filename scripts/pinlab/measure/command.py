"""`lab measure`: a scenario of one node, made up around a command."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pinlab import paths
from pinlab.builders.workspace import Workspace
from pinlab.declarations import matrix
from pinlab.declarations.checking import check
from pinlab.declarations.scenarios import Scenario
from pinlab.host import cache_use
from pinlab.inputs import copies, own_code, standard_input
from pinlab.inputs.copies import Copy
from pinlab.measure import foreign, software, variables
from pinlab.results.model import AD_HOC
from pinlab.runs import selection
from pinlab.runs.jobs import Job
from pinlab.toml_file import read_toml

_FOLDER = paths.ROOT / "modules/measure"
_BUILD_TOOL = re.compile(r"\b(g?make|cmake|ninja|meson|cargo|build)\b")


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str]
    packages: Sequence[str] = ()
    rebuilt: Sequence[str] = ()
    variants: Sequence[str] = ()
    copies: Sequence[Copy] = ()
    setup: str = ""
    env: Sequence[str] = ()
    memory: int | None = None
    cpus: int | None = None
    timeout: int | None = None
    input: str | None = None
    accepted: Sequence[int] = ()
    """Exit statuses, besides 0."""


def jobs(
    workspace: Workspace,
    command: Command,
    rows: own_code.Rows,
    chosen: matrix.Choices,
    backend: str,
    seeds: list[int],
    tracers: list[str],
) -> tuple[Workspace, list[Job]]:
    environment = variables.parse(command.env)
    declaration = read_toml(_FOLDER / "scenario.toml")
    node = declaration["nodes"]["machine"]
    node |= {"memory": command.memory} if command.memory else {}
    node |= {"cpus": command.cpus} if command.cpus else {}
    declaration |= {"timeout": command.timeout} if command.timeout else {}
    plain = check(Scenario, declaration, "lab measure")
    selection.check_backend(AD_HOC, plain, backend, chosen, tracers)
    points = matrix.points(AD_HOC, plain, workspace.catalogue, "quick", backend, chosen)
    may_build = bool(_BUILD_TOOL.search(" ".join([command.setup, *command.arguments])))
    copied, stdin = copies.take(command.copies, may_build), standard_input.take(command.input)
    foreign.refuse(command.arguments[0], copied.places, workspace.guests)
    cache_use.mark(*[stdin.parent] if stdin else [])  # It may be from an earlier part of this command.
    files = copied.places | ({standard_input.ON_NODE: str(stdin)} if stdin else {})

    workspace, installed = software.install(
        workspace, command.packages, command.variants, command.rebuilt, rows, backend
    )
    workspace, installed = software.with_locales(workspace, installed, environment)
    node |= installed
    workspace = workspace.adding(
        scenarios={AD_HOC: declaration | {"directory": str(_FOLDER)}}, files=map(Path, files.values())
    )
    scenario = check(Scenario, declaration, "lab measure")
    settings = {
        "command": list(command.arguments),
        "setup": command.setup,
        "variables": environment,
        "locales": variables.locales(environment),
        "stdin": standard_input.ON_NODE if stdin else None,
        "accept": sorted(command.accepted),
        "notes": copied.notes,
        "edited": copied.edited,
    }
    found = [
        Job(
            AD_HOC, scenario, backend, point, "quick", seeds[:1] if tracer else seeds, tracer, settings, files
        )
        for point in points
        for tracer in (None, *tracers)
    ]
    return own_code.apply(workspace, rows, selection.variants_used(workspace.catalogue, found)), found
