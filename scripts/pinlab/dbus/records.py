"""Reads what busctl recorded beside a capture: earlier match rules, and names with their processes."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from pinlab.dbus.rules import Rule
from pinlab.errors import InputError

RULES_COMMAND = (
    "busctl --json=short call org.freedesktop.DBus /org/freedesktop/DBus "
    "org.freedesktop.DBus.Debug.Stats GetAllMatchRules"
)
NAMES_COMMAND = "busctl --json=short list"


class Process(NamedTuple):
    name: str
    pid: int


class Names(NamedTuple):
    owners: dict[str, str] | None
    """The connection of each well-known name when the capture began; None if that was not recorded."""
    processes: dict[str, Process]


def _load(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_rules(path: Path) -> dict[str, list[Rule]]:
    try:
        return {name: list(map(Rule.parse, texts)) for name, texts in _load(path)["data"][0].items()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{path} is not the output of `{RULES_COMMAND}`") from None


def read_names(paths: Iterable[Path]) -> Names:
    """Owners come from the first file. Later ones name the processes that connected meanwhile."""
    owners, processes = None, {}
    for path in paths:
        try:
            rows = [row for row in _load(path) if str(row["connection"]).startswith(":")]
            if owners is None:
                owners = {str(row["name"]): row["connection"] for row in rows}
            for row in rows:
                if row["pid"] and row["process"]:
                    processes[row["connection"]] = Process(str(row["process"]), int(row["pid"]))
        except (ValueError, LookupError, TypeError, RecursionError):
            raise InputError(f"{path} is not the output of `{NAMES_COMMAND}`") from None
    return Names(owners, processes)
