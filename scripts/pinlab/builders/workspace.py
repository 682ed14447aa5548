"""A lab's declarations plus what the command line adds, and the way to have Nix or Guix build from them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

from pinlab.architectures import HOST
from pinlab.builders import choice, evaluation_cache
from pinlab.builders.evaluation_cache import CacheEntry
from pinlab.builders.nix import BuildFailure, BuildInterrupt, Nix
from pinlab.declarations import whole_lab
from pinlab.declarations.catalogue import Catalogue
from pinlab.host import cache_use
from pinlab.pins import lock
from pinlab.pins.lock import Lock
from pinlab.roots import roots

_READ_BY_BUILDERS = ("profiles", "modules", "tests/scenarios", "scripts/pinlab")

type Target = dict[str, Any]
"""`kind` and `of`, as modules/nix/request.nix takes them."""
type Row = Mapping[str, Any]

_NO_ROWS: Mapping[str, Row] = MappingProxyType({})


def _joined(rows: Mapping[str, Row], more: Mapping[str, Row]) -> dict[str, Row]:
    return {**rows, **{name: {**rows.get(name, {}), **row} for name, row in more.items()}}


def _by_content(rows: Mapping[str, Row]) -> dict[str, Row]:
    """Where a tree came from is no input of a build, or a rebase would run every cell again."""
    return {name: {key: row[key] for key in row if key != "tree_origin"} for name, row in rows.items()}


@dataclass(frozen=True)
class Workspace:
    catalogue: Catalogue = field(default_factory=lambda: Catalogue(roots()))
    variants: Mapping[str, Row] = field(default_factory=dict)
    changes: Mapping[str, Row] = field(default_factory=dict)
    """By variant: a row to inherit from it and take its place."""
    scenarios: Mapping[str, Row] = field(default_factory=dict)
    sets: Mapping[str, Row] = field(default_factory=dict)
    pins: Sequence[Lock] = ()
    """A later one's pins go before an earlier one's."""
    files: Sequence[Path] = ()
    """The user's files that any of the above names."""
    subjects: Mapping[str, Row] = field(default_factory=dict)
    """The commit of each that `--source` names. No build reads it."""
    guests: Sequence[str] = (HOST.name,)
    """The architectures for which the command line's packages are to be pinned."""
    builder_name: str = field(default_factory=choice.chosen)

    def adding(
        self,
        *,
        variants: Mapping[str, Row] = _NO_ROWS,
        changes: Mapping[str, Row] = _NO_ROWS,
        scenarios: Mapping[str, Row] = _NO_ROWS,
        sets: Mapping[str, Row] = _NO_ROWS,
        subjects: Mapping[str, Row] = _NO_ROWS,
        pins: Iterable[Lock] = (),
        fallback_pins: Iterable[Lock] = (),
        files: Iterable[Path] = (),
    ) -> Self:
        """A row whose name is known keeps the keys that the new one lacks."""
        return replace(
            self,
            variants=_joined(self.variants, variants),
            changes=_joined(self.changes, changes),
            scenarios=_joined(self.scenarios, scenarios),
            sets=_joined(self.sets, sets),
            subjects=_joined(self.subjects, subjects),
            pins=(*fallback_pins, *self.pins, *pins),
            files=(*self.files, *files),
        )

    @property
    def locks(self) -> list[Lock]:
        return [*lock.of_labs(self.catalogue.roots), *self.pins]

    @property
    def origins(self) -> dict[str, str]:
        """By variant, where its tree came from."""
        rows = {**self.variants, **self.changes}
        return {name: row["tree_origin"] for name, row in rows.items() if "tree_origin" in row}

    @cached_property
    def nix(self) -> Nix:
        return Nix.find()

    @cached_property
    def builder(self) -> choice.Builder:
        return choice.find(self.builder_name)

    def arguments(self) -> dict[str, Any]:
        return {
            "roots": [str(root) for root in self.catalogue.roots[1:]],
            "variants": _by_content(self.variants),
            "changes": _by_content(self.changes),
            "scenarios": self.scenarios,
            "sets": self.sets,
            "pins": self.pins,
        }

    def request(self, targets: Sequence[Target]) -> dict[str, Any]:
        """The schema runs here, on all that `targets` can be built from, which spares the builder that step."""
        scenarios = {target.get("of", {}).get("scenario") for target in targets} - self.scenarios.keys()
        whole_lab.check(self.catalogue, scenarios & self.catalogue.scenario_folders.keys())
        return {"lab": self.arguments() | {"checked": True}, "targets": list(targets)}

    def fingerprint(self) -> str:
        folders = [root / folder for root in self.catalogue.roots for folder in _READ_BY_BUILDERS]
        # A variant's patches and fragments may lie anywhere.
        named = [file for name in self.catalogue.variants for file in self.catalogue.files_of(name)]
        store = str(self.builder.real_path(self.builder.store_dir))
        return evaluation_cache.fingerprint(
            [HOST.name, store, self.arguments()], [*folders, *named], self.files
        )

    def ready(self, targets: Sequence[Target]) -> list[Path | None]:
        """The outputs that `build` has finished before, even where it was then interrupted."""
        inputs = self.fingerprint()
        return [CacheEntry(self.builder, inputs, target).get() for target in targets]

    def build(self, targets: Sequence[Target], soon: Sequence[Target] = ()) -> list[Path | BuildFailure]:
        """Each output's place on this file system. What `soon` needs is fetched meanwhile.

        While no input has changed, no builder is even started.
        """
        inputs = self.fingerprint()
        asked = [CacheEntry(self.builder, inputs, target) for target in targets]
        outputs: dict[str, Path | BuildFailure] = {one.key: known for one in asked if (known := one.get())}
        if missing := {one.key: one for one in asked if one.key not in outputs}:
            with cache_use.building():
                if soon:
                    self.builder.expect(self.request(soon))
                outputs |= zip(missing, self._ask_builder([*missing.values()], inputs), strict=True)
        return [outputs[one.key] for one in asked]

    def _ask_builder(self, missing: list[CacheEntry], inputs: str) -> list[Path | BuildFailure]:
        derivations = self.builder.evaluate(self.request([one.target for one in missing]))
        # An edit during the evaluation may or may not have been seen, so then nothing is cached.
        settled = inputs == self.fingerprint()

        def remember(built: Mapping[str, str | BuildFailure]) -> None:
            for entry, derivation in zip(missing, derivations, strict=True):
                if settled and isinstance(output := built.get(derivation), str):
                    entry.put(output)

        try:
            built = self.builder.realise(derivations, keep_going=True, extra_pins=self.locks)
        except BuildInterrupt as interrupt:
            remember(interrupt.built)
            raise
        remember(built)
        outputs = (built[derivation] for derivation in derivations)
        return [one if isinstance(one, BuildFailure) else self.builder.real_path(one) for one in outputs]
