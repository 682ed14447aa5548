"""Chooses what goes from the cache, and removes it."""

import math
import os
import shutil
import subprocess
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from pinlab import paths
from pinlab.builders import nix_setup
from pinlab.builders.nix import Nix
from pinlab.host import cache_use
from pinlab.host.scratch import scratch_folder
from pinlab.pruning import entries
from pinlab.pruning.entries import DOWNLOADS, Entry


@dataclass(frozen=True)
class Rules:
    limit: float
    down_to: float
    """The size to leave, once the cache is over its limit."""
    older_than: float = math.inf
    """Seconds."""
    downloads: bool = False


@dataclass
class Outcome:
    size: int
    freed: Counter[str] = field(default_factory=Counter)
    held_back: bool = False
    """Whether more would have gone, but for a running command."""


def choose(found: list[Entry], total: int, rules: Rules, now: float, postponed: int = 0) -> list[Entry]:
    """Among those of one use, a store's doubles of downloads go first, and small builds such as results last.

    An only copy goes after all else. `postponed` is the size of what could go before it, but is in use now.
    """
    chosen, left = list[Entry](), list[Entry]()
    for entry in sorted(found, key=lambda one: (one.used, one.kind != DOWNLOADS, -one.size)):
        goes = (
            now - entry.used > rules.older_than
            or (rules.downloads and entry.kind == DOWNLOADS)
            or (entry.is_copy and entry.size >= cache_use.LARGE_COPY)  # The record's archive holds it.
        )
        (chosen if goes else left).append(entry)
    total -= sum(entry.size for entry in chosen)
    for entry in sorted(left, key=lambda one: one.is_only_copy) if total > rules.limit else ():
        if total - postponed > rules.limit if entry.is_only_copy else total > rules.down_to:
            chosen.append(entry)
            total -= entry.size
    return chosen


def _nix_in_use() -> Nix | None:
    """None where asking would set one up."""
    kind = nix_setup.choice()
    return Nix.find() if any((paths.cache() / "nix").glob(f"{kind}*/roots")) else None


def _remove(doomed: list[Path]) -> None:
    """By way of another name, so that no half of an entry is ever taken for the whole."""
    with scratch_folder() as bin_:
        for number, path in enumerate(doomed):
            if os.path.lexists(path):
                shutil.move(path, bin_ / str(number))
            path.with_name(f"{path.name}.lock").unlink(missing_ok=True)
        subprocess.run(["find", bin_, "-type", "d", "!", "-perm", "-200", "-exec", "chmod", "u+w", "{}", "+"])


def _measure(found: list[Entry]) -> int:
    """Gives each its size, and returns the cache's with theirs. A shared file counts for the one that goes last."""
    found.sort(key=lambda entry: (not entry.is_only_copy, -entry.used, not entry.store_path))
    sizes = entries.disk_use([*(entry.path for entry in found), paths.cache().resolve()])
    for entry in found:
        entry.size = sizes.get(entry.path, 0)
    return sum(sizes.values())


def _replaceable_size(found: list[Entry]) -> int:
    return sum(entry.size for entry in found if not entry.is_only_copy)


def prune(rules: Rules) -> Outcome:
    nix = _nix_in_use()
    with cache_use.removing() as (needed_since, idle):
        in_stores = entries.stores(nix)
        found = [*entries.folders(), *in_stores]
        total, now = _measure(found), time.time()
        busy = set() if idle else {entry.path for entry in in_stores}
        running = cache_use.tools_in_use()
        found = [entry for entry in found if entry.path not in running]
        free = [entry for entry in found if entry.used < needed_since and entry.path not in busy]
        left, postponed = total, _replaceable_size(found) - _replaceable_size(free)
        held_back = len(choose(found, total, rules, now)) > len(choose(free, total, rules, now, postponed))
        # Nix keeps a path that some process or root holds, and others must then go in its place.
        while doomed := choose(free, left, rules, now, postponed):
            if nix:
                nix.roots.delete([entry.store_path for entry in doomed if entry.store_path])
            _remove([entry.path for entry in doomed if not entry.store_path])
            gone = {entry.path: entry.size for entry in free if not os.path.lexists(entry.path)}
            tried = {entry.path for entry in doomed} | gone.keys()
            free, left = [entry for entry in free if entry.path not in tried], left - sum(gone.values())
    outcome = Outcome(total, held_back=held_back)
    for entry in (entry for entry in found if entry.size and not os.path.lexists(entry.path)):
        outcome.freed[entry.kind] += entry.size
        outcome.size -= entry.size
    return outcome
