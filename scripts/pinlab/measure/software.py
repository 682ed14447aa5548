"""The packages and variants on the node of `lab measure`."""

import posixpath
from collections.abc import Mapping, Sequence

from pinlab.builders.workspace import Row, Workspace
from pinlab.declarations.catalogue import KERNEL_PREFIX, require
from pinlab.declarations.variants import Variant
from pinlab.errors import InputError
from pinlab.inputs import new_subjects
from pinlab.inputs.own_code import Rows
from pinlab.measure import variables
from pinlab.pins import lock
from pinlab.pins.lock import Lock, Package
from pinlab.pins.requirements import DEFAULT_SUITE, Ref
from pinlab.resolver.adhoc import for_builds, for_nodes, resolve_adhoc, resolve_source

_ROOT_OF = "shell-"
# What a script's commands need, in a root of another release.
_SHELL = (
    "base-files",
    "base-passwd",
    "bash",
    "coreutils",
    "dash",
    "findutils",
    "grep",
    "gzip",
    "mawk",
    "sed",
    "tar",
)


def _suite(variant: Variant, known: dict[str, Variant]) -> str:
    """Of the libraries that it runs on."""
    if variant.nix or variant.guix:
        return DEFAULT_SUITE
    if not variant.source:
        return Ref.parse(variant.packages[0], "--variant").suite
    return _suite(known[variant.against[0]], known) if variant.against else DEFAULT_SUITE


def _declared_variants(known: dict[str, Variant], asked: Sequence[str], rows: Rows) -> list[str]:
    """Those asked for, and one for each of the lab's subjects that the user's own code changes."""
    names = list(dict.fromkeys(asked))
    for name in names:
        require("variant", name, known, "--variant")
        if known[name].subject == "linux":
            raise InputError(
                f"--variant: {name} is a kernel; use --with kernel={name.removeprefix(KERNEL_PREFIX)}"
            )
        if (first := next(one for one in names if known[one].subject == known[name].subject)) != name:
            raise InputError(
                f"--variant: {first} and {name} are builds of one subject; make two runs, and `lab compare` them"
            )
    for subject in rows:
        family = [name for name, variant in known.items() if subject in (name, variant.subject)]
        if family and known[family[0]].subject not in ("linux", *(known[name].subject for name in names)):
            # Rows that others inherit from are the plainest builds.
            names += sorted(
                (name for name in family if known[name].source), key=lambda n: len(known[n].flags)
            )[:1]
    return names


def _node_with(packages: Sequence[Ref], locks: dict[str, Lock]) -> Row:
    """With the symbols of what all the guests have."""
    by_guest: dict[str, dict[str, Package]] = {}
    for one in locks.values():
        suite, arch, _ = lock.Scope.of(one["suite"])
        by_guest.setdefault(arch, {}).update(
            {f"{name}/{suite}": pin for name, pin in one["packages"].items()}
        )
    named = [
        name for pins in by_guest.values() for name, pin in pins.items() if pin.keys() & {"debug", "static"}
    ]
    symbols = [name for name in dict.fromkeys(named) if all(name in pins for pins in by_guest.values())]
    return {"packages": [*map(str, packages)], "symbols": symbols} if packages else {}


def _rebuild(workspace: Workspace, package: Ref) -> tuple[Workspace, str]:
    """A variant that is built from the package's source, and so has symbols."""
    if package.suite != DEFAULT_SUITE:
        raise InputError(
            f"--rebuild builds for {DEFAULT_SUITE}; for {package}, declare a variant with its source"
        )
    binaries = for_nodes([package.name], workspace.guests)
    source, needs = resolve_source(binaries[0]["packages"][package.name])
    [subject] = source["sources"]
    row = {"subject": subject, "source": subject, "recipe": "generic", "system_wide": True}
    row |= {"packages": [package.name], "build_packages": needs}
    pins, name = [*binaries, source, *for_builds(needs, workspace.guests)], f"{subject}-rebuilt"
    return workspace.adding(variants={name: row}, pins=pins), name


def _with_root(workspace: Workspace, suite: str) -> tuple[Workspace, str]:
    shell, name = [f"{one}/{suite}" for one in _SHELL], _ROOT_OF + suite
    pins = for_nodes(shell, workspace.guests)
    return workspace.adding(sets={name: {"packages": shell}}, fallback_pins=pins), name


def _source_of(pin: Package) -> str:
    return posixpath.basename(posixpath.dirname(pin["path"]))


