"""What a run is asked to do."""

from dataclasses import dataclass, field
from typing import Any

from pinlab.architectures import AXIS, FIRST
from pinlab.builders.workspace import Target
from pinlab.declarations.scenarios import Scenario


@dataclass(frozen=True, eq=False)
class Job:
    """A cell's measured passes, or one of its tracing passes."""

    name: str
    scenario: Scenario
    backend: str
    axes: dict[str, str]
    size: str
    seeds: list[int]
    tracer: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    copies: dict[str, str] = field(default_factory=dict)
    overrides: dict[str, Any] = field(default_factory=dict)
    """In place of the scenario's `scheduler`, `calls` and `cycles`."""
    variants: list[str] = field(default_factory=list)
    """For every node, beside its own."""
    packages: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By node, a variant's row for each of its `nix` and `guix` packages, by name."""
    spare_seed: int | None = None
    """The one of `seeds` that is left out if those before it make it needless."""

    @property
    def arch(self) -> str:
        return self.axes.get(AXIS, FIRST)

    @property
    def cell(self) -> str:
        return " ".join([self.name, *(f"{axis}={value}" for axis, value in self.axes.items())])

    def __str__(self) -> str:
        return f"{self.cell} on {self.backend}" + (f", under {self.tracer}" if self.tracer else "")

    def plan(self, second_pass: bool = False) -> Target:
        keys = ("backend", "axes", "tracer", "copies", "overrides", "variants", "packages")
        cell = {"scenario": self.name, "second_pass": second_pass} | {key: getattr(self, key) for key in keys}
        return {"kind": "plan", "of": cell}

    def derivation(self, second_pass: bool = True) -> Target:
        options = {"size": self.size, "seeds": self.seeds, "settings": self.settings}
        return {"kind": "run", "of": self.plan(second_pass)["of"] | options | {"spare_seed": self.spare_seed}}


@dataclass(frozen=True)
class RunOptions:
    """How to run, as opposed to what."""

    fresh: bool = False
    accelerator: str = "tcg"
    budget: float = 10
    """Seconds of repeats that each `native` cell may take."""
    debug: bool = False
