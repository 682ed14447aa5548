"""One suite of twenty benchmarks in each framework, as a user's project in git."""

import json
import subprocess
from typing import NamedTuple

import pytest

import toy_project as toy
from lab_cli import cells_in, lab

TURNS = {f"Case{number}": {7: 2000, 15: 500}.get(number, 100 + 37 * number) for number in range(16)}
"""Beside these, `Tiny` does next to nothing, `Paused` has set-up in each iteration, `Clock` reads the clock itself,
and `Allocates` takes 4,000 bytes. All but `Tiny` mix 500 turns."""
SLOT = "SLOT"
"""In a comment of `Case7`."""


def each(template):
    return "".join(
        template.replace("NAME", name).replace("TURNS", f"{turns}") for name, turns in TURNS.items()
    )


def slotted(text, comment="//"):
    return text.replace("mix(2000)", f"mix(2000) {comment} {SLOT}").replace(
        f" {comment} {SLOT};", f"; {comment} {SLOT}"
    )


class Suite(NamedTuple):
    files: dict[str, str]
    source: str
    """The file with the benchmarks."""
    arguments: tuple[str, ...]
    prefix: str = ""

    def planted(self, text):
        """With 60 turns more after the 2,000, and the number of their line."""
        lines = text.splitlines(keepends=True)
        [at] = (number for number, line in enumerate(lines) if SLOT in line)
        lines.insert(at + 1, lines[at].replace("2000", "60").replace(SLOT, "planted"))
        return "".join(lines), at + 2


_MIX_IN_C = """\
#include <chrono>
#include <vector>
static volatile unsigned long sink;
__attribute__((noinline)) void mix(long turns)
{
	unsigned long state = sink;
	while (turns--)
		state = state * 6364136223846793005 + (state >> 7) + 1;
	sink = state;
}
"""
_MAKEFILE = "bench: bench.cc\n\t$(CXX) $(CXXFLAGS) -o $@ $< {}\n"

GOOGLE_BENCHMARK = Suite(
    {
        "Makefile": _MAKEFILE.format("-lbenchmark"),
        "bench.cc": f"#include <benchmark/benchmark.h>\n{_MIX_IN_C}"
        + slotted(
            each(
                "static void NAME(benchmark::State &state)\n{\n\tfor (auto _ : state) {\n\t\tmix(TURNS);\n\t}\n}\n"
                "BENCHMARK(NAME);\n"
            )
        )
        + """\
static void Tiny(benchmark::State &state) { mix(300000); for (auto _ : state) sink = 1; }
static void Paused(benchmark::State &state)
{
	for (auto _ : state) { state.PauseTiming(); mix(20000); state.ResumeTiming(); mix(500); }
}
static void Clock(benchmark::State &state)
{
	for (auto _ : state) { benchmark::DoNotOptimize(std::chrono::steady_clock::now()); mix(500); }
}
static void Allocates(benchmark::State &state)
{
	for (auto _ : state) { char *block = new char[4000]; benchmark::DoNotOptimize(block); mix(500); delete[] block; }
}
BENCHMARK(Tiny);
BENCHMARK(Paused);
BENCHMARK(Clock);
BENCHMARK(Allocates);
BENCHMARK_MAIN();
""",
    },
    "bench.cc",
    ("--source", "suite=.", "--package", "libbenchmark-dev", "--", "bench"),
)

CATCH2 = Suite(
    {
        "Makefile": _MAKEFILE.format("-lCatch2Main -lCatch2"),
        "bench.cc": "#include <catch2/benchmark/catch_benchmark.hpp>\n#include <catch2/catch_test_macros.hpp>\n"
        + _MIX_IN_C
        + 'TEST_CASE("mixing")\n{\n'
        + slotted(each('\tBENCHMARK("NAME") {\n\t\tmix(TURNS);\n\t\treturn sink;\n\t};\n'))
        + """\
}
TEST_CASE("the others")
{
	mix(300000);
	BENCHMARK("Tiny") { sink = 1; };
	BENCHMARK_ADVANCED("Paused")(Catch::Benchmark::Chronometer meter) {
		mix(20000L * meter.runs());
		meter.measure([] { mix(500); });
	};
	BENCHMARK("Clock") { mix(500); return std::chrono::steady_clock::now(); };
	BENCHMARK("Allocates") { char *volatile block = new char[4000]; mix(500); delete[] block; };
}
TEST_CASE("no benchmark") { REQUIRE(sizeof(sink) == 8); }
""",
    },
    "bench.cc",
    ("--source", "suite=.", "--package", "libcatch2-dev", "--", "bench"),
)

GO = Suite(
    {
        "go.mod": "module suite\n\ngo 1.24\n",
        "suite_test.go": """\
package suite

import (
	"testing"
	"time"
)

var sink uint64
var block []byte

//go:noinline
func mix(turns int) {
	state := sink
	for ; turns > 0; turns-- {
		state = state*6364136223846793005 + state>>7 + 1
	}
	sink = state
}
"""
        + slotted(each("func BenchmarkNAME(b *testing.B) {\n\tfor range b.N {\n\t\tmix(TURNS)\n\t}\n}\n"))
        + """\
func BenchmarkTiny(b *testing.B) { mix(300000); b.ResetTimer(); for range b.N { sink = 1 } }
func BenchmarkPaused(b *testing.B) { for range b.N { b.StopTimer(); mix(20000); b.StartTimer(); mix(500) } }
func BenchmarkClock(b *testing.B) { for b.Loop() { time.Now(); mix(500) } }
func BenchmarkAllocates(b *testing.B) {
	b.Run("a block", func(b *testing.B) { for range b.N { block = make([]byte, 4000); mix(500) } })
}
""",
    },
    "suite_test.go",
    ("--source", "suite=.", "--flags", "suite=--test", "--", "suite.test", "-test.bench=."),
    "Benchmark",
)

