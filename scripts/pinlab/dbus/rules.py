"""Match rules, as the D-Bus specification defines them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from pinlab.dbus.message import BUS, BUS_PATH, Message

NAME_OWNER_CHANGED = "NameOwnerChanged"

# Within quotes a backslash is itself. Outside them, it can escape a quote.
_PIECE = re.compile(r"'([^']*)'|\\(')|([^',])")
_PAIR = re.compile(r"\s*(\w+)\s*=((?:'[^']*'|\\'|[^',])*+)(?:,|\Z)")
_ARGUMENT = re.compile(r"arg([0-9]{1,2})(|path|namespace)")
_EQUAL_TO_HEADER = ("type", "interface", "member", "path")
_KEYS = {*_EQUAL_TO_HEADER, "sender", "destination", "path_namespace", "eavesdrop"}


def _within(name: str, namespace: str, separator: str) -> bool:
    return name == namespace or name.startswith(namespace.removesuffix(separator) + separator)


def _argument_matches(message: Message, index: int, kind: str, wanted: str) -> bool | None:
    if index >= len(message.arguments):
        return False
    if (argument := message.arguments[index]) is None:
        return None
    if argument.code not in ("so" if kind == "path" else "s"):
        return False
    text = str(argument.value)
    if kind == "namespace":
        return _within(text, wanted, ".")
    shorter, longer = sorted((text, wanted), key=len)
    return text == wanted or (kind == "path" and shorter.endswith("/") and longer.startswith(shorter))


@dataclass(frozen=True)
class Rule:
    """Two rules are equal whatever the order and the quoting of their keys."""

    pairs: tuple[tuple[str, str], ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        keys, position = dict[str, str](), 0
        while text[position:].strip():
            pair = _PAIR.match(text, position)
            if not pair or pair[1] in keys or not (pair[1] in _KEYS or _ARGUMENT.fullmatch(pair[1])):
                raise ValueError(f"{text!r} is no match rule")
            keys[pair[1]] = "".join(map("".join, _PIECE.findall(pair[2])))
            position = pair.end()
        return cls(tuple(sorted(pair for pair in keys.items() if pair != ("eavesdrop", "false"))))

    def __str__(self) -> str:
        return ",".join(f"{key}='{value.replace("'", "'\\''")}'" for key, value in self.pairs)

    @cached_property
    def keys(self) -> dict[str, str]:
        return dict(self.pairs)

    @cached_property
    def _on_arguments(self) -> list[tuple[int, str, str]]:
        keys = ((_ARGUMENT.fullmatch(key), value) for key, value in self.pairs)
        return [(int(key[1]), key[2], value) for key, value in keys if key]

    def _fits_header(self, *header: str) -> bool:
        """Takes the values of _EQUAL_TO_HEADER, of a message without a destination."""
        return (
            all(
                self.keys.get(key, value) == value
                for key, value in zip(_EQUAL_TO_HEADER, header, strict=True)
            )
            and ("path_namespace" not in self.keys or _within(header[-1], self.keys["path_namespace"], "/"))
            and "destination" not in self.keys
        )

    def matches(self, broadcast: Message, owner_of: Callable[[str], str | None]) -> bool | None:
        """None if that depends on an owner that is not known, or on an argument that was not captured."""
        if not self._fits_header(broadcast.type, broadcast.interface, broadcast.member, broadcast.path):
            return False
        answers = [_argument_matches(broadcast, *test) for test in self._on_arguments]
        if "sender" in self.keys:
            owner = owner_of(self.keys["sender"])
            answers.append(None if owner is None else owner == broadcast.sender)
        return False if False in answers else None if None in answers else True

    @property
    def asks_for_name_owner_changed(self) -> bool:
        return self.keys.get("member") == NAME_OWNER_CHANGED

    @property
    def is_sloppy(self) -> bool:
        """Whether it lets in the bus's NameOwnerChanged, and the same signal from anybody else."""
        return "sender" not in self.keys and self._fits_header("signal", BUS, NAME_OWNER_CHANGED, BUS_PATH)
