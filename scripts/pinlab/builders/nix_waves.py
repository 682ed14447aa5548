"""Builds what can be built while the rest of the pins are still on their way."""

import re
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from graphlib import TopologicalSorter
from pathlib import Path

from pinlab.builders import nix_seed
from pinlab.builders.nix_seed import Seed
from pinlab.errors import Dropped

_HEAD_START_SECONDS = 4
"""A wave ends with idle processors, so a quick mirror is waited for."""

type Graph = Mapping[str, Collection[str]]


def inputs_among(drvs: Collection[str], real_path: Callable[[str], Path]) -> Graph:
    wanted = set(drvs)
    texts = ((drv, real_path(drv).read_text(errors="replace")) for drv in drvs)
    return {drv: wanted.intersection(re.findall(r'\("(/[^"]+\.drv)",\[', text)) for drv, text in texts}


def most_urgent_first(graph: Graph, pinned: Collection[str]) -> list[str]:
    """By the length of the chain of builds that waits for each."""
    chain = dict.fromkeys(graph, 0)
    for drv in reversed([*TopologicalSorter(graph).static_order()]):
        for needed in graph[drv]:
            chain[needed] = max(chain[needed], chain[drv] + 1)
    return sorted(pinned, key=lambda drv: -chain.get(drv, -1))


def buildable(graph: Graph, absent: Collection[str]) -> set[str]:
    blocked = set(absent)
    for drv in TopologicalSorter(graph).static_order():
        if not blocked.isdisjoint(graph[drv]):
            blocked.add(drv)
    return graph.keys() - blocked


def arrivals(seeds: Mapping[str, Seed]) -> Iterator[dict[str, Path | Dropped]]:
    """Fetches them in order, and meanwhile gives those that have come since it was last asked."""
    come, errors = list[tuple[Seed, Path | Dropped]](), list[BaseException]()

    def fetch() -> None:
        try:
            come.extend(nix_seed.provide(seeds.values(), lambda *one: come.append(one)).items())
        except BaseException as error:
            errors.append(error)

    (fetching := threading.Thread(target=fetch, daemon=True)).start()
    fetching.join(_HEAD_START_SECONDS)
    waiting = dict(seeds)
    while waiting:
        fetching.join(0.5)
        if errors:
            raise errors[0]
        files = dict(come.copy())
        if new := {drv: files[seed] for drv, seed in waiting.items() if seed in files}:
            waiting = {drv: seed for drv, seed in waiting.items() if drv not in new}
            yield new
