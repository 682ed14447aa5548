"""Where a branch left its base, and the rises in cost that its commits accept."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from pinlab.errors import InputError
from pinlab.inputs import sources, tracked_files
from pinlab.inputs.sources import git

TRAILER = "Accept-Cost"
FORM = f"{TRAILER}: PERCENT% [in SCENARIO:] REASON"
_MENTION = re.compile(rf"^[ \t]*{TRAILER}[ \t]*:(.*)$", re.IGNORECASE | re.MULTILINE)
_VALUE = re.compile(r"\+?(\d+(?:\.\d+)?) ?%[ \t,:]*(?:in +([^\s:]+):)?[ \t]*(\S.*)")


class Acceptance(NamedTuple):
    percent: float
    scenario: str
    """A glob."""
    reason: str
    commit: str

    def covers(self, scenario: str) -> bool:
        return fnmatchcase(scenario, self.scenario)


class Branch(NamedTuple):
    top: Path
    base: str
    acceptances: list[Acceptance]
    notes: list[str]


def _merge_base(top: Path, revision: str) -> str:
    target = sources.commit_of(top, revision)
    try:
        base = git(top, "merge-base", target, "HEAD").strip()
    except InputError:
        sources.refuse_shallow(top, f"the commit at which HEAD left '{revision}'")
        raise InputError(f"HEAD shares no commit with '{revision}'; name the branch that it is for") from None
    # A later one may lie beyond a cut.
    if base != target and sources.is_cut(top, "HEAD", target, f"^{base}"):
        sources.refuse_shallow(top, f"the history of HEAD and '{revision}' since they parted")
    return base


def repository_of(folder: Path) -> Path | None:
    if not tracked_files.in_git(folder):
        return None
    return Path(git(folder, "rev-parse", "--show-toplevel").removesuffix("\n")).resolve()


def find(folder: Path, revision: str) -> Branch:
    if not (top := repository_of(folder)):
        raise InputError(
            f"{folder} is in no git repository, so '{revision}' means nothing; name one with --source"
        )
    branch = Branch(top, _merge_base(top, revision), [], [])
    log = git(top, "log", "-z", "--no-show-signature", "--format=%h%n%B", "HEAD", f"^{branch.base}")
    for commit, _, message in (entry.partition("\n") for entry in log.split("\0")):
        for text in _MENTION.findall(message):
            if found := _VALUE.fullmatch(text.strip()):
                branch.acceptances.append(Acceptance(float(found[1]), found[2] or "*", found[3], commit))
            else:
                branch.notes.append(f"The {TRAILER} line of {commit} accepts nothing. Its form is {FORM}")
    return branch
