"""Twenty benchmarks in each framework with its default options, and the programs that time themselves."""

import json
import shutil

import pytest

import suite_projects as suites
from lab_cli import cells_in, lab
from pinlab.results.detail import Lines


@pytest.mark.parametrize("framework", ["GOOGLE_BENCHMARK", "CATCH2", "GO", "CRITERION", "PYTEST"])
def test_three_percent_in_one_benchmark_fails_the_gate_with_that_one_alone(tmp_path, framework):
    suite, project, out = getattr(suites, framework), tmp_path / "suite", tmp_path / "out"
    if suite is suites.CRITERION and not shutil.which("cargo"):
        pytest.skip("needs cargo, to lock the crates")
    suites.project_of(project, suite)
    line = suites.check_planted(project, out, suite)
    assert line in (out / "comment.md").read_text()
    suites.check_harmless(project, out, suite)


PYTHON_LINES = """\
import json, os

def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)  # recurses
def squares(n):
    for one in range(n):
        yield one * one  # yields
def refuse():
    raise ValueError
def hook(value):
    return value  # is called back
def work():
    fib(10)  # starts
    sum(squares(300))  # sums
    try:
        refuse()  # fails
    except ValueError:
        json.loads("[" + '{"a": 1.5e300, "b": [1, 2, 3, 4, 5, 6, 7, 8]},' * 99 + "{}]", object_hook=hook)  # parses
    for _ in range(50):
        os.getppid()  # asks
def test_work(benchmark):
    benchmark(work)
"""


def test_pythons_lines_have_their_calls_and_all_of_a_benchmarks_cost(tmp_path):
    files, out = suites.toy.fill(tmp_path / "suite", {"test_suite.py": PYTHON_LINES}), tmp_path / "out"
    lab("measure", "--seeds", "1", "--out", out, *suites.PYTEST.arguments, cwd=files)
    [cell] = cells_in(out)
    [benchmark] = cell["benchmarks"]
    [iterations] = benchmark["iterations"]
    lines = Lines.load((out / benchmark["profile"]).with_name(Lines.FILE))
    remarks = {text.line: text.text.partition("# ")[2] for text in lines.source}
    rows = lines.own.rows.items()

    def cost(column, remark=None, callee=""):
        chosen = (row for at, row in rows if at.callee == callee and remark in (None, remarks[at.line]))
        return sum(row[lines.own.columns.index(column)][0] for row in chosen) / iterations

    calls = {"starts": "fib", "recurses": "fib", "sums": "squares", "fails": "refuse", "parses": "hook"}
    assert [cost("calls", *each) for each in calls.items()] == [1, 176, 1, 1, 100]
    for figure in ("instructions", "cycles"):
        [whole] = cell["metrics"][f"benchmark.test_work.{figure}"]["samples"]
        assert 0.97 * whole < cost(figure) <= whole
    assert cost("instructions", "starts", "fib") == pytest.approx(cost("instructions", "recurses"), rel=0.05)
    assert not cost("instructions", "recurses", "fib")
    # The library's work is that of the line which calls it, and not of the function that it calls back.
    assert cost("instructions", "parses") > 20 * cost("instructions", "is called back") > 0
    assert cost("instructions", "yields") < cost("instructions", "sums", "squares")
    assert cost("instructions", "asks") - cost("user", "asks") > 50 * 50


def costs(out, *arguments):
    lab("measure", "--seeds", "1", "--out", out, *arguments)
    [cell] = cells_in(out)
    names = (one["name"] for one in cell["benchmarks"])
    return {name: cell["metrics"][f"benchmark.{name}.instructions"]["samples"][0] for name in names}


def changes(folder, base, new, *command):
    for side, options in (("base", base), ("new", new)):
        lab("measure", "--seeds", "2", "--out", folder / side, *options, "--", *command)
    cells = json.loads(lab("compare", folder / "base", folder / "new", "--json").stdout)["cells"]
    return {cell["axes"]["benchmark"]: cell["metrics"]["cycles.total"] for cell in cells}


def test_openssl_speed_shows_what_a_build_without_assembly_costs(tmp_path):
    debians = ("--package", "openssl")
    plain = (*debians, "--variant", "openssl-3.5", "--flags", "openssl=no-asm")
    found = changes(
        tmp_path, debians, plain, "openssl", "speed", "-bytes", "1024", "sha256", "rmd160", "ecdsap256"
    )
    assert [*found] == ["sha256/1024", "rmd160/1024", "ecdsa256/sign", "ecdsa256/verify"]
    # RIPEMD has no assembly for a 64-bit processor.
    assert abs(found.pop("rmd160/1024")["change_percent"]) < 5
    assert all(one["verdict"] == "worse" and one["change_percent"] > 30 for one in found.values())


def test_wolfssls_benchmark_shows_what_its_assembly_speeds_up(tmp_path):
    flags = ("--flags", "wolfssl=--enable-crypttests")
    sides = (("--variant", name, *flags) for name in ("wolfssl-plain", "wolfssl-intelasm"))
    found = changes(tmp_path, *sides, "benchmark", "-aes-gcm", "-md5", "-chacha20")
    assert [found[name]["verdict"] for name in ("AES-128-GCM-enc", "CHACHA", "MD5")] == [
        "better",
        "better",
        "same",
    ]


def test_gnutls_cli_has_a_cost_for_each_cipher(tmp_path):
    command = ("--package", "gnutls-bin", "--", "gnutls-cli", "--benchmark-ciphers")
    found = costs(tmp_path, *command)
    assert found["NULL"] < found["AES-128-GCM"] < found["CHACHA20-POLY1305"] < found["3DES-CBC"]
