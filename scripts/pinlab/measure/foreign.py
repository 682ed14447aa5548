"""Refuses a copied program that the guests cannot run."""

import posixpath
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from pinlab import architectures
from pinlab.errors import InputError


def refuse(command: str, places: Mapping[str, str], guests: Iterable[str]) -> None:
    """`places` are the copies, by their path on the node. Only the command counts, since any other file may be data."""
    on_node = PurePosixPath(posixpath.normpath(posixpath.join("/work", command)))
    for target, place in places.items():
        if "/" not in command or not on_node.is_relative_to(target):
            continue
        if not (file := Path(place, on_node.relative_to(target))).is_file():
            continue
        with file.open("rb") as content:
            built_for = architectures.of_elf(content.read(20))
        if built_for and (guest := next((one for one in guests if one != built_for.name), None)):
            raise InputError(
                f"{command} is a program for {built_for.name}, and the guest is {guest}; "
                f"use --arch {built_for.name}, or have it built with --source"
            )
