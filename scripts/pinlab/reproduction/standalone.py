"""The files of a record with which Guix repeats its `exact` cells, with no pinlab and no evaluator."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pinlab import paths
from pinlab.archives import packing, storing
from pinlab.builders.workspace import Workspace
from pinlab.files import short_key, write_atomically
from pinlab.host import cache_use
from pinlab.inputs import standard_input
from pinlab.results import record
from pinlab.results.record import Record, Tree
from pinlab.runs.jobs import Job

type Steps = dict[str, dict[str, Any]]
type Place = tuple[Tree, str]
"""A tree of the record, and a name in its archives."""


def write(
    workspace: Workspace, jobs: Sequence[Job], inputs: Sequence[Path], made: Record, result: Path
) -> None:
    """`inputs` are the paths that `made.inputs` were packed from."""
    targets = [job.derivation() for job in jobs if job.backend == "exact"]
    if not targets or any(map(_may_declare, made.left_out)):
        return
    # A record that lacks nothing decides its graph, so a warm run evaluates nothing.
    kept = (
        packing.folder()
        / "graphs"
        / short_key(made.key, made.host, workspace.fingerprint() if made.left_out else "")
    )
    cache_use.mark(kept)
    if not (kept / record.GRAPH).exists():
        with cache_use.building():
            graph = workspace.builder.graph(workspace.request(targets))
        graph["steps"] = relocated(graph["steps"], _placer(workspace, inputs, made))
        scheme = (paths.ROOT / "modules/guix/pinlab/graph.scm", Path(__file__).with_name("cells.scm"))
        write_atomically(kept / "cells.scm", b"".join(part.read_bytes() for part in scheme))
        for channels in paths.ROOT.glob("channels.scm"):
            write_atomically(kept / channels.name, channels.read_bytes())
        write_atomically(kept / record.GRAPH, json.dumps(graph, ensure_ascii=False).encode())
    storing.copy_guix_files(kept, result / record.FOLDER)


def _may_declare(left_out: str) -> bool:
    """A graph repeats the text of declarations, and so would publish those that the record keeps private."""
    return left_out.startswith(("profiles", "tests/scenarios")) and Path(left_out).suffix in (
        "",
        ".toml",
        ".config",
    )


def _placer(workspace: Workspace, inputs: Sequence[Path], made: Record) -> Callable[[str], Place | None]:
    labs = dict(zip(workspace.catalogue.roots, made.labs, strict=True))

    def in_lab(root: Path, file: str) -> Place:
        return labs[root], os.path.normpath(f"{labs[root].path}/{os.path.relpath(file, root)}")

    # A patch goes with the lab that declares it, wherever it lies.
    named = {
        os.path.normpath(file): in_lab(root, file)
        for name in workspace.catalogue.variants
        for file in workspace.catalogue.files_of(name)
        for root in labs
        if file.startswith(f"{root}/profiles/variants/")
    } | {str(path): (tree, tree.path) for path, tree in zip(inputs, made.inputs, strict=True)}

    def place(location: str) -> Place | None:
        if standard_input.hash_if_piped(Path(location)):
            return None
        around = [root for root in labs if Path(location).is_relative_to(root)]
        return named.get(location) or (in_lab(max(around), location) if around else None)

    return place


def relocated(steps: Steps, place: Callable[[str], Place | None]) -> Steps:
    """The same steps, but that local files come out of the record's archives."""
    [(busybox, system)] = {(step["busybox"], step["system"]) for step in steps.values() if "busybox" in step}
    host = {"busybox": busybox, "system": system}
    script = (paths.ROOT / "modules/recipes/unpack-record.sh").read_text()
    added: Steps = {"unpack": {"kind": "text", "name": "unpack-record.sh", **host, "text": script}}

    def unpacked(tree: Tree) -> str:
        for sha256 in tree.archives:
            archive = record.archive_in(Path("<step:record>"), sha256)
            added[sha256] = {"kind": "file", "name": "record.tar.gz", "location": str(archive)}
        added[key := short_key(*tree.archives)] = {
            "kind": "recipe",
            "name": "record",
            **host,
            "script": "<step:unpack>",
            "environment": {"archives": " ".join(f"<step:{sha256}>" for sha256 in tree.archives)},
        }
        return f"<step:{key}>"

    def moved(location: str) -> str:
        if found := place(location):
            return f"{unpacked(found[0])}/{found[1]}"
        # The run has warned of it. Guix names this path, and takes the file once it is put there.
        return f"<step:record>/not-recorded/{os.path.basename(location)}"

    files = {
        key: step | {"location": moved(step["location"])}
        for key, step in steps.items()
        if step["kind"] == "file"
    }
    return steps | files | added
