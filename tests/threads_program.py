"""Measures the fixture `threads` as a user's own program."""

import subprocess

import guests
from lab_cli import FIXTURE_LAB, ONE_SEED, run_cells

SOURCE = FIXTURE_LAB / "tests/scenarios/known-threads/threads/threads.c"


def build(folder):
    subprocess.run(
        [guests.tool("gcc"), "-O2", "-static", "-pthread", "-o", folder / "threads", SOURCE], check=True
    )
    return folder


def measure(folder, name, line, *options):
    """The cell, which is written to `folder / name`."""
    arguments = (*ONE_SEED, "--copy", "threads", *options, "--", "sh", "-c", line)
    [cell] = run_cells(folder / name, *arguments, command="measure", cwd=folder)
    return cell
