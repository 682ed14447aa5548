"""What a shell offers for the names that the declarations hold."""

from collections.abc import Callable, Iterable

import click

from pinlab.declarations import matrix
from pinlab.declarations.catalogue import Catalogue
from pinlab.errors import LabError
from pinlab.roots import roots

type Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def _offering(names: Callable[[Catalogue], Iterable[str]]) -> Completer:
    def complete(_context: click.Context, _parameter: click.Parameter, begun: str) -> list[str]:
        try:
            return sorted({name for name in names(Catalogue(roots())) if name.startswith(begun)})
        except LabError:  # The command itself will say what is wrong.
            return []

    return complete


scenarios = _offering(lambda catalogue: catalogue.scenario_folders)
machines_and_scenarios = _offering(lambda catalogue: [*catalogue.machines, *catalogue.scenario_folders])
variants = _offering(lambda catalogue: catalogue.variants)
axis_values = _offering(
    lambda catalogue: (
        f"{axis}={value}"
        for name in catalogue.scenario_folders
        for axis, values in matrix.axis_values(catalogue.scenario(name), catalogue).items()
        for value in values
    )
)
