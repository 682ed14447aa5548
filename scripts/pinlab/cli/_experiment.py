"""From a command's options to the experiment that they describe."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from pinlab.errors import InputError
from pinlab.experiments.experiment import Experiment
from pinlab.inputs.own_code import OwnCode
from pinlab.measure.command import Command


def _taken(kind: type[Command | OwnCode | Experiment], given: Mapping[str, Any]) -> dict[str, Any]:
    return {field.name: given[field.name] for field in fields(kind) if field.name in given}


def described(scenarios: Sequence[str], given: Mapping[str, Any]) -> Experiment:
    """`given` are options, under the names of the fields that they set."""
    for_command = _taken(Command, given)
    if bool(scenarios) == bool(for_command.get("arguments")) or (scenarios and any(for_command.values())):
        raise InputError("give either scenarios, or -- COMMAND with the options of `lab measure`")
    if not scenarios and (given.get("set_") or given.get("size", "quick") != "quick"):
        raise InputError("--size and --set are for scenarios, and a command has neither")
    command = None if scenarios else Command(**for_command)
    return Experiment(scenarios, command, OwnCode(**_taken(OwnCode, given)), **_taken(Experiment, given))


def over_commits(
    source: str, scenario: str | None, metric: str | None, given: Mapping[str, Any]
) -> tuple[str, Path, Experiment]:
    """The subject, its checkout, and what `bisect` or `history` runs on its commits."""
    subject, checkout = _checkout_of(source)
    asked = described([scenario] if scenario else [], given)
    _check_metric(asked.backend, metric)
    return subject, checkout, asked


def _checkout_of(source: str) -> tuple[str, Path]:
    subject, _, place = source.partition("=")
    if not subject or not place or not (checkout := Path(place).expanduser().resolve()).is_dir():
        raise InputError(f"--source takes SUBJECT=DIR, with a git checkout as DIR, not '{source}'")
    return subject, checkout


def _check_metric(backend: str | None, metric: str | None) -> None:
    if backend == "native" and (metric or "instructions").startswith(("instructions", "cycles")):
        raise InputError(
            "the native back end counts no instructions; name a timing with --metric, such as time"
        )
