"""Keeps the body of a run's report, which takes far longer to make than all else in a run from the cache."""

import json
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pinlab import paths
from pinlab.files import sha256_of, short_key, write_atomically
from pinlab.host import cache_use
from pinlab.results import store
from pinlab.results.model import Results


class Body(NamedTuple):
    html: str
    has_plots: bool


def _key(folder: Path, results: Results) -> str:
    code = [
        f"{place / name} {(status := (place / name).stat()).st_size} {status.st_ctime_ns}"
        for place, _, names in (paths.ROOT / "scripts/pinlab").walk()
        for name in names
        if place.name != "__pycache__"
    ]
    names = sorted({name for cell in results.cells for name in store.named_files(cell)})
    files = (sha256_of(folder / name) for name in names)
    return short_key(
        sys.prefix, *sorted(code), results.model_dump_json(exclude={"created", "command", "revision"}), *files
    )


def body(folder: Path, results: Results, make: Callable[[], Body]) -> Body:
    """For a page that lies in `folder`, and shows all of its `results` and nothing else."""
    if any(cell.backend != "exact" or cell.status != "ok" for cell in results.cells):
        return make()  # No later run gives the same.
    cache_use.mark(kept := paths.cache() / "reports" / _key(folder, results))
    with suppress(FileNotFoundError, zlib.error):
        return Body(*json.loads(zlib.decompress(kept.read_bytes())))
    made = make()
    write_atomically(kept, zlib.compress(json.dumps(made).encode(), 1))
    return made
