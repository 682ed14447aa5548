"""Evidence for functions that were compiled differently for the archive, typically without -fPIC.

Such a function is looked for only among the unnamed code next to its placed siblings. It must resemble one
unwind range there, and clearly more than any rival does.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from machines import Machine
from object_code import CodeSection, Function
from placement import Claim, Placement

SHINGLE_BYTES = 4
MIN_SHINGLES = 16
MIN_SCORE = 0.5
MIN_LEAD = 0.15
MAX_SIZE_RATIO = 2
MAX_STRING_BYTES = 512

type Landmark = Function | str | bytes


class Traits(NamedTuple):
    shingles: set[bytes]
    landmarks: set[Landmark]
    """The placed functions, imports and strings that the code refers to."""


def _shingles(code: bytes, machine: Machine) -> set[bytes]:
    blanked = bytearray(code)
    for field, _ in machine.fields(code):
        for offset in (field.offset, field.offset if field.page is None else field.page):
            blanked[offset : offset + 4] = bytes(4)
    code = bytes(blanked)
    return {code[start : start + SHINGLE_BYTES] for start in range(len(code) - SHINGLE_BYTES + 1)}


def _traits_in_archive(placement: Placement, function: Function) -> Traits:
    landmarks: set[Landmark] = set()
    for reference in function.references:
        if (target := placement.function_of(reference)) and target in placement.places:
            landmarks.add(target)
        elif isinstance(reference.target, bytes) or reference.target in placement.image.imports:
            landmarks.add(reference.target)
    return Traits(_shingles(function.pattern.code, function.section.machine), landmarks)


def _traits_in_image(placement: Placement, address: int, strings: set[bytes]) -> Traits:
    image = placement.image
    code = image.read(address, image.frames[address])
    landmarks: set[Landmark] = set()
    for field, _ in image.file.machine.fields(code):
        found = image.destination(code, address, field)
        if isinstance(found, str):
            landmarks.add(found)
        elif found in placement.owners:
            landmarks.add(placement.owners[found])
        elif found and (text := image.read(found, MAX_STRING_BYTES).partition(b"\0")[0] + b"\0") in strings:
            landmarks.add(text)
    return Traits(_shingles(code, image.file.machine), landmarks)


def _overlap[T](one: set[T], other: set[T]) -> float:
    return 2 * len(one & other) / (len(one) + len(other))


def _score(one: Traits, other: Traits) -> float:
    code = _overlap(one.shingles, other.shingles)
    return (code + _overlap(one.landmarks, other.landmarks)) / 2 if one.landmarks or other.landmarks else code


def _unnamed_frames_near(placement: Placement, section: CodeSection) -> list[int]:
    anchors = [placement.places[f].address for f in section.functions if f in placement.places]
    return sorted(
        {
            address
            for anchor in anchors
            for step in (-1, 1)
            for address in takewhile(placement.is_free, placement.frames_from(anchor, step))
        }
    )


def _scores(placement: Placement) -> Iterator[tuple[float, Function, int]]:
    strings = {r.target for f in placement.functions for r in f.references if isinstance(r.target, bytes)}
    in_image: dict[int, Traits] = {}
    for section in placement.sections:
        missing = [function for function in section.functions if function not in placement.places]
        candidates = _unnamed_frames_near(placement, section) if missing else []
        for function in missing if candidates else []:
            traits = _traits_in_archive(placement, function)
            if len(traits.shingles) < MIN_SHINGLES:
                continue
            for address in candidates:
                if 1 / MAX_SIZE_RATIO <= placement.image.frames[address] / function.size <= MAX_SIZE_RATIO:
                    if address not in in_image:
                        in_image[address] = _traits_in_image(placement, address, strings)
                    yield _score(traits, in_image[address]), function, address


def resembling_neighbours(placement: Placement) -> Iterator[Claim]:
    scores = list(_scores(placement))
    rivals: defaultdict[Function | int, list[float]] = defaultdict(list)
    for score, function, address in scores:
        rivals[function].append(score)
        rivals[address].append(score)
    for score, function, address in scores:
        # Each list also holds this pair's own score.
        if score >= MIN_SCORE and all(
            sum(rival > score - MIN_LEAD for rival in rivals[side]) == 1 for side in (function, address)
        ):
            yield function, address
