"""Naming the function at an offset of a file."""

import shutil
import subprocess

import pytest

from pinlab.backends.exact.debug_files import DebugFiles
from pinlab.backends.exact.elf import Functions

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc and binutils")

SOURCE = r"""
static int __attribute__((noinline)) hidden(int n) { return n * 0x11223344; }
int shown(int n) { return hidden(n) * 0x55667788 + 1; }
int __alias_of_shown(int) __attribute__((alias("shown")));
int bcmp(int) __attribute__((weak, alias("shown")));
__asm__(".text\n.globl sizeless\nsizeless: nop\nlocal_label: mov $0x0badcafe, %eax\nret");
"""
MARKS = {"hidden": 0x11223344, "shown": 0x55667788, "sizeless": 0x0BADCAFE}
BUILD_ID = "ab" * 20


@pytest.fixture
def library(tmp_path):
    command = [
        "gcc",
        "-O1",
        "-fno-builtin",
        "-shared",
        "-fPIC",
        f"-Wl,--build-id=0x{BUILD_ID}",
        "-xc",
        "-",
        "-o",
        tmp_path / "lib.so",
    ]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    return tmp_path / "lib.so"


def names(library, *debug_roots):
    functions, data = Functions(library, DebugFiles(debug_roots)), library.read_bytes()
    return [functions.at(data.index(mark.to_bytes(4, "little"))) for mark in MARKS.values()]


def test_from_its_own_symbols(library):
    assert names(library) == list(MARKS)


def test_a_stripped_function_never_takes_its_neighbours_name(library):
    subprocess.run(["strip", library], check=True)
    hidden, *others = names(library)
    assert hidden.startswith("[unnamed] 0x") and others == ["shown", "sizeless"]


def test_from_a_debug_file(library, tmp_path):
    debug = tmp_path / f"usr/lib/debug/.build-id/ab/{BUILD_ID[2:]}.debug"
    debug.parent.mkdir(parents=True)
    subprocess.run(["objcopy", "--only-keep-debug", library, debug], check=True)
    subprocess.run(["strip", library], check=True)
    assert names(library, tmp_path) == list(MARKS)
