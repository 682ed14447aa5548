"""What a command costs, and a release of pinlab to set beside this checkout."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from lab_cli import ROOT

RELEASE = "da3a7d1"


class Cost(NamedTuple):
    seconds: float
    processor: float
    """Seconds, of all its processes. A Nix daemon's builds are not among them."""
    megabytes: float
    """Of its largest process."""


class Bench(NamedTuple):
    folder: Path
    labs: dict[str, Path]
    """Checkouts by name: this one, and then the release, if there is one."""
    rounds: int


def checkout(revision, folder):
    subprocess.run(["git", "clone", "-q", "--no-checkout", ROOT, folder], check=True)
    subprocess.run(["git", "-C", folder, "checkout", "-q", "-b", "release", revision], check=True)
    return folder


def of(command, folder, env=None, on_line=lambda _: None):
    """`on_line` hears each line of its output as it comes."""
    start = time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            [*map(str, command)],
            cwd=folder,
            env=os.environ | {name: str(value) for name, value in (env or {}).items()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            errors="replace",
        ) as process,
    ):
        lines = []
        for line in process.stdout:
            on_line(line)
            lines.append(line)
        _, status, used = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            sys.exit(f"{' '.join(process.args)} failed:\n{''.join(lines[-30:])}{errors.read()[-2000:]}")
    return Cost(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)


def of_lab(folder, *arguments, root=ROOT, **options):
    return of([root / "scripts/lab", *arguments], folder, **options)


def typical(rounds, actions):
    """The median cost of each. They take turns, so a host that slows down does so for all."""
    costs = [{key: action() for key, action in actions.items()} for _ in range(rounds)]
    return {key: Cost(*map(median, zip(*(one[key] for one in costs), strict=True))) for key in actions}


def heading(names):
    print(f"{'':72}" + "".join(f"{name:>11}" for name in [*names, "ratio"][: 2 * len(names) - 1]))


def row(what, figures, unit=""):
    """`figures` has this checkout's, and then the release's."""
    texts = [
        f"{figure:.{2 if figure < 10 else 1 if figure < 100 else 0}f} {unit}".strip() for figure in figures
    ]
    ratios = [f"{figures[0] / figure:.2f}" for figure in figures[1:]]
    print(f"{what:72}" + "".join(f"{text:>11}" for text in [*texts, *ratios]), flush=True)
