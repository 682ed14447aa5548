"""Writes a run's record into its result folder."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pinlab.architectures import HOST
from pinlab.archives import packing, storing
from pinlab.builders.workspace import Workspace
from pinlab.errors import LabError
from pinlab.reproduction import contents, listed_downloads, request, standalone
from pinlab.reproduction.contents import Contents
from pinlab.results.record import Record, Tree
from pinlab.runs import selection
from pinlab.runs.folder import ResultFolder
from pinlab.runs.jobs import Job, RunOptions
from pinlab.runs.private_lines import PrivateFiles

_NAMES_SHOWN = 5


def describe(workspace: Workspace, jobs: Sequence[Job], options: RunOptions) -> Record:
    """Its archives are in the cache."""
    return _describe(workspace, jobs, options)[0]


def _describe(
    workspace: Workspace, jobs: Sequence[Job], options: RunOptions
) -> tuple[Record, list[Contents]]:
    asked, inputs = request.describe(workspace, jobs, options)
    roots, variants = workspace.catalogue.roots, workspace.catalogue.variants
    declared = {name: workspace.catalogue.files_of(name) for name in variants}
    with _recording():
        patches = {file for some in declared.values() for file in some}
        labs = [contents.of_lab(root, patches, {job.name for job in jobs}) for root in roots]
        given = [_contents(kind, path) for kind, path in inputs]
        used = selection.variants_used(workspace.catalogue, jobs) & declared.keys()
        left_out = [
            *(name for lab in labs for name in _declarations_left_out(lab, jobs)),
            *(name for one in given for name in one.left_out),
            *_named_absolutely([file for name in sorted(used) for file in declared[name]], roots),
        ]
        made = Record(
            labs=[_packed(lab) for lab in labs],
            inputs=[_packed(one) for one in given],
            left_out=[os.fsencode(name).decode(errors="replace") for name in left_out],
            accelerator=options.accelerator,
            host=HOST.name,
            request=asked,
            piped=request.piped(jobs),
        )
    return made, [*labs, *given]


@contextmanager
def _recording() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LabError(f"cannot record {error.filename or 'the run'}: {error.strerror}") from None


def keep(workspace: Workspace, jobs: Sequence[Job], options: RunOptions, result: ResultFolder) -> Record:
    """Comes before the cells, since it tells the folder what to keep out of them."""
    made, trees = _describe(workspace, jobs, options)
    result.private = PrivateFiles(
        tuple(place for tree in trees for place in tree.left_out.values()),
        tuple(place for tree in trees for place in tree.files.values()),
    )
    inputs = [path for _, path in request.describe(workspace, jobs, options)[1]]
    with _recording():
        standalone.write(workspace, jobs, inputs, made, result.path)
        made.downloads = listed_downloads.to_record(workspace, jobs, made, result.path)
        storing.write(made, packing.folder(), result.path)
    if made.left_out:
        print(f"lab: warning: {omissions(made)}", file=sys.stderr)
    return made


def _contents(kind: request.Kind, path: Path) -> Contents:
    if kind == "source":
        return contents.of_staged_source(path)
    return contents.of_copy(path) if kind == "copy" else contents.of_path(path, path.name)


def omissions(made: Record) -> str:
    more = len(made.left_out) - _NAMES_SHOWN
    return (
        f"the record lacks {', '.join(made.left_out[:_NAMES_SHOWN])}{f' and {more} more' if more > 0 else ''}. "
        "A run that reads one of these will not reproduce. A record takes no git history, other result, "
        "untracked or ignored file: to add a file, use `git add --intent-to-add`, or name it with a --copy of its own. "
        "Declare a patch by a relative path"
    )


def _declarations_left_out(lab: Contents, jobs: Sequence[Job]) -> list[str]:
    """An editor's backup is no loss, and worth no warning. Nor is a part of some other scenario."""
    scenarios = tuple(f"tests/scenarios/{job.name}/" for job in jobs)
    telling = ("", ".toml", ".json", ".patch", ".config", ".py", ".sh", ".c", ".h", ".nix", ".scm")

    def matters(name: str) -> bool:
        if Path(name).name.startswith((".", "#")) or name.endswith(("~", ".orig", ".o")):
            return False
        shared = f"{name}/".startswith(("profiles/", "modules/", "scripts/")) and Path(name).suffix in telling
        return shared or any(f"{name}/".startswith(one) or one.startswith(f"{name}/") for one in scenarios)

    return list(filter(matters, (name.removeprefix(f"{lab.path}/") for name in lab.left_out)))


def _named_absolutely(files: list[str], roots: Sequence[Path]) -> list[str]:
    tables = tuple(f"{root}/profiles/variants/" for root in roots)
    return [os.path.basename(file) for file in files if not file.startswith(tables)]


def _packed(some: Contents) -> Tree:
    # A folder of which nothing was taken is still there, empty.
    return Tree(archives=packing.pack(some.files or {some.path: "/"}), path=some.path)
