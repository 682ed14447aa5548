"""Finds the stripped files of one root, and their static archives in another."""

import re
from collections.abc import Iterator
from pathlib import Path

import elf_file as elf
from linked_image import LinkedImage
from matching import linked_objects
from object_code import ObjectCode
from static_archive import StaticArchive, is_archive

DT_NEEDED, DT_SONAME = 1, 14


def _regular_files(root: Path) -> list[Path]:
    # A link may be absolute, and so lead out of the root.
    paths = (folder / name for folder, _, names in root.walk() for name in names)
    return sorted(path for path in paths if not path.is_symlink() and path.is_file())


def debug_path(root: Path, build_id: str) -> Path:
    return root / "usr/lib/debug/.build-id" / build_id[:2] / f"{build_id[2:]}.debug"


def stripped_files(root: Path) -> Iterator[tuple[Path, elf.ElfFile]]:
    for path in _regular_files(root):
        with path.open("rb") as stream:
            if path.suffix == ".debug" or not elf.is_known_elf(stream.read(elf.HEADER.size)):
                continue
        try:
            file = elf.ElfFile(path.read_bytes())
        except elf.DamagedFileError:
            continue
        if file.header.kind in (elf.ET_EXEC, elf.ET_DYN) and not file.sections_of(elf.SHT_SYMTAB):
            yield path, file


class Archives:
    def __init__(self, root: Path) -> None:
        self._paths = {p.name: p for p in _regular_files(root) if p.suffix == ".a" and is_archive(p)}

    def _named_after(self, name: str) -> Path | None:
        """libfoo.a goes with libfoo.so.1, libfoo-1.2.so and the program foo."""
        stem = "lib" + re.sub(r"\.so(\.|$).*", "", name).removeprefix("lib")
        return self._paths.get(f"{stem}.a") or self._paths.get(re.sub(r"-[\d.]+$", "", stem) + ".a")

    def archive_of(self, path: Path, file: elf.ElfFile) -> Path | None:
        own = self._named_after(next(iter(file.dynamic_strings(DT_SONAME)), path.name))
        # A program that loads its namesake does not contain it.
        return None if own in map(self._named_after, file.dynamic_strings(DT_NEEDED)) else own

    def objects_of(self, image: LinkedImage, own: Path) -> list[ObjectCode]:
        needed = filter(None, map(self._named_after, image.file.dynamic_strings(DT_NEEDED)))
        return linked_objects(image, StaticArchive(own), map(StaticArchive, needed))
