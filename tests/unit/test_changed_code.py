"""Which functions differ between two builds, which of those ran, and how the gate says so."""

import random
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

import guests
from pinlab.analysis.judge import Rules, decide
from pinlab.analysis.not_run import IdleFunction, NotRun
from pinlab.architectures import ARCHITECTURES
from pinlab.judging.not_run import split_by_running
from pinlab.machine_code import aarch64, instruction_sets
from pinlab.machine_code.changes import changed_functions, differ_only_in_named_code
from pinlab.results.profile import Site
from pinlab.revisions.gate_summary import Summary
from unit import synthetic_results as made

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc and binutils")

SOURCE = r"""
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#define APART __attribute__((noipa))
/* top */
volatile int sink;
static __thread int depth[4];
static int table[64];
APART static int helper(int n) { return n * 7 + table[n & 63]++; }
APART int other(int n) { return n ^ sink; }
__asm__(".text\n.globl sizeless\nsizeless: ret"); /* middle */
APART int checked(int n) {
	assert(n > 3);
	/* inside */
	assert(n < 900);
	return helper(n) + puts("checked");
}
APART int looping(int n) { for (int i = 0; i < 20; i++) sink += helper(i) + depth[n]++; return atoi("1") + rand(); }
APART int *local(void) { return &depth[2]; }
APART int constant(void) { return 25; }
APART int pointing(int (**out)(int)) { *out = helper; return 0; }
APART int choosing(int n) {
	switch (n) { case 0: return other(1); case 1: return sink; case 2: abort(); case 3: return 8 * sink;
	case 4: return rand(); case 5: return helper(4) + 1; }
	return 0;
}
int tiny(int n) { return n * 1234567; }
int main(int count, char **_) { return tiny(count) + checked(count); }
"""
LINKINGS = {
    "position-independent": [],
    "fixed": ["-fno-pie", "-no-pie"],
    "static": ["-static"],
    "shared": ["-fPIC", "-shared"],
    "no debug information": ["-g0"],
    "module": ["-c", "-fno-pie"],
}


@pytest.fixture(params=ARCHITECTURES)
def gcc(request):
    return guests.tool("gcc", request.param)


def build(gcc, tree, source, flags=(), name="program"):
    tree.mkdir(exist_ok=True)
    (tree.parent / "code.c").write_text(source)
    output = tree / (f"{name}.ko" if "-c" in flags else name)
    subprocess.run([gcc, "-O2", "-g", *flags, "code.c", "-o", output], cwd=tree.parent, check=True)
    return [tree]


def changes(gcc, tmp_path, edits, flags=(), new_flags=()):
    edited = SOURCE
    for old, new in edits.items():
        assert old in edited
        edited = edited.replace(old, new)
    old, new = (
        build(gcc, tmp_path / "old", SOURCE, flags),
        build(gcc, tmp_path / "new", edited, [*flags, *new_flags]),
    )
    return changed_functions(old, new)


def names(functions):
    return sorted({one.name for one in functions})


MOVES = {
    "/* top */": "\n" * 150 + "char more[9000] = {1}; __thread long first[3] = {1};",
    "/* middle */": '__asm__(".text\\n.skip 4100");\n\n',
    "/* inside */": "\n\n\n",
    '"checked"': '"a longer text than it was"',
}


@pytest.mark.parametrize("flags", LINKINGS.values(), ids=LINKINGS)
def test_code_that_only_moved_is_the_same(gcc, tmp_path, flags):
    padded = ["-falign-loops=64", "-falign-jumps=32", "-falign-functions=128", "-fno-toplevel-reorder"]
    assert not changes(gcc, tmp_path, MOVES, [*flags, "-fno-toplevel-reorder"], padded)


def test_a_new_name_is_no_change(gcc, tmp_path):
    assert not changes(gcc, tmp_path, MOVES | {"helper": "assistant"})


def test_a_librarys_new_version_is_no_change(gcc, tmp_path):
    old = build(gcc, tmp_path / "old", SOURCE, LINKINGS["shared"], "libx.so.1.0")
    assert not changed_functions(
        old, build(gcc, tmp_path / "new", f"\n{SOURCE}", LINKINGS["shared"], "libx.so.1.1")
    )


