"""What the NixOS option `pinlab.links` becomes. tests/system/test_nixos.py runs the scripts in a guest."""

import pytest

from pinlab.errors import InputError
from pinlab.nixos.link_scripts import scripts


def test_a_trace_is_read_from_its_whole_path(tmp_path):
    (trace := tmp_path / "drive.csv").write_text("time (s),rate (Mbit/s)\n0,3\n2,1\n")
    start = scripts("eth1", {"trace": str(trace)})["start"]
    assert "htb rate 3000000bit" in start and "\n2000000 " in start


def test_offloads_go_off_unless_they_are_wanted():
    assert "ethtool" in scripts("eth1", {"delay": "1 ms"})["start"]
    assert "ethtool" not in scripts("eth1", {"delay": "1 ms", "offloads": True})["start"]


def test_only_a_rate_needs_room_in_the_name():
    assert "dev enx00e04c680001 " in scripts("enx00e04c680001", {"delay": "1 ms"})["start"]
    with pytest.raises(InputError, match="up to 9 letters"):
        scripts("enp0s20f0u", {"rate": "1 Mbit/s"})


@pytest.mark.parametrize(
    ("device", "limits", "message"),
    [
        ("eth1", {"rate": "fast"}, "pinlab.links.eth1: option 'rate'"),
        ("eth1", {"delay": "@delay@"}, "only a scenario has axes"),
        ("eth1", {"queue": 5}, "it has no limits"),
        ("eth1", {"reorder": "5%"}, "needs a 'delay'"),
        ("a;b", {"delay": "1 ms"}, "letters, digits"),
    ],
)
def test_bad_limits_are_named(device, limits, message):
    with pytest.raises(InputError, match=message):
        scripts(device, limits)
