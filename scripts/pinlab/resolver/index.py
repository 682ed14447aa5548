"""A Packages or Sources index. Of its 70,000 stanzas, only those asked for are parsed."""

import functools
import re
from collections import defaultdict

from debian.deb822 import Deb822
from debian.debian_support import Version


class Index:
    def __init__(self, text: bytes, snapshot: str) -> None:
        self.snapshot = snapshot
        self._text = b"\n" + text + b"\n\n"
        self._starts: dict[str, list[int]] = defaultdict(list)
        for match in re.finditer(rb"\nPackage: (\S+)", self._text):
            self._starts[match[1].decode()].append(match.start())

    def names(self) -> list[str]:
        return list(self._starts)

    def versions(self, name: str) -> list[Deb822]:
        """The stanzas of `name`, newest first."""
        stanzas = [self._stanza_at(start) for start in self._starts.get(name, [])]
        # Sources that are kept only because a binary was built using them belong to an older release.
        current = [stanza for stanza in stanzas if stanza.get("Extra-Source-Only") != "yes"] or stanzas
        return sorted(current, key=lambda stanza: Version(stanza["Version"]), reverse=True)

    def kept_versions(self, name: str) -> list[Deb822]:
        """Those that `versions` leaves out."""
        current = self.versions(name)
        stanzas = (
            stanza for stanza in map(self._stanza_at, self._starts.get(name, [])) if stanza not in current
        )
        return sorted(stanzas, key=lambda stanza: Version(stanza["Version"]), reverse=True)

    def development_packages(self, pool_folder: str) -> list[str]:
        """The -dev packages that were built from the source in that folder."""
        pattern = rb"\nFilename: " + re.escape(pool_folder.encode()) + rb"/([^_/]+-dev)_"
        return sorted({name.decode() for name in re.findall(pattern, self._text)})

    def providers(self, virtual: str) -> dict[str, str | None]:
        """The packages that provide `virtual`, each with the version that it claims."""
        return self._provided.get(virtual, {})

    @functools.cached_property
    def _provided(self) -> dict[str, dict[str, str | None]]:
        provided: dict[str, dict[str, str | None]] = defaultdict(dict)
        for match in re.finditer(rb"\nProvides: (.*)", self._text):
            start = self._text.rindex(b"\nPackage: ", 0, match.start()) + len(b"\nPackage: ")
            provider = self._text[start : self._text.index(b"\n", start)].decode()
            for name, version in re.findall(r"([^\s,(]+)(?: *\(= *([^)]+)\))?", match[1].decode()):
                provided[name][provider] = version or None
        return provided

    def _stanza_at(self, start: int) -> Deb822:
        return Deb822(self._text[start + 1 : self._text.index(b"\n\n", start + 1)].decode(errors="replace"))
