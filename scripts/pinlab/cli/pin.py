"""`lab pin`."""

import os

import click

from pinlab import paths
from pinlab.architectures import ARCHITECTURES
from pinlab.declarations import whole_lab
from pinlab.declarations.catalogue import Catalogue
from pinlab.downloads.mirror import Mirrors
from pinlab.errors import InputError, LabError
from pinlab.pins.check import disagreements
from pinlab.resolver.adhoc import forget_adhoc
from pinlab.resolver.archive import Archive
from pinlab.resolver.update import Move, update
from pinlab.roots import current_lab, roots
from pinlab.upstream import pinning


@click.command()
@click.option("--refresh", is_flag=True, help="Also replace the pins that the mirror has dropped.")
@click.option("--update", "update_all", is_flag=True, help="Move every pin to its current version.")
@click.option("--check", is_flag=True, help="Only check, offline, that locks and declarations agree.")
@click.option(
    "--arch",
    "added",
    multiple=True,
    type=click.Choice([*ARCHITECTURES]),
    help="Pin for this architecture too, from now on.",
)
def command(refresh: bool, update_all: bool, check: bool, added: tuple[str, ...]) -> None:
    """Lock the packages, sources and dependencies that the declarations name.

    Keeps the pins that exist, adds what is missing and drops what nothing wants. Inside a lab of your own,
    only that lab's locks are written.

    \b
    Examples:
      lab pin
      lab pin --arch aarch64
      lab pin --check
    """
    if refresh + update_all + check > 1:
        raise InputError("give only one of --refresh, --update and --check")
    root = current_lab() or paths.ROOT
    base = roots()[: roots().index(root)]
    catalogue = Catalogue((*base, root))
    whole_lab.check(catalogue, catalogue.scenario_folders)
    if check:
        if problems := [*disagreements(root, base, added), *pinning.disagreements(catalogue.roots)]:
            raise LabError("\n  ".join(["the locks are out of date; run `lab pin`", *problems]))
        click.echo("The locks match the declarations.", err=True)
        return
    # Nix makes what it installs read-only, which root does not notice.
    if not (os.access(root, os.W_OK) and root.stat().st_mode & 0o222):
        raise InputError(f"{root} is read-only; run this inside a lab of your own, which `lab init` makes")
    move: Move = "all" if update_all else "dropped" if refresh else "none"
    archive = Archive(Mirrors.find(), fresh=move != "none")
    changes, no_symbols = update(root, archive, move, base, added)
    changes += pinning.update(catalogue.roots, move=update_all)
    if move != "none":
        forget_adhoc()
    click.echo("\n".join(changes) or "No pin was added, moved or dropped.")
    if no_symbols:
        cause = "Debian has none for the pinned version"
        if archive.lacks_debug_archive:
            cause = "the mirror does not serve Debian's debug archive"
        click.echo(f"lab: warning: no debug symbols for {', '.join(no_symbols)}: {cause}", err=True)
