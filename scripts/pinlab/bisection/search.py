"""Drives `git bisect` in a private clone, so that the user's checkout is only ever read."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pinlab.errors import LabError
from pinlab.inputs.sources import git

type Verdict = Literal["good", "bad", "skip"]


@dataclass(frozen=True)
class Outcome:
    suspects: list[str]
    """The first bad commit; or, where skipped ones hide it, all that it could be."""
    last_good: str
    first_known_bad: str


def _bisect(clone: Path, *arguments: str) -> str:
    """Its exit status is no guide: it also reports that only skipped commits are left."""
    command = ["git", "-C", str(clone), "bisect", *arguments]
    return subprocess.run(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env=os.environ | {"LC_ALL": "C"},
    ).stdout


def search(checkout: Path, good: str, bad: str, judge: Callable[[str], Verdict]) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="bisect-") as folder:
        clone = Path(folder)
        repository = git(checkout, "rev-parse", "--path-format=absolute", "--git-common-dir").strip()
        git(clone, "clone", "--quiet", "--bare", "--shared", repository, ".")
        goods = [good]
        said = _bisect(clone, "start", "--no-checkout", bad, good)
        while re.search(r"^Bisecting: ", said, re.MULTILINE):
            commit = git(clone, "rev-parse", "BISECT_HEAD").strip()
            verdict = judge(commit)
            goods += [commit] * (verdict == "good")
            bad = commit if verdict == "bad" else bad
            said = _bisect(clone, verdict, commit)
        if not re.search(r"is the first '?bad'? commit|only 'skip'ped commits left", said):
            raise LabError(f"git bisect stopped: {said.strip()}")
        suspects = git(
            clone, "rev-list", "--topo-order", "--reverse", bad, *(f"^{one}" for one in goods)
        ).split()
        ancestors = git(clone, "rev-list", "--topo-order", bad).split()
        return Outcome(suspects, next(commit for commit in ancestors if commit in goods), bad)
