"""`lab nix`."""

import os
import signal

import click

from pinlab.builders import passing_through, store_view
from pinlab.builders.nix import Nix
from pinlab.errors import LabError
from pinlab.host import cache_use


@click.command(
    context_settings={
        "ignore_unknown_options": True,
        "allow_interspersed_args": False,
        "help_option_names": [],
    }
)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(arguments: tuple[str, ...]) -> None:
    """Run `nix ARGUMENTS` with every pin in its store: your own Nix, else the pinned one."""
    cache_use.hand_over_to_builder()
    nix = Nix.find()
    if arguments and arguments[0] not in ("--version", "--help", "help"):
        passing_through.prepare_nix(nix, arguments)
    reads_the_store = not {"run", "shell", "develop", "profile"}.isdisjoint(arguments)
    if reads_the_store and not os.path.exists(nix.store_dir) and nix.sandboxed:
        try:
            store_view.enter(nix.real_path(nix.store_dir), nix.store_dir, nix.installation.state)
        except OSError as error:
            raise LabError(f"cannot make a root that holds {nix.store_dir}: {error}") from None
    # Python ignores SIGPIPE, and Nix would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    line = nix.command("nix", *arguments)
    os.execve(line[0], line, nix.environment)
