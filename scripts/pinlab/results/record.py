"""The shape of `record/record.json`, format 1, which every later release must open.

A release reads a record of another only to unpack its pinlab, and to call that one's `lab replay`. So all that
must never change is in this file, in `unpacking`, and in that command's arguments.
"""

import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from pinlab.architectures import FIRST
from pinlab.errors import InputError
from pinlab.files import short_key
from pinlab.results import store

FORMAT = 1
FOLDER = "record"
FILE_NAME = "record.json"
GRAPH = "graph.json"
FOR_GUIX = (GRAPH, "cells.scm", "channels.scm")
"""Beside it, unless the record is older or has no `exact` cell."""

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Tree(BaseModel):
    """Files that were packed together, and the one among them that the run named."""

    model_config = ConfigDict(defer_build=True)

    archives: list[Sha256] = Field(min_length=1)
    """The SHA-256 of each .tar.gz, which is also its name."""
    path: str


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True)

    format: int = FORMAT
    labs: list[Tree] = Field(min_length=1)
    """pinlab itself, then the user's labs."""
    inputs: list[Tree]
    """Sources, patches and copies. `request` names them by position."""
    left_out: list[str]
    accelerator: str
    host: str = FIRST
    """The architecture whose tools the graph and `downloads` name."""
    request: dict[str, Any]
    """What was run. Only the record's own pinlab reads this, but for its `pins`."""
    piped: list[Sha256] = []
    """Input that the record does not hold."""
    downloads: list[Sha256] | None = None
    """The pinned files that the cells are built from, unless the graph has them all or the record is older."""

    @property
    def archives(self) -> list[str]:
        return list(dict.fromkeys(name for tree in [*self.labs, *self.inputs] for name in tree.archives))

    @property
    def key(self) -> str:
        """Equal for the same request on the same files."""
        return short_key(*self.archives, self.accelerator, json.dumps(self.request))


def archive_in(folder: Path, sha256: str) -> Path:
    return folder / f"{sha256}.tar.gz"


def load(result: Path) -> Record:
    path = result / FOLDER / FILE_NAME
    if not path.is_file():
        raise InputError(
            f"{result} holds no {FOLDER}/{FILE_NAME}; copy the whole result folder, or make the result again"
        )
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read: {error}; copy the result folder again") from None
    return store.validated(Record, "record", FORMAT, path, document)
