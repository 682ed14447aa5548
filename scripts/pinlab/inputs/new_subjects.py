"""`--source NAME=DIR` for a subject that the lab does not know: a variant made up around the tree."""

import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pinlab.builders.workspace import Workspace
from pinlab.errors import InputError
from pinlab.resolver.adhoc import resolve_adhoc

_BUILD_TOOLS = {"CMakeLists.txt": "cmake", "meson.build": "meson"}
_CXX = (".cc", ".cpp", ".cxx", ".c++", ".C")
_TOOLCHAINS = {"Cargo.toml": "cargo", "go.mod": "golang-go", "go.work": "golang-go"}
# These go before cargo and go. A Makefile does not, since it often only wraps them.
_CONFIGURED_BY = ("configure", "configure.ac", *_BUILD_TOOLS)


def _known(workspace: Workspace) -> set[str]:
    variants = workspace.catalogue.variants
    return {*variants, *(variant.subject or "" for variant in variants.values())}


def trees_among(workspace: Workspace, rows: dict[str, dict[str, Any]]) -> dict[str, Path]:
    known = _known(workspace)
    return {name: Path(row["tree"]) for name, row in rows.items() if name not in known and "tree" in row}


def declare(
    workspace: Workspace, trees: dict[str, Path], against: list[str], packages: Sequence[str] = ()
) -> None:
    """Each is built against those variants and the subjects before it."""
    for subject, tree in trees.items():
        tools = [tool for file, tool in _BUILD_TOOLS.items() if (tree / file).exists()]
        workspace.pins += resolve_adhoc(tools, symbols=False).values()
        row = {
            "subject": subject,
            "against": against,
            "system_wide": True,
            "build_packages": [*tools, *packages],
        }
        if any(path.suffix in _CXX for path in tree.rglob("*")):
            row["packages"] = ["libstdc++6"]
        toolchains = [name for file, name in _TOOLCHAINS.items() if (tree / file).exists()]
        if toolchains and not any((tree / file).exists() for file in _CONFIGURED_BY):
            row["toolchain"] = toolchains[0]
        workspace.variants[subject] = row
        against = [*against, subject]


def for_every_node(workspace: Workspace, rows: dict[str, dict[str, Any]]) -> list[str]:
    """A scenario would run without a misspelt subject's source, and seem to have measured it."""
    trees = trees_among(workspace, rows)
    for name in trees:
        for near in difflib.get_close_matches(name, _known(workspace), n=1, cutoff=0.8):
            raise InputError(
                f"unknown subject '{name}'; did you mean '{near}'? A new one needs a name less like it"
            )
    declare(workspace, trees, [])
    return list(trees)
