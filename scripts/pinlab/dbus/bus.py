"""Follows a bus through a capture: who owns which name, and who holds which match rule."""

from collections import Counter, defaultdict
from typing import NamedTuple

from pinlab.dbus.message import BUS, Message
from pinlab.dbus.rules import NAME_OWNER_CHANGED, Rule


class Holding(NamedTuple):
    connection: str
    rule: Rule


class _Addition(NamedTuple):
    holding: Holding
    earlier_most: int


class Bus:
    def __init__(self, rules: dict[str, list[Rule]] | None, owners: dict[str, str] | None) -> None:
        """Takes the state in which the capture began, or None for a part that is not known."""
        self.rules_known, self._owners_known = rules is not None, owners is not None
        self._owners = dict(owners or {})
        self.held: defaultdict[str, Counter[Rule]] = defaultdict(Counter)
        # The same by member, so that a signal is tried on few rules. No member is "".
        self._by_member: defaultdict[str, set[Holding]] = defaultdict(set)
        self._unanswered: dict[tuple[str, int], _Addition] = {}
        self.most_copies: Counter[Holding] = Counter()
        """For each rule that was ever held: the most copies at one time."""
        self.requests: Counter[Rule] = Counter()
        """The AddMatch calls."""
        for connection, held in (rules or {}).items():
            for rule in held:
                self._add(Holding(connection, rule))

    def _add(self, holding: Holding) -> None:
        copies = self.held[holding.connection]
        copies[holding.rule] += 1
        self._by_member[holding.rule.keys.get("member", "")].add(holding)
        self.most_copies[holding] = max(self.most_copies[holding], copies[holding.rule])

    def _remove(self, holding: Holding) -> None:
        copies = self.held[holding.connection]
        copies[holding.rule] -= 1
        if copies[holding.rule] <= 0:
            del copies[holding.rule]
            self._by_member[holding.rule.keys.get("member", "")].discard(holding)

    def _owner_of(self, name: str) -> str | None:
        if name == BUS or name.startswith(":"):
            return name
        return self._owners.get(name, "" if self._owners_known else None)

    def recipients(self, message: Message) -> int | None:
        """How many connections it was meant for, with the bus as one. None if that cannot be told."""
        if message.destination:
            return 1
        if not self.rules_known:
            return None
        answers: dict[bool | None, set[str]] = {True: set(), False: set(), None: set()}
        for member in {message.member, ""}:
            for connection, rule in self._by_member.get(member, ()):
                answers[rule.matches(message, self._owner_of)].add(connection)
        return len(answers[True]) if answers[None] <= answers[True] else None

    def follow(self, message: Message) -> None:
        if message.type == "method_call" and message.destination == BUS and message.interface in (BUS, ""):
            self._follow_call(message)
        elif message.sender != BUS:
            return
        elif addition := self._unanswered.pop((message.destination, message.reply_serial), None):
            if message.type == "error":
                self._remove(addition.holding)
                self.most_copies[addition.holding] = addition.earlier_most
        elif message.member == NAME_OWNER_CHANGED and (change := message.strings(3)):
            name, _, owner = change
            if not name.startswith(":"):
                self._owners[name] = owner
            elif not owner:
                for rule in self.held.pop(name, ()):
                    self._by_member[rule.keys.get("member", "")].discard(Holding(name, rule))

    def _follow_call(self, call: Message) -> None:
        if call.member not in ("AddMatch", "RemoveMatch") or not (texts := call.strings(1)):
            return
        try:
            holding = Holding(call.sender, Rule.parse(texts[0]))
        except ValueError:
            return  # The bus refuses it too.
        if call.member == "RemoveMatch":
            self._remove(holding)
            return
        self.requests[holding.rule] += 1
        if call.expects_reply:
            self._unanswered[call.sender, call.serial] = _Addition(holding, self.most_copies[holding])
        self._add(holding)
