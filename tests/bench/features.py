"""What each of the newer features costs, on an input and on ten times that."""

import os
import random
from functools import partial
from pathlib import Path

import costs
from long_jobs import numbers
from scale import growth

import packaged_project
import threads_program
import toy_project as toy

_SUITE = """\
#include <benchmark/benchmark.h>
static void Mix(benchmark::State &state)
{
	unsigned long value = 1;
	for (auto _ : state)
		for (long turn = state.range(0); turn--;)
			benchmark::DoNotOptimize(value = value * 6364136223846793005 + (value >> 7));
}
BENCHMARK(Mix)->DenseRange(1001, 1000 + %d);
BENCHMARK_MAIN();
"""


def _measure(folder, *arguments):
    return costs.of_lab(folder, "measure", "--fresh", "--seeds=1", *arguments)


def _growth(bench, what, size, options, command):
    """Both are functions of the size. What the options need is built first."""

    def cost_at(size):
        _measure(bench.folder, *(given := options(size)), "--", "true")
        return _measure(bench.folder, *given, "--", *command(size))

    growth(what, (size, 10 * size), cost_at)


def nix(bench):
    """With the build and the archiving of a package that is new each time."""
    os.environ.update(packaged_project.OFFLINE)
    project = packaged_project.create(bench.folder / "project")
    measure = partial(_measure, project, "--nix", ".", "--", "bench")
    measure()

    def cost_at(megabytes):
        toy.fill(
            project / "libc", {f"{n}.txt": random.randbytes(50_000).hex() for n in range(10 * megabytes)}
        )
        packaged_project.commit(project, "More files")
        return measure()

    growth("--nix, MB of files in the closure", (10, 100), cost_at)


def cpus(bench):
    threads_program.build(bench.folder)
    _growth(
        bench,
        "--cpus 4, turns of four threads",
        100_000,
        lambda _: ["--cpus=4", "--copy=threads"],
        lambda turns: ["./threads", "compute", 4, turns],
    )


def memory(bench):
    _growth(
        bench,
        "memory, live blocks",
        200_000,
        lambda _: [f"--source=allocating={Path(__file__).with_name('allocating')}"],
        lambda blocks: ["followed", "hoard", blocks],
    )


def suite(bench):
    def options(count):
        makefile = "bench: bench.cc\n\t$(CXX) $(CXXFLAGS) -o $@ $< -lbenchmark\n"
        folder = toy.fill(bench.folder / f"suite-{count}", {"Makefile": makefile, "bench.cc": _SUITE % count})
        return [f"--source=suite={folder}", "--package=libbenchmark-dev"]

    _growth(bench, "a suite, benchmarks", 20, options, lambda _: ["bench"])


def aarch64(bench):
    _growth(
        bench,
        "--arch aarch64, lines for gzip",
        50_000,
        lambda lines: ["--arch=aarch64", "--copy", numbers(bench.folder, lines)],
        lambda _: ["gzip", "-k", "numbers"],
    )
