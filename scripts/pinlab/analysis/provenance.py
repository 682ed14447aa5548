"""What differs between the making of two cells."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from pinlab.architectures import AXIS, FIRST


class Difference(NamedTuple):
    key: str
    base: str | None
    new: str | None


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{key}.")
        elif isinstance(value, list) and all(isinstance(item, str) for item in value):
            flat[prefix + key] = " ".join(value)
        else:
            flat[prefix + key] = value if isinstance(value, str) else json.dumps(value, sort_keys=True)
    return flat


def differences(base: Mapping[str, Any], new: Mapping[str, Any]) -> list[Difference]:
    """Pins come last: there can be hundreds, and they would bury a change of host or emulator."""
    before, after = ({AXIS: FIRST} | flatten(side) for side in (base, new))
    keys = sorted(before.keys() | after.keys(), key=lambda key: (key.startswith("pins."), key))
    # analysis/store_items.py tells closures apart, item by item.
    keys = [key for key in keys if not (key.startswith("variants.") and key.endswith(".closure"))]
    return [Difference(k, before.get(k), after.get(k)) for k in keys if before.get(k) != after.get(k)]


def kernel(provenance: Mapping[str, Any]) -> dict[str, str]:
    """What says which kernel ran: its release, and the source, options and patches of a variant of Linux."""
    flat = flatten(provenance)
    built = [key.removesuffix("subject") for key in flat if key.endswith(".subject") and flat[key] == "linux"]
    return {key: value for key, value in flat.items() if key.startswith(("kernel", *built))}


def differently_built(base: Mapping[str, Any], new: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each subject that is Debian's binary on one side alone, and that side."""

    def packaged(provenance: Mapping[str, Any]) -> dict[str, set[bool]]:
        flat, found = flatten(provenance), dict[str, set[bool]]()
        for key in (key for key in flat if key.startswith("variants.") and key.endswith(".subject")):
            found.setdefault(flat[key], set()).add(
                flat.get(f"{key.removesuffix('subject')}prefix") != "/usr/local"
                and f"{key.removesuffix('subject')}closure" not in flat
            )
        return found

    before, after = packaged(base), packaged(new)
    subjects = (one for one in sorted(before.keys() & after.keys()) if not before[one] & after[one])
    return [(subject, "base" if True in before[subject] else "new side") for subject in subjects]
