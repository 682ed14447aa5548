"""`--source`, `--patch` and `--flags`: variants made on the spot."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pinlab.builders.workspace import Workspace
from pinlab.declarations import user_files
from pinlab.declarations.catalogue import require
from pinlab.declarations.checking import check
from pinlab.declarations.variants import Variant
from pinlab.errors import InputError
from pinlab.inputs import sources
from pinlab.pins import lock
from pinlab.resolver.adhoc import resolve_adhoc

_TOOLCHAIN = "toolchain="


def _pairs(option: str, form: str, texts: Sequence[str]) -> Iterable[tuple[str, str]]:
    for text in texts:
        subject, _, value = text.partition("=")
        if not subject or not value:
            raise InputError(f"{option} takes SUBJECT={form}, not '{text}'")
        yield subject, value


@dataclass(frozen=True)
class OwnCode:
    sources: Sequence[str] = ()
    patches: Sequence[str] = ()
    flags: Sequence[str] = ()

    def rows(self, workspace: Workspace) -> dict[str, dict[str, Any]]:
        """By subject or variant, what to add to its row. `workspace` learns the commits."""
        rows: dict[str, dict[str, Any]] = {}
        for subject, value in _pairs("--source", "DIR[@REVISION]", self.sources):
            if subject in rows:
                raise InputError(f"--source names {subject} twice; make two runs, and `lab compare` them")
            source = sources.take(value)
            rows[subject] = {"tree": str(source.tree), "tree_origin": source.origin}
            if source.commit:
                workspace.subjects[subject] = {"commit": source.commit, "modified": source.modified}
        for subject, value in _pairs("--patch", "FILE", self.patches):
            if not (file := Path(value).expanduser()).is_file():
                raise InputError(f"--patch: there is no file {value}")
            user_files.check_patch(file)
            rows.setdefault(subject, {}).setdefault("patches", []).append(str(file.resolve()))
        for subject, value in _pairs("--flags", "FLAGS", self.flags):
            try:
                words = shlex.split(value)
            except ValueError as error:
                raise InputError(f"--flags {subject}: {error}") from None
            for word in words:
                if word.startswith(_TOOLCHAIN):
                    row = {"toolchain": word.removeprefix(_TOOLCHAIN)}
                    check(Variant, row, f"--flags {subject}")
                    rows.setdefault(subject, {}).update(row)
                    continue
                # One dash is the compiler's (-O3, -DNAME); anything else is the recipe's (--enable-x, NAME=1).
                kind = "cflags" if word.startswith("-") and not word.startswith("--") else "flags"
                rows.setdefault(subject, {}).setdefault(kind, []).append(word)
        return rows


def _bases(variants: dict[str, Variant], name: str) -> set[str]:
    return {one for base in variants[name].against for one in (base, *_bases(variants, base))}


def apply(workspace: Workspace, rows: dict[str, dict[str, Any]], used: set[str]) -> None:
    """Changes those of the `used` variants that are built from source, or else builds Debian's from source."""
    variants = workspace.catalogue.variants
    used = used.union(*(_bases(variants, name) for name in used & variants.keys()))
    for subject, row in rows.items():
        workspace.files += map(Path, row.get("patches", []))
        if subject in workspace.variants:
            workspace.variants[subject] |= row
            continue
        require("subject", subject, {*variants, *(variant.subject or "" for variant in variants.values())})
        family = [name for name, variant in variants.items() if subject in (name, variant.subject)]
        buildable = [name for name in family if variants[name].source]
        replaceable = [name for name in family if variants[name].from_source]
        if not (changed := used.intersection(buildable) or used.intersection(replaceable)):
            fix = (
                f"choose one with --with or --variant: {', '.join(buildable)}" if buildable else "declare one"
            )
            raise InputError(
                f"no cell of this run builds {subject} from source, so there is nothing to change; {fix}"
            )
        for name in changed:
            known = workspace.changes.setdefault(name, {})
            if not variants[name].source:
                known["from_source"] = variants[name].from_source
            if "tree" in known and "tree" in row:
                raise InputError(
                    f"--source names two trees for {name}; make two runs, and `lab compare` them"
                )
            known |= {
                key: known.get(key, []) + value if isinstance(value, list) else value
                for key, value in row.items()
            }
    for name in sorted(used & variants.keys()):
        _stage_folder(workspace, name)
    for name in (*workspace.variants, *workspace.changes):
        _stage_dependencies(workspace, name)


def _stage_folder(workspace: Workspace, name: str) -> None:
    """A variant's own folder is taken as `--source` takes one, so that its record holds no untracked file."""
    variant = workspace.catalogue.variants[name]
    if variant.folder and "tree" not in workspace.changes.get(name, {}):
        if not (folder := variant.folder / (variant.source_folder or "")).is_dir():
            raise InputError(
                f"variant '{name}': there is no folder {folder}; it is relative to the variant's file"
            )
        source = sources.of_working_tree(folder)
        workspace.changes.setdefault(name, {}).update(tree=str(source.tree), tree_origin=source.origin)


def _stage_dependencies(workspace: Workspace, name: str) -> None:
    declared = workspace.catalogue.variants.get(name)
    row = workspace.changes[name] if declared else workspace.variants[name]
    if not (reference := row.get("toolchain") or (declared and declared.toolchain)):
        return
    if "tree" not in row and not (declared and declared.toolchain):
        raise InputError(f"--flags: {name} is no cargo or Go project, and so takes no toolchain")
    if "toolchain" in row:
        workspace.pins += resolve_adhoc([reference], symbols=False).values()
    if "tree" in row:
        from pinlab.upstream import dependencies, toolchains  # Slow to import, and rarely needed.

        toolchain = toolchains.Toolchain.among(reference, [*lock.of_every_lab(), *workspace.pins])
        row["dependencies"] = str(dependencies.of_working_tree(Path(row["tree"]), toolchain))
