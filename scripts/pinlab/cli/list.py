"""`lab list`"""

import json
import textwrap

import click

from pinlab.declarations import matrix
from pinlab.declarations.catalogue import Catalogue
from pinlab.roots import roots


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(as_json: bool) -> None:
    """Show the scenarios with their axes, and the variants."""
    catalogue = Catalogue(roots())
    scenarios = {name: catalogue.scenario(name) for name in sorted(catalogue.scenario_folders)}
    axes = {name: matrix.axis_values(scenario, catalogue) for name, scenario in scenarios.items()}
    if as_json:
        listing = {
            "scenarios": {
                name: {"axes": axes[name], "backends": scenario.backends, "description": scenario.description}
                for name, scenario in scenarios.items()
            },
            "variants": {
                name: row.model_dump(include={"subject", "description", "measurement_only"})
                for name, row in catalogue.variants.items()
            },
        }
        print(json.dumps(listing, indent=2))
        return
    for name, scenario in scenarios.items():
        print(f"{name}: {scenario.description}")
        for label, values in [*axes[name].items(), ("back ends", list(map(str, scenario.backends)))]:
            print(
                textwrap.fill(
                    " ".join(values),
                    110,
                    initial_indent=f"  {label:<12} ",
                    subsequent_indent=" " * 15,
                    break_on_hyphens=False,
                )
            )
        print()
    print("Machines, for `lab vm`:")
    for name, machine in catalogue.machines.items():
        print(f"  {name:<12} {machine.description}")
    print("\nVariants:")
    width = max(map(len, catalogue.variants))
    for name, row in catalogue.variants.items():
        print(f"  {name:<{width}}  {row.description}{' (for measurement only)' * row.measurement_only}")
