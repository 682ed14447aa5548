"""`lab init`"""

import json
import shlex
from pathlib import Path
from urllib.parse import quote

import click

from pinlab import paths
from pinlab.errors import InputError
from pinlab.inputs import sources
from pinlab.revisions import workflows
from pinlab.roots import current_lab

_TEMPLATE = paths.ROOT / "templates/lab"
_TEMPLATE_INPUT = '"flake:pinlab"'


def _this_pinlab() -> str:
    # As a plain path, a checkout would be copied with its history and its results.
    place, git = quote(bytes(paths.ROOT)), paths.ROOT / ".git"
    if not git.exists():
        return f"path:{place}"
    return f"git+file://{place}{'?shallow=1' if (git / 'shallow').exists() else ''}"


def _nix_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("${", "\\${")


def _lab_files(folder: Path, url: str) -> dict[Path, bytes]:
    files = {
        folder / path.relative_to(_TEMPLATE): path.read_bytes()
        for path in sorted(_TEMPLATE.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
    flake = folder / "flake.nix"
    files[flake] = files[flake].replace(_TEMPLATE_INPUT.encode(), _nix_string(url).encode())
    return files


def _ci_files(
    services: tuple[str, ...], folder: Path, url: str | None, gate: str, runner: tuple[str, ...]
) -> dict[Path, bytes]:
    try:
        arguments = shlex.split(gate)
    except ValueError as error:
        raise InputError(f"--gate: {error}") from None
    pinlab = workflows.git_address(url or _this_pinlab())
    if not url:
        pinlab = pinlab._replace(revision=sources.commit_of(paths.ROOT, "HEAD"))
        click.echo(
            f"lab: warning: CI will fetch pinlab from {pinlab.url}; name another place with --pinlab",
            err=True,
        )
    runs_in = folder.resolve()
    top = next((one for one in (runs_in, *runs_in.parents) if (one / ".git").exists()), runs_in)
    places = {service: workflows.place(service, top) for service in services}
    return {
        file: workflows.text(
            service,
            pinlab,
            runs_in.relative_to(top),
            arguments,
            included=workflows.is_included(file),
            runner=runner,
        ).encode()
        for service, file in places.items()
    }


@click.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--ci",
    "services",
    multiple=True,
    type=click.Choice(workflows.SERVICES),
    help="Write a job that runs `lab gate`, at the top of the repository.",
)
@click.option(
    "--gate", default="", metavar="ARGUMENTS", help="What that job gives `lab gate` after the base."
)
@click.option(
    "--runner",
    multiple=True,
    metavar="LABEL",
    help="A label or tag of that job's runner, such as ubuntu-24.04-arm.",
)
@click.option(
    "--pinlab", "url", metavar="FLAKE", help="Where the flake and CI find pinlab.  [default: this copy]"
)
def command(
    folder: Path | None, services: tuple[str, ...], gate: str, runner: tuple[str, ...], url: str | None
) -> None:
    """Make a lab of your own in DIR, a CI job, or both.

    A lab is a flake with a subject, two variants and a scenario. Inside it, every `lab` command knows its declarations
    beside pinlab's. The job runs in DIR, or without one in this folder.

    \b
    Examples:
      lab init my-lab
      lab init perf --ci gitlab --pinlab git+https://example.org/pinlab
      lab init --ci github --gate '--source mylib=. -- mylib-bench'
    """
    if not services and (gate or runner or not folder):
        raise InputError("give DIR for a lab, or --ci for a CI job; --gate and --runner go with the latter")
    if not folder and not gate and not current_lab():
        raise InputError(
            "outside a lab, say what CI measures, as in --gate '--source mylib=. -- mylib-bench'"
        )
    lab = _lab_files(folder, url or _this_pinlab()) if folder else {}
    jobs = _ci_files(services, folder or Path(), url, gate, runner) if services else {}
    if taken := [str(file.relative_to(folder or "")) for file in lab if file.exists(follow_symlinks=False)]:
        raise InputError(f"{folder} already has {', '.join(taken)}; choose another folder")
    for file in (file for file in jobs if file.exists(follow_symlinks=False)):
        raise InputError(f"{file} exists; move it away to have it written anew")
    try:
        for file, content in (lab | jobs).items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
    if folder:
        click.echo(
            f"Made a lab in {folder}. Its README.org says what is where. There, try: lab run parse-ini"
        )
    for file in jobs:
        hint = f" Add `include: {workflows.GITLAB_INCLUDED}` to .gitlab-ci.yml." * workflows.is_included(file)
        click.echo(f"Wrote {file}.{hint}")
