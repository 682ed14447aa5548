"""A CI service's file that runs the gate."""

import json
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from pinlab import paths
from pinlab.errors import InputError
from pinlab.files import short_key

SERVICES = ("github", "gitlab")
GITLAB_INCLUDED = Path(".gitlab/pinlab.yml")
_FORGE = re.compile(r"(github|gitlab):([^/?]+/[^/?]+)(?:/([^?]+))?(?:\?.*)?")


class GitAddress(NamedTuple):
    url: str
    revision: str


def git_address(flake: str) -> GitAddress:
    parts = urlsplit(flake.removeprefix("git+"))
    query = {name: values[0] for name, values in parse_qs(parts.query).items()}
    revision = query.get("rev") or query.get("ref") or "HEAD"
    if forge := _FORGE.fullmatch(flake):
        return GitAddress(f"https://{query.get('host', f'{forge[1]}.com')}/{forge[2]}", forge[3] or revision)
    if not flake.startswith("git+"):
        raise InputError(
            f"CI gets pinlab with git, and '{flake}' is not there; give --pinlab git+URL?rev=COMMIT"
        )
    if parts.password or (parts.username and parts.scheme != "ssh"):
        raise InputError("--pinlab goes into a file that is committed, so leave the credentials out of it")
    return GitAddress(flake.removeprefix("git+").partition("?")[0], revision)


def is_included(file: Path) -> bool:
    return file.match(str(GITLAB_INCLUDED))


def place(service: str, top: Path) -> Path:
    if service == "github":
        return top / ".github/workflows/pinlab.yml"
    return top / (GITLAB_INCLUDED if (top / ".gitlab-ci.yml").exists() else ".gitlab-ci.yml")


def _words(words: Sequence[str]) -> str:
    """For a shell's line inside YAML. GitHub would evaluate `${{`, wherever it stands."""
    if unfit := [word for word in words if not word.isprintable()]:
        raise InputError(
            f"{unfit[0]!r} cannot stand on one line of a CI file; put it in a script, and name that"
        )
    return shlex.join(words).replace("${{", "$''{{")


def _labels(labels: Sequence[str]) -> str:
    """As a YAML list. Either service would expand what follows a `$`."""
    if unfit := [one for one in labels if not one.strip() or not one.isprintable() or "$" in one]:
        raise InputError(f"--runner: {unfit[0]!r} is no runner's label; give one such as ubuntu-24.04-arm")
    return json.dumps(list(labels), ensure_ascii=False)


def _template(name: str) -> str:
    return (paths.ROOT / f"templates/ci/{name}.yml").read_text()


def text(
    service: str,
    pinlab: GitAddress,
    folder: Path,
    arguments: Sequence[str],
    *,
    included: bool = False,
    runner: Sequence[str] = (),
) -> str:
    """The gate runs in `folder`, which is relative to the repository's top, on a runner with the labels `runner`.

    An `included` GitLab job is in `.post`. Every project has that stage, and GitLab starts no pipeline for it alone,
    which would let a merge through without the project's own jobs.
    """
    values = {
        "URL": _words([pinlab.url]),
        "REVISION": _words([pinlab.revision]),
        "STAGE": ".post" if included else "test",
        "WORKFLOW": "" if included else _template("gitlab-workflow"),
        "RUNNER": _labels(runner) if runner else "ubuntu-24.04",
        "TAGS": f"  tags: {_labels(runner)}\n" * bool(runner),
        "KEY": short_key(*pinlab, str(folder), *arguments, *runner),
        "ENTER": f"cd {_words([f'./{folder}'])} && " * bool(folder.parts),
        "ARGUMENTS": f" {_words(arguments)}" * bool(arguments),
    }
    return re.sub(r"@([A-Z]+)@", lambda found: values[found[1]], _template(service))
