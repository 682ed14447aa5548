"""Finds the entries of allocators in a file's symbols, as modules/programs/counter/heap.c asks.

A signature has a letter for each argument: `s` is a factor of the size, `b` a block to resize, `x` one to resize in
place, `o` where the result goes, and `-` of no interest. Others stand alone: `f` frees its first argument, `d` returns
a string, `g` allocates under a garbage collector, `t` throws an exception, and `u` frees blocks unseen.
"""

import re
from collections.abc import Collection
from enum import IntEnum
from functools import cache

from pinlab.backends.exact import go_table
from pinlab.backends.exact.elf import Functions
from pinlab.backends.exact.written_code import WrittenCode

QUESTION = "a"


class Part(IntEnum):
    """In the order of heap.c."""

    LIBC = 0
    """Even a program that has an allocator of its own uses this one a little."""
    ALLOCATOR = 1
    COLLECTED = 2
    UNSEEN = 3


def _table(**names: str) -> dict[str, str]:
    return {name: signature.replace("_", "-") for signature, some in names.items() for name in some.split()}


_STANDARD = _table(
    s="malloc valloc pvalloc",
    ss="calloc",
    _s="memalign aligned_alloc",
    o_s="posix_memalign",
    bs="realloc",
    bss="reallocarray",
    f="free cfree free_sized free_aligned_sized",
)
_JEMALLOC = _STANDARD | _table(s="mallocx", bs="rallocx", xs="xallocx", f="dallocx sdallocx")
_MIMALLOC = _STANDARD | _table(
    s="malloc_small zalloc zalloc_small malloc_aligned malloc_aligned_at zalloc_aligned zalloc_aligned_at "
    "new new_aligned new_nothrow new_aligned_nothrow",
    ss="mallocn calloc_aligned calloc_aligned_at new_n",
    bs="expand rezalloc realloc_aligned realloc_aligned_at rezalloc_aligned rezalloc_aligned_at new_realloc",
    bss="reallocn recalloc recalloc_aligned recalloc_aligned_at aligned_recalloc new_reallocn",
    _s="heap_malloc heap_malloc_small heap_zalloc heap_malloc_aligned heap_malloc_aligned_at "
    "heap_zalloc_aligned heap_zalloc_aligned_at heap_alloc_new",
    _ss="heap_calloc heap_mallocn heap_calloc_aligned heap_calloc_aligned_at heap_alloc_new_n",
    _bs="heap_realloc heap_rezalloc heap_realloc_aligned heap_realloc_aligned_at heap_rezalloc_aligned",
    _bss="heap_reallocn heap_recalloc heap_recalloc_aligned",
    d="strdup strndup heap_strdup heap_strndup",
    f="free_size free_size_aligned free_aligned",
    u="heap_destroy",
)
_JEMALLOC_MARKS = ("mallocx", "sdallocx", "mallctl")
_OPERATORS = {
    f"{operator}{sized}{aligned}{nothrow}": signature
    for operators, signature in ((("_Znwm", "_Znam"), "s"), (("_ZdlPv", "_ZdaPv"), "f"))
    for operator in operators
    for sized in ("", "m")
    for aligned in ("", "St11align_val_t")
    for nothrow in ("", "RKSt9nothrow_t")
}
_THROW = "_Unwind_RaiseException"
_GO = "runtime.mallocgc"
# A function starts again once its stack has grown, and a push does once its page is there. What follows runs once.
_GO_PROLOGUE = re.compile(
    rb"(\x4c\x8d(\x64\x24.|\xa4\x24....))?[\x49\x4d]\x3b\x66\x10(\x76.|\x0f\x86....)\x55?"
    # On AArch64: ldr x16, [x28, #16], and all up to sub x29, sp, #8.
    rb"|\x90\x0b\x40\xf9(....)*?\xfd\x23\x00\xd1",
    re.DOTALL,
)


def signatures(names: Collection[str]) -> tuple[dict[str, str], Part]:
    """Of the entries that a file with these symbols may have."""
    prefixes = {
        name.removesuffix(mark)
        for name in names
        if name.endswith(_JEMALLOC_MARKS)
        for mark in _JEMALLOC_MARKS
        if name.endswith(mark)
    }
    prefixes |= {prefix for prefix in ("je_", "_rjem_") if f"{prefix}malloc" in names}
    found = {prefix + name: signature for prefix in prefixes for name, signature in _JEMALLOC.items()}
    if "mi_free" in names:
        found |= {f"mi_{name}": signature for name, signature in _MIMALLOC.items()}
    if not found and "__libc_start_main" in names:
        return _STANDARD, Part.LIBC
    # glibc's loader has a small allocator for itself.
    if not found and ("malloc" not in names or "__tls_get_addr" in names):
        return {}, Part.ALLOCATOR
    # The C++ library's operators call malloc, but an allocator's own need not.
    return _STANDARD | _OPERATORS | found, Part.ALLOCATOR


def _of_go(functions: Functions, address: int) -> dict[int, tuple[Part, str]]:
    start = functions.offset_of(address)
    with functions.file.open("rb") as file:
        file.seek(start)
        prologue = _GO_PROLOGUE.match(file.read(64))
    return {start + prologue.end(): (Part.COLLECTED, "g")} if prologue else {start: (Part.UNSEEN, "u")}


@cache
def entries(functions: Functions) -> dict[int, tuple[Part, str]]:
    """By their offset in the file."""
    names = functions.addresses
    known, part = signatures(names)
    found = {
        functions.offset_of(names[name]): (Part.UNSEEN if signature == "u" else part, signature)
        for name, signature in (known | {_THROW: "t"}).items()
        if name in names
    }
    if _GO in names or functions.is_go:
        address = names.get(_GO) or go_table.address_of(_GO, functions.file)
        found |= _of_go(functions, address) if address else {}
    return found


def answer(places: WrittenCode, address: int) -> str:
    span, functions, offset = places.extent(address)
    found = ((span.start + at - offset, *entry) for at, entry in entries(functions).items())
    fields = [f"{at} {part:d} {signature}" for at, part, signature in found if at in span]
    return "\t".join([f"{span.start} {span.stop}", *fields])
