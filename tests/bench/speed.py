"""Prints the speed figures that the manual states, each beside its baseline. Use an idle machine.

scripts/dev python3 tests/bench/speed.py [first-run] [warm] [callgrind] [native] [native-alarms]
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

from lab_cli import lab, run_cells, samples
from pinlab.backends import native as native_backend
from pinlab.backends import processes
from pinlab.runs.workspace import Workspace


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def numbers(folder, count):
    (file := folder / "numbers").write_text("".join(f"{n * 7919 % 1_000_003}\n" for n in range(count)))
    return file


def pinned_gzip():
    """The command line of the very gzip that nodes have, on its own libraries."""
    workspace = Workspace()
    axes = {"tls": "openssl", "cipher": "aes-128-gcm", "record": "16384"}
    [plan] = workspace.build(
        [{"kind": "plan", "of": {"scenario": "tls-throughput", "backend": "native", "axes": axes}}]
    )
    root = json.loads(plan.read_text())["nodes"]["client"]["layers"][-1]["tree"]
    return processes.from_tree(workspace.nix.real_path(root), "/usr/bin/gzip")


def first_run(folder):
    taken = seconds(lambda: lab("run", cwd=folder, env={"PINLAB_CACHE": folder / "cache"}))
    print(f"lab run from an empty cache: {taken:.0f} s")
    subprocess.run(["chmod", "-R", "u+w", folder], check=True)


def warm(folder):
    for arguments in (["run"], ["measure", "--fresh", "--", "true"]):
        lab(*arguments, cwd=folder)
        times = [seconds(lambda arguments=arguments: lab(*arguments, cwd=folder)) for _ in range(5)]
        print(f"lab {' '.join(arguments)}, warm: {median(times):.2f} s")


def callgrind(folder):
    data = numbers(folder, 1_500_000)
    ours = ["--fresh", "--copy", data, "--", "gzip", "-k", "numbers"]
    theirs = ["valgrind", "-q", "--tool=callgrind", *pinned_gzip(), "-kf", "numbers"]
    [cell] = run_cells(folder / "out", *ours, command="measure")
    pairs = [
        (
            seconds(lambda: lab("measure", *ours, cwd=folder)),
            seconds(lambda: subprocess.run(theirs, cwd=folder, check=True)),
        )
        for _ in range(3)
    ]
    print(
        f"gzip, {samples(cell, 'instructions.user')[0] / 1e9:.1f} billion instructions: lab measure "
        f"{median(a for a, _ in pairs):.1f} s, callgrind {median(b for _, b in pairs):.1f} s, "
        f"ratio {median(a / b for a, b in pairs):.2f}"
    )


def native(folder):
    # On tmpfs, as in a node.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as place:
        data, ratios = numbers(Path(place), 300_000), []
        bare = ["taskset", "-c", str(native_backend.processor()), *pinned_gzip(), "-kf", data]
        for turn in range(5):
            options = ("--backend", "native", "--budget", "0", "--seeds", "9", "--copy", data)
            [cell] = run_cells(folder / str(turn), *options, "--", "gzip", "-k", "numbers", command="measure")
            outside = median(seconds(lambda: subprocess.run(bare, check=True)) for _ in range(9))
            ratios.append(median(samples(cell, "time")) / 1e9 / outside)
    print(
        f"gzip on native, against the same binary run bare ({outside * 1000:.0f} ms): ratio {median(ratios):.3f}"
    )


def native_alarms(folder):
    options = ("--backend", "native", "--budget", "1", "--copy", numbers(folder, 100_000))
    for run in range(21):
        run_cells(folder / str(run), *options, "--", "gzip", "-k", "numbers", command="measure")
    reports = [
        json.loads(lab("compare", folder / str(run), folder / str(run + 1), "--json").stdout)
        for run in range(20)
    ]
    alarms = sum(
        any(one["verdict"] != "same" for one in report["cells"][0]["metrics"].values()) for report in reports
    )
    print(f"false alarms in 20 comparisons of gzip with itself on native: {alarms}")


BENCHMARKS = {
    one.__name__.replace("_", "-"): one for one in (first_run, warm, callgrind, native, native_alarms)
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
        sys.exit(f"unknown benchmark {unknown.pop()}; choose from {', '.join(BENCHMARKS)}")
    if not shutil.which("valgrind"):
        sys.exit("the baseline needs valgrind; install it")
    print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}")
    for name in sys.argv[1:] or BENCHMARKS:
        with tempfile.TemporaryDirectory() as scratch:
            BENCHMARKS[name](Path(scratch))