@pytest.mark.parametrize("linking", ["position-independent", "fixed", "shared", "no debug information"])
def test_each_kind_of_change_is_found_amid_moves(gcc, tmp_path, linking):
    edits = {
        "return 25": "return 26",
        "i < 20": "i < 21",
        "*out = helper": "*out = other",
        "case 4: return rand()": "case 4: return random()",
        "int tiny": "int added(int n) { return n / 77; }\nint tiny",
    }
    found = names(changes(gcc, tmp_path, MOVES | edits, LINKINGS[linking]))
    assert found == ["added", "choosing", "constant", "looping", "pointing"]


def test_a_constant_beside_a_line_number_is_a_change(gcc, tmp_path):
    assert names(changes(gcc, tmp_path, MOVES | {"helper(n) + puts": "helper(17) + puts"})) == ["checked"]


def test_damaged_files_do_not_hide_the_change_in_a_whole_one(gcc, tmp_path):
    changes(gcc, tmp_path, {"return 25": "return 26"})
    whole, rng = (tmp_path / "new/program").read_bytes(), random.Random(1)
    for number in range(60):
        damaged = bytearray(whole[: None if number % 10 else rng.randrange(len(whole))])
        for _ in range(20):
            damaged[-rng.randrange(min(4000, len(damaged)))] = rng.randrange(256)
        (tmp_path / f"new/damaged{number}").write_bytes(damaged)
    found = changed_functions([tmp_path / "old"], [tmp_path / "new"])
    assert names(one for one in found if one.binary.path == "/program") == ["constant"]


def ran(*functions, file="/program"):
    return [Site("region", "node", "process", "user", file, name) for name in functions]


def test_a_function_that_ran_inlined_has_run(gcc, tmp_path):
    changed = changes(gcc, tmp_path, {"1234567": "7654321", "i < 20": "i < 21"})
    assert [*map(names, split_by_running(changed, ran("main")))] == [["main", "tiny"], ["looping"]]
    assert names(split_by_running(changed, ran("looping.part.0"))[1]) == ["main", "tiny"]
    assert not split_by_running(changed, ran("main", file="/another"))[0]


def test_a_modules_functions_are_found(gcc, tmp_path):
    changed = changes(gcc, tmp_path, {"i < 20": "i < 21", "n * 7": "n * 77"}, LINKINGS["module"])
    assert [*map(names, split_by_running(changed, ran("helper", file="[program]")))] == [
        ["helper"],
        ["looping"],
    ]


@pytest.mark.parametrize(
    ("instruction", "needs"),
    [
        ("vpaddd %zmm0, %zmm0, %zmm0", ["AVX-512"]),
        ("vpternlogd $1, %ymm0, %ymm0, %ymm0", ["AVX-512"]),
        ("vgf2p8mulb %zmm0, %zmm0, %zmm0", ["AVX-512", "GFNI"]),
        ("vgf2p8mulb %ymm0, %ymm0, %ymm0", ["GFNI"]),
        ("vpclmulqdq $0, %ymm0, %ymm0, %ymm0", ["VPCLMULQDQ"]),
        ("vpclmulqdq $0, %xmm0, %xmm0, %xmm0", []),
        ("vaesenc %ymm0, %ymm0, %ymm0", []),
        ("sha256msg1 %xmm0, %xmm0", ["SHA"]),
        ("{vex} vpdpbusd %ymm0, %ymm0, %ymm0", ["AVX-VNNI"]),
    ],
)
def test_only_what_the_guest_lacks_is_named(tmp_path, instruction, needs):
    gcc = guests.tool("gcc", "x86_64")
    changed = changes(gcc, tmp_path, {"return 25": f'__asm__("{instruction}"); return 25'})
    absent = {"avx512f", "avx512vl", "gfni", "vpclmulqdq", "sha-ni", "avx-vnni"}
    assert instruction_sets.lacking(changed, absent) == needs
    assert changed and not instruction_sets.lacking(changed, ())