def _refuse_other_builds(
    workspace: Workspace, name: str, suite: str, packages: Sequence[Ref], locks: dict[str, Lock]
) -> None:
    """A program of one release never loads the libraries of another."""
    if (variant := workspace.catalogue.variants[name]).source:
        sources = {variant.source.partition("/")[0], variant.subject}
    else:
        own = {Ref.parse(reference, name).name for reference in variant.packages}
        sources = {
            _source_of(pin)
            for one in lock.of_labs(workspace.catalogue.roots)
            if lock.Scope.of(one["suite"]).suite == suite
            for package, pin in one["packages"].items()
            if package in own
        }
    for package in (package for package in packages if package.suite != suite):
        pins = locks[str(lock.Scope(package.suite, workspace.guests[0]))]["packages"]
        for needed in pins[package.name]["depends"]:
            if _source_of(pins[needed]) in sources:
                raise InputError(
                    f"--package {package} runs on its release's {needed}, not on variant {name}; "
                    f"name {package.name}/{suite}"
                )


def _with_own_subjects(
    workspace: Workspace, trees: Rows, against: list[str], suite: str, packages: Sequence[Ref]
) -> Workspace:
    """Each is built for the release `suite`, against those variants and the subjects before it."""
    if suite != DEFAULT_SUITE and not against:
        against, headers = [f"libc-{suite}"], [f"libc6-dev/{suite}"]
        row = {"subject": "libc", "packages": [f"libc6/{suite}"], "dev_packages": headers}
        pins = for_nodes(headers, workspace.guests)
        workspace = workspace.adding(variants={against[0]: row}, fallback_pins=pins)
    usable = [str(one) for one in packages if one.suite in (suite, DEFAULT_SUITE)]
    return new_subjects.declare(workspace, trees, against, usable)


def install(
    workspace: Workspace,
    packages: Sequence[str],
    variants: Sequence[str],
    rebuilt: Sequence[str],
    rows: Rows,
    backend: str,
) -> tuple[Workspace, Row]:
    """With the node's options. The command runs on the variants, and else on the release of the first package."""
    known = workspace.catalogue.variants
    parsed = [Ref.parse(reference, "--package") for reference in packages]
    names = _declared_variants(known, variants, rows)
    suites = {name: _suite(known[name], known) for name in names}
    libraries = [name for name in names if known[name].source or known[name].dev_packages]
    trees = new_subjects.trees_among(workspace, rows)
    locks = resolve_adhoc(map(str, parsed), architectures=workspace.guests)
    workspace, node = workspace.adding(pins=locks.values()), dict(_node_with(parsed, locks))
    first = parsed[0].suite if parsed else DEFAULT_SUITE

    if trees:
        if len(targets := {suites[name] for name in libraries}) > 1:
            raise InputError(
                f"--source: a program is built for one release, but the variants {', '.join(libraries)} "
                f"are of {' and '.join(sorted(targets))}; leave one out"
            )
        workspace = _with_own_subjects(
            workspace, trees, libraries, targets.pop() if targets else first, parsed
        )
    else:
        for name in (name for name in libraries if known[name].dev_packages):
            _refuse_other_builds(workspace, name, suites[name], parsed, locks)
        if libraries and not parsed:
            # A copied program takes its libraries from the root.
            first = suites[libraries[0]]
    if first != DEFAULT_SUITE and DEFAULT_SUITE not in suites.values() and backend != "vm":
        workspace, node["root"] = _with_root(workspace, first)
    built = [
        name
        for name in names
        if known[name].source or (known[name].from_source and rows.keys() & {name, known[name].subject})
    ]
    workspace = workspace.adding(changes={name: {"system_wide": True} for name in built})
    names += trees
    for reference in rebuilt:
        workspace, name = _rebuild(workspace, Ref.parse(reference, "--rebuild"))
        names.append(name)
    return workspace, node | {"variants": [*dict.fromkeys(names)]}


def with_locales(workspace: Workspace, node: Row, environment: Mapping[str, str]) -> tuple[Workspace, Row]:
    """They are of the root's release, since every libc looks for them in the root."""
    suite = node.get("root", DEFAULT_SUITE).removeprefix(_ROOT_OF)
    if not (wanted := [f"{name}/{suite}" for name in variables.packages(environment, "root" not in node)]):
        return workspace, node
    pins = for_nodes(wanted, workspace.guests)
    return workspace.adding(fallback_pins=pins), {**node, "packages": [*node.get("packages", []), *wanted]}
