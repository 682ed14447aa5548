"""Names for code that is generated, unpacked or stripped, and the stacks of small coroutines. One run has them all."""

import shutil
import subprocess

import pytest

import guests
from call_trees import Tree
from lab_cli import ONE_SEED, ROOT, run_cells

WAYS = ("return", "jump", "call", "ucontext")
BUILD = """
gcc -O1 -o jit jit.c; gcc -o loader loader.c; gcc -O1 -fno-optimize-sibling-calls -Wl,-z,now -o coroutines coroutines.c
for way in return jump call ucontext; do cp coroutines $way; done
library() { gcc -shared -g -DNAME=$1 -o $1.so library.c $2; }
library unpacked -Wl,-soname,libunpacked.so.1; library older; library newer; library copied
tar cf bundle.tar unpacked.so older.so newer.so; rm unpacked.so older.so newer.so
program() { gcc -O1 -g -DNAME=in_$1 -o "$PWD/$1" inlining.c $2; }
program linked -Wl,--build-id=none; objcopy --only-keep-debug linked linked.symbols
objcopy --strip-all --add-gnu-debuglink=linked.symbols linked; mkdir .debug; mv linked.symbols .debug
program by_id -Wl,--build-id; mkdir elsewhere; objcopy --only-keep-debug by_id elsewhere/any.debug; strip by_id
program split -gsplit-dwarf; mv split*.dwo elsewhere
"""
RUN = """
cd tree; ./jit; ./jit late; ./linked; ./by_id; ./split
for way in return jump call ucontext; do ./$way $way; done
tar xf bundle.tar -C /tmp; mv /tmp/unpacked.so /tmp/$$.so; ./loader /tmp/$$.so unpacked delete
./loader /tmp/older.so older; cat /tmp/newer.so >/tmp/older.so; ./loader /tmp/older.so newer
cp copied.so /tmp/other.so; ./loader /tmp/other.so copied
"""


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    shutil.copytree(ROOT / "tests/fixtures/runtimes", folder / "tree")
    tools = "".join(
        f'{name}() {{ command {guests.tool(name)} "$@"; }}\n' for name in ("gcc", "objcopy", "strip")
    )
    subprocess.run(["sh", "-ec", tools + BUILD], cwd=folder / "tree", check=True)
    options = (*ONE_SEED, "--cpus", 1, "--copy", "tree", "--", "sh", "-ec", RUN)
    run_cells(folder / "out", *options, command="measure", cwd=folder)
    return Tree(folder / "out")


@pytest.mark.parametrize(
    ("function", "turns"),
    [
        ("first", 1000),
        ("same bytes", 2000),
        ("crosses /work/a.js", 3000),
        ("inherited", 4000),
        ("buffered first", 5000),
        ("buffered second", 6000),
        ("at exit", 8000),
    ],
)
def test_a_perf_map_names_the_code_that_was_there_at_the_time(tree, function, turns):
    assert tree.own(function)["[memory]"] == 2 * turns + 1
    assert tree.callers(function, process="jit") == {"run": 1}


def test_code_that_was_replaced_before_it_was_named_stays_unnamed(tree):
    assert tree.own("[unnamed]")["[memory]"] == 14001


@pytest.mark.parametrize(
    ("function", "file"),
    [
        ("unpacked", "[written]/libunpacked.so.1"),
        ("older", "[written]/older.so"),
        ("newer", "[written]/older.so"),
        ("copied", "/work/tree/copied.so"),
    ],
)
def test_a_library_that_was_written_in_the_run_has_its_names(tree, function, file):
    assert tree.own(function) == {file: 2001}
    assert tree.callers(function) == {"main": 1}


@pytest.mark.parametrize("program", ["linked", "by_id", "split"])
def test_debug_files_give_names_lines_and_inlined_functions(tree, program):
    assert tree.own(f"in_{program}") == {f"/work/tree/{program}": 2001}
    rows = tree.lines.lines.column("instructions").items()
    inlined = {
        (line.file, line.line): n
        for line, n in rows
        if (line.process, line.inlined) == (program, "folded_in")
    }
    assert inlined == {("inlining.c", 7): [3]}


@pytest.mark.parametrize("way", WAYS)
def test_coroutines_on_small_stacks_keep_their_own_costs(tree, way):
    spins = {
        name: 19 * (2 * turns + 1) for name, turns in {"first": 900, "second": 9000, "third": 90000}.items()
    }
    chains = tree.chains("spin", way)
    if way == "call":
        # Until it first switches, a coroutine that is started by a call is that call.
        chains = {chain: cost for chain, cost in chains.items() if "main" not in chain}
        spins = {name: cost // 19 * 18 for name, cost in spins.items()}
    starters = ("by_call", *guests.by_arch(x86_64=(), aarch64=("__startcontext",)))
    ours = {tuple(name for name in chain if name not in starters): cost for chain, cost in chains.items()}
    assert ours == {(name, f"{name}_turn"): cost for name, cost in spins.items()}
