"""Where a record lists the pinned files that its run was built from: in its graph, or else by themselves."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pinlab.archives import packing
from pinlab.builders.workspace import Workspace
from pinlab.files import short_key, write_atomically
from pinlab.host import cache_use
from pinlab.results import record
from pinlab.results.record import Record
from pinlab.runs.jobs import Job


def in_graph(graph: dict[str, Any]) -> list[str]:
    return sorted({step["sha256"] for step in graph["steps"].values() if step["kind"] == "download"})


def whole_graph(result: Path, backends: Iterable[str]) -> Path | None:
    """A record's graph has only its `exact` cells."""
    graph = result / record.FOLDER / record.GRAPH
    return graph if graph.is_file() and set(backends) == {"exact"} else None


def to_record(workspace: Workspace, jobs: Sequence[Job], made: Record, result: Path) -> list[str] | None:
    """For `Record.downloads`. Nothing is built for this, and a warm run evaluates nothing."""
    if not jobs or whole_graph(result, (job.backend for job in jobs)):
        return None
    key = short_key(made.key, made.host, workspace.fingerprint() if made.left_out else "")
    cache_use.mark(kept := packing.folder() / f"{key}.downloads")
    if not kept.exists():
        with cache_use.building():
            graph = workspace.builder.graph(workspace.request([job.plan() for job in jobs]))
        write_atomically(kept, "\n".join(in_graph(graph)).encode())
    return kept.read_text().split()
