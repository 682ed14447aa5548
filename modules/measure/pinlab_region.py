# SPDX-License-Identifier: MIT
"""Marks a measured region, as pinlab.h does. Copy this file beside your program."""

import ctypes
import mmap
import platform
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# For the beginning and the end: a function that runs the marker of pinlab.h on its argument, and returns.
_FUNCTIONS = {
    "x86_64": ("4889f8 0f1f8400 01004c50 c3", "4889f8 0f1f8400 02004c50 c3"),
    "aarch64": ("9f09aad2 c0035fd6", "9f09cad2 c0035fd6"),
}


def _marker(edge: int) -> Callable[[bytes], object]:
    if sys.platform != "linux" or platform.machine() not in _FUNCTIONS or sys.maxsize < 1 << 32:
        return lambda _name: None
    _pages.append(code := mmap.mmap(-1, mmap.PAGESIZE))
    code.write(bytes.fromhex(_FUNCTIONS[platform.machine()][edge]))
    address = ctypes.addressof(ctypes.c_char.from_buffer(code))
    # Only now, so that the kernel brings an ARM processor's cache of code up to date.
    if ctypes.CDLL(None).mprotect(ctypes.c_void_p(address), mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_EXEC):
        raise PermissionError("this system lets no program run code that it has written")
    return ctypes.PYFUNCTYPE(None, ctypes.c_char_p)(address)


_pages: list[mmap.mmap] = []
_begin, _end = _marker(0), _marker(1)


@contextmanager
def region(name: str) -> Iterator[None]:
    """Counts all that the block does under `name`. Outside pinlab's `exact` back end it only runs it."""
    text = name.encode()
    _begin(text)
    try:
        yield
    finally:
        _end(text)