@pytest.mark.parametrize(
    ("instruction", "needs"),
    [
        ("add z0.s, z0.s, z0.s", ["SVE"]),
        ("eor3 v0.16b, v0.16b, v0.16b, v0.16b; sha512h q0, q0, v0.2d", ["SHA-3", "SHA-512"]),
        ("smmla v0.4s, v0.16b, v0.16b", ["I8MM"]),
        ("pacia x0, x1", ["PAuth"]),
        (
            "paciasp; sdot v0.4s, v0.16b, v0.16b; sha256h q0, q0, v0.4s; ldadd x0, x1, [x2]; bfi x0, x1, 1, 1",
            [],
        ),
    ],
)
def test_only_what_an_arm_guest_lacks_is_named(tmp_path, instruction, needs):
    edits = {"return 25": f'__asm__("{instruction}"); return 25'}
    changed = changes(guests.tool("gcc", "aarch64"), tmp_path, edits, ["-march=armv8.6-a+sve+sha3+crypto"])
    assert names(changed) == ["constant"]
    assert instruction_sets.lacking(changed, aarch64.BEYOND_THE_GUEST) == needs


def test_a_constant_beside_arm_code_is_part_of_it(tmp_path):
    gcc, source = guests.tool("gcc", "aarch64"), 'int main(void) {{ __asm__("ldr w9, ={}"); }}'
    old, new = (build(gcc, tmp_path / name, source.format(name)) for name in ("1234567", "7654321"))
    assert names(changed_functions(old, new)) == ["main"]


def test_a_linkers_fix_for_the_cortex_a53_is_no_change(tmp_path):
    """It moves a load away if its `adrp` ends a page, or, if the data is near, makes that an `adr`."""
    source = """__asm__(".text\\n.balign 4096\\n.skip {}\\n.globl main\\n.type main,%function\\n"
        "main: adrp x0, far\\nstr xzr, [sp]\\nldr x1, [x0, :lo12:far]\\nret\\n.size main,.-main\\n"
        ".bss\\n.balign 8\\n.skip {}\\nfar: .quad 0");"""
    gcc, flags = guests.tool("gcc", "aarch64"), ["-mfix-cortex-a53-843419"]
    for gap in (8, 2 << 20):
        old, new = (build(gcc, tmp_path / str(at), source.format(at, gap), flags) for at in (16, 4088))
        listing = subprocess.check_output(
            [guests.tool("objdump", "aarch64"), "-d", new[0] / "program"], text=True
        )
        assert re.search(r"<main>:\n.*\tadr\t" if gap == 8 else "e843419", listing)
        assert not changed_functions(old, new)


def test_only_programs_with_symbols_show_that_no_code_differs(gcc, tmp_path):
    old, new = [tmp_path / "old"], [tmp_path / "new"]
    assert not changes(gcc, tmp_path, {'"checked"': '"changed"'}) and not differ_only_in_named_code(old, new)
    assert not changes(gcc, tmp_path, {"/* inside */": "\n\n"})
    assert differ_only_in_named_code(old, new)
    (script := tmp_path / "new/script.py").write_text("print()")
    assert not differ_only_in_named_code(old, new)
    script.unlink()
    assert not differ_only_in_named_code(old, build(gcc, tmp_path / "new", SOURCE, ["-s"]))


def summary(tmp_path, cost, not_run):
    sides = (("base", 1000), ("branch", cost))
    folders = (
        made.saved(tmp_path / side, made.cell({"instructions.total": made.metric([n] * 5)}))
        for side, n in sides
    )
    return Summary(replace(decide(*folders, Rules(1)), spent=True), "abc base", [], not_run)


def test_the_headline_and_the_comment_name_what_never_ran(tmp_path):
    wide = IdleFunction("wide", ["/lib/x.so"], ["AVX-512"])
    told = summary(tmp_path, 1000, NotRun([wide], 1))
    assert told.heading() == "Gate passed, but the changed code never ran: wide (the guest lacks AVX-512)"
    assert "wide, in /lib/x.so: needs AVX-512" in told.comment().partition("<details>")[0]
    assert replace(told, not_run=NotRun([], 4)).heading() == "Gate passed: nothing is worse by more than 1%"
    same = replace(told, not_run=NotRun(same_on=["x86_64"])).heading()
    assert same.endswith("1%; no changed code ran on x86_64, where no function differs")


def test_a_failed_gate_says_it_too(tmp_path):
    many = [IdleFunction(f"f{number}", ["/x"], []) for number in range(12)]
    told = summary(tmp_path, 2000, NotRun(many, 15))
    assert told.heading() == (
        "Gate failed: worse by more than 1%; 12 of 15 changed functions never ran: f0, f1, f2 and 9 more"
    )
    assert "and 2 more, which --json lists" in told.comment()
