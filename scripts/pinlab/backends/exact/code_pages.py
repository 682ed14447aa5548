"""Tells the counter which functions a page of code holds, as modules/programs/counter/functions.c asks."""

import re
from collections.abc import Mapping

from pinlab.backends.exact.places import CodePlaces
from pinlab.backends.exact.protocol import NO_CALLER, UNKNOWN_FUNCTION, Kind, Role

type Function = tuple[str, str, str]
"""Space, object and name."""

_STUB = re.compile(
    r"\[plt\]|__x86_indirect_(its_)?thunk_.*|__x86_return_thunk|__SCT__.*|__.*_veneer|e843419|__AArch64\w+Thunk_.*"
)
_RESOLVER = "_dl_runtime_resolve"
_COLD = re.compile(r"\.cold(\.\d+)?$")


class CodePages:
    def __init__(self, finders: Mapping[str, CodePlaces]) -> None:
        self._finders = finders
        self._numbers: dict[Function, int] = {}
        self._functions: dict[str, Function] = {str(NO_CALLER): ("", "", "")}

    def answer(self, kind: str, address: int) -> str:
        page = self._finders[kind].page(address)
        fields = [str(page.dwarf_file or ""), str(page.address)]
        for offset, place, starts in page.stretches:
            if not place:
                fields.append(f"{offset} {UNKNOWN_FUNCTION} {Role.MIDDLE}")
                continue
            # A function's cold part is no function of its own: it is jumped to, and jumps back.
            file, name = place[0], _COLD.sub("", place[1])
            role = Role.START if starts and name == place[1] else Role.MIDDLE
            role = (
                Role.STUB if _STUB.fullmatch(name) else Role.RESOLVER if name.startswith(_RESOLVER) else role
            )
            fields.append(
                f"{offset} {self._number(('kernel' if kind == Kind.KERNEL else 'user', file, name))} {role}"
            )
        return "\t".join(fields)

    def _number(self, function: Function) -> int:
        if function not in self._numbers:
            self._numbers[function] = len(self._numbers) + UNKNOWN_FUNCTION + 1
            self._functions[str(self._numbers[function])] = function
        return self._numbers[function]

    def numbers_of(self, names: re.Pattern[str]) -> list[int]:
        return [number for (_, _, name), number in self._numbers.items() if names.search(name)]

    def function(self, label: str) -> Function:
        """`label` is one of our numbers, or `@ADDRESS` in a module that was loaded during the run."""
        if label not in self._functions:
            file, name = self._finders[Kind.KERNEL].at(int(label[1:]))
            self._functions[label] = "kernel", file, _COLD.sub("", name)
        return self._functions[label]
