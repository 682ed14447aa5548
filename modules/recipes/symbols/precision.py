"""Check the recovery against names that are known: those of real debug files, or else hidden exports."""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import elf_file as elf
from linked_image import LinkedImage
from matching import locate
from recover import folder
from roots import Archives, debug_path, stripped_files

FUNCTION_KINDS = (elf.STT_FUNC, elf.STT_GNU_IFUNC, elf.STT_NOTYPE)


def names_by_address(symbols: list[elf.Symbol], image: LinkedImage) -> dict[int, set[str]]:
    names = defaultdict(set)
    for symbol in symbols:
        if symbol.kind in FUNCTION_KINDS and image.code_section_at(symbol.value):
            # glibc calls a function __GI_foo inside its shared object.
            names[symbol.value].add(symbol.name.partition("@")[0].removeprefix("__GI_"))
    return dict(names)


def check(path: Path, image: LinkedImage, archives: Archives, archive: Path, debug: Path) -> None:
    exported = names_by_address(image.exports, image)
    if has_debug_file := debug.exists():
        known = names_by_address(elf.ElfFile(debug.read_bytes()).symbols(elf.SHT_SYMTAB), image)
    else:
        known, image.exports = exported, []
    known_names = set().union(*exported.values())

    right: Counter[str] = Counter()
    wrong = []
    for function, place in locate(image, archives.objects_of(image, archive)).places.items():
        if has_debug_file and place.address in exported:
            continue
        names = {alias.name for alias in function.aliases}
        is_exported = any(a.name in known_names and a.binding != elf.STB_LOCAL for a in function.aliases)
        if names & known.get(place.address, set()):
            right[place.evidence] += 1
        elif has_debug_file or is_exported or place.address in known:
            truth = min(known.get(place.address, {"something else"}))
            wrong.append(f"{function.symbol.name} is {truth} (by {place.evidence})")

    total = len(known.keys() - exported.keys()) if has_debug_file else len(known)
    source = "debug file" if has_debug_file else "hidden exports"
    print(f"{path.name} ({source}): {total} known, {right.total()} right, {len(wrong)} wrong; {dict(right)}")
    for line in wrong:
        print(f"    {line}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=folder)
    parser.add_argument("archive_root", type=folder)
    arguments = parser.parse_args()
    archives = Archives(arguments.archive_root)
    for path, file in stripped_files(arguments.root):
        if (build_id := file.build_id()) and (archive := archives.archive_of(path, file)):
            check(path, LinkedImage(file), archives, archive, debug_path(arguments.root, build_id))


if __name__ == "__main__":
    main()
