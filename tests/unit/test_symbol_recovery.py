"""Builds a small library both ways, strips the shared one, and compares the recovered names with the real."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest

import guests
from pinlab.architectures import ARCHITECTURES

RECOVER = Path(__file__).parents[2] / "modules/recipes/symbols/recover.py"
BUILD_ID = "ab" + "cd" * 19
DEBUG_FILE = f"usr/lib/debug/.build-id/ab/{'cd' * 19}.debug"

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc and binutils")

PRELUDE = """
#include <stdio.h>
#define KEEP static __attribute__((noipa, used))
#define HIDDEN __attribute__((visibility("hidden"), noipa))
#define MIX(x, n) for (int i = 0; i < x % 97; i++) x = (x * 2654435761u + n) ^ (x >> 7) ^ (x << 11) * i
"""

CALLS = """
KEEP unsigned leaf(unsigned x) { return x + 3; }
KEEP unsigned middle(unsigned x) { MIX(x, 1); return leaf(x) * 5; }
KEEP unsigned never_called(void) { return 7; }
unsigned entry(unsigned x) { return middle(x) + 1; }
"""

# No type, no size, no unwind information, no caller, and a table in the code section.
ASSEMBLY = """
    .text
    .globl bare_rounds
    .hidden bare_rounds
bare_rounds:
    lea constants(%rip), %rax
next_round:
    .rept 12
    aesenc (%rax), %xmm0
    .endr
    call bare_step
    dec %edi
    jnz next_round
    ret
bare_step:
    pxor %xmm1, %xmm0
    ret
constants:
    .quad 1, 2
    .section .note.GNU-stack, "", @progbits
