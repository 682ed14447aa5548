"""Finds the functions of static archives in a stripped image, by the strongest evidence first."""

from collections.abc import Iterable

import elf_file as elf
import evidence
from linked_image import LinkedImage
from object_code import Function, ObjectCode
from placement import Placement
from resemblance import resembling_neighbours
from static_archive import StaticArchive

SEARCHES = {
    "bytes": evidence.same_bytes_in_a_frame,
    "section": evidence.whole_sections,
    "resemblance": resembling_neighbours,
}


def linked_objects(
    image: LinkedImage, own: StaticArchive, needed: Iterable[StaticArchive]
) -> list[ObjectCode]:
    """The library's own objects, and those of its dependencies that it uses without importing them.

    libssl.so has private copies of some of libcrypto's objects, which libssl.a leaves to libcrypto.a.
    """
    objects = [ObjectCode(member) for member in own.members() if elf.is_known_elf(member)]
    providers = {
        name: member for archive in needed for name, member in archive.members_by_definition().items()
    }
    known = image.imports.union(*(code.defined for code in objects))
    for code in objects:  # Grows meanwhile.
        for name in sorted(code.undefined):
            if name not in known and elf.is_known_elf(providers.get(name, b"")):
                objects.append(ObjectCode(providers[name]))
                known |= objects[-1].defined
    return objects


def _spread(placement: Placement, placed: list[Function]) -> None:
    """Follow calls for as long as they lead anywhere, then step to neighbours, and so on."""
    anchors = []
    while placed:
        anchors += placed
        placed = placement.accept(evidence.call_targets(placement, placed), "call")
        if not placed:
            placed = placement.accept(evidence.neighbours(placement, anchors), "neighbour")
            anchors = []


def locate(image: LinkedImage, objects: list[ObjectCode]) -> Placement:
    placement = Placement(image, [section for code in objects for section in code.sections.values()])
    placed = placement.accept(evidence.exported_names(placement), "export")
    while True:
        _spread(placement, placed)
        for name, search in SEARCHES.items():
            if placed := placement.accept(search(placement), name):
                break
        else:
            return placement


def recovered_symbols(placement: Placement) -> list[elf.Symbol]:
    """A symbol for each placed function that the image does not export."""
    exported = {symbol.value for symbol in placement.image.exports}
    return [
        elf.Symbol(function.symbol.name, elf.STB_LOCAL, elf.STT_FUNC, section, place.address, place.size)
        for function, place in placement.places.items()
        if place.address not in exported and (section := placement.image.code_section_at(place.address))
    ]
