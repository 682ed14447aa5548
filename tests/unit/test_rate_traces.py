import random
import tomllib
from itertools import accumulate, pairwise

import pytest

from pinlab.backends.link_shaping import Course
from pinlab.declarations import rate_traces
from pinlab.declarations.checking import check
from pinlab.declarations.links import Link
from pinlab.errors import InputError

PLAIN = "time (s),rate (Mbit/s)\n0,3\n0.5,1.25\n2,0\n"
STEPS = [(0, 3_000_000), (500_000, 1_250_000), (2_000_000, 0)]
BARE = "0,3\n0.5,1.25\n2,0\n"
PACKET = 1514 * 8


def read(tmp_path, content, *units):
    file = tmp_path / "trace.csv"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return rate_traces.read(file, *units).steps


def declared(tmp_path, content, **options):
    (tmp_path / "trace").write_text(content)
    link = check(Link, {"trace": "trace", **options}, "link")
    link.read_traces(tmp_path)
    return Course.declared(link, None)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace(",", "\t").encode("utf-16"),
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", ";").replace(".", ","),
        'time (s),rate (Mbit/s)\n0,3\n"0,5","1,25"\n2,0',
        "Drive test, 2024\nMünchen,\n,\n".encode("cp1252") + PLAIN.encode(),
        "sep=;\n" + PLAIN.replace(",", ";"),
        "Time and rate\n\n" + PLAIN + "# the end\n,\n",
        "cell,Throughput [kbps],time_ms\na,3000,0\nb,1250,500\nc,0,2000\n",
        'timestamp (s),rate (bit/s)\n1700000000,"3,000,000"\n1700000000.5,1.25E+06\n1700000002,0\n',
        *(
            "time (µs);rate (bit/s)\n0;3\xa0000\xa0000\n500000;1250000\n2000000;0\n".encode(encoding)
            for encoding in ("utf-8", "utf-8-sig", "utf-16")
        ),
        b"\xfe\xff" + PLAIN.encode("utf-16-be"),
        *(PLAIN.replace(",", other) for other in ("|", "\t", " ", " , ")),
        'time (s),rate (Mbit/s),note\n0,3,\n0.5,1.25,\n2,0,"tunnel; no signal"\n',
        "# time (s)  rate (Mbit/s)\n" + BARE.replace(",", "   "),
        "0 s,3 Mbit/s\n500 ms,1250 kbit/s\n2 s,0\n",
    ],
)
def test_every_spelling_gives_the_same_steps(tmp_path, content):
    assert read(tmp_path, content) == STEPS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "found no columns"),
        ("time (s),rate (Mbit/s)\n" + BARE.replace(",", ";"), "with the separator that the last row has"),
        ("time (s),rate (kbit/s)\n0,5 100\n1,5 200\n", "line 2: commas or blanks could separate"),
        ("time (µs);rate (bit/s)\n0;3000\n1;0\n".encode("cp1252"), "save the file as CSV in UTF-8"),
        ("time (s);rate (bit/s)\n0;3\xa0000\n".encode("cp1252"), "line 2: .* save the file as CSV in UTF-8"),
        (b"PK\x03\x04\x14\x00", "this is no text"),
        ("time (s),rate (Mbit/s)\n", "this has 0"),
        ("time,rate\n0,3\n", "line 2: the rate has no unit"),
        ("time (s),rate (MB/s)\n0,3\n", "could mean bytes"),
        ("time (s);rate (kbit/s)\n0;1,500\n", "line 2: '1,500' could have a decimal mark"),
        ("time (s);rate (kbit/s)\n0;1.500\n", "line 2: '1.500' could have a decimal mark"),
        ("time (s);rate (kbit/s)\n0;1,5\n1;2.5\n", "line 3: .* another decimal mark"),
        ("time (s),rate (Mbit/s)\n0,1,5\n", "line 2 has more fields"),
        (PLAIN + "1,2\n", "line 5: the time must be later"),
        (PLAIN + "3,-2\n", "line 5: the rate must be a number"),
        (PLAIN + "#DIV/0!,1\n", "line 5: the time must be a number"),
        (PLAIN + "3\n", "line 5: the rate must be a number"),
        (PLAIN + "3,1e9\n", "line 5: .* 100 Gbit/s"),
        ("1\n2\n5\n3\n", "line 4: .* cannot go back"),
        ("1\n2\n2.5\n", "line 3: .* whole milliseconds"),
        ("0\n0\n", "at least a millisecond"),
        ("time (s),rate up (kbps),rate down (kbps)\n0,1,2\n", "several columns"),
    ],
)
def test_a_doubtful_file_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", "  "])
def test_bare_columns_are_read_once_the_advice_is_followed(tmp_path, separator):
    content = BARE.replace(",", separator)
    with pytest.raises(InputError, match="has no unit") as refusal:
        declared(tmp_path, content)
    advice = tomllib.loads(str(refusal.value).partition("as in ")[2])
    assert declared(tmp_path, content, **advice) == declared(tmp_path, PLAIN)


def test_declared_units_cannot_contradict_the_file(tmp_path):
    assert read(tmp_path, PLAIN, "sec", "Mbps") == STEPS
    with pytest.raises(InputError, match="gives the rate in Mbit/s, and trace_units in kbit/s"):
        read(tmp_path, PLAIN, "s", "kbit/s")
    with pytest.raises(InputError, match="remove trace_units"):
        read(tmp_path, "1\n2\n", "s", "kbit/s")


@pytest.mark.parametrize("content", ["1\n", "1", "# 12 Mbit/s\r\n1\r\n2\r\n\r\n", "0\n2\n"])
def test_mahimahi_s_packet_a_millisecond(tmp_path, content):
    assert read(tmp_path, content) == [(0, PACKET * 1000)]


def test_mahimahi_s_silence_loses_nothing_and_its_trace_repeats(tmp_path):
    content = "".join(f"{moment}\n" for moment in [*range(1, 251), *range(1250, 1451, 2)])
    rates = [(0, PACKET * 1000), (250_000, PACKET), (1_250_000, PACKET * 500)]
    course = declared(tmp_path, content)
    assert course.steps == [(time, {"rate": f"{rate}bit", "cut": False}) for time, rate in rates]
    assert course.period == 1_450_000
    assert declared(tmp_path, content, repeat="0").period == 0


@pytest.mark.parametrize("seed", range(10))
def test_each_step_passes_as_many_packets_as_mahimahi_would(tmp_path, seed):
    gaps = random.Random(seed).choices([0, 1, 2, 30, 99, 100, 900], [40, 40, 10, 3, 1, 1, 1], k=2000)
    moments = list(accumulate(gaps, initial=1))
    steps = read(tmp_path, "\n".join(map(str, moments)))
    for (start, rate), (end, _) in pairwise([*steps, (moments[-1] * 1000, 0)]):
        packets = sum(start < moment * 1000 <= end for moment in moments)
        assert rate * (end - start) / 1e6 / PACKET == pytest.approx(packets, rel=1e-4)
