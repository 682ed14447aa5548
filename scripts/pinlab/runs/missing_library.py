"""Names the Debian package of a shared library that a failed cell lacked. A cell has no index to look in."""

import functools
import re
from collections.abc import Iterable

from pinlab.architectures import FIRST
from pinlab.driver.exit_status import MISSING_LIBRARY
from pinlab.errors import LabError
from pinlab.pins.requirements import DEFAULT_SUITE
from pinlab.results.model import Cell

# Libraries that come in the package of another.
_PACKAGED_AS = {
    "libcrypto": "libssl",
    "libz": "zlib",
    "lib(gio|gobject|gmodule)-2.0": "libglib-2.0",
    "libicu(uc|data|i18n|io)": "libicu",
}


def _letters(name: str) -> str:
    return re.sub(r"[-_.]", "", name.lower())


def package_of(library: str, packages: Iterable[str]) -> str | None:
    """Debian Policy 8.1 names a library's package after its soname. A change of ABI adds a suffix."""
    stem, _, version = library.partition(".so")
    stem = next((other for own, other in _PACKAGED_AS.items() if re.fullmatch(own, stem)), stem)
    wanted = [_letters(stem + version), *([_letters(stem)] if stem.endswith(version[1:]) else [])]
    known = {_letters(re.sub(r"(?<=\d)(t64|g|v5)$", "", name)): name for name in packages}
    return next((known[name] for name in wanted if name in known), None)


@functools.cache
def _packages(suite: str, arch: str) -> list[str]:
    # Slow to import.
    from pinlab.downloads.mirror import Mirrors
    from pinlab.resolver.archive import Archive

    try:
        return Archive(Mirrors.find()).packages(suite, arch).names()
    except LabError:  # With no mirror, the library is still named.
        return []


def name_package(cell: Cell) -> None:
    if not cell.error or not (missing := MISSING_LIBRARY.search(cell.error)):
        return
    pins = (pin.partition("/") for pin in cell.provenance.get("pins", {}))
    suite = next((suite for name, _, suite in pins if name == "bash"), DEFAULT_SUITE)
    if package := package_of(missing[1], _packages(suite, cell.provenance.get("arch", FIRST))):
        found = f"Its package is {package}{'' if suite == DEFAULT_SUITE else f'/{suite}'}"
    else:
        found = f"`apt-file search {missing[1]}` finds its package, if Debian has one"
    cell.error = cell.error.replace(missing[0], f"{missing[0]}. {found}")
