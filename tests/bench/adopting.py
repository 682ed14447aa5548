"""Benchmarks of `lab gate` and `lab history`, which speed.py runs."""

import json
import random
import subprocess
import time
from contextlib import closing

import costs

import suite_projects as suites
import toy_project as toy
from ci_runner import Runner
from lab_cli import lab
from pinlab import paths
from pinlab.downloads.fetch import fetch
from pinlab.pins import lock
from pinlab.pins.requirements import DEFAULT_SUITE

_PAIRS = paths.ROOT / "tests/bench/build-pairs"
_LZ4 = "--source lz4=. --flags lz4=HAVE_MULTITHREAD=0 --setup 'seq 300000 >data' -- lz4 -4 data"


def _lz4(project, root):
    pin = lock.read(DEFAULT_SUITE, _PAIRS / lock.RELATIVE)["sources"]["lz4"]
    files = lock.files([lock.empty(DEFAULT_SUITE) | {"sources": {"lz4": pin}}])
    [archive] = fetch(file for file in files if ".orig.tar" in file.path)
    project.mkdir()
    subprocess.run(
        ["tar", "-xf", archive, "--no-same-owner", "--strip-components=1", "-C", project], check=True
    )
    toy.git(project, "init", "-q", "-b", "main")
    commit = toy.git(root, "rev-parse", "HEAD").strip()
    lab(
        "init",
        "--ci",
        "github",
        "--gate",
        _LZ4,
        "--pinlab",
        f"git+file://{root}?rev={commit}",
        cwd=project,
        root=root,
    )
    toy.git(project, "add", ".")
    toy.git(project, "commit", "-qm", "LZ4")


def _gate_in_ci(folder, root):
    folder.mkdir()
    _lz4(project := folder / "lz4", root)
    toy.git(project, "switch", "-qc", "edited")
    with (project / "lib/lz4hc.c").open("a") as source:
        source.write("int LZ4_unused(void) { return 1; }\n")
    toy.git(project, "commit", "-qam", "An edit")
    with closing(Runner(folder, project)) as runner:
        assert runner.github("main")
        first = runner.gate_seconds
        assert runner.github("edited")
        return *first, *runner.gate_seconds, runner.archive.stat().st_size / 1e6


def gate(bench):
    """GitHub's job on LZ4: from an empty cache, then for a branch on a new machine. It runs the last commit."""
    figures = [_gate_in_ci(bench.folder / name, root) for name, root in bench.labs.items()]
    first, first_used, second, second_used, size = zip(*figures, strict=True)
    costs.row("lab gate on LZ4, from an empty cache", first, "s")
    costs.row("  in processor time", first_used, "s")
    costs.row("lab gate on LZ4 after an edit, warm", second, "s")
    costs.row("  in processor time", second_used, "s")
    costs.row("the archive that CI caches", size, "MB")


def suite_gates(folder):
    """Twenty benchmarks in each compiled framework, one of them made slower. Both sides are built, and not yet run."""
    for name in ("GOOGLE_BENCHMARK", "CATCH2", "CRITERION", "GO"):
        suite, out = getattr(suites, name), folder / f"{name}-out"
        project = suites.project_of(folder / name, suite)
        (project / suite.source).write_text(suite.planted(suite.files[suite.source])[0])
        options = suite.arguments[: suite.arguments.index("--")]
        lab("gate", "main", "--seeds", 1, "--max-seeds", 1, "--out", out, *options, "--", "true", cwd=project)
        start = time.monotonic()
        # A seed that no earlier run has left in the store.
        suites.gate(project, out, suite, 1, "--seed", random.randrange(100, 1_000_000))
        costs.row(f"lab gate on 20 benchmarks, once built: {name}", [time.monotonic() - start], "s")


def history(folder):
    """Five steps among 200 commits, each of which also changes the cost a little."""
    source, project, turns = random.Random(1), folder / "toy", 500_000
    planted = dict(
        zip(
            sorted(source.sample(range(1, 200), 5)), (60_000, -25_000, 20_000, 300_000, -150_000), strict=True
        )
    )
    commits = []
    for number in range(200):
        turns += planted.get(number, source.randint(-500, 500))
        commits.append(toy.commit(project, f"Commit {number}", turns))
    start = time.monotonic()
    asked = ("--source", "toy=.", "--from", commits[0], "--json", "--out", folder / "out", "--", "toy")
    found = json.loads(lab("history", *asked, cwd=project).stdout)
    steps = {commits.index(step["commit"]) for step in found["steps"]}
    print(
        f"lab history of 200 commits: {len(steps & planted.keys())} of 5 steps, {len(steps - planted.keys())} false, "
        f"{len(found['measured'])} builds, {time.monotonic() - start:.0f} s"
    )
