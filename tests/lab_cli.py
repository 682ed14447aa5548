"""Runs `scripts/lab` as a user would, for the tests in tests/system and tests/full."""

import json
import os
import subprocess
from pathlib import Path
from statistics import median

import guests
from pinlab import paths
from pinlab.results.profile import Profile

ROOT = Path(__file__).resolve().parents[1]
FIXTURE_LAB = ROOT / "tests/fixtures/lab"
ONE_SEED = ("--seeds", "1")
_WITH_GUESTS = ("run", "measure", "gate", "bisect", "history")


def lab(*arguments, status=0, env=None, cwd=None, root=ROOT):
    """The finished process. `status` is the exit status that it must have, or None for any."""
    if arguments and arguments[0] in _WITH_GUESTS and "--arch" not in arguments:
        arguments = (arguments[0], *guests.OPTIONS, *arguments[1:])
    done = subprocess.run(
        [root / "scripts/lab", *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
    )
    assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr[-4000:]}"
    return done


def last_built(name):
    """When a build whose name matches the glob last ran."""
    return max(log.stat().st_mtime_ns for log in paths.cache().glob(f"nix/*/builds/*-{name}.log"))


def cells_in(out):
    return json.loads((out / "results.json").read_text())["cells"]


def run_cells(out, *arguments, command="run", **options):
    """The cells of `lab run --out OUT ARGUMENTS`, as results.json has them."""
    lab(command, "--out", out, *arguments, **options)
    return cells_in(out)


def samples(cell, metric):
    return cell["metrics"][metric]["samples"]


def figure(cell, metric):
    return median(samples(cell, metric))


def by_axes(cells, *axes):
    return {tuple(cell["axes"][axis] for axis in axes): cell for cell in cells}


def profile(out, cell):
    return Profile.load(out / cell["profile"])
