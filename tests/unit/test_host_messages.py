"""What the lab says about failed builds and unfit machines."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from pinlab.builders import nix_setup
from pinlab.builders.nix_log import Excerpt, last_error
from pinlab.errors import InputError, LabError
from pinlab.host import namespaces, readiness


def excerpt(*lines: str) -> list[str]:
    found = Excerpt()
    for line in lines:
        found.add(line)
    return found.lines()


def test_a_compiler_error_is_found_far_from_the_end() -> None:
    error = ["a.c:3:5: error: 'x' undeclared", "    3 |     x = 1;", "      |     ^"]
    lines = excerpt("gcc -Werror -c error.c", *error, *(f"CC {n}.o" for n in range(500)))
    assert lines == [*error, "CC 497.o", "CC 498.o", "CC 499.o"]


def test_a_failed_hunk_comes_with_its_file() -> None:
    lines = excerpt("patching file a.c", "patching file b.c", "Hunk #1 FAILED at 9.", "1", "2", "3")
    assert lines[:2] == ["patching file b.c", "Hunk #1 FAILED at 9."]


def test_excerpts_are_bounded() -> None:
    assert len("".join(excerpt(*["error: " + "x" * 10_000] * 1000))) < 10_000
    assert excerpt(*map(str, range(100))) == list(map(str, range(88, 100)))


def test_only_the_last_error_of_a_trace_is_kept() -> None:
    trace = (
        "\x1b[31;1merror:\x1b[0m\n       … while calling the 'throw' builtin\n         at /a.nix:1:1:\n"
        "       error: attribute 'b' missing\n       at /a.nix:2:3:\n"
        "            2|   a.b\n             |   ^\n"
    )
    assert last_error(trace) == "attribute 'b' missing\nat /a.nix:2:3"


@pytest.mark.parametrize(("name", "forbids", "allows"), namespaces.SYSCTLS)
def test_the_sysctl_that_forbids_namespaces_is_named(
    tmp_path: Path, name: str, forbids: str, allows: str
) -> None:
    path = tmp_path / "sys" / name.replace(".", "/")
    path.parent.mkdir(parents=True)
    path.write_text(f"{forbids}\n")
    assert f"sysctl -w {name}={allows}" in namespaces.cause_and_fix(tmp_path)[1]


def test_a_containers_filter_is_named(tmp_path: Path) -> None:
    (tmp_path / "self").mkdir()
    (tmp_path / "self/status").write_text("Seccomp:\t2\n")
    assert "seccomp=unconfined" in namespaces.cause_and_fix(tmp_path)[1]


def test_a_run_is_refused_on_an_unfit_machine(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))
    with pytest.raises(LabError, match=r"only 0.1 GB.*PINLAB_CACHE"):
        readiness.require_usable_host()


def test_a_misspelt_nix_is_refused(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PINLAB_NIX", "pined")
    with pytest.raises(InputError, match="did you mean 'pinned'"):
        nix_setup.choice()
