"""`lab init`"""

import json
import shutil
from pathlib import Path
from urllib.parse import quote

import click

from pinlab import paths
from pinlab.errors import InputError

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


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--pinlab", "url", metavar="FLAKE", help="Where the new flake finds pinlab.  [default: this copy]"
)
def command(folder: Path, url: str | None) -> None:
    """Make a lab of your own: a flake with a subject, two variants, a scenario and a CI gate.

    Inside that folder, every `lab` command knows its declarations beside pinlab's.

    \b
    Examples:
      lab init my-lab
      lab init perf --pinlab git+file:///srv/git/pinlab
    """
    files = sorted(
        path.relative_to(_TEMPLATE)
        for path in _TEMPLATE.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    )
    if taken := [str(file) for file in files if (folder / file).exists(follow_symlinks=False)]:
        raise InputError(f"{folder} already has {', '.join(taken)}; choose another folder")
    try:
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(_TEMPLATE / file, folder / file)
        (folder / "gate").chmod(0o755)
        flake = folder / "flake.nix"
        flake.write_text(flake.read_text().replace(_TEMPLATE_INPUT, _nix_string(url or _this_pinlab())))
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
    click.echo(f"Made a lab in {folder}. Its README.org says what is where. There, try: lab run parse-ini")
