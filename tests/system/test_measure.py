"""`lab measure`"""

import pytest

from lab_cli import lab, profile, run_cells, samples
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


def test_a_failing_or_missing_command_fails_the_measurement(tmp_path):
    cell = measure(tmp_path / "failing", "--", "sh", "-c", "echo broke >&2; exit 3", status=1)
    assert "exit code 3" in cell["error"] and "broke" in cell["error"] and cell["metrics"] == {}
    assert "cannot run nonesuch" in measure(tmp_path / "missing", "--", "nonesuch", status=1)["error"]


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
