"""Caches what a builder made of a target, so that none is started while no input has changed."""

import hashlib
import json
import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pinlab import paths
from pinlab.builders.choice import Builder
from pinlab.files import short_key, write_atomically
from pinlab.host import cache_use

_DEEPEST_LINKS = 4


def _stamps(path: str, links_to_follow: int) -> Iterator[str]:
    """Changes whenever anything under `path` does. Nobody can set a file's change time."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return
    if stat.S_ISDIR(status.st_mode):
        for name in sorted(os.listdir(path)):
            if name != "__pycache__":
                yield from _stamps(f"{path}/{name}", links_to_follow)
        return
    yield f"{path} {status.st_size} {status.st_ctime_ns} {status.st_ino}"
    if stat.S_ISLNK(status.st_mode) and links_to_follow:
        target = os.path.realpath(path)
        # A link to a folder above it would lead round in circles.
        if not Path(os.path.realpath(os.path.dirname(path))).is_relative_to(target):
            yield from _stamps(target, links_to_follow - 1)


def fingerprint(request: object, declared: Iterable[str | Path], given: Iterable[Path]) -> str:
    """Builders read `declared` paths through their links, and take the links in `given` ones as they are."""
    stamps = [
        *(stamp for path in declared for stamp in _stamps(str(path), _DEEPEST_LINKS)),
        *(stamp for path in given for stamp in _stamps(str(path), 0)),
    ]
    text = "\n".join([json.dumps(request), *stamps])
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


class CacheEntry:
    def __init__(self, builder: Builder, inputs: str, target: dict[str, Any]) -> None:
        self._builder, self.target = builder, target
        self.key = short_key(inputs, json.dumps(target))
        self._file = paths.cache() / "evaluations" / self.key

    def get(self) -> Path | None:
        cache_use.mark(self._file)
        output = self._file.read_text(errors="replace") if self._file.exists() else ""
        whole = re.fullmatch(re.escape(self._builder.store_dir) + r"/[\w+.=-]+", output)
        return known if whole and (known := self._builder.real_path(output)).exists() else None

    def put(self, output: str) -> None:
        write_atomically(self._file, output.encode())
