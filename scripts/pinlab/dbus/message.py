"""Decodes a D-Bus message as far as match rules look: the header, and the arguments that are text."""

import struct
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

BUS = "org.freedesktop.DBus"
BUS_PATH = "/org/freedesktop/DBus"
TYPES = {1: "method_call", 2: "method_return", 3: "error", 4: "signal"}

_ORDERS = {b"l": "<", b"B": ">"}
_NO_REPLY_EXPECTED = 1
_PATH, _INTERFACE, _MEMBER, _ERROR_NAME, _REPLY_SERIAL, _DESTINATION, _SENDER, _SIGNATURE = range(1, 9)
_NUMBERS = dict(zip("ynqbiuhxtd", "BHHIIIIQQQ", strict=True))
_ALIGNMENTS = {code: struct.calcsize(f"<{number}") for code, number in _NUMBERS.items()} | {
    "s": 4, "o": 4, "g": 1, "a": 4, "v": 1, "(": 8, "{": 8,
}  # fmt: skip
_DEEPEST = 64


class Malformed(Exception):
    """The bytes are no D-Bus message, or end too early."""


class Argument(NamedTuple):
    code: str
    """The first letter of its signature."""
    value: str | int | None
    """None for a container."""


class _Reader:
    def __init__(self, data: bytes, order: str, offset: int) -> None:
        self._data, self._order, self.offset = data, order, offset

    def align(self, alignment: int) -> None:
        self.offset += -self.offset % alignment

    def _take(self, size: int) -> bytes:
        self.offset += size
        if self.offset > len(self._data):
            raise Malformed
        return self._data[self.offset - size : self.offset]

    def number(self, code: str) -> int:
        self.align(_ALIGNMENTS[code])
        return int(struct.unpack(self._order + _NUMBERS[code], self._take(_ALIGNMENTS[code]))[0])

    def text(self, code: str) -> str:
        return self._take(self.number("y" if code == "g" else "u") + 1)[:-1].decode(errors="replace")

    def value(self, signature: str, depth: int = 0) -> str | int | None:
        """Reads one value of a complete type. Arrays and structures are passed over."""
        code = signature[:1]
        if code not in _ALIGNMENTS or depth > _DEEPEST:
            raise Malformed
        if code in _NUMBERS:
            return self.number(code)
        if code in "sog":
            return self.text(code)
        if code == "v":
            return self.value(self.text("g"), depth + 1)
        if code == "a":
            size = self.number("u")
            self.align(_ALIGNMENTS.get(signature[1:2], 1))
            self.offset += size
        else:
            self.align(8)
            for member in _complete_types(signature[1:-1]):
                self.value(member, depth + 1)
        return None


def _complete_types(signature: str) -> list[str]:
    types, start, depth = [], 0, 0
    for end, code in enumerate(signature, 1):
        depth += (code in "({") - (code in ")}")
        if not depth and code != "a":
            types.append(signature[start:end])
            start = end
    return types


@dataclass
class Message:
    """A header field that is absent is empty."""

    type: str
    serial: int
    expects_reply: bool
    reply_serial: int
    path: str
    interface: str
    member: str
    error_name: str
    destination: str
    sender: str
    signature: str
    _body: _Reader

    @cached_property
    def arguments(self) -> list[Argument | None]:
        """None for each that lies beyond what was captured."""
        types = _complete_types(self.signature)
        found: list[Argument | None] = []
        try:
            for signature in types:
                found.append(Argument(signature[0], self._body.value(signature)))
        except Malformed:
            found += [None] * (len(types) - len(found))
        return found

    def strings(self, count: int) -> list[str] | None:
        """The arguments, if they are `count` strings and all were captured."""
        if self.signature != "s" * count:
            return None
        values = [str(argument.value) for argument in self.arguments if argument]
        return values if len(values) == count else None


def parse(data: bytes) -> Message:
    """`data` must hold the whole header. The body may be cut."""
    if len(data) < 16 or data[:1] not in _ORDERS or data[1] not in TYPES or data[3] != 1:
        raise Malformed
    reader = _Reader(data, _ORDERS[data[:1]], 8)
    serial, fields = reader.number("u"), {}
    end = reader.number("u") + reader.offset
    while reader.offset < end:
        reader.align(8)
        code = reader.number("y")
        fields[code] = reader.value("v")
    if reader.offset != end:
        raise Malformed
    reader.align(8)

    reply_serial = fields.get(_REPLY_SERIAL, 0)
    named = (_PATH, _INTERFACE, _MEMBER, _ERROR_NAME, _DESTINATION, _SENDER, _SIGNATURE)
    texts = [text for code in named if isinstance(text := fields.get(code, ""), str)]
    if len(texts) < len(named) or not isinstance(reply_serial, int):
        raise Malformed
    path, interface, member, error_name, destination, sender, signature = texts
    return Message(
        TYPES[data[1]], serial, not data[2] & _NO_REPLY_EXPECTED, reply_serial,
        path, interface, member, error_name, destination, sender, signature, reader,
    )  # fmt: skip
