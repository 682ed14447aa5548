"""`lab measure`"""

import gzip
import subprocess

import pytest

from lab_cli import FIXTURE_LAB, ROOT, cells_in, lab, profile, run_cells, samples
from pinlab import paths
from pinlab.pins import lock


def measure(out, *arguments, status=0):
    [cell] = run_cells(out, *arguments, command="measure", status=status)
    return cell


def output(out, cell):
    return (out / next(name for name in cell["artifacts"] if name.endswith("stdout.txt"))).read_text()


@pytest.mark.parametrize("backend", ["exact", "native"])
def test_copies_setup_and_arguments_arrive_as_they_were_given(tmp_path, backend):
    (data := tmp_path / "it's é $x").mkdir()
    (data / "tool").write_text('#!/bin/sh\ncat made; printf "[%s]" "$@"\n')
    (data / "tool").chmod(0o755)
    words = ["a b", "$(false)", "", "${x} @kernel@", "\\'\"\n"]
    options = ("--backend", backend, "--budget", "0", "--copy", data, "--setup", "echo $PWD >made")
    cell = measure(tmp_path / "out", *options, "--", f"./{data.name}/tool", *words)
    assert output(tmp_path / "out", cell) == "/work\n" + "".join(f"[{word}]" for word in words)


def test_setup_is_not_measured(tmp_path):
    plain = measure(tmp_path / "plain", "--", "true")
    after = measure(tmp_path / "after", "--setup", "seq 100000 | gzip >data", "--", "true")
    assert samples(plain, "instructions.user")[0] == pytest.approx(
        samples(after, "instructions.user")[0], rel=0.001
    )


@pytest.mark.parametrize(
    ("how", "size", "seeds"),
    [((), "80M", [1, 2]), (("--fresh",), "80M", [1, 2]), (("--fresh",), "$((80000 + RANDOM))K", [1, 2, 3])],
)
def test_a_long_command_stops_after_two_seeds_that_agree(tmp_path, how, size, seeds):
    options = (*how, "--no-calls", "--no-cycles", "--setup", f"truncate -s {size} zeros")
    assert measure(tmp_path, *options, "--", "md5sum", "zeros")["seeds"] == seeds


def test_a_failing_or_missing_command_fails_the_measurement(tmp_path):
    cell = measure(tmp_path / "failing", "--", "sh", "-c", "echo broke >&2; exit 3", status=1)
    assert "exit code 3" in cell["error"] and "broke" in cell["error"] and cell["metrics"] == {}
    assert "cannot run nonesuch" in measure(tmp_path / "missing", "--", "nonesuch", status=1)["error"]


@pytest.mark.parametrize("backend", ["exact", "native"])
def test_children_are_counted_to_their_end_and_daemons_are_not_waited_for(tmp_path, backend):
    [cell] = run_cells(
        tmp_path,
        "orphans",
        "--backend",
        backend,
        "--seeds",
        1,
        "--budget",
        0,
        env={"PINLAB_PATH": FIXTURE_LAB},
    )
    daemons = [text for text in cell["warnings"] if "daemon" in text]
    assert [text.partition(" left")[0] for text in daemons] == ["`leave wt`"] * (backend == "exact")


def test_piped_input_and_output_keep_their_bytes_and_the_result_reproduces_and_names_no_host(tmp_path):
    data, out = bytes(range(256)) + b"\r\n", tmp_path / "project/out"
    (tmp_path / "project").mkdir()
    (tmp_path / "far").write_text("far")
    (tmp_path / "project/link").symlink_to(tmp_path / "far")
    options = ["--copy", out.parent, "--out", out, "--seeds", "2", "--accept-status", "3"]
    command = ["sh", "-c", "cat - project/*; sleep 2; exit 3"]
    subprocess.run([ROOT / "scripts/lab", "measure", *options, "--", *command], input=data, check=True)
    [cell] = cells_in(out)
    assert (out / "cells/measure/stdout.txt").read_bytes() == data + b"far"
    assert all(2e9 < time < 2.01e9 for time in samples(cell, "time"))
    assert len(set(samples(cell, "syscalls"))) == 1
    archives = (gzip.decompress(file.read_bytes()) for file in out.glob("record/*.tar.gz"))
    assert not any(data in archive for archive in archives)
    assert lab("reproduce", out, cwd=tmp_path).stdout.startswith("identical")
    for file in filter(lambda path: path.is_file(), out.rglob("*")):
        content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        assert not [place for place in (tmp_path, ROOT, paths.cache()) if bytes(place) in content], file