"""

ARM_ASSEMBLY = (
    ASSEMBLY.replace("lea constants(%rip), %rax", "adr x1, constants")
    .replace("aesenc (%rax), %xmm0", "ldr q1, [x1]")
    .replace("call", "bl")
    .replace("dec %edi", "subs w0, w0, 1")
    .replace("jnz", "b.ne")
    .replace("pxor %xmm1, %xmm0", "eor v0.16b, v0.16b, v1.16b")
)

type Functions = dict[str, tuple[int, int]]


def run(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout + result.stderr


def functions_in(path: Path) -> Functions:
    """Address and size by name, as binutils reads them."""
    rows = (line.split() for line in run("nm", "--defined-only", "--format=posix", path).splitlines())
    return {row[0]: (int(row[2], 16), int(row[3], 16) if row[3:] else 0) for row in rows if row[1] in "tT"}


@dataclass
class Library:
    folder: Path
    arch: str

    def run(self, tool: str, *arguments: str | Path) -> str:
        return run(guests.tool(tool, self.arch), *arguments)

    def compile(self, name: str, sources: Sequence[str], *flags: str) -> list[Path]:
        objects = []
        for number, text in enumerate(sources):
            is_assembly = text == ASSEMBLY
            source = self.folder / f"{name}{number}.{'s' if is_assembly else 'c'}"
            assembly = ARM_ASSEMBLY if self.arch == "aarch64" else ASSEMBLY
            source.write_text(assembly if is_assembly else PRELUDE + text)
            objects.append(source.with_suffix(".o"))
            self.run("gcc", "-O2", "-fno-toplevel-reorder", *flags, "-c", source, "-o", objects[-1])
        return objects

    def archive(self, sources: Sequence[str], *flags: str, name: str = "libdemo.a") -> None:
        (self.folder / "dev").mkdir(exist_ok=True)
        self.run("ar", "rcs", self.folder / "dev" / name, *self.compile(name, sources, "-fPIC", *flags))

    def link(self, sources: Sequence[str], *flags: str | Path, name: str = "libdemo.so.1") -> None:
        (self.folder / "root").mkdir(exist_ok=True)
        objects = self.compile("shared", sources, "-fPIC")
        kind = ["-shared", f"-Wl,-soname,{name}"] if ".so" in name else []
        self.run("gcc", *kind, f"-Wl,--build-id=0x{BUILD_ID}", *objects, *flags, "-o", self.folder / "full")
        self.run("strip", self.folder / "full", "-o", self.folder / "root" / name)

    def build(self, *sources: str) -> None:
        self.archive(sources)
        self.link(sources)

    def recover(self, out: str = "out") -> Path:
        run(sys.executable, "-B", RECOVER, self.folder / "root", self.folder / "dev", self.folder / out)
        return self.folder / out / DEBUG_FILE

    def recovered(self) -> Functions:
        """The recovered functions, each checked against the file before it was stripped."""
        found, truth = functions_in(self.recover()), functions_in(self.folder / "full")
        found = {name: place for name, place in found.items() if not name.endswith("@plt")}
        for name, (address, size) in found.items():
            assert truth[name] in [(address, size), (address, 0)], name
        return found


@pytest.fixture(params=ARCHITECTURES)
def library(tmp_path: Path, request: pytest.FixtureRequest) -> Library:
    return Library(tmp_path, request.param)


def test_local_and_exported_functions_are_named(library: Library) -> None:
    library.build(CALLS)
    assert library.recovered().keys() == {"entry", "middle", "leaf", "never_called"}


def test_bare_assembly_is_named_but_its_labels_and_tables_are_not(library: Library) -> None:
    library.build(ASSEMBLY)
    found = library.recovered()
    assert found.keys() == {"bare_rounds", "bare_step"}
    assert sum(found["bare_rounds"]) == found["bare_step"][0]


def test_relaxed_got_loads_still_match(library: Library) -> None:
    sources = [
        "HIDDEN unsigned callee(unsigned x) { return x + 1; }",
        """
        extern unsigned callee(unsigned);
        void *volatile sink;
        KEEP unsigned caller(unsigned x) { sink = callee; MIX(x, 2); return callee(callee(x)); }
        """,
    ]
    library.archive(sources, "-fno-plt")
    library.link([], library.folder / "libdemo.a0.o", library.folder / "libdemo.a1.o")
    assert library.arch != "x86_64" or "addr32" in run("objdump", "-d", library.folder / "full")
    assert library.recovered().keys() == {"caller", "callee"}


def twins(body: str) -> list[str]:
    return [
        f"HIDDEN unsigned {name}(unsigned x) {{ {body.replace('NAME', name)} }}" for name in ("one", "two")
    ]


def test_twins_that_nothing_tells_apart_stay_unnamed(library: Library) -> None:
    library.build(CALLS, *twins("MIX(x, 3); MIX(x, 4); return x;"))
    assert not library.recovered().keys() & {"one", "two"}


def test_twins_are_told_apart_by_their_strings(library: Library) -> None:
    sources = twins('MIX(x, 3); puts("NAME"); return x;')
    library.archive(sources)
    library.link(sources[::-1])
    assert library.recovered().keys() == {"one", "two"}


def test_twins_are_told_apart_by_their_caller(library: Library) -> None:
    caller = "unsigned one(unsigned), two(unsigned); unsigned entry(unsigned x) { return one(two(x)); }"
    sources = [caller, *twins("MIX(x, 3); MIX(x, 4); return x;")]
    library.archive(sources)
    library.link(sources[::-1])
    assert library.recovered().keys() == {"entry", "one", "two"}


def test_a_function_compiled_without_pic_is_found_by_resemblance(library: Library) -> None:
    source = f"""
    unsigned level;
    {CALLS}
    KEEP unsigned logs(unsigned x) {{ MIX(x, 5); printf("%u at %u", x, level); MIX(x, 6); return x + level; }}
    """
    library.archive([source], "-fPIE")
    library.link([source])
    archived_size = functions_in(library.folder / "libdemo.a0.o")["logs"][1]
    assert library.recovered()["logs"][1] != archived_size


def test_a_function_of_another_version_lends_its_name_to_nothing(library: Library) -> None:
    library.archive([CALLS + 'KEEP unsigned old(unsigned x) { MIX(x, 5); puts("old"); return x; }'])
    library.link([CALLS + 'KEEP unsigned new(unsigned x) { printf("%u new", x); return x / 1000 + x % 77; }'])
    assert library.recovered().keys() == {"entry", "middle", "leaf", "never_called"}


def test_private_copies_from_a_dependency_are_named(library: Library) -> None:
    user = "unsigned borrowed(unsigned); unsigned entry(unsigned x) { return borrowed(x) + 1; }"
    borrowed = "HIDDEN unsigned borrowed(unsigned x) { return x * 3; }"
    library.archive([user])
    library.archive([borrowed], name="libbase.a")
    base = library.folder / "libbase.so.2"
    library.run("gcc", "-shared", "-Wl,-soname,libbase.so.2", library.folder / "libbase.a0.o", "-o", base)
    library.link([user, borrowed], "-Wl,--no-as-needed", base)
    assert library.recovered().keys() == {"entry", "borrowed"}


def test_a_program_that_contains_its_library_is_named(library: Library) -> None:
    library.archive([CALLS])
    library.link(
        [CALLS, "unsigned entry(unsigned); int main(int n) { return entry(n); }"], "-no-pie", name="demo"
    )
    assert library.recovered().keys() == {"entry", "middle", "leaf", "never_called"}


def test_plt_stubs_are_named_as_objdump_names_them(library: Library) -> None:
    library.build(CALLS, 'unsigned entry(unsigned); void greet(void) { puts("hello"); entry(1); }')
    stubs = {name: at for name, (at, _) in functions_in(library.recover()).items() if name.endswith("@plt")}
    listing = library.run("objdump", "-d", library.folder / "full")
    assert stubs.keys() >= {"puts@plt", "entry@plt"}
    assert all(f"{address:016x} <{name}>:" in listing for name, address in stubs.items())


def test_the_debug_file_is_well_formed_and_repeats(library: Library) -> None:
    library.build(CALLS, ASSEMBLY)
    debug = library.recover()
    listing = run("readelf", "--wide", "--sections", "--notes", "--syms", debug)
    assert f"Build ID: {BUILD_ID}" in listing
    assert "warning" not in listing.lower()
    assert "PROGBITS" not in listing
    assert debug.read_bytes() == library.recover("again").read_bytes()


def test_a_real_debug_file_is_left_to_do_its_job(library: Library) -> None:
    library.build(CALLS)
    real = library.folder / "root" / DEBUG_FILE
    real.parent.mkdir(parents=True)
    library.run("objcopy", "--only-keep-debug", library.folder / "full", real)
    assert not library.recover().exists()


def test_files_that_only_look_like_input_are_passed_over(library: Library) -> None:
    library.build(CALLS)
    root = library.folder / "root"
    (root / "libcut.so.1").write_bytes((root / "libdemo.so.1").read_bytes()[:200])
    (root / "libgone.so").symlink_to("/nowhere")
    (library.folder / "dev/libdemo.a").write_text("GROUP ( libother.a )\n")
    assert not library.recover().exists()
