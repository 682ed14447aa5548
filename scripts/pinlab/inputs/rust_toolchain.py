"""The compiler that a cargo project asks for in `rust-toolchain.toml`."""

import re
from pathlib import Path

from pinlab.errors import InputError
from pinlab.resolver.adhoc import resolve_adhoc
from pinlab.toml_file import read_toml

_REFERENCES = ("cargo", "cargo/trixie-backports")


def _channel(tree: Path, build_folder: str) -> tuple[str, str]:
    """The file that rustup would read, and what it names."""
    for folder in (Path(build_folder), *Path(build_folder).parents):
        for name in ("rust-toolchain", "rust-toolchain.toml"):
            if (file := tree / folder / name).is_file():
                if len(words := file.read_text(encoding="utf-8-sig").split()) == 1 and "[" not in words[0]:
                    return name, words[0]
                return name, str(read_toml(file).get("toolchain", {}).get("channel", "stable"))
    return "", "stable"


def _release(reference: str) -> str:
    [document] = resolve_adhoc([reference], symbols=False).values()
    return document["packages"]["cargo"]["version"]


def _minor(version: str) -> list[str]:
    return re.findall(r"^\d+\.\d+", version)


def choose(subject: str, tree: Path, build_folder: str) -> str:
    """Another release compiles to other code, so only the user may put one in its place."""
    file, channel = _channel(tree, build_folder)
    if channel.partition("-")[0] == "stable":
        return _REFERENCES[0]
    for reference in _REFERENCES:
        if _minor(_release(reference)) == _minor(channel):
            return reference
    offers = " or ".join(
        f"--flags {subject}=toolchain={one} ({_minor(_release(one))[0]})" for one in _REFERENCES
    )
    raise InputError(f"{file} asks for Rust {channel}, which Debian does not have; build with {offers}")
