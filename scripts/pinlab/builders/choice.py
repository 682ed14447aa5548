"""What builds for `lab`: Nix or Guix."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from pinlab import paths
from pinlab.builders.nix import BuildFailure, Nix
from pinlab.errors import Dropped, InputError, unknown
from pinlab.pins.lock import Lock

NAMES = ("nix", "guix")
# Guix's package of `lab` has this file.
_DEFAULT = paths.ROOT / "default-builder"


class Builder(Protocol):
    store_dir: str
    provenance: dict[str, str | None]

    def real_path(self, store_path: str) -> Path: ...

    def evaluate(self, request: Mapping[str, Any]) -> list[str]: ...

    def graph(self, request: Mapping[str, Any]) -> dict[str, Any]: ...

    def realise(
        self, drvs: Sequence[str], *, keep_going: bool = ..., extra_pins: Iterable[Lock] = ...
    ) -> dict[str, str | BuildFailure]: ...

    def expect(self, request: Mapping[str, Any]) -> None: ...

    def log(self, drv: str) -> str: ...

    def seed(self, documents: Iterable[Lock]) -> dict[str, Dropped]: ...


def chosen() -> str:
    name = os.environ.get("PINLAB_BUILDER") or (_DEFAULT.read_text().strip() if _DEFAULT.exists() else "nix")
    if name not in NAMES:
        raise InputError(f"PINLAB_BUILDER: {unknown('builder', name, NAMES)}")
    return name


def find(name: str) -> Builder:
    if name == "nix":
        return Nix.find()
    from pinlab.builders.guix import Guix  # Most runs never need it.

    return Guix.find()
