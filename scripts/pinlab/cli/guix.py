"""`lab guix`."""

import os
import signal

import click

from pinlab.builders import passing_through
from pinlab.builders.guix import Guix
from pinlab.host import cache_use

# These never look for a pin in the store.
_WITHOUT_PINS = ("--version", "--help", "help", "describe", "gc", "hash", "search", "show", "style")


@click.command(
    context_settings={
        "ignore_unknown_options": True,
        "allow_interspersed_args": False,
        "help_option_names": [],
    }
)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(arguments: tuple[str, ...]) -> None:
    """Run `guix ARGUMENTS` with every pin in its store: your own Guix, else the pinned one."""
    cache_use.hand_over_to_builder()
    guix = Guix.find()
    if arguments and arguments[0] not in _WITHOUT_PINS:
        passing_through.prepare_guix(guix, arguments)
    # Python ignores SIGPIPE, and Guix would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    line = guix.command(*arguments)
    os.execv(line[0], line)
