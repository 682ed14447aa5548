import pytest

from pinlab.declarations import rate_traces
from pinlab.errors import InputError

PLAIN = "time (s),rate (Mbit/s)\n0,3\n0.5,1.25\n2,0\n"
STEPS = [(0, 3_000_000), (500_000, 1_250_000), (2_000_000, 0)]


def read(tmp_path, content):
    file = tmp_path / "trace.csv"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return rate_traces.read(file)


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
        "0 s,3 Mbit/s\n500 ms,1250 kbit/s\n2 s,0\n",
    ],
)
def test_every_spelling_gives_the_same_steps(tmp_path, content):
    assert read(tmp_path, content) == STEPS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "found no columns"),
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
        ("time (s),rate up (kbps),rate down (kbps)\n0,1,2\n", "several columns"),
    ],
)
def test_a_doubtful_file_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)
