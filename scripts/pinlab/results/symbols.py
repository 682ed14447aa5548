"""Names as people read them, and as they hold across builds. Profiles store the symbols and paths themselves."""

import ctypes
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

from pinlab.errors import LabError

_CLONE = r"\.(?:isra|part|constprop|cold|lto_priv|localalias|llvm)(?:\.\d+)*"
_SUFFIX = re.compile(rf"(?:{_CLONE}| \[clone (?:{_CLONE})+\]|@@?[A-Z][\w.]*|::h[0-9a-f]{{16}})+$")
STORE_ITEM = re.compile(r".*?/store/[0-9a-df-np-sv-z]{32}-([^/]+)")
"""The start of a path in a store of Nix or Guix, and the item's name."""
# What a wrapper has taken the place of: nixpkgs's `wrapProgram`, and Guix's `wrap-program`.
_WRAPPED = re.compile(r"\.(.+)-(?:wrapped_*|real)")
# Of libiberty's demangle.h: with parameters, const and volatile, in any language's style.
_OPTIONS = 1 | 2 | 256
KERNEL_ENTRIES = {
    **dict.fromkeys(["entry_SYSCALL_64", "[system_call]"], "system call"),
    **dict.fromkeys(["asm_exc_page_fault", "[page_fault]"], "page fault"),
}
"""What a call of each of these functions is."""


@cache
def _demangler() -> Callable[[None, bytes, int], int | None]:
    if not (found := sorted(Path(sys.base_prefix).glob("lib/*-linux-gnu/libbfd-*.so"))):
        raise LabError("this Python has no libbfd to demangle names with; use scripts/lab or scripts/dev")
    demangle = ctypes.CDLL(found[0]).bfd_demangle
    demangle.restype = ctypes.c_void_p
    return demangle


def file_name(path: str) -> str:
    """Without its folder and a store's hash. A wrapped program has its wrapper's name."""
    name = item[1] if (item := STORE_ITEM.fullmatch(path)) else path.rpartition("/")[2]
    while wrapped := _WRAPPED.fullmatch(name):
        name = wrapped[1]
    return name


def package_name(item: str) -> str:
    """Of a store item, without its hash and version."""
    return re.split(r"-(?![A-Za-z])", file_name(item), maxsplit=1)[0]


@cache
def function_name(symbol: str) -> str:
    """Demangled, without Rust's hashes and what compilers append: `f.isra.0`, `f.cold` and `f@@V_1` are all `f`."""
    name = _SUFFIX.sub("", symbol) or symbol
    if name.startswith(("_Z", "_R")) and (
        plain := _demangler()(None, name.encode(errors="replace"), _OPTIONS)
    ):
        return ctypes.string_at(plain).decode(errors="replace")
    return name
