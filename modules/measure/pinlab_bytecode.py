"""Tells the counter where the bytecode of the user's own functions lies, so that their lines get costs."""

from __future__ import annotations

import ctypes
import dis
import gc
import json
import re
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType

import pinlab_region

_OWN = re.compile(r"/work/(?!.*(site|dist)-packages/)")
_LEAVING = ("RETURN_VALUE", "RETURN_CONST", "RETURN_GENERATOR", "YIELD_VALUE", "RAISE_VARARGS", "RERAISE")
_LEAVES = re.compile(b"[%s]" % re.escape(bytes(dis.opmap[name] for name in _LEAVING if name in dis.opmap)))
_listed: dict[int, CodeType] = {}
"""By address. Holding them keeps each where it is."""
_modules_seen: set[int] = set()


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _row(code: CodeType) -> str:
    """CPython keeps the bytecode at the end of its object, with two bytes for each instruction."""
    leaves = (found.start() for found in _LEAVES.finditer(code.co_code[::2]))
    numbers = [id(code) + CodeType.__basicsize__, len(code.co_code), *leaves]
    description = [code.co_filename, code.co_qualname, code.co_firstlineno, [*code.co_lines()]]
    return f"{' '.join(map(str, numbers))}\t{json.dumps(description)}"


def list_new_functions() -> None:
    if not hasattr(CodeType, "_co_code_adaptive") or len(sys.modules) in _modules_seen:
        return
    _modules_seen.add(len(sys.modules))
    outer = (one.__code__ for one in gc.get_objects() if type(one) is FunctionType)
    own = (code for one in outer if _OWN.match(one.co_filename) for code in _with_inner(one))
    new = {id(code): code for code in own if id(code) not in _listed}
    _listed.update(new)
    text = ctypes.create_string_buffer("\n".join(map(_row, new.values())).encode())
    pinlab_region._begin(f"pinlab:bytecode {ctypes.addressof(text)} {len(text)}".encode())
