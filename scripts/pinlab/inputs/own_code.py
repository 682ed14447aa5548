"""`--source`, `--patch`, `--flags`, `--nix` and `--guix`: variants made on the spot."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from pinlab.builders.workspace import Row, Workspace
from pinlab.closures.package import Package
from pinlab.declarations import user_files
from pinlab.declarations.catalogue import Catalogue, require
from pinlab.declarations.checking import check
from pinlab.declarations.variants import Variant
from pinlab.errors import InputError
from pinlab.inputs import projects, sources
from pinlab.resolver.adhoc import for_builds

_OPTIONS = ("toolchain", "build_folder")
"""Those of a variant's that --flags can set."""
# A compiler's flags whose value may be the next word, and how the two are written as one.
_JOINED = {f"-{letter}": "" for letter in "CDILUl"} | {"-include": "", "-isystem": ""}
_JOINED |= dict.fromkeys(("-gcflags", "-ldflags", "-tags"), "=")

type Rows = Mapping[str, Row]
"""By subject or variant, what to add to its row."""


def _split(option: str, form: str, text: str) -> tuple[str, str]:
    subject, _, value = text.partition("=")
    if not subject or not value:
        raise InputError(f"{option} takes SUBJECT={form}, not '{text}'")
    return subject, value


class Source(NamedTuple):
    subject: str
    folder: Path
    revision: str | None = None
    """None for the working tree."""

    @classmethod
    def parse(cls, text: str) -> Self:
        subject, place = _split("--source", "DIR[@REVISION]", text)
        for end in (len(place), *(at for at, letter in enumerate(place) if letter == "@")):
            if (folder := Path(place[:end]).expanduser()).is_dir():
                return cls(subject, folder.resolve(), place[end + 1 :] if end < len(place) else None)
        raise InputError(f"--source: there is no folder {place}; give DIR or DIR@REVISION")

    def snapshot(self) -> sources.Source:
        if self.revision is None:
            return sources.of_working_tree(self.folder)
        return sources.of_revision(self.folder, self.revision)


class Patch(NamedTuple):
    subject: str
    file: Path

    @classmethod
    def parse(cls, text: str) -> Self:
        subject, name = _split("--patch", "FILE", text)
        if not (file := Path(name).expanduser()).is_file():
            raise InputError(f"--patch: there is no file {name}")
        return cls(subject, file.resolve())


class Flags(NamedTuple):
    subject: str
    words: tuple[str, ...]
    """Even with none, the subject is built from its source."""

    @classmethod
    def parse(cls, text: str) -> Self:
        subject, words = _split("--flags", "FLAGS", text)
        try:
            return cls(subject, tuple(shlex.split(words)))
        except ValueError as error:
            raise InputError(f"--flags {subject}: {error}") from None

    def add_to(self, row: dict[str, Any]) -> None:
        words = iter(self.words)
        for word in words:
            option, equals, value = word.partition("=")
            if equals and option in _OPTIONS:
                check(Variant, {option: value}, f"--flags {self.subject}")
                row[option] = value
            # One dash is the compiler's (-O3, -DNAME); anything else is the recipe's (--enable-x, NAME=1).
            elif word.startswith("-") and not word.startswith("--"):
                value = _JOINED[word] + next(words, "") if word in _JOINED else ""
                row.setdefault("cflags", []).append(word + value)
            else:
                row.setdefault("flags", []).append(word)


class Staged(NamedTuple):
    """A copy of a commit's files."""

    tree: Path
    repository: Path
    commit: str


@dataclass(frozen=True)
class OwnCode:
    sources: tuple[Source, ...] = ()
    patches: tuple[Patch, ...] = ()
    flags: tuple[Flags, ...] = ()
    packages: tuple[Package, ...] = ()
    staged: Staged | None = None
    """Where the lab is read from, if that is a commit's."""

    @classmethod
    def parse(
        cls,
        sources: Sequence[str] = (),
        patches: Sequence[str] = (),
        flags: Sequence[str] = (),
        nix: Sequence[str] = (),
        guix: Sequence[str] = (),
    ) -> Self:
        packages = (
            *(Package.parse("nix", text) for text in nix),
            *(Package.parse("guix", text) for text in guix),
        )
        return cls(
            (*map(Source.parse, sources),),
            (*map(Patch.parse, patches),),
            (*map(Flags.parse, flags),),
            packages,
        )

    @property
    def working_trees(self) -> list[Path]:
        """The folders that another commit can take the place of."""
        folders = [source.folder for source in self.sources if source.revision is None]
        return folders + [one.tree for one in self.packages if one.tree and not one.revision]

    def as_declared(self, package: Package) -> Package:
        """A package that a commit's lab declares is built from that commit, as its repository has it."""
        if not self.staged or not package.place or not package.place.is_relative_to(self.staged.tree):
            return package
        tree, repository, commit = self.staged
        return package.moved(tree, repository).at(repository, commit)

    def take(self, workspace: Workspace, with_git: bool = False) -> tuple[Workspace, Rows]:
        """Copies the sources as they are now. The workspace that is returned knows their commits.

        `with_git` says that builds ask git, whether or not their files show it.
        """
        named: list[Source | Patch | Flags] = [*self.sources, *self.patches, *self.flags]
        rows = {one.subject: dict[str, Any]() for one in named}
        commits = dict[str, Row]()
        for flags in self.flags:
            flags.add_to(rows[flags.subject])
        for source in self.sources:
            if "tree" in (row := rows[source.subject]):
                raise InputError(
                    f"--source names {source.subject} twice; make two runs, and `lab compare` them"
                )
            taken = _take(source, row, workspace.catalogue, with_git)
            if taken.commit:
                commits[source.subject] = {"commit": taken.commit, "modified": taken.modified}
        for subject, file in self.patches:
            user_files.check_patch(file)
            rows[subject].setdefault("patches", []).append(str(file))
        return workspace.adding(subjects=commits), rows


