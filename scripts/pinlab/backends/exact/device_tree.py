"""Writes a flattened device tree, from which an ARM kernel learns of its machine."""

import struct
from collections.abc import Mapping

type Node = Mapping[str, Node | str | list[int]]
"""Children and properties. A list holds cells of 32 bits."""

_MAGIC, _VERSION, _OLDEST_VERSION = 0xD00DFEED, 17, 16
_BEGIN, _END, _PROPERTY, _FINISH = 1, 2, 3, 9
_HEADER, _NO_RESERVATIONS = 40, bytes(16)


def wide(*numbers: int) -> list[int]:
    """In two cells each."""
    return [cell for number in numbers for cell in divmod(number, 1 << 32)]


def _cells(*numbers: int) -> bytes:
    return struct.pack(f">{len(numbers)}I", *numbers)


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


def _flattened(name: str, node: Node, names: bytearray) -> bytes:
    properties, children = b"", b""
    for key, value in node.items():
        if isinstance(value, Mapping):
            children += _flattened(key, value, names)
        else:
            data = f"{value}\0".encode() if isinstance(value, str) else _cells(*value)
            properties += _cells(_PROPERTY, len(data), len(names)) + _padded(data)
            names += f"{key}\0".encode()
    return _cells(_BEGIN) + _padded(f"{name}\0".encode()) + properties + children + _cells(_END)


def flatten(root: Node) -> bytes:
    names = bytearray()
    nodes = _flattened("", root, names) + _cells(_FINISH)
    nodes_at = _HEADER + len(_NO_RESERVATIONS)
    names_at = nodes_at + len(nodes)
    places = names_at + len(names), nodes_at, names_at, _HEADER
    header = _cells(_MAGIC, *places, _VERSION, _OLDEST_VERSION, 0, len(names), len(nodes))
    return header + _NO_RESERVATIONS + nodes + names
