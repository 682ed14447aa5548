"""`lab nix`."""

import os
import signal

import click

from pinlab.host.nix import Nix
from pinlab.pins import lock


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
    nix = Nix.find()
    if arguments and arguments[0] not in ("--version", "--help", "help"):
        nix.seed(lock.read_all().values())
    # Python ignores SIGPIPE, and Nix would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    line = nix.command("nix", *arguments)
    os.execve(line[0], line, nix.environment)
