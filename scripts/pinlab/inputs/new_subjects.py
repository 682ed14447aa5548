"""`--source NAME=DIR` for a subject that the lab does not know: a variant made up around the tree."""

import difflib
from collections.abc import Sequence
from pathlib import Path

from pinlab.architectures import HOST
from pinlab.builders.workspace import Workspace
from pinlab.errors import InputError
from pinlab.inputs import build_files, rust_toolchain
from pinlab.inputs.own_code import Rows
from pinlab.resolver.adhoc import for_builds

_CXX = (".cc", ".cpp", ".cxx", ".c++", ".C")


def _known(workspace: Workspace) -> set[str]:
    variants = workspace.catalogue.variants
    return {*variants, *(variant.subject or "" for variant in variants.values())}


def trees_among(workspace: Workspace, rows: Rows) -> Rows:
    known = _known(workspace)
    return {name: row for name, row in rows.items() if name not in known and "tree" in row}


def declare(workspace: Workspace, trees: Rows, against: list[str], packages: Sequence[str] = ()) -> Workspace:
    """Each is built against those variants and the subjects before it."""
    for subject, given in trees.items():
        tree, folder = Path(given["tree"]), given.get("build_folder", ".")
        tools = [tool for file, tool in build_files.TOOLS.items() if (tree / folder / file).exists()]
        row = {
            "subject": subject,
            "against": against,
            "system_wide": True,
            "build_packages": [*tools, *packages],
        }
        if any(path.suffix in _CXX for path in tree.rglob("*")):
            row["packages"] = ["libstdc++6"]
        if "toolchain" not in given and (toolchain := build_files.toolchain_of(tree, folder)):
            row["toolchain"] = (
                rust_toolchain.choose(subject, tree, folder) if toolchain == "cargo" else toolchain
            )
        # The node's packages are pinned already, but not for the host of a foreign guest.
        for_host = for_builds(packages, workspace.guests) if {*workspace.guests} != {HOST.name} else []
        workspace = workspace.adding(
            variants={subject: row}, pins=for_builds(tools, workspace.guests), fallback_pins=for_host
        )
        against = [*against, subject]
    return workspace


def refuse_misspelt(workspace: Workspace, name: str) -> None:
    """A scenario would run without that subject's code, and seem to have measured it."""
    for near in difflib.get_close_matches(name, _known(workspace), n=1, cutoff=0.8):
        raise InputError(
            f"unknown subject '{name}'; did you mean '{near}'? A new one needs a name less like it"
        )


def for_every_node(workspace: Workspace, rows: Rows) -> tuple[Workspace, list[str]]:
    trees = trees_among(workspace, rows)
    for name in trees:
        refuse_misspelt(workspace, name)
    return declare(workspace, trees, []), list(trees)
