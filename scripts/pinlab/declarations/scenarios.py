"""The schema of `scenario.toml`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from pinlab.declarations.checking import Declaration, Name
from pinlab.declarations.links import Link
from pinlab.declarations.nodes import DEFAULT_NETWORK, Node
from pinlab.errors import unknown
from pinlab.results.presentation import Finding, Plot, Published

BACKENDS = ("exact", "vm", "native")
SCHEDULERS = ("steady", "kernel")
DEFAULT_SEEDS = 3
MAX_NODES = 200
MAX_SEEDS = 1000
MAX_TIMEOUT = 365 * 24 * 3600

type Value = str | int
type Setting = str | int | float | bool | list[Value]
type Slices = dict[str, dict[str, list[Value] | Literal["all"]]]


class Axis(Declaration):
    """A table `[axes.NAME]`. `@NAME@` in the text of a node or a link stands for its value."""

    description: str = Field(default="", description="What varies.")
    values: list[Value] = Field(default=[], description="What it can be.")
    subjects: list[str] = Field(
        default=[], description="Instead of `values`: every variant of these subjects."
    )
    interface: str | None = Field(
        default=None,
        description="Instead of those: every variant whose subject has an adapter for this, such as `tls`.",
    )
    default: Value | None = Field(default=None, description="Its value where none is chosen; else the first.")
    only_listed: bool = Field(
        default=False, description="Keeps `--with` to the `values`, although they are numbers or sizes."
    )

    @model_validator(mode="after")
    def _has_values(self) -> Self:
        if sum(map(bool, (self.values, self.subjects, self.interface))) != 1:
            raise ValueError("give either values or subjects, or else an interface")
        return self


class Skip(Declaration):
    """A table `[skip.NAME]`: cells that opt out of the matrix. Its conditions are by axis, and all must hold."""

    when: dict[str, list[Value]] = Field(
        default={}, description="The axis, or `backend`, has one of these values."
    )
    unless: dict[str, list[Value]] = Field(default={}, description="It has none of these values.")
    below: dict[str, int] = Field(default={}, description="Its value is a number less than this.")
    subject: dict[str, list[str]] = Field(
        default={}, description="It names a variant of one of these subjects."
    )
    lacks: dict[str, str] = Field(default={}, description="It names a variant whose adapter `lacks` this.")
    source: dict[str, list[str]] = Field(
        default={}, description="It names a variant with one of these as `source`."
    )
    without_flags: dict[str, list[str]] = Field(
        default={}, description="It names a variant that is built from source with none of these `flags`."
    )
    reason: str = Field(description="Shown to someone who asks for such a cell.")


class Scenario(Declaration):
    """`scenario.toml`, beside `script.py`, in a folder of `tests/scenarios`."""

    description: str = Field(description="The question that it answers.")
    backends: list[Literal["exact", "vm", "native"]] = Field(
        default=["exact", "vm", "native"],
        min_length=1,
        description="Where it can run. The first is the default.",
    )
    nodes: dict[Name, Node] = Field(min_length=1, max_length=MAX_NODES, description="The machines, by name.")
    links: dict[Name, Link] = Field(
        default={}, description=f"The networks, by name. `{DEFAULT_NETWORK}` exists without being declared."
    )
    axes: dict[Name, Axis] = Field(
        default={}, description="What varies. Every scenario also has `kernel`, `cpus` and `arch`."
    )
    quick: Slices = Field(
        default={},
        description="The cells of the quick size: named tables, each a product of the values listed by axis "
        '(or `"all"`) and the defaults of the rest. Without any: one cell, of the defaults.',
    )
    full: Slices = Field(default={}, description="The same for the full size. Without any: the whole matrix.")
    skip: dict[str, Skip] = Field(default={}, description="Opt-outs.")
    settings: dict[Literal["quick", "full"], dict[str, Setting | dict[str, Setting]]] = Field(
        default={},
        description="The script's `lab.settings` by size. `full` starts from `quick`. "
        "A table such as `[settings.quick.native]` replaces some of them on that back end.",
    )
    seeds: int = Field(
        default=DEFAULT_SEEDS,
        ge=1,
        le=MAX_SEEDS,
        description="How many seeds a cell runs with on `exact`, unless `--seeds` is given.",
    )
    scheduler: Literal["steady", "kernel"] = Field(
        default="steady",
        description="On `exact`: whether tasks take long, steady turns, or the kernel's own scheduler decides. "
        "If it is not given, a cell that sets a priority gets `kernel`.",
    )
    calls: bool = Field(
        default=True, description="On `exact`: follow calls, for callers and inclusive costs."
    )
    cycles: bool = Field(
        default=True, description="On `exact`: estimate cycles. Turn it off where cost is not the question."
    )
    timeout: int = Field(
        default=900,
        ge=1,
        le=MAX_TIMEOUT,
        description="Seconds for one pass of the script, on its own clock and on the host's.",
    )
    headline: list[str] = Field(default=[], description="The metrics that the table shows.")
    findings: dict[str, Finding] = Field(default={}, description="What the report opens on.")
    plots: dict[str, Plot] = Field(default={}, description="The report's pictures.")
    published: dict[str, Published] = Field(default={}, description="Others' figures, to show beside ours.")

    @model_validator(mode="after")
    def _references_exist(self) -> Self:
        for name, node in self.nodes.items():
            for network in node.networks:
                if network not in self.networks:
                    raise ValueError(
                        f"node '{name}': option 'networks': {unknown('link', network, self.networks)}"
                    )
            if len(set(node.networks)) < len(node.networks):
                raise ValueError(f"node '{name}': option 'networks' names a link twice")
            for service in node.services.values():
                for earlier in set(service.after) - set(node.services):
                    raise ValueError(
                        f"node '{name}': option 'after': {unknown('service', earlier, node.services)}"
                    )
        for name, link in self.links.items():
            # A machine may bring networks of its own, which are checked once they are added.
            members = [one for one, node in self.nodes.items() if name in node.networks or node.machine]
            for sender in sorted(set(link.sent_by) - set(members)):
                raise ValueError(f"link '{name}': option 'sent_by': {unknown('member', sender, members)}")
        return self

    @model_validator(mode="after")
    def _backends_replace_settings(self) -> Self:
        for size, table in self.settings.items():
            for backend, own in table.items():
                if not isinstance(own, dict):
                    continue
                if backend not in BACKENDS:
                    raise ValueError(f"[settings.{size}.{backend}]: {unknown('back end', backend, BACKENDS)}")
                for name in sorted(own.keys() - (common := self.common_settings(size)).keys()):
                    raise ValueError(f"[settings.{size}.{backend}]: {unknown('setting', name, common)}")
        return self

    def _settings_tables(self, size: str) -> list[dict[str, Setting | dict[str, Setting]]]:
        return [self.settings.get("quick", {}), self.settings.get("full", {}) if size == "full" else {}]

    def common_settings(self, size: str) -> dict[str, Setting]:
        tables = self._settings_tables(size)
        return {
            name: value for table in tables for name, value in table.items() if not isinstance(value, dict)
        }

    def settings_for(self, size: str, backend: str, clock: str) -> dict[str, Setting]:
        """Under KVM a guest is as fast as the host, so it starts from what `native` has."""
        settings = self.common_settings(size)
        for name in ("native", backend) if clock == "real" else (backend,):
            for table in self._settings_tables(size):
                if isinstance(own := table.get(name), dict):
                    settings |= own
        return settings

    @property
    def networks(self) -> dict[str, Link]:
        """Every link, in the order of their VLAN numbers, from 1."""
        return {DEFAULT_NETWORK: Link()} | dict(sorted(self.links.items()))
