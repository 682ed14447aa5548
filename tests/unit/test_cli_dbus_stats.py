"""`lab dbus-stats`, on captures whose contents are known."""

import json

import pytest
from click.testing import CliRunner

from dbus_captures import BUS, call_bus, pcap, signal
from pinlab.cli.dbus_stats import command
from pinlab.errors import InputError
from unit import synthetic_results as made

SLOPPY = "member='NameOwnerChanged',type='signal'"
CAPTURE = b"".join(
    pcap(
        [
            call_bus(":1.2", "AddMatch", SLOPPY),
            call_bus(":1.2", "AddMatch", "type=signal,member=NameOwnerChanged", serial=2),
            call_bus(":1.3", "AddMatch", f"sender='{BUS}',{SLOPPY}"),
            signal("x" * 2000, member="\x1b[2J"),
        ]
    )
)


@pytest.fixture
def capture(tmp_path):
    (tmp_path / "bus.pcap").write_bytes(CAPTURE)
    return tmp_path / "bus.pcap"


def run(*arguments, **options):
    return CliRunner(mix_stderr=False).invoke(
        command, list(map(str, arguments)), catch_exceptions=False, **options
    )


def stats(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def test_a_bare_capture_says_what_is_unknown():
    found = stats("-", input=CAPTURE)
    assert found["types"] == {"method_call": 3, "method_return": 0, "error": 0, "signal": 1}
    assert found["recipients"] == {"1": 3, "unknown": 1}
    assert [(row["from"], row["to"], row["messages"], row["ns"]) for row in found["sizes"]] == [
        (101, 316, 3, None),
        (1001, 3162, 1, None),
    ]
    assert found["add_match_for_name_owner_changed"] == {"calls": 3, "distinct_rules": 2}
    assert [(row["process"], row["rule"]) for row in found["sloppy_rules"]] == [("unknown", SLOPPY)]
    assert [(row["connection"], row["copies"]) for row in found["duplicate_rules"]] == [(":1.2", 2)]


def test_records_beside_it_give_recipients_and_processes(capture):
    rules = {"type": "a{sas}", "data": [{":1.1": ["interface='org.example'"]}]}
    names = [
        {"name": ":1.2", "connection": ":1.2", "pid": 42, "process": "chat"},
        {"name": "org.example.Asleep", "connection": "(activatable)", "pid": None, "process": None},
    ]
    capture.with_name("bus.pcap.rules.json").write_text(json.dumps(rules))
    capture.with_name("bus.pcap.names-after.json").write_text(json.dumps(names))
    found = stats(capture)
    assert found["recipients"] == {"1": 4}
    assert [(row["process"], row["pid"]) for row in found["sloppy_rules"]] == [("chat", 42)]
    text = run(capture).stdout
    assert "chat" in text and "\x1b[2J" not in text


def test_a_cut_file_succeeds_with_a_warning(capture):
    capture.write_bytes(CAPTURE[:-5])
    done = run(capture)
    assert done.exit_code == 0 and done.stdout.startswith("3 messages")
    assert "cut short" in done.stderr


@pytest.mark.parametrize("option", ["--rules", "--names"])
@pytest.mark.parametrize("content", ["", "7", '{"data": [{":1.1": [7]}]}', "[[]]"])
def test_a_bad_record_names_the_command_that_makes_one(capture, option, content):
    capture.with_name("record").write_text(content)
    with pytest.raises(InputError, match="is not the output of `busctl"):
        run(capture, option, capture.with_name("record"))


def test_times_come_from_one_ping_pong_curve(capture, tmp_path):
    cells = [
        made.cell(
            {"latency.median": made.metric([ns], "real")},
            scenario="dbus-pingpong",
            axes={"bus": bus, "bytes": size},
        )
        for bus in ("one", "other")
        for size, ns in (("1000", 50_000), ("10000", 90_000))
    ]
    folder = made.saved(tmp_path / "curve", *cells)
    found = stats(capture, "--curve", f"{folder}:bus=one")
    assert (found["clock"], found["sizes"][0]["ns"]) == ("real", 75_000)
    with pytest.raises(InputError, match="several curves; choose one, as in DIR:bus=one"):
        run(capture, "--curve", folder)
    with pytest.raises(InputError, match="two or more sizes"):
        run(capture, "--curve", f"{folder}:bus=one,bytes=1000")
