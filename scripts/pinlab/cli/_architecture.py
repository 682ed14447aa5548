"""`--arch`, which is short for `--with arch=`."""

from collections.abc import Sequence

import click

from pinlab.architectures import ARCHITECTURES, AXIS
from pinlab.errors import InputError

option = click.option(
    "--arch",
    type=click.Choice([*ARCHITECTURES]),
    help="The guests' architecture.  [default: this machine's]",
)


def among(with_: Sequence[str], arch: str | None) -> tuple[str, ...]:
    if arch and any(one.partition("=")[0].strip() == AXIS for one in with_):
        raise InputError(f"give either --arch or --with {AXIS}=")
    return (*with_, *([f"{AXIS}={arch}"] if arch else []))
