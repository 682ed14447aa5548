"""The exact kinds of evidence. Each yields claims, perhaps rival ones, that a function lies at an address."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import elf_file as elf
from object_code import Function, Pattern
from placement import Claim, Placement

# Shorter code recurs by chance, in functions that the archive lacks or has in another form.
MIN_DISTINCTIVE_BYTES = 32
MAX_NEEDLE_BYTES = 256


def exported_names(placement: Placement) -> Iterator[Claim]:
    for symbol in placement.image.exports:
        if symbol.kind in (elf.STT_FUNC, elf.STT_GNU_IFUNC, elf.STT_NOTYPE) and (
            function := placement.globals.get(symbol.name)
        ):
            yield function, symbol.value


def call_targets(placement: Placement, callers: list[Function]) -> Iterator[Claim]:
    """A relocation names what the same bytes in the image point to, even if that was compiled differently."""
    for caller in callers:
        place = placement.places[caller]
        if not place.same_bytes:
            continue
        for reference, found in placement.destinations(caller, place.address):
            target = placement.function_of(reference)
            if target is None or target in placement.places or isinstance(found, str):
                continue
            address = found - reference.inside
            if placement.is_free(address) and (
                placement.has_same_bytes(target, address)
                or (not reference.inside and address in placement.image.frames)
            ):
                yield target, address


def neighbours(placement: Placement, anchors: list[Function]) -> Iterator[Claim]:
    """Functions of one section stay in order, at the same distance or at least in the next unwind range."""
    for anchor in anchors:
        start, siblings = placement.places[anchor].address, anchor.section.functions
        for step in (-1, 1):
            if not 0 <= anchor.position + step < len(siblings):
                continue
            function = siblings[anchor.position + step]
            if function in placement.places:
                continue
            same_distance = start + function.offset - anchor.offset
            for address in (same_distance, *islice(placement.frames_from(start, step), 1)):
                if placement.is_free(address) and placement.fits(function, address):
                    yield function, address


def _is_distinctive(pattern: Pattern, functions: list[Function]) -> bool:
    strings = {ref.target for f in functions for ref in f.references if isinstance(ref.target, bytes)}
    return pattern.fixed_bytes + sum(map(len, strings)) >= MIN_DISTINCTIVE_BYTES


def same_bytes_in_a_frame(placement: Placement) -> Iterator[Claim]:
    free_by_size: defaultdict[int, list[int]] = defaultdict(list)
    for address, size in placement.image.frames.items():
        if placement.is_free(address):
            free_by_size[size].append(address)
    for function in placement.unplaced():
        if _is_distinctive(function.pattern, [function]):
            yield from ((function, at) for at in free_by_size[function.size] if placement.fits(function, at))


def _occurrences(placement: Placement, pattern: Pattern) -> Iterator[int]:
    offset, run = max(pattern.fixed_runs(), key=lambda run: len(run[1]))
    for found in placement.image.find_code(run[:MAX_NEEDLE_BYTES]):
        if pattern.matches(placement.image.read(found - offset, len(pattern.code))):
            yield found - offset


def whole_sections(placement: Placement) -> Iterator[Claim]:
    """Needs neither unwind ranges nor sizes, so this finds assembly. It also finds runs of tiny functions."""
    for section in placement.sections:
        if not section.functions or any(function in placement.places for function in section.functions):
            continue
        pattern = Pattern(section.code, bytes(section.mask))
        if not pattern.fixed_bytes or not _is_distinctive(pattern, section.functions):
            continue
        for start in _occurrences(placement, pattern):
            claims = [(function, start + function.offset) for function in section.functions]
            if all(placement.is_free(at) and placement.fits(function, at) for function, at in claims):
                yield from claims
