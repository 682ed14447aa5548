"""From a command's options to the side that they describe."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from pinlab.cli import _architecture
from pinlab.errors import InputError
from pinlab.inputs.copies import Copy
from pinlab.inputs.own_code import OwnCode
from pinlab.judging.side import Side
from pinlab.measure.command import Command


def _taken(kind: type[Command | Side], given: Mapping[str, Any]) -> dict[str, Any]:
    return {field.name: given[field.name] for field in fields(kind) if field.name in given}


def described(scenarios: Sequence[str], given: Mapping[str, Any]) -> Side:
    """`given` are options, under the names of the fields that they set."""
    given = {**given, "with_": _architecture.among(given.get("with_", ()), given.get("arch"))}
    for_command = _taken(Command, given)
    if bool(scenarios) == bool(for_command.get("arguments")) or (scenarios and any(for_command.values())):
        raise InputError("give either scenarios, or -- COMMAND with the options of `lab measure`")
    if not scenarios and (given.get("set_") or given.get("size", "quick") != "quick"):
        raise InputError("--size and --set are for scenarios, and a command has neither")
    command = None if scenarios else Command(**for_command | {"copies": (*map(Copy.of, given["copies"]),)})
    code = OwnCode.parse(*(given[name] for name in ("sources", "patches", "flags", "nix", "guix")))
    return Side(scenarios, command, code, **_taken(Side, given))
