"""`lab list`"""

import json
import textwrap

import click

from pinlab.cli import _completion
from pinlab.declarations import matrix
from pinlab.declarations.catalogue import Catalogue
from pinlab.roots import roots

_COLUMNS = 110


def _print_rows(rows: dict[str, str], *, cut: bool = False) -> None:
    width = max(map(len, rows))
    wrapper = textwrap.TextWrapper(
        _COLUMNS, break_on_hyphens=False, max_lines=1 if cut else None, placeholder=" …"
    )
    wrapper.subsequent_indent = " " * (width + 4)
    for name, text in rows.items():
        wrapper.initial_indent = f"  {name:<{width}}  "
        print(wrapper.fill(text) or f"  {name}")


def _print_scenario(catalogue: Catalogue, name: str) -> None:
    scenario = catalogue.scenario(name)
    print(textwrap.fill(f"{name}: {scenario.description}", _COLUMNS))
    rows = {axis: " ".join(values) for axis, values in matrix.axis_values(scenario, catalogue).items()}
    settings = " ".join(
        f"{key}={json.dumps(value)}" for key, value in scenario.common_settings("quick").items()
    )
    more = {"back ends": " ".join(scenario.backends), "nodes": " ".join(scenario.nodes), "--set": settings}
    _print_rows(rows | {label: text for label, text in more.items() if text})


def _as_json(catalogue: Catalogue, names: list[str]) -> str:
    scenarios = {name: catalogue.scenario(name) for name in names}
    listing = {
        "scenarios": {
            name: {
                "axes": matrix.axis_values(one, catalogue),
                "backends": one.backends,
                "description": one.description,
            }
            for name, one in scenarios.items()
        },
        "variants": {
            name: row.model_dump(include={"subject", "description", "measurement_only"})
            for name, row in catalogue.variants.items()
        },
    }
    return json.dumps(listing, indent=2)


@click.command()
@click.argument("names", nargs=-1, metavar="[SCENARIO]...", shell_complete=_completion.scenarios)
@click.option("--variants", is_flag=True, help="Show the variants, and the machines of `lab vm`.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with axes and variants.")
def command(names: tuple[str, ...], variants: bool, as_json: bool) -> None:
    """Show the scenarios, or the axes and settings of those that are named."""
    catalogue = Catalogue(roots())
    if as_json:
        print(_as_json(catalogue, [*names] or sorted(catalogue.scenario_folders)))
        return
    for name in names:
        _print_scenario(catalogue, name)
    if variants:
        print("Variants:")
        weak = " (for measurement only)"
        _print_rows(
            {n: f"{row.description}{weak * row.measurement_only}" for n, row in catalogue.variants.items()}
        )
        print("\nMachines, for `lab vm`:")
        _print_rows({name: machine.description or "" for name, machine in catalogue.machines.items()})
    elif not names:
        _print_rows(
            {n: catalogue.scenario(n).description for n in sorted(catalogue.scenario_folders)}, cut=True
        )
        print("\n`lab list SCENARIO` shows its axes, and `lab list --variants` the builds and machines.")
