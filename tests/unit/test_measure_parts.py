"""How a measured command is started, how its failure is told, and what a result says of the host."""

import shlex

import pytest

from pinlab.driver import exit_status
from pinlab.driver.command_lines import measured_words
from pinlab.driver.exit_status import MISSING_LIBRARY
from pinlab.errors import InputError
from pinlab.measure import variables
from pinlab.runs import host_paths
from pinlab.runs.missing_library import package_of


@pytest.mark.parametrize(
    "line",
    [
        *("a", "a 2>&1 <b", "sh -c 'a; b | c'", 'a ";"', "a &>log", "a\n", "a \\\n b", "a $B ${C} *.d <<<e"),
        *("A=1 B='c d' a", "a B=$C", "a '$(b)'", 'a "\\$(b)"', "a b#c", "time -v a", "cdrecord", "./a"),
    ],
)
def test_one_program_is_measured_without_a_shell(line):
    assert measured_words(line) == line.strip()


@pytest.mark.parametrize(
    "line",
    [
        *("a;b", "a | b", "a && b", "a||true", "a &", "a\nb", "a $'\\''", "(a)", "{ a; }", "! a", "a # b"),
        *("a $(b)", 'a "$(b)"', "a `b`", "a < <(b)", "a > >(b)", "a <<E\nb\nE", "a >/dev/tcp/b/1"),
        *("A=$B a", "A=1 B=* a", "A=1 exec a", "time a", "time -p a", ". a", "eval 'a | b'"),
    ],
)
def test_any_other_line_is_measured_with_its_shell(line):
    assert shlex.split(measured_words(line))[-2:] == ["-c", f"kill -STOP $$; {line}"]


def explain(status, backend, messages, arch="x86_64"):
    return exit_status.explain(status, backend, messages, arch)


def test_a_signal_is_named_with_the_emulators_limits():
    assert "SIGILL" in (said := explain(132, "exact", "")) and "Zen 3" in said and "AVX-512" in said
    assert "Neoverse N1" in (said := explain(132, "exact", "", "aarch64")) and "Zen" not in said
    assert explain(132, "native", "") == ". That is a death by SIGILL (Illegal instruction)"
    assert "SIGSEGV" in explain(139, "vm", "")
    assert [explain(status, "exact", "") for status in (1, 127, 128, 255)] == [""] * 4


def test_a_missing_library_is_named_with_its_package():
    loader = (
        "./a: error while loading shared libraries: libz.so.1: cannot open shared object file: No such file\n"
    )
    assert MISSING_LIBRARY.search(explain(127, "exact", loader))[1] == "libz.so.1"
    assert not explain(127, "exact", loader + "a later message\n" * 5)
    assert "built for GLIBC_2.99" in explain(
        1, "exact", "./a: /lib/libc.so.6: version `GLIBC_2.99' not found"
    )
    packages = {
        "libz.so.1": "zlib1g",
        "libcrypto.so.3": "libssl3t64",
        "libyaml-0.so.2": "libyaml-0-2",
        "libxml2.so.2": "libxml2",
        "libSDL2-2.0.so.0": "libsdl2-2.0-0",
    }
    assert {library: package_of(library, packages.values()) for library in packages} == packages
    assert [package_of(library, packages.values()) for library in ("libssl.so.1.1", "libxml2.so.16")] == [
        None
    ] * 2


def test_a_stored_command_line_has_no_path_of_the_host(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = f"measure --out {tmp_path}/a/b --copy=/far/away/c --source s={tmp_path}@v1 --patch s=../p -- cat /etc/x"
    kept = f"measure --out a/b --copy=c --source s={tmp_path.name}@v1 --patch s=../p -- cat /etc/x"
    assert host_paths.command_line(given.split()) == kept.split()


def test_messages_lose_the_hosts_folders_and_keep_a_nodes(tmp_path, monkeypatch):
    monkeypatch.setenv("PINLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HOME", "/root")
    monkeypatch.chdir(tmp_path)
    text = f"{tmp_path}/cache/log '{tmp_path}/out/x' {tmp_path}/outer /root/.gnupg"
    assert host_paths.hide(text, tmp_path / "out") == "$PINLAB_CACHE/log '$RESULT/x' $PWD/outer /root/.gnupg"


def test_a_variable_is_split_at_its_first_equals_sign_and_the_last_one_holds():
    given = ["A=1", "GLIBC_TUNABLES=a=1:b=2", "A=it's $x\n", "EMPTY="]
    assert variables.parse(given) == {"A": "it's $x\n", "GLIBC_TUNABLES": "a=1:b=2", "EMPTY": ""}


@pytest.mark.parametrize(
    ("text", "said"), [("LANG", 'LANG="\\$LANG"'), ("=1", "no variable"), ("A B=1", "no variable")]
)
def test_a_bad_variable_is_refused(text, said):
    with pytest.raises(InputError, match=said):
        variables.parse([text])


@pytest.mark.parametrize(
    ("given", "usually", "on_another_root"),
    [
        ({"LC_ALL": "C", "LANG": "", "LC_OTHER": "de", "LANGUAGE": "de"}, [], []),
        ({"LC_ALL": "C.UTF-8"}, [], ["libc-bin"]),
        ({"LANG": "C.utf8", "LC_COLLATE": "sv_SE.UTF-8"}, ["locales-all"], ["libc-bin", "locales-all"]),
        ({"LANG": "mine", "LOCPATH": "/work/locales"}, [], []),
    ],
)
def test_a_locale_brings_its_package(given, usually, on_another_root):
    assert [variables.packages(given, usual) for usual in (True, False)] == [usually, on_another_root]
