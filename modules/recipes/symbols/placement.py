"""Which archive function lies at which address of the image, and whether a new claim fits with the rest."""

from bisect import bisect_right, insort
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import elf_file as elf
from linked_image import LinkedImage
from object_code import CodeSection, Function, Reference

type Claim = tuple[Function, int]


class Place(NamedTuple):
    address: int
    size: int
    evidence: str
    same_bytes: bool


class Placement:
    def __init__(self, image: LinkedImage, sections: list[CodeSection]) -> None:
        self.image = image
        self.sections = sections
        self.functions = [function for section in sections for function in section.functions]
        self.places: dict[Function, Place] = {}
        self.owners: dict[int, Function] = {}
        self._taken: list[int] = []
        self._frame_starts = sorted(image.frames)
        self._export_sizes = {symbol.value: symbol.size for symbol in image.exports}

        definitions = [
            (alias.name, function)
            for function in self.functions
            for alias in function.aliases
            if alias.binding != elf.STB_LOCAL
        ]
        counts = Counter(name for name, _ in definitions)
        self.globals = {name: function for name, function in definitions if counts[name] == 1}

    def unplaced(self) -> list[Function]:
        return [function for function in self.functions if function not in self.places]

    def is_free(self, address: int) -> bool:
        """No placed function starts at the address or runs over it, and it is not exported."""
        if address in self._export_sizes:
            return False
        before = bisect_right(self._taken, address)
        if not before:
            return True
        place = self.places[self.owners[self._taken[before - 1]]]
        return address >= place.address + place.size

    def frames_from(self, address: int, step: int) -> Iterator[int]:
        """The starts of the unwind ranges after (step 1) or before (-1) an address, nearest first."""
        index = bisect_right(self._frame_starts, address if step > 0 else address - 1) - (step < 0)
        while 0 <= index < len(self._frame_starts):
            yield self._frame_starts[index]
            index += step

    def function_of(self, reference: Reference) -> Function | None:
        if isinstance(reference.target, Function):
            return reference.target
        return self.globals.get(reference.target) if isinstance(reference.target, str) else None

    def destinations(self, function: Function, address: int) -> Iterator[tuple[Reference, int | str]]:
        """Where each reference leads, if the function lies at the address."""
        code = self.image.read(address, function.size)
        for reference in function.references:
            found = self.image.destination(code, address, reference.field)
            if found is not None:
                yield reference, found

    def has_same_bytes(self, function: Function, address: int) -> bool:
        return function.pattern.matches(self.image.read(address, function.size))

    def fits(self, function: Function, address: int) -> bool:
        """The bytes are the same, and nothing that they refer to is known to be something else."""
        return self.has_same_bytes(function, address) and not any(
            self._contradicts(reference, found) for reference, found in self.destinations(function, address)
        )

    def _contradicts(self, reference: Reference, found: int | str) -> bool:
        if isinstance(found, str):
            return found != reference.target
        if isinstance(reference.target, bytes):
            return self.image.read(found, len(reference.target)) != reference.target
        target = self.function_of(reference)
        if target is None:
            return reference.target in self.image.imports and self.image.code_section_at(found) is not None
        if target in self.places:
            place = self.places[target]
            return (place.same_bytes or not reference.inside) and place.address != found - reference.inside
        return found - reference.inside in self.owners

    def accept(self, claims: Iterable[Claim], evidence: str) -> list[Function]:
        """Place each function that has one claim, to an address that has one claim. Return those."""
        distinct = dict.fromkeys(claim for claim in claims if claim[0] not in self.places)
        per_function = Counter(function for function, _ in distinct)
        per_address = Counter(address for _, address in distinct)
        placed = []
        for function, address in distinct:
            if per_function[function] > 1 or per_address[address] > 1 or address in self.owners:
                continue
            same_bytes = self.has_same_bytes(function, address)
            known_size = self._export_sizes.get(address) or self.image.frames.get(address)
            if size := function.size if same_bytes else known_size:
                self.places[function] = Place(address, size, evidence, same_bytes)
                self.owners[address] = function
                insort(self._taken, address)
                placed.append(function)
        return placed
