"""Finds the declarations of a lab by listing its folders, and checks what they say of each other."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from pinlab.architectures import ARCHITECTURES, HOST
from pinlab.declarations import user_files
from pinlab.declarations.checking import check
from pinlab.declarations.nodes import Node
from pinlab.declarations.scenarios import Axis, Scenario
from pinlab.declarations.variants import Program, Variant
from pinlab.errors import InputError, unknown
from pinlab.toml_file import read_toml

KERNEL_PREFIX = "linux-"
DEFAULT_KERNEL = "6.12"
_RECIPES = "modules/recipes/subjects"


def require(kind: str, name: str, valid: Iterable[str], place: str = "") -> None:
    if name not in valid:
        raise InputError((f"{place}: " if place else "") + unknown(kind, name, valid))


@dataclass(frozen=True)
class Catalogue:
    """`roots` are folders laid out like pinlab's own. A later one adds to and replaces the earlier."""

    roots: tuple[Path, ...]
    arch: str = HOST.name
    """The guests' architecture, for which `variants` are resolved."""

    def for_guest(self, arch: str) -> "Catalogue":
        return self if arch == self.arch else self._for_other_guests[arch]

    @cached_property
    def _for_other_guests(self) -> dict[str, "Catalogue"]:
        return {arch: Catalogue(self.roots, arch) for arch in ARCHITECTURES}

    def _tables(self, folder: str) -> Iterator[tuple[Path, str, Any]]:
        for root in self.roots:
            seen: dict[str, Path] = {}
            for file in sorted((root / folder).glob("[!.]*.toml")):
                for name, table in read_toml(file).items():
                    if seen.setdefault(name, file) != file:
                        raise InputError(f"{file}: '{name}' is also declared in {seen[name]}; rename one")
                    yield file, name, table

    def _folders(self, parent: str, file: str) -> dict[str, Path]:
        return {
            path.parent.name: path.parent
            for root in self.roots
            for path in sorted((root / parent).glob(f"*/{file}"))
        }

    @cached_property
    def variants(self) -> dict[str, Variant]:
        """With inheritance applied, and patches as whole paths."""
        rows: dict[str, tuple[str, Variant]] = {}
        for file, name, table in self._tables("profiles/variants"):
            place = f"{file}: variant '{name}'"
            row = check(Variant, table, place).for_guest(self.arch)
            row._declared_in = file.parent
            for option, files in (("patches", row.patches), ("fragments", row.fragments)):
                files[:] = (str(file.parent / one) for one in files)
                if missing := [one for one in files if not Path(one).is_file()]:
                    raise InputError(f"{place}: option '{option}': there is no file {missing[0]}")
            for patch in row.patches:
                user_files.check_patch(Path(patch))
            if row.channels:
                row.channels = str(file.parent / row.channels)
            rows[name] = place, row
        for root in self.roots:
            for recipe in (root / _RECIPES).glob("*.sh"):
                user_files.check_recipe(recipe)

        def resolve(name: str, heirs: tuple[str, ...]) -> Variant:
            place, row = rows[name]
            if name in heirs:
                raise InputError(f"{place} inherits from itself: {' -> '.join([*heirs, name])}")
            if row.inherits is None:
                if not row.subject or not (row.source or row.packages or row.nix or row.guix or row.only_on):
                    raise InputError(
                        f"{place} needs 'subject', and 'source', 'packages', 'nix' or 'guix'; or else 'inherits'"
                    )
                return row
            require("variant", row.inherits, rows, f"{place}: option 'inherits'")
            return inherit(resolve(row.inherits, (*heirs, name)), row)

        resolved = {name: resolve(name, ()) for name in sorted(rows)}
        for name, row in resolved.items():
            _check_package(row, rows[name][0])
            if row.counterpart:
                others = [one for one, other in resolved.items() if other.only_on != row.only_on]
                require("variant for another architecture", row.counterpart, others, rows[name][0])
            for base in row.against:
                require("variant", base, resolved, f"{rows[name][0]}: option 'against'")
            for option, programs in (("uses", row.uses), ("programs", row.programs)):
                for program in programs:
                    require("program", program, self.program_folders, f"{rows[name][0]}: option '{option}'")
            if not row.source and (row.against or row.system_wide or row.uses or row.build_folder):
                raise InputError(f"{rows[name][0]} is a binary package; give it a 'source' to build it")
            if not row.source and (row.patches or row.fragments or row.flags or row.cflags):
                raise InputError(
                    f"{rows[name][0]} is a binary package; give it a 'source' to use patches or flags"
                )
            if row.from_source and not row.source:
                built = [
                    one for one, other in resolved.items() if other.subject == row.subject and other.source
                ]
                require(
                    "variant built from source",
                    row.from_source,
                    built,
                    f"{rows[name][0]}: option 'from_source'",
                )
            if row.toolchain and row.kind in (None, "debian"):
                raise InputError(
                    f"{rows[name][0]}: a 'toolchain' needs a 'source' from git, a URL, a crate or a folder"
                )
            if row.recipe and not any((root / f"{_RECIPES}/{row.recipe}.sh").exists() for root in self.roots):
                raise InputError(f"{rows[name][0]}: there is no recipe {_RECIPES}/{row.recipe}.sh")
            if row.fragments and row.subject != "linux":
                raise InputError(f"{rows[name][0]}: only a kernel takes 'fragments'; use 'flags'")
            if row.subject == "linux" and not name.startswith(KERNEL_PREFIX):
                raise InputError(f"{rows[name][0]} is a kernel; name it {KERNEL_PREFIX}{name}")
        try:
            TopologicalSorter({name: row.against for name, row in resolved.items()}).prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
            raise InputError(f"{rows[cycle[0]][0]} is built against itself: {' -> '.join(cycle)}") from None
        return resolved

    def files_of(self, variant: str) -> list[str]:
        """Its patches and fragments, for any guest."""
        rows = [self.for_guest(arch).variants[variant] for arch in ARCHITECTURES]
        return [*dict.fromkeys(file for row in rows for file in (*row.patches, *row.fragments))]

    def has_own_recipe(self, variant: Variant) -> bool:
        """As opposed to one of those that build any project."""
        name = variant.recipe or variant.subject
        return name not in ("generic", "cargo", "go") and any(
            (root / f"{_RECIPES}/{name}.sh").exists() for root in self.roots
        )

    @cached_property
    def kernels(self) -> list[str]:
        return [
            name.removeprefix(KERNEL_PREFIX) for name, row in self.variants.items() if row.subject == "linux"
        ]

    @cached_property
    def machines(self) -> dict[str, Node]:
        return {
            name: check(Node, table, f"{file}: machine '{name}'")
            for file, name, table in self._tables("profiles/machines")
        }

    @cached_property
    def machine_folders(self) -> dict[str, Path]:
        return {name: file.parent for file, name, _ in self._tables("profiles/machines")}

    @cached_property
    def program_folders(self) -> dict[str, Path]:
        return self._folders("modules/programs", "program.toml")

    @cached_property
    def adapters(self) -> list[Program]:
        files = [folder / "program.toml" for folder in self.program_folders.values()]
        programs = {file: check(Program, read_toml(file), str(file)) for file in files}
        seen: dict[tuple[str, str], Path] = {}
        for file, program in programs.items():
            if program.provides and not program.subjects:
                raise InputError(f"{file}: an adapter needs 'subjects'")
            for key in ((program.provides, subject) for subject in program.subjects if program.provides):
                if seen.setdefault(key, file) != file:
                    raise InputError(
                        f"{file}: {key[1]} has an adapter; to replace it, name this folder {seen[key].parent.name}"
                    )
        return [program for program in programs.values() if program.provides]

    def subjects_of(self, axis: Axis) -> list[str]:
        if not axis.interface:
            return axis.subjects
        require("interface", axis.interface, {adapter.provides or "" for adapter in self.adapters})
        return [
            one for adapter in self.adapters if adapter.provides == axis.interface for one in adapter.subjects
        ]

    def lacks(self, subject: str | None, feature: str) -> bool:
        return any(subject in adapter.subjects and feature in adapter.lacks for adapter in self.adapters)

    @cached_property
    def scenario_folders(self) -> dict[str, Path]:
        return self._folders("tests/scenarios", "scenario.toml")

    def scenario(self, name: str) -> Scenario:
        require("scenario", name, self.scenario_folders)
        folder = self.scenario_folders[name]
        file = folder / "scenario.toml"
        scenario = check(Scenario, read_toml(file), str(file))
        programs = self.program_folders | {
            path.parent.name: path.parent for path in folder.glob("*/program.toml")
        }
        for node_name, node in scenario.nodes.items():
            self.check_node(node, f"{file}: node '{node_name}'", programs)
        for link in scenario.links.values():
            link.read_traces(folder)
        return scenario

    def check_node(self, node: Node, place: str, programs: dict[str, Path]) -> None:
        references: list[tuple[str, str, list[str], Iterable[str]]] = [
            ("machine", "machine", [node.machine] if node.machine else [], self.machines),
            ("kernel", "kernel", [node.kernel] if node.kernel else [], self.kernels),
            ("variants", "variant", node.variants, self.variants),
            ("programs", "program", node.programs, programs),
        ]
        for option, kind, names, valid in references:
            for name in names:
                if "@" not in name:
                    require(kind, name, valid, f"{place}: option '{option}'")
        for name in set(node.programs) & set(programs):
            check(Program, read_toml(programs[name] / "program.toml"), str(programs[name] / "program.toml"))


def _check_package(row: Variant, place: str) -> None:
    for option, tool in (("override_inputs", "nix"), ("channels", "guix")):
        if getattr(row, option) and not getattr(row, tool):
            raise InputError(f"{place}: option '{option}' is for a variant that has '{tool}'")
    if tool := "nix" if row.nix else "guix" if row.guix else "":
        if row.subject == "linux":
            raise InputError(f"{place}: a kernel is built from a 'source', and cannot be a '{tool}' package")
        allowed = {
            tool,
            "override_inputs",
            "channels",
            "subject",
            "description",
            "packages",
            "programs",
            "only_on",
            "counterpart",
        }
        for option in sorted(row.model_dump(exclude_defaults=True).keys() - allowed):
            raise InputError(f"{place}: a package is built as its '{tool}' says, so it takes no '{option}'")


def inherit(parent: Variant, child: Variant) -> Variant:
    changes = child.model_dump(exclude_unset=True, exclude={"inherits", "on"})
    changes["counterpart"] = child.counterpart
    heir = parent.model_copy(
        update={
            key: getattr(parent, key) + new if isinstance(new, list) else new for key, new in changes.items()
        }
    )
    if child.source or child.nix or child.guix:
        heir._declared_in = child._declared_in
    return heir
