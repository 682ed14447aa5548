"""Prints the speed figures that the manual states, beside those of an earlier release. Use an idle machine.

It fails if a cost grows much faster than its input. `ci` takes hours, and runs only when it is named.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

import adopting
import costs
import features
import heap_speed
import long_jobs
import report_speed
import scale
from long_jobs import numbers, pinned_gzip

from lab_cli import ROOT, lab, run_cells, samples
from pinlab.backends import native as native_backend


def _in_empty_cache(bench, measure):
    """By figure, what `measure` gives for each lab, and the size of the cache that it leaves."""
    figures = []
    for name, root in bench.labs.items():
        cache = bench.folder / f"cache-{name}"
        found = measure(root, {"PINLAB_CACHE": cache})
        size = int(subprocess.check_output(["du", "-s", "--block-size=1", cache]).split()[0])
        subprocess.run(["sh", "-c", 'chmod -R u+w "$0" && rm -r "$0"', cache], check=True)
        figures.append([*found, size / 1e9])
    return zip(*figures, strict=True)


def first_run(bench):
    def measure(root, env):
        start, lines = time.perf_counter(), []
        cost = costs.of_lab(
            bench.folder, "run", root=root, env=env, on_line=lambda _: lines.append(time.perf_counter())
        )
        return lines[0] - start, cost.seconds, cost.processor

    table, whole, processor, size = _in_empty_cache(bench, measure)
    costs.row("lab run from an empty cache: the table", table, "s")
    costs.row("  all", whole, "s")
    costs.row("  in processor time", processor, "s")
    costs.row("  the cache", size, "GB")


def ci(bench):
    def measure(root, env):
        return [costs.of([root / ".ci/run"], root, env).seconds / 60 for _ in range(2)]

    first, again, size = _in_empty_cache(bench, measure)
    costs.row(".ci/run from an empty store", first, "min")
    costs.row("  when nothing changed", again, "min")
    costs.row("  the cache", size, "GB")


def warm(bench):
    commands = {
        "lab run when nothing changed": ["run"],
        "lab measure --fresh -- true, all seeds": ["measure", "--fresh", "--", "true"],
        "lab vm -- true": ["vm", "--", "true"],
    }
    for what, arguments in commands.items():
        actions = {
            name: partial(costs.of_lab, bench.folder, *arguments, root=root)
            for name, root in bench.labs.items()
        }
        costs.typical(1, actions)  # Builds.
        taken = costs.typical(bench.rounds, actions).values()
        costs.row(what, [one.seconds for one in taken], "s")
        costs.row("  in processor time", [one.processor for one in taken], "s")


def shaping(folder):
    arguments = ("run", "shaping", "--with", "shaper=adaptive", "--set", "seconds=120", "--seeds", 1)
    lab(*arguments, cwd=folder)
    print(f"120 virtual seconds of shaping: {costs.of_lab(folder, *arguments, '--fresh').seconds:.1f} s")


def report(_):
    report_speed.main()


def bare_seconds(command):
    """As a node times it: from the start of the process to its end, on the nodes' processor."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, native_backend.processors())
    try:
        start = time.perf_counter()
        _, status = os.waitpid(os.posix_spawn(command[0], command, {}), 0)
        assert not status
        return time.perf_counter() - start
    finally:
        os.sched_setaffinity(0, allowed)


def native(folder):
    # On tmpfs, as in a node.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as place:
        data, ratios = numbers(Path(place), 300_000), []
        bare = [*pinned_gzip(), "-kf", str(data)]
        for turn in range(9):
            options = ("--backend", "native", "--budget", "0", "--seeds", "9", "--copy", data)
            [cell] = run_cells(folder / str(turn), *options, "--", "gzip", "-k", "numbers", command="measure")
            outside = median(bare_seconds(bare) for _ in range(9))
            ratios.append(median(samples(cell, "time")) / 1e9 / outside)
    print(
        f"gzip on native, against the same binary run bare ({outside * 1000:.0f} ms): ratio {median(ratios):.3f} "
        f"({min(ratios):.2f} to {max(ratios):.2f} in {len(ratios)} turns)"
    )


def native_alarms(folder):
    options = ("--backend", "native", "--budget", "1", "--copy", numbers(folder, 100_000))
    for run in range(21):
        run_cells(folder / str(run), *options, "--", "gzip", "-k", "numbers", command="measure")
    reports = [
        json.loads(lab("compare", folder / str(run), folder / str(run + 1), "--json").stdout)
        for run in range(20)
    ]
    alarms = sum(any(one["changed"] for one in report["cells"][0]["metrics"].values()) for report in reports)
    print(f"false alarms in 20 comparisons of gzip with itself on native: {alarms}")


def _by_name(*functions):
    return {one.__name__.replace("_", "-"): one for one in functions}


BESIDE_RELEASE = _by_name(
    long_jobs.compressor, long_jobs.interpreter, long_jobs.handshakes, warm, adopting.gate, first_run, ci
)
FEATURES = _by_name(features.nix, features.cpus, features.memory, features.suite, features.aarch64)
OTHERS = _by_name(
    shaping, report, native, native_alarms, adopting.history, scale.nodes, scale.cells, scale.soak
)
OTHERS |= _by_name(adopting.suite_gates, heap_speed.heap_time, heap_speed.heap_memory)
BENCHMARKS = BESIDE_RELEASE | FEATURES | OTHERS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", choices=BENCHMARKS, metavar="BENCHMARK", help=", ".join(BENCHMARKS)
    )
    parser.add_argument(
        "--beside", default=costs.RELEASE, metavar="REVISION", help="or none; by default %(default)s"
    )
    parser.add_argument(
        "--rounds", type=int, default=3, help="of a short benchmark or a long job; by default 3"
    )
    asked = parser.parse_args()
    names = asked.names or [name for name in BENCHMARKS if name != "ci"]
    print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as scratch:
        labs = {"today": ROOT}
        if BESIDE_RELEASE.keys() & names:
            if asked.beside != "none":
                labs[asked.beside] = costs.checkout(asked.beside, Path(scratch, "release"))
            costs.heading(labs)
        for name in names:
            with tempfile.TemporaryDirectory() as folder:
                bench = costs.Bench(Path(folder), labs, asked.rounds)
                BENCHMARKS[name](bench.folder if name in OTHERS else bench)
    if scale.too_steep:
        sys.exit(f"these grow much faster than their input: {'; '.join(scale.too_steep)}")


if __name__ == "__main__":
    main()