CRITERION = Suite(
    {
        "Cargo.toml": '[package]\nname = "suite"\nversion = "0.1.0"\nedition = "2021"\nrust-version = "1.85"\n'
        'resolver = "3"\n[dev-dependencies]\ncriterion = { version = "=0.5.1", default-features = false }\n'
        '[[bench]]\nname = "mixing"\nharness = false\n',
        "benches/mixing.rs": """\
use criterion::{criterion_group, criterion_main, BatchSize, Criterion};
use std::hint::black_box;

#[inline(never)]
fn mix(turns: u64) {
    let mut state = black_box(1u64);
    for _ in 0..black_box(turns) {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(state >> 7).wrapping_add(1);
    }
    black_box(state);
}
fn all(c: &mut Criterion) {
"""
        + slotted(each('    c.bench_function("NAME", |b| b.iter(|| {\n        mix(TURNS);\n    }));\n'))
        + """\
    c.bench_function("Tiny", |b| { mix(300000); b.iter(|| black_box(1)) });
    c.bench_function("Paused", |b| b.iter_batched(|| mix(20000), |_| mix(500), BatchSize::SmallInput));
    c.bench_function("Clock", |b| b.iter(|| { mix(500); std::time::Instant::now() }));
    c.bench_function("Allocates", |b| b.iter(|| { mix(500); Vec::<u8>::with_capacity(4000) }));
}
criterion_group!(benches, all);
criterion_main!(benches);
""",
    },
    "benches/mixing.rs",
    ("--source", "suite=.", "--flags", "suite=--bench mixing", "--", "mixing"),
)

PYTEST = Suite(
    {
        "test_suite.py": """\
import time


def mix(turns):
    state = 1
    for _ in range(turns):
        state = (state * 75 + 74) % 65537
"""
        + slotted(
            each("def test_NAME(benchmark):\n    @benchmark\n    def run_NAME():\n        mix(TURNS)\n"), "#"
        )
        + """\
def test_Tiny(benchmark):
    mix(30000)
    benchmark(int)
def test_Paused(benchmark):
    benchmark.pedantic(lambda: mix(500), setup=lambda: mix(20000), rounds=3, warmup_rounds=1)
def test_Clock(benchmark):
    benchmark(lambda: (time.perf_counter(), mix(500)))
def test_Allocates(benchmark):
    benchmark(lambda: (bytearray(4000), mix(500)))
def test_no_benchmark():
    mix(1)
"""
    },
    "test_suite.py",
    ("--copy", "test_suite.py", "--package", "python3-pytest-benchmark", "--", "python3", "-m", "pytest"),
    "test_",
)


def gate(project, out, suite, status, *options):
    """Gives each benchmark's verdict, by its name."""
    done = lab("gate", "main", "--json", "--out", out, *options, *suite.arguments, cwd=project, status=status)
    return {cell["axes"]["benchmark"]: cell for cell in json.loads(done.stdout)["cells"]}


def changed(verdicts):
    return {name: cell["verdict"] for name, cell in verdicts.items() if cell["verdict"] != "same"}


def check_planted(project, out, suite, *options):
    """3% more in one benchmark fails the gate with that one alone, at that size. Gives the planted line."""
    text, line = suite.planted(suite.files[suite.source])
    (project / suite.source).write_text(text)
    verdicts, name = gate(project, out, suite, 1, *options), f"{suite.prefix}Case7"
    assert len(verdicts) == 20 and changed(verdicts) == {name: "worse"}
    before, after = (cells_in(out / side)[0] for side in ("base", "branch"))
    cost = [side["metrics"][f"benchmark.{name}.instructions"]["samples"][0] for side in (before, after)]
    assert 100 * (cost[1] / cost[0] - 1) == pytest.approx(3, rel=0.1)
    assert [one["iterations"] for one in before["benchmarks"]] == [
        one["iterations"] for one in after["benchmarks"]
    ]

    # Set-up, paused stretches and the harness are left out. An interpreter's cost is not linear in the turns.
    def instructions(case):
        [key] = (
            key
            for key in before["metrics"]
            if f"{suite.prefix}{case}" in key and key.endswith(".instructions")
        )
        return before["metrics"][key]["samples"][0]

    def turns(case):
        return TURNS["Case15"] * instructions(case) / instructions("Case15")

    assert turns("Tiny") < 3 and 495 < turns("Paused") < 550 and 495 < turns("Clock") < 550
    return f"{suite.source}:{line}"


def check_harmless(project, out, suite, *options):
    """A no-op passes, and so does a speed-up."""
    text = suite.files[suite.source]
    (project / suite.source).write_text(text.replace(SLOT, "another comment"))
    assert changed(gate(project, out, suite, 0, *options)) == {}
    (project / suite.source).write_text(text.replace("mix(2000)", "mix(400)"))
    assert changed(gate(project, out, suite, 0, *options)) == {f"{suite.prefix}Case7": "better"}
    before, after = (cells_in(out / side)[0]["benchmarks"] for side in ("base", "branch"))
    assert [one["iterations"] for one in before] == [one["iterations"] for one in after]


def project_of(folder, suite):
    if suite is CRITERION:
        subprocess.run(["cargo", "generate-lockfile"], cwd=toy.fill(folder, suite.files), check=True)
    return toy.repository(folder, suite.files)
