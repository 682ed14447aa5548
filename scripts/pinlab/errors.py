"""The errors that end a command with a message instead of a traceback."""

import difflib
import errno
from collections.abc import Iterable

CRASH_STATUS = 3
"""pinlab itself failed. Python's own status for that is 1, which is a failed cell's or a tripped gate's."""


class LabError(Exception):
    """Something failed. The message names the cause and, where there is one, the fix."""

    exit_status = 1


class InputError(LabError):
    """Bad usage, or a bad file of the user's."""

    exit_status = 2


class Dropped(LabError):
    """The servers answer, but none has a pinned file."""


def is_full_disk(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that `name` is no `kind`, and suggest the nearest valid one."""
    choices = sorted(valid)
    nearest = difflib.get_close_matches(name, choices, n=1, cutoff=0.5)
    if nearest:
        return f"unknown {kind} '{name}'; did you mean '{nearest[0]}'?"
    if not choices:
        return f"unknown {kind} '{name}'; there are none"
    return f"unknown {kind} '{name}'; choose from: {', '.join(choices)}"
