"""Whether the locks and the declarations agree, judged without the network."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from pinlab.pins import lock, requirements, stacking
from pinlab.pins.lock import Lock
from pinlab.pins.requirements import Requirements
from pinlab.pins.rules import Rules


def disagreements(root: Path, base: Sequence[Path] = (), added: Collection[str] = ()) -> Iterator[str]:
    folder = root / lock.RELATIVE
    wanted, rules = requirements.collect(root, added), stacking.rules([*base, root])
    own = lock.read_all(folder)
    for suite in sorted({*wanted, *lock.debian_suites(folder)}):
        document, path = lock.read(suite, folder), folder / f"{suite}.json"
        under = stacking.below(suite, base, own)
        yield from _of_suite(document, wanted.get(suite, Requirements()), rules, under)
        if path.exists() and path.read_text() != lock.render(document):
            yield f"{path.name} is not sorted, with one line per pin"


def _of_suite(document: Lock, wanted: Requirements, rules: Rules, under: list[Lock]) -> Iterator[str]:
    suite, packages = document["suite"], stacking.stacked(document, under)["packages"]
    used: set[str] = set()
    queue = list(wanted.packages.items())
    while queue:
        name, where = queue.pop()
        if name in used:
            continue
        used.add(name)
        if name not in packages:
            yield f"{name}/{suite} is not pinned, and is wanted by {where}"
            continue
        queue += ((other, name) for other in packages[name]["depends"] if not rules.ignores(name, other))
        if name in wanted.symbols and "debug" in packages[name]:
            queue.append((packages[name]["debug"], wanted.symbols[name]))
        if name in wanted.symbols and "static" in packages[name]:
            queue.append((packages[name]["static"], wanted.symbols[name]))
    for name in sorted(document["packages"].keys() - used):
        yield f"{name}/{suite} is pinned, and nothing wants it"
    for name in sorted(document["packages"].keys() - stacking.own_part(document, under)["packages"].keys()):
        yield f"{name}/{suite} is pinned, and pinlab's own pin now serves"
    for name in sorted(wanted.sources.keys() - document["sources"].keys()):
        yield f"source {name}/{suite} is not pinned, and is wanted by {wanted.sources[name]}"
    for name in sorted(document["sources"].keys() - wanted.sources.keys()):
        yield f"source {name}/{suite} is pinned, and nothing wants it"
