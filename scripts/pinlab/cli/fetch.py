"""`lab fetch`."""

import click

from pinlab import paths
from pinlab.architectures import ARCHITECTURES
from pinlab.builders import choice
from pinlab.errors import LabError
from pinlab.pins import lock
from pinlab.upstream.pinning import fetch


@click.command()
@click.option(
    "--arch", "guests", multiple=True, type=click.Choice([*ARCHITECTURES]), help="For such guests too."
)
def command(guests: tuple[str, ...]) -> None:
    """Download every pin and put it in the builder's store. After that the lab works offline.

    Other commands fetch what they need by themselves. This one also replaces damaged downloads.
    """
    documents = lock.for_guests(lock.of_every_lab(), guests)
    files = set(lock.files(documents))
    fetch(files, dropped={})
    if dropped := choice.find(choice.chosen()).seed(documents):
        raise LabError(f"{next(iter(dropped.values()))}\nAll is in the store but {', '.join(dropped)}.")
    size = sum(file.size for file in files) / 1e6
    click.echo(
        f"All {len(files)} pinned files ({size:.0f} MB) are in {paths.cache()} and in the store.", err=True
    )
