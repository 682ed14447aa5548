"""Turns `lab run`'s arguments into jobs."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from pinlab.architectures import ARCHITECTURES, AXIS, HOST
from pinlab.declarations import matrix
from pinlab.declarations.catalogue import DEFAULT_KERNEL, KERNEL_PREFIX, Catalogue, require
from pinlab.declarations.scenarios import Scenario
from pinlab.driver import script
from pinlab.errors import InputError
from pinlab.runs.jobs import Job


def choices(options: Iterable[str]) -> matrix.Choices:
    chosen: matrix.Choices = {}
    for option in options:
        axis, _, text = option.partition("=")
        if not axis.strip() or not (values := [value.strip() for value in text.split(",") if value.strip()]):
            raise InputError(f"--with takes AXIS=VALUE[,VALUE...], not '{option}'")
        chosen[axis.strip()] = list(dict.fromkeys(chosen.get(axis.strip(), []) + values))
    return chosen


def guests(chosen: matrix.Choices) -> list[str]:
    for arch in (some := chosen.get(AXIS, [HOST.name])):
        require(f"value of {AXIS}", arch, ARCHITECTURES, "--with")
    return some


def settings(options: Iterable[str], scenarios: Iterable[Scenario]) -> dict[str, Any]:
    """A value takes the type that the setting is declared with."""
    declared = {key: value for one in scenarios for key, value in one.common_settings("full").items()}
    given: dict[str, Any] = {}
    for option in options:
        name, equals, text = option.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not '{option}'")
        require("setting", name, declared)
        try:
            given[name] = _like(declared[name], text)
        except (ValueError, KeyError, OverflowError):
            raise InputError(f"--set: {name} takes a value like {declared[name]!r}, not '{text}'") from None
    return given


def _like(model: object, text: str) -> object:
    if isinstance(model, list):
        return [_like(model[0] if model else "", part) for part in text.split(",")]
    if isinstance(model, bool):
        return {"true": True, "false": False}[text.lower()]
    if not isinstance(model, int | float):
        return text
    if not math.isfinite(number := type(model)(text)):
        raise ValueError
    return number


def check_backend(
    name: str, scenario: Scenario, backend: str, chosen: matrix.Choices, tracers: Sequence[str]
) -> None:
    if backend not in scenario.backends:
        raise InputError(
            f"scenario '{name}' does not run on {backend}; use --backend {' or '.join(scenario.backends)}"
        )
    if backend == "native" and (tracers or "kernel" in chosen):
        what = "--trace" if tracers else "a kernel axis"
        raise InputError(
            f"the native back end runs on the host's kernel, and does not support {what}; use --backend exact"
        )


def seed_list(scenario: Scenario, backend: str, first: int, count: int | None) -> list[int]:
    return list(range(first, first + (count or (scenario.seeds if backend == "exact" else 1))))


def overridden(some: list[Job], scheduler: str | None, calls: bool | None, cycles: bool | None) -> list[Job]:
    """The same jobs under the options that are not None."""
    if scheduler == "steady" and (other := next((job for job in some if job.backend != "exact"), None)):
        raise InputError(f"the {other.backend} back end has no steady scheduling; use --backend exact")
    if (calls or cycles) and (other := next((job for job in some if job.backend != "exact"), None)):
        raise InputError(f"the {other.backend} back end has no calls and no cycles; use --backend exact")

    def overrides(job: Job) -> dict[str, Any]:
        # What changes nothing must not make another build of the same cell.
        detail = {} if job.tracer else {"calls": calls, "cycles": cycles}
        changed = {name: on for name, on in detail.items() if on not in (None, getattr(job.scenario, name))}
        return changed | ({"scheduler": scheduler} if scheduler else {})

    return [replace(job, overrides=overrides(job)) for job in some]


def jobs(
    catalogue: Catalogue,
    scenarios: dict[str, Scenario],
    chosen: matrix.Choices,
    *,
    backend: str | None,
    seed: int,
    seed_count: int | None,
    size: str = "quick",
    tracers: Sequence[str] = (),
    settings: dict[str, Any] | None = None,
) -> list[Job]:
    """An axis in `chosen` applies to the scenarios that have it."""
    axes = {name: matrix.axis_values(scenario, catalogue) for name, scenario in scenarios.items()}
    for axis in chosen:
        require("axis", axis, {known for some in axes.values() for known in some})
    found, settings = [], settings or {}
    for name, scenario in scenarios.items():
        where = backend or scenario.backends[0]
        own = {axis: values for axis, values in chosen.items() if axis in axes[name]}
        check_backend(name, scenario, where, own, tracers)
        script.check(catalogue.scenario_folders[name] / script.FILE, scenario.nodes)
        seeds = seed_list(scenario, where, seed, seed_count)
        for point in matrix.points(name, scenario, catalogue, size, where, own):
            found.append(Job(name, scenario, where, point, size, seeds, None, settings))
            found += [
                Job(name, scenario, where, point, size, seeds[:1], tracer, settings) for tracer in tracers
            ]
    return found


def variants_used(catalogue: Catalogue, some: Iterable[Job]) -> set[str]:
    names = set()
    for job in some:
        for node in job.scenario.nodes.values():
            machine = catalogue.machines.get(node.machine or "", node)
            kernel = node.kernel or machine.kernel or job.axes.get("kernel", DEFAULT_KERNEL)
            for name in [*node.variants, *machine.variants, KERNEL_PREFIX + kernel]:
                for axis, value in job.axes.items():
                    name = name.replace(f"@{axis}@", value)
                names.add(name)
    return names