def _take(source: Source, row: dict[str, Any], catalogue: Catalogue, with_git: bool) -> sources.Source:
    """Adds to `row`. A recipe that was written for one subject gets the folder as it is."""
    family = [one for name, one in catalogue.variants.items() if source.subject in (name, one.subject)]
    if any(map(catalogue.has_own_recipe, family)):
        row |= _tree(taken := source.snapshot())
        return taken
    declared = next((one.build_folder for one in family if one.build_folder), None)
    project = projects.take(*source, row.get("build_folder", declared), with_git)
    row |= _tree(project.source)
    if project.build_folder != ".":
        row["build_folder"] = project.build_folder
    if project.git_history:
        row["git_history"] = str(project.git_history)
    return project.source


def _tree(taken: sources.Source) -> dict[str, Any]:
    return {"tree": str(taken.tree), "tree_origin": taken.origin}


def _bases(variants: dict[str, Variant], name: str) -> set[str]:
    return {one for base in variants[name].against for one in (base, *_bases(variants, base))}


def apply(workspace: Workspace, rows: Rows, used: set[str]) -> Workspace:
    """Changes those of the `used` variants that are built from source, or else builds Debian's from source."""
    variants = workspace.catalogue.variants
    used = used.union(*(_bases(variants, name) for name in used & variants.keys()))
    for subject, row in rows.items():
        workspace = workspace.adding(files=[*map(Path, row.get("patches", []))])
        if subject in workspace.variants:
            workspace = workspace.adding(variants={subject: row})
            continue
        for name in _built_from(subject, variants, used):
            workspace = _changed(workspace, name, row)
    for name in sorted(used & variants.keys()):
        workspace = _with_folder(workspace, name)
    for name in (*workspace.variants, *workspace.changes):
        workspace = _with_dependencies(workspace, name)
    return workspace


def _built_from(subject: str, variants: dict[str, Variant], used: set[str]) -> Iterable[str]:
    require("subject", subject, {*variants, *(variant.subject or "" for variant in variants.values())})
    family = [name for name, variant in variants.items() if subject in (name, variant.subject)]
    buildable = [name for name in family if variants[name].source]
    replaceable = [name for name in family if variants[name].from_source]
    if not (changed := used.intersection(buildable) or used.intersection(replaceable)):
        fix = f"choose one with --with or --variant: {', '.join(buildable)}" if buildable else "declare one"
        raise InputError(
            f"no cell of this run builds {subject} from source, so there is nothing to change; {fix}"
        )
    return sorted(changed)


def _changed(workspace: Workspace, name: str, row: Row) -> Workspace:
    known, declared = workspace.changes.get(name, {}), workspace.catalogue.variants[name]
    if "tree" in known and "tree" in row:
        raise InputError(f"--source names two trees for {name}; make two runs, and `lab compare` them")
    joined = {key: known.get(key, []) + one if isinstance(one, list) else one for key, one in row.items()}
    rebuilt = {} if declared.source else {"from_source": declared.from_source}
    return workspace.adding(changes={name: rebuilt | joined})


def _with_folder(workspace: Workspace, name: str) -> Workspace:
    """A variant's own folder is taken as `--source` takes one, so that its record holds no untracked file."""
    variant = workspace.catalogue.variants[name]
    if not variant.folder or "tree" in workspace.changes.get(name, {}):
        return workspace
    if not (folder := variant.folder / (variant.source_folder or "")).is_dir():
        raise InputError(
            f"variant '{name}': there is no folder {folder}; it is relative to the variant's file"
        )
    return workspace.adding(changes={name: _tree(sources.of_working_tree(folder))})


def _with_dependencies(workspace: Workspace, name: str) -> Workspace:
    declared = workspace.catalogue.variants.get(name)
    row = workspace.changes[name] if declared else workspace.variants[name]
    if not (reference := row.get("toolchain") or (declared and declared.toolchain)):
        return workspace
    if "tree" not in row and not (declared and declared.toolchain):
        raise InputError(f"--flags: {name} is no cargo or Go project, and so takes no toolchain")
    if "toolchain" in row:
        workspace = workspace.adding(pins=for_builds([reference], workspace.guests))
    if "tree" not in row:
        return workspace
    from pinlab.upstream import dependencies, toolchains  # Slow to import, and rarely needed.

    toolchain = toolchains.Toolchain.among(reference, workspace.locks)
    build_folder = row.get("build_folder") or (declared and declared.build_folder) or "."
    archive = dependencies.of_working_tree(Path(row["tree"]), build_folder, toolchain)
    fetched = {name: {"dependencies": str(archive)}}
    return workspace.adding(changes=fetched) if declared else workspace.adding(variants=fetched)
