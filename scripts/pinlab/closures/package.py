"""What `--nix` and `--guix` name."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self
from urllib.parse import parse_qsl, unquote

from pinlab.architectures import HOST
from pinlab.errors import InputError
from pinlab.results.symbols import STORE_ITEM

type Tool = Literal["nix", "guix"]
type Pairs = tuple[tuple[str, str], ...]

_SUBJECT = re.compile(r"([A-Za-z0-9][A-Za-z0-9._+-]{0,59})=")
_FLAKE = re.compile(r"(path:|git\+file:(?://)?)?([^?#^]*)(?:\?([^#^]*))?(.*)", re.DOTALL)
_MOST_LINKS = 40


@dataclass(frozen=True)
class Package:
    tool: Tool
    kind: Literal["item", "name", "flake", "file"]
    """A name is what only the tool can find: a flake from elsewhere, or a package of Guix's."""
    text: str
    """What the tool is given in `folder`."""
    folder: Path
    subject: str | None = None
    place: Path | None = None
    """A local flake's folder, or the file. Another commit has another version of it."""
    link: Path | None = None
    """What led to a store item."""
    selector: str = ""
    """`#ATTRIBUTE^OUTPUTS` or `:OUTPUT`."""
    query: Pairs = ()
    overrides: Pairs = ()
    """By input of a flake, the reference to use."""
    channels: Path | None = None
    revision: tuple[Path, str] | None = None
    """A repository and its commit. None for the working tree."""
    guest: str = HOST.name
    """The architecture that it is to run on."""

    @classmethod
    def parse(cls, tool: Tool, text: str) -> Self:
        """`[SUBJECT=]PACKAGE`, from the command line."""
        subject, rest = split_subject(text)
        return replace(cls.of(tool, rest, Path.cwd(), f"--{tool}"), subject=subject)

    @classmethod
    def of(cls, tool: Tool, text: str, folder: Path, where: str) -> Self:
        """`where` is for errors."""
        if not text or text.startswith("-"):
            example = ".#bench" if tool == "nix" else "guix.scm"
            raise InputError(f"{where} takes a package, such as {example}, not '{text}'")
        text = os.path.expanduser(text)
        if (os.path.isabs(text) or not STORE_ITEM.match(str(folder))) and (
            item := _store_item(folder / text)
        ):
            if item.startswith("/gnu/" if tool == "nix" else "/nix/"):
                raise InputError(
                    f"{where}: {item} is not {tool}'s; use {'guix' if tool == 'nix' else 'nix'} for it"
                )
            return cls(tool, "item", item, folder, link=None if STORE_ITEM.match(text) else folder / text)
        return (cls._of_nix if tool == "nix" else cls._of_guix)(text, folder, where)

    @classmethod
    def _of_nix(cls, text: str, folder: Path, where: str) -> Self:
        found = _FLAKE.fullmatch(text)
        assert found
        scheme, path, query, selector = found[1], found[2], dict(parse_qsl(found[3] or "")), found[4]
        # To Nix, a bare `nixpkgs` is the registry's even if there is such a folder.
        local = scheme or path.startswith((".", "/")) or (path.endswith(".nix") and ":" not in path)
        if not local or query.keys() & {"rev", "ref"} or STORE_ITEM.match(path):
            return cls("nix", "name", text, folder, selector=selector)
        place = (folder / (unquote(path) if scheme else path) / query.pop("dir", "")).resolve()
        if not place.exists():
            raise InputError(f"{where}: there is no {place}")
        if place.name == "flake.nix":
            place, text = place.parent, text.replace(path, str(place.parent), 1)
        if (place / "default.nix").exists() and not (place / "flake.nix").exists():
            place /= "default.nix"
        if place.is_file():
            return cls("nix", "file", text, folder, place=place, selector=selector)
        for flake in (place, *place.parents):
            if (flake / "flake.nix").exists():
                return cls(
                    "nix", "flake", text, folder, place=flake, selector=selector, query=(*query.items(),)
                )
            if (flake / ".git").exists():
                break
        raise InputError(
            f"{where}: {place} has no flake.nix and no default.nix; for other projects, use --source"
        )

    @classmethod
    def _of_guix(cls, text: str, folder: Path, where: str) -> Self:
        name, colon, output = (text, "", "") if (folder / text).exists() else text.partition(":")
        if (file := (folder / name).resolve()).is_dir() and name.startswith((".", "/")):
            file /= "guix.scm"
        if file.is_file() and (file.suffix in (".scm", ".json") or "/" in name):
            return cls("guix", "file", name, folder, place=file, selector=colon + output)
        if "/" in name or name.startswith(".") or name.endswith(".scm"):
            raise InputError(f"{where}: there is no file {file}")
        return cls("guix", "name", name, folder, selector=colon + output)

    @property
    def tree(self) -> Path | None:
        """The folder that it is built from."""
        return self.place.parent if self.place and self.kind == "file" else self.place

    def at(self, repository: Path, commit: str) -> Self:
        return replace(self, revision=(repository, commit))

    def moved(self, old: Path, new: Path) -> Self:
        """As the folder `new` has what is in `old`."""

        def there(path: Path) -> Path:
            return new / path.relative_to(old) if path.is_relative_to(old) else path

        folder = there(self.folder) if there(self.folder).is_dir() else new
        place, channels = (one and there(one) for one in (self.place, self.channels))
        return replace(self, folder=folder, place=place, channels=channels)

    def __str__(self) -> str:
        """With no path of this machine."""
        if self.place:
            return self.place.name + self.selector
        return published(self.text) + (self.selector if self.tool == "guix" else "")


def split_subject(text: str) -> tuple[str | None, str]:
    """A flake reference has a `?` before any `=` of its own."""
    return (found[1], text[found.end() :]) if (found := _SUBJECT.match(text)) else (None, text)


def published(reference: str) -> str:
    """A flake reference without this machine's folders, and without credentials."""
    reference = re.sub(r"(?<=://)(?!git@)[^/@]*@", "", reference)
    if STORE_ITEM.match(reference):
        return reference
    return re.sub(r"^(path:|(?:\w+\+)?file:)/[^?#]*/(?=[^/?#])", r"\1", reference)


def _store_item(path: Path) -> str | None:
    """The one that `path` is in, or links to. The link may lead nowhere, since the pinned stores lie elsewhere."""
    for _ in range(_MOST_LINKS):
        if any(letter in path.name for letter in "#?^"):
            return None
        if item := STORE_ITEM.match(str(path)):
            return re.sub(r".+(?=/(nix|gnu)/store/)", "", item[0])
        link = next((one for one in (*reversed(path.parents), path) if one.is_symlink()), None)
        if not link:
            return None
        path = Path(os.path.normpath(link.parent / link.readlink() / path.relative_to(link)))
    return None
