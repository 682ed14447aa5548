"""Benchmarks of `lab gate` and `lab history`, which speed.py runs."""

import json
import random
import subprocess
import time
from contextlib import closing

import toy_project as toy
from ci_runner import Runner
from lab_cli import lab
from pinlab import paths
from pinlab.downloads.fetch import fetch
from pinlab.pins import lock
from pinlab.pins.requirements import DEFAULT_SUITE

_PAIRS = paths.ROOT / "tests/bench/build-pairs"
_LZ4 = "--source lz4=. --flags lz4=HAVE_MULTITHREAD=0 --setup 'seq 300000 >data' -- lz4 -4 data"


def _lz4(project):
    pin = lock.read(DEFAULT_SUITE, _PAIRS / lock.RELATIVE)["sources"]["lz4"]
    files = lock.files([lock.empty(DEFAULT_SUITE) | {"sources": {"lz4": pin}}])
    [archive] = fetch(file for file in files if ".orig.tar" in file.path)
    project.mkdir()
    subprocess.run(
        ["tar", "-xf", archive, "--no-same-owner", "--strip-components=1", "-C", project], check=True
    )
    toy.git(project, "init", "-q", "-b", "main")
    lab("init", "--ci", "github", "--gate", _LZ4, cwd=project)
    toy.git(project, "add", ".")
    toy.git(project, "commit", "-qm", "LZ4")


def first_gate(folder):
    """GitHub's job on LZ4: from an empty cache, then for a branch on a new machine with that archive."""
    _lz4(project := folder / "lz4")
    toy.git(project, "switch", "-qc", "edited")
    with (project / "lib/lz4hc.c").open("a") as source:
        source.write("int LZ4_unused(void) { return 1; }\n")
    toy.git(project, "commit", "-qam", "An edit")
    with closing(Runner(folder, project)) as runner:
        assert runner.github("main")
        first = runner.gate_seconds
        assert runner.github("edited")
        size, second = runner.archive.stat().st_size / 1e6, runner.gate_seconds
        print(
            f"lab gate on LZ4: {first:.0f} s from an empty cache, then {second:.0f} s; CI caches {size:.0f} MB"
        )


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
