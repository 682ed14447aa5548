"""Writes a run's record into its result folder."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from pinlab.errors import InputError, LabError
from pinlab.host.files import write_atomically
from pinlab.reproduction import contents, packing, record, request
from pinlab.reproduction.contents import Contents
from pinlab.reproduction.record import Record, Tree
from pinlab.runs import selection
from pinlab.runs.jobs import Job, Manner
from pinlab.runs.workspace import Workspace

_NAMES_SHOWN = 3


def keep(workspace: Workspace, jobs: Sequence[Job], manner: Manner, result: Path) -> Record:
    asked, inputs = request.describe(workspace, jobs, manner)
    roots, variants = workspace.catalogue.roots, workspace.catalogue.variants
    declared = {name: [*row.patches, *row.fragments] for name, row in variants.items()}
    try:
        labs = [
            contents.of_lab(root, {file for some in declared.values() for file in some}) for root in roots
        ]
        given = [
            contents.of_staged_source(path) if kind == "source" else contents.of_path(path, path.name)
            for kind, path in inputs
        ]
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
            accelerator=manner.accelerator,
            request=asked,
        )
        _write(made, packing.folder(), result)
    except OSError as error:
        raise LabError(f"cannot record {error.filename or 'the run'}: {error.strerror}") from None
    if made.left_out:
        print(f"lab: warning: {omissions(made)}", file=sys.stderr)
    return made


def copy(source: Path, result: Path) -> Record:
    """For a result that has the same record as the result `source`."""
    made = record.load(source)
    try:
        _write(made, source / record.FOLDER, result)
    except OSError as error:
        raise InputError(f"cannot copy the record of {source}: {error.strerror}: {error.filename}") from None
    return made


def omissions(made: Record) -> str:
    more = len(made.left_out) - _NAMES_SHOWN
    return (
        f"the record lacks {', '.join(made.left_out[:_NAMES_SHOWN])}{f' and {more} more' if more > 0 else ''}. "
        "It takes no git history, git-ignored file, other result, or patch declared by an absolute path; "
        "a run that reads one of these will not reproduce"
    )


def _declarations_left_out(lab: Contents, jobs: Sequence[Job]) -> list[str]:
    """An editor's backup is no loss, and worth no warning. Nor is a part of some other scenario."""
    read = ("profiles/", "modules/", *{f"tests/scenarios/{job.name}/" for job in jobs})
    inner = (name.removeprefix(f"{lab.path}/") for name in lab.left_out)
    names = (name for name in inner if f"{name}/".startswith(read))
    telling = ("", ".toml", ".json", ".patch", ".config", ".py", ".sh", ".c", ".h")
    return [name for name in names if Path(name).suffix in telling and not Path(name).name.startswith(".")]


def _named_absolutely(files: list[str], roots: Sequence[Path]) -> list[str]:
    tables = tuple(f"{root}/profiles/variants/" for root in roots)
    return [os.path.basename(file) for file in files if not file.startswith(tables)]


def _packed(some: Contents) -> Tree:
    # A folder of which nothing was taken is still there, empty.
    return Tree(archives=packing.pack(some.files or {some.path: "/"}), path=some.path)


def _write(made: Record, archives: Path, result: Path) -> None:
    folder = result / record.FOLDER
    for sha256 in made.archives:
        packing.place(record.archive_in(archives, sha256), record.archive_in(folder, sha256))
    write_atomically(folder / record.FILE_NAME, json.dumps(made.model_dump(), indent=1).encode() + b"\n")