def test_native_gives_real_time_and_peak_memory(tmp_path):
    command = ("dd", "if=/dev/zero", "of=/dev/null", "bs=50M", "count=1")
    cell = measure(tmp_path, "--backend", "native", "--budget", "0", "--", *command)
    assert (
        cell["metrics"]["time"]["clock"] == "real"
        and len(samples(cell, "time")) == len(cell["yardstick"]) == 5
    )
    assert all(50 << 20 < peak < 56 << 20 for peak in samples(cell, "peak_memory"))


def test_packages_run_on_their_own_releases_libraries(tmp_path):
    packages = ("--package", "openssl/bullseye", "--package", "xz-utils/bookworm")
    cell = measure(tmp_path, *packages, "--", "sh", "-c", "openssl version; xz --version")
    assert "OpenSSL 1.1.1" in output(tmp_path, cell) and "liblzma 5.4" in output(tmp_path, cell)
    assert cell["provenance"]["pins"]["libc6/bullseye"].startswith("2.31")
    assert len(lock.read("bullseye", tmp_path / "pins")["packages"]["libssl1.1"]["sha256"]) == 64
    libraries = {(site.process, site.object) for site in profile(tmp_path, cell).instructions}
    assert ("openssl", "/usr/lib/x86_64-linux-gnu/libc-2.31.so") in libraries
    assert ("xz", "/opt/releases/bookworm/usr/lib/x86_64-linux-gnu/libc.so.6") in libraries


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--package", "openssl/bokworm"), "did you mean 'bookworm'"),
        (("--copy", "no/such"), "no file or folder no/such"),
        (("--with", "kernel=6.122"), "did you mean '6.12'"),
        (("--backend", "native", "--trace", "perf"), "use --backend exact"),
        (("--setup", "echo \udcff"), "is not UTF-8"),
        (("--accel", "kvm"), "is for --backend vm"),
    ],
)
def test_bad_input_is_refused_before_anything_is_made(tmp_path, arguments, cause):
    assert cause in lab("measure", "--out", tmp_path / "out", *arguments, "--", "true", status=2).stderr
    assert not (tmp_path / "out").exists()


def test_the_lines_of_an_ignored_file_are_nowhere_in_a_result(tmp_path):
    project, out = tmp_path / "plain", tmp_path / "out"
    project.mkdir()
    for name, text in {
        ".gitignore": "local.h\nbench\n",
        "bench.c": '#include "local.h"\nint main(void) { return check(); } /* public */\n',
        "local.h": "static int check(void) { return 0; } /* MADE-UP-TOKEN */\n",
    }.items():
        (project / name).write_text(text)
    subprocess.run(["gcc", "-g", "-o", "bench", "bench.c"], cwd=project, check=True)
    lab("measure", "--copy", project, "--seeds", 1, "--out", out, "--", "plain/bench")
    lines = gzip.decompress((out / "cells/measure/lines.json.gz").read_bytes())
    assert b"/* public */" in lines and b'"local.h"' in lines
    for file in filter(lambda path: path.is_file(), out.rglob("*")):
        content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        assert b"MADE-UP-TOKEN" not in content, file


def test_variables_reach_the_command_alone_and_are_reproduced(tmp_path):
    variables = ("--env", "LC_ALL=C.UTF-8", "--env", "ODD=it's a=$b", "--setup", 'test -z "${ODD-}"')
    command = ("sh", "-c", 'printf é | wc -m; echo "$ODD"; grep -c ODD= /proc/$PPID/environ || true')
    lab("measure", "--seeds", 1, "--out", out := tmp_path / "out", *variables, "--", *command)
    assert (out / "cells/measure/stdout.txt").read_text() == "1\nit's a=$b\n0\n"
    assert lab("reproduce", out, cwd=tmp_path).stdout.startswith("identical")


@pytest.mark.parametrize(
    ("variable", "said"), [("LANG=C.UFT-8", "such as C.utf8"), ("LD_PRELOAD=absent.so", "load 'absent.so'")]
)
def test_a_variable_that_would_be_ignored_fails_the_measurement(tmp_path, variable, said):
    options = ("--backend", "native", "--budget", 0, "--env", variable)
    [cell] = run_cells(tmp_path, *options, "--", "true", command="measure", status=1)
    assert said in cell["error"]
