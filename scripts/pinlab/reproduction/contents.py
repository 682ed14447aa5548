"""Which files of a lab, or of a path of the user's, go into a record."""

import os
import sys
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pinlab import paths
from pinlab.errors import InputError
from pinlab.runs import sources

# A user's lab may share its folder with a whole project, so only what `lab` reads is taken.
_LAB_PARTS = ("profiles", "modules", "tests/scenarios")


@dataclass
class Contents:
    path: str
    """Which of the names is the lab, or the user's path."""
    files: dict[str, str] = field(default_factory=dict)
    """By name in the archive: where each file, link or empty folder is now."""
    left_out: list[str] = field(default_factory=list)

    def add(self, name: str, place: str, admitted: set[str] | None) -> None:
        """`admitted` holds the names that git does not ignore, or is None to take all."""
        is_folder = os.path.isdir(place) and not os.path.islink(place)
        inside = sorted(set(os.listdir(place)) - {"__pycache__"}) if is_folder else []
        if is_folder and not inside:
            self.files[name] = place
        elif admitted is not None and name not in admitted:
            self.left_out.append(name)
        elif is_folder:
            for entry in inside:
                if entry == ".git" or sources.is_result(f"{place}/{entry}"):
                    self.left_out.append(f"{name}/{entry}")
                else:
                    self.add(f"{name}/{entry}", f"{place}/{entry}", admitted)
        elif os.path.isfile(place) or os.path.islink(place):
            self.files[name] = place


def _admitted(folder: Path, prefix: str, parts: Iterable[str] = ()) -> set[str] | None:
    try:
        listed = sources.unignored(folder, parts)
    except InputError as error:  # Such as a checkout of another user's, which git will not read.
        cause = str(error).partition("\n")[0]
        print(f"lab: warning: the record takes ignored files too, since {cause}", file=sys.stderr)
        return None
    if not listed:
        return None
    names = {prefix}
    for name in (f"{prefix}/{file}" for file in listed):
        while name not in names:
            names.add(name)
            name = os.path.dirname(name)
    return names


def of_path(path: Path, name: str) -> Contents:
    """What the user names is taken even if git ignores it, as it may a program just built."""
    contents = Contents(name)
    contents.add(name, str(path), _admitted(path, name) if path.is_dir() else None)
    return contents


def of_staged_source(tree: Path) -> Contents:
    """`sources` has already chosen its files."""
    contents = Contents("source")
    contents.add("source", str(tree), None)
    return contents


def _pinlab_parts() -> list[str]:
    return ["LICENSE", *tomllib.loads((paths.ROOT / "modules/recipes/lists.toml").read_text())["installed"]]


def of_lab(root: Path, declared: Iterable[str]) -> Contents:
    """`declared` are the patches and fragments that variants name, which may lie anywhere."""
    parts = _pinlab_parts() if root == paths.ROOT else _LAB_PARTS
    # These are relative to a table of this lab. One that is written as an absolute path cannot be moved.
    named = [os.path.normpath(file) for file in declared if file.startswith(f"{root}/profiles/variants/")]
    # Deep enough for every `../` in them. The folders' real names would tell of this machine.
    depth = max((os.path.relpath(file, root).split("/").count("..") for file in named), default=0)
    contents = Contents("/".join(["lab"] * (depth + 1)))
    admitted = _admitted(root, contents.path, parts)
    for part in parts:
        if (root / part).exists():
            contents.add(f"{contents.path}/{part}", str(root / part), admitted)
    _follow_links(contents)
    for file in named:
        name = os.path.normpath(f"{contents.path}/{os.path.relpath(file, root)}")
        if not any(f"{name}/".startswith(f"{ignored}/") for ignored in contents.left_out):
            contents.files[name] = os.path.realpath(file)
    # A lab with no declarations is still a folder.
    contents.files.setdefault(contents.path, str(root))
    return contents


def _follow_links(lab: Contents) -> None:
    """Declarations are read through links, which would lead nowhere on another machine."""
    for name, place in list(lab.files.items()):
        inner = name.removeprefix(f"{lab.path}/")
        declares = inner.startswith("profiles/") or inner.endswith(".toml")
        if os.path.islink(place) and (
            (declares and os.path.isfile(place)) or (inner.count("/") < 3 and os.path.isdir(place))
        ):
            del lab.files[name]
            linked = of_path(Path(place).resolve(), name)
            lab.files |= linked.files
            lab.left_out += linked.left_out
