"""Match rules, and the state of a bus that follows from a capture."""

import pytest

from dbus_captures import BUS, ERROR, call_bus, message, owner_changed, signal
from pinlab.dbus.bus import Bus
from pinlab.dbus.curve import Curve
from pinlab.dbus.message import parse
from pinlab.dbus.rules import Rule


def test_quoting_and_order_do_not_tell_rules_apart():
    quoted = Rule.parse(r"arg0=''\''',arg1='\',arg2=',',arg3='\\'")
    assert quoted.keys == {"arg0": "'", "arg1": "\\", "arg2": ",", "arg3": "\\\\"}
    assert quoted == Rule.parse(r"arg3=\\, arg0=\',arg1=\,arg2=','") == Rule.parse(str(quoted))


@pytest.mark.parametrize("text", ["colour='red'", "type='signal", "member=a,member=b", "signal"])
def test_bad_rules_are_refused(text):
    with pytest.raises(ValueError, match="no match rule"):
        Rule.parse(text)


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("", True),
        ("type='signal',interface='org.example',member='Changed',path='/a/b'", True),
        ("type='error'", False),
        ("destination=':1.1'", False),
        ("path_namespace='/'", True),
        ("path_namespace='/a'", True),
        ("path_namespace='/a/bc'", False),
        ("arg0='org.example.One'", True),
        ("arg0namespace='org.example'", True),
        ("arg0namespace='org.exam'", False),
        ("arg1='7'", False),
        ("arg2='/x/y'", False),
        ("arg2path='/x/'", True),
        ("arg2path='/x'", False),
        ("arg2path='/x/y/z'", False),
        ("arg3=''", False),
        ("sender='org.example.Mine'", True),
        ("sender='org.example.Other'", False),
        ("sender='org.example.Unheard'", None),
    ],
)
def test_matching(text, matches):
    owners = {"org.example.Mine": ":1.9", "org.example.Other": ":1.2"}
    assert (
        Rule.parse(text).matches(parse(signal("org.example.One", ("u", 7), ("o", "/x/y"))), owners.get)
        is matches
    )


@pytest.mark.parametrize(
    ("text", "sloppy"),
    [
        ("member='NameOwnerChanged'", True),
        (
            f"type='signal',interface='{BUS}',member='NameOwnerChanged',path='/org/freedesktop/DBus',arg0='a.b'",
            True,
        ),
        ("type='signal'", True),
        (f"sender='{BUS}',member='NameOwnerChanged'", False),
        ("interface='org.example',member='NameOwnerChanged'", False),
        ("member='NameAcquired'", False),
        ("type='method_call'", False),
    ],
)
def test_sloppiness(text, sloppy):
    assert Rule.parse(text).is_sloppy is sloppy


def audience_after(*messages, bus=None, sent=None):
    bus = bus or Bus({}, {})
    for one in messages:
        bus.follow(parse(one))
    return bus.recipients(parse(sent or signal("x")))


def test_recipients_follow_additions_removals_refusals_and_departures():
    add, remove = (call_bus(":1.1", member, "member='Changed'") for member in ("AddMatch", "RemoveMatch"))
    refusal = message(ERROR, sender=BUS, destination=":1.1", reply_serial=1, error_name="a.LimitsExceeded")
    assert audience_after(add, add, call_bus(":1.2", "AddMatch", "")) == 2
    assert audience_after(add, add, remove) == 1
    assert audience_after(add, remove) == audience_after(add, refusal) == 0
    assert audience_after(remove, add) == 1
    assert audience_after(add, owner_changed(":1.1", ":1.1", "")) == 0
    assert audience_after(add, owner_changed(":1.1", ":1.1", "", sender=":1.66")) == 1


def test_recipients_are_unknown_without_what_they_depend_on():
    by_name = call_bus(":1.1", "AddMatch", "sender='org.example.Mine'")
    assert audience_after(bus=Bus(None, None)) is None
    assert audience_after(bus=Bus(None, None), sent=signal(destination=":1.1")) == 1
    assert audience_after(by_name, bus=Bus({}, None)) is None
    assert audience_after(by_name, owner_changed("org.example.Mine", "", ":1.9"), bus=Bus({}, None)) == 1
    assert audience_after(by_name) == 0
    assert audience_after(call_bus(":1.1", "AddMatch", "arg0='long'"), sent=signal("long")[:-3]) is None


def test_a_message_takes_half_a_call_of_its_size():
    curve = Curve({100: 2000, 1100: 4000}, "real")
    assert [curve.message_ns(size) for size in (1, 100, 600, 1100, 2200)] == [1000, 1000, 1500, 2000, 4000]
