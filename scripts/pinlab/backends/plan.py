"""A cell as modules/nix/cells.nix describes it: what to boot, and from which files."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from pinlab.architectures import FIRST
from pinlab.backends.software import Software
from pinlab.declarations.checking import check
from pinlab.declarations.scenarios import Scenario

PRIORITISED = "prioritised_process"
"""In a pass's provenance: the process whose priority ruled out steady scheduling."""
ASKED_FOR_PROCESSORS = "asked_for_processors"
"""Likewise: a measured program wanted to know their number."""
TWIN_AXIS = "scheduler"
"""Of the cell that repeats another under the kernel's own scheduler and allocator, with the tick counted."""

type BlockKey = tuple[int, int, int, str]
"""The same in every run of a seed: a process, the entries of its perf map so far, an address and the code there."""
type LateNames = dict[BlockKey, tuple[str, int]]
"""Generated code that was named only after it had run: its function, and where that starts."""


class Layer(NamedTuple):
    tree: Path
    packed: Path | None

    @property
    def image(self) -> Path:
        assert self.packed, "the native back end has no images"
        return self.packed / "image"


class Kernel(NamedTuple):
    tree: Path
    initrd: Path


@dataclass(frozen=True)
class Plan:
    name: str
    scenario: Scenario
    """With the values of the axes put in."""
    directory: Path
    backend: str
    axes: dict[str, str]
    tracer: str | None
    layers: dict[str, list[Layer]]
    """By node, from the top down."""
    kernels: dict[str, Kernel]
    software: dict[str, Software]
    tools: dict[str, Path]
    provenance: dict[str, Any]
    accelerator: str = "tcg"
    """KVM is only ever the user's explicit choice."""
    debug: bool = False
    """Someone is there to take a prompt."""
    late_names: LateNames = field(default_factory=dict)
    """Those of an earlier run of the same pass."""

    @classmethod
    def load(cls, file: Path, locate: Callable[[str], Path] = Path) -> Self:
        """`locate` says where a store path is, for a store that is not at its own address."""
        plan = json.loads(file.read_bytes())
        nodes = plan["nodes"].items()
        scenario = check(Scenario, plan["declaration"], f"scenario '{plan['scenario']}'")
        for link in scenario.links.values():
            link.read_traces(locate(plan["directory"]))
        return cls(
            name=plan["scenario"],
            scenario=scenario,
            directory=locate(plan["directory"]),
            backend=plan["backend"],
            axes=plan["axes"],
            tracer=plan["tracer"],
            layers={
                name: [
                    Layer(locate(one["tree"]), one["image"] and locate(one["image"]))
                    for one in node["layers"]
                ]
                for name, node in nodes
            },
            kernels={
                name: Kernel(locate(node["kernel"]["tree"]), locate(node["kernel"]["initrd"]))
                for name, node in nodes
                if node["kernel"]
            },
            software={name: Software.read(node["software"], locate) for name, node in nodes},
            tools={name: locate(path) for name, path in plan["tools"].items()},
            provenance=plan["provenance"],
        )

    @property
    def arch(self) -> str:
        """The guests'."""
        return str(self.provenance.get("arch", FIRST))

    @property
    def distinct_layers(self) -> list[Layer]:
        return list(dict.fromkeys(layer for stack in self.layers.values() for layer in stack))
