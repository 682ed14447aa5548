"""Time and memory at the usual size and at ten times it, and a long run on a busy host."""

import os
import subprocess
import sys
import time

import report_speed

from lab_cli import ROOT, cells_in

_PING_THE_FIRST = """
start_all()
with lab.region("pings"):
    for node in machines:
        node.wait_until_succeeds("ping -c 1 node0")
"""


def _scenario(folder, name, declaration, script):
    (place := folder / "tests/scenarios" / name).mkdir(parents=True)
    (place / "scenario.toml").write_text(f'description = "{name}"\n{declaration}')
    (place / "script.py").write_text(script)


def _cost(folder, *arguments):
    """Seconds, and the peak memory in MB of the largest process."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [ROOT / "scripts/lab", *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"PINLAB_PATH": str(folder)},
        stdout=subprocess.DEVNULL,
        stderr=(log := (folder / "log").open("w")),
    )
    _, status, used = os.wait4(process.pid, 0)
    log.close()
    if status:
        sys.exit(f"lab {arguments[0]} failed:\n{(folder / 'log').read_text()[-2000:]}")
    return time.perf_counter() - start, used.ru_maxrss / 1000


def _growth(what, sizes, cost_at):
    (few, small), (many, large) = ((size, cost_at(size)) for size in sizes)
    print(
        f"{what}, {few} and {many}: {small[0]:.1f} and {large[0]:.1f} s (x{large[0] / small[0]:.1f}), "
        f"{small[1]:.0f} and {large[1]:.0f} MB (x{large[1] / small[1]:.1f})"
    )


def nodes(folder):
    for backend, sizes in (("exact", (5, 50)), ("vm", (2, 8))):

        def cost_at(count, backend=backend):
            name = f"{backend}-{count}"
            memory = 128 if backend == "exact" else 256
            tables = "".join(f"[nodes.node{n}]\nmemory = {memory}\n" for n in range(count))
            _scenario(folder, name, tables, _PING_THE_FIRST)
            _cost(folder, "run", name, "--backend", backend)  # Builds.
            return _cost(folder, "run", name, "--backend", backend, "--fresh")

        _growth(f"nodes on {backend}", sizes, cost_at)


def cells(folder):
    def listed(count):
        _scenario(folder, f"list-{count}", f"[axes.n]\nvalues = {[*range(count)]}\n[nodes.only]\n", "")
        return _cost(folder, "list")

    def compared(count):
        sides = [folder / f"{build}-{count}" for build in ("base", "new")]
        for side in sides:
            report_speed.matrix(side, count, "exact", side.name)
        return _cost(folder, "compare", *sides, "--json")

    _growth("cells listed", (100, 1000), listed)
    _growth("cells compared, each with 3,000 functions and 5 seeds", (100, 1000), compared)


def soak(folder):
    script = 'start_all()\nlab.measure(one, "ping -c 1 two")\n'
    _scenario(folder, "soak", f"[axes.n]\nvalues = {[*range(200)]}\n[nodes.one]\n[nodes.two]\n", script)
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as busy:
        try:
            taken, _ = _cost(folder, "run", "soak", "--size", "full", "--fresh", "--out", "out")
        finally:
            busy.kill()
    found = cells_in(folder / "out")
    counts = {cell["metrics"]["instructions.total"]["samples"][0] for cell in found}
    print(
        f"{len(found)} cells with a core kept busy: none failed, {len(counts)} distinct count, {taken:.0f} s"
    )
