"""Checks a lab's declarations all at once, where a catalogue checks each as it is asked for."""

from collections.abc import Iterable

from pydantic import Field

from pinlab.architectures import ARCHITECTURES, ArchitectureName
from pinlab.declarations import checking, matrix
from pinlab.declarations.catalogue import Catalogue
from pinlab.declarations.variants import Program
from pinlab.toml_file import read_toml


class SetAdditions(checking.Declaration):
    """A table `[NAME.on.ARCH]` of a set."""

    packages: list[str] = Field(description="They join the set's own, for guests of that architecture.")


class PackageSet(checking.Declaration):
    """A table `[NAME]` in `profiles/pins/sets.toml`."""

    packages: list[str] = Field(description="Debian packages, as NAME or NAME/SUITE.")
    symbols: list[str] = Field(
        default=[], description="Stripped packages whose functions profiles should name."
    )
    on: dict[ArchitectureName, SetAdditions] = Field(default={}, description="By the guest's architecture.")
    on_host: bool = Field(default=False, description="Its programs run on the host, whatever the guest is.")


def check(catalogue: Catalogue, scenarios: Iterable[str]) -> None:
    """Every variant, machine, package set and shared program, and `scenarios` with their own programs."""
    _ = [catalogue.for_guest(arch).variants for arch in ARCHITECTURES], catalogue.machines
    for file in (file for root in catalogue.roots for file in root.glob("profiles/pins/sets.toml")):
        for name, table in read_toml(file).items():
            checking.check(PackageSet, table, f"{file}: set '{name}'")
    programs = [folder / "program.toml" for folder in catalogue.program_folders.values()]
    for name in sorted(scenarios):
        matrix.check(name, catalogue.scenario(name), catalogue)
        programs += sorted(catalogue.scenario_folders[name].glob("*/program.toml"))
    for file in programs:
        checking.check(Program, read_toml(file), str(file))
