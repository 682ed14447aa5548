"""A lab's declarations plus what the command line adds, and the way to have Nix or Guix build from them."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pinlab import paths
from pinlab.declarations.catalogue import Catalogue
from pinlab.host import builders
from pinlab.host.files import short_key, write_atomically
from pinlab.host.nix import BuildFailure, BuildInterrupt, Nix
from pinlab.pins.lock import Lock
from pinlab.roots import roots as roots

_READ_BY_BUILDERS = ("profiles", "modules", "tests/scenarios", "scripts/pinlab")

type Want = dict[str, Any]
"""`kind` and `of`, as modules/nix/request.nix and Guix's (pinlab request) take them."""


def _stamps(path: str) -> Iterable[str]:
    """Changes whenever anything under `path` does. Nobody can set a file's change time."""
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return
    if os.path.isdir(path) and not os.path.islink(path):
        for name in sorted(os.listdir(path)):
            if name != "__pycache__":
                yield from _stamps(os.path.join(path, name))
    else:
        yield f"{path} {status.st_size} {status.st_ctime_ns} {status.st_ino}"


@dataclass
class Workspace:
    catalogue: Catalogue = field(default_factory=lambda: Catalogue(roots()))
    variants: dict[str, Any] = field(default_factory=dict)
    changes: dict[str, Any] = field(default_factory=dict)
    """By variant: a row to inherit from it and take its place."""
    scenarios: dict[str, Any] = field(default_factory=dict)
    sets: dict[str, Any] = field(default_factory=dict)
    pins: list[Lock] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    """The user's files that any of the above names."""
    builder_name: str = field(default_factory=builders.choice)

    @cached_property
    def nix(self) -> Nix:
        return Nix.find()

    @cached_property
    def builder(self) -> builders.Builder:
        return builders.find(self.builder_name)

    def arguments(self) -> dict[str, Any]:
        named = ("variants", "changes", "scenarios", "sets", "pins")
        return {"roots": [str(root) for root in self.catalogue.roots[1:]]} | {
            n: getattr(self, n) for n in named
        }

    def _fingerprint(self) -> str:
        folders = [root / folder for root in self.catalogue.roots for folder in _READ_BY_BUILDERS]
        stamps = "\n".join(stamp for path in [*folders, *self.files] for stamp in _stamps(str(path)))
        text = f"{self.builder.real_path(self.builder.store_dir)}\n{json.dumps(self.arguments())}\n{stamps}"
        return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()

    def _noted(self, note: Path) -> Path | None:
        output = note.read_text(errors="replace") if note.exists() else ""
        whole = re.fullmatch(re.escape(self.builder.store_dir) + r"/[\w+.=-]+", output)
        return known if whole and (known := self.builder.real_path(output)).exists() else None

    def ready(self, wants: Sequence[Want]) -> list[Path | None]:
        """The outputs that `build` has finished before, even where it was then interrupted."""
        folder, fingerprint = paths.cache() / "answers", self._fingerprint()
        return [self._noted(folder / short_key(fingerprint, json.dumps(want))) for want in wants]

    def build(self, wants: Sequence[Want]) -> list[Path | BuildFailure]:
        """Each output's place on this file system. While no input has changed, no builder is even started."""
        folder, fingerprint = paths.cache() / "answers", self._fingerprint()
        notes = [folder / short_key(fingerprint, json.dumps(want)) for want in wants]
        answers: dict[Path, Path | BuildFailure] = {
            note: known for note in notes if (known := self._noted(note))
        }
        if missing := {note: want for note, want in zip(notes, wants, strict=True) if note not in answers}:
            derivations = self.builder.evaluate({"lab": self.arguments(), "wants": [*missing.values()]})
            # An edit during the evaluation may or may not have been seen, so then nothing is noted.
            settled = fingerprint == self._fingerprint()
            try:
                built = self.builder.realise(derivations, keep_going=True, extra_pins=self.pins)
            except BuildInterrupt as interrupt:
                for note, derivation in zip(missing, derivations, strict=True):
                    if settled and derivation in interrupt.built:
                        write_atomically(note, interrupt.built[derivation].encode())
                raise
            for note, derivation in zip(missing, derivations, strict=True):
                output = built[derivation]
                answers[note] = output if isinstance(output, BuildFailure) else self.builder.real_path(output)
                if settled and isinstance(output, str):
                    write_atomically(note, output.encode())
        return [answers[note] for note in notes]
