"""Time and memory at the usual size and at ten times it, and a long run on a busy host."""

import subprocess

import costs
import report_speed

from lab_cli import cells_in

too_steep = []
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
    return costs.of_lab(folder, *arguments, env={"PINLAB_PATH": folder})


def growth(what, sizes, cost_at):
    """Time and memory may grow by a fifth more than the size."""
    (few, small), (many, large) = ((size, cost_at(size)) for size in sizes)
    time, memory = large.processor / small.processor, large.megabytes / small.megabytes
    print(
        f"{what}, {few:,} and {many:,}: {small.processor:.1f} and {large.processor:.1f} s of processor time "
        f"(x{time:.1f}), {small.megabytes:.0f} and {large.megabytes:.0f} MB (x{memory:.1f})",
        flush=True,
    )
    if max(time, memory) > 1.2 * many / few:
        too_steep.append(what)


def nodes(folder):
    for backend, sizes in (("exact", (5, 50)), ("vm", (2, 8))):

        def cost_at(count, backend=backend):
            name = f"{backend}-{count}"
            memory = 128 if backend == "exact" else 256
            tables = "".join(f"[nodes.node{n}]\nmemory = {memory}\n" for n in range(count))
            _scenario(folder, name, tables, _PING_THE_FIRST)
            _cost(folder, "run", name, "--backend", backend)  # Builds.
            return _cost(folder, "run", name, "--backend", backend, "--fresh")

        growth(f"nodes on {backend}", sizes, cost_at)


def cells(folder):
    def listed(count):
        _scenario(folder, f"list-{count}", f"[axes.n]\nvalues = {[*range(count)]}\n[nodes.only]\n", "")
        return _cost(folder, "list")

    def compared(count):
        sides = [folder / f"{build}-{count}" for build in ("base", "new")]
        for side in sides:
            report_speed.matrix(side, count, "exact", side.name)
        return _cost(folder, "compare", *sides, "--json")

    growth("cells listed", (100, 1000), listed)
    growth("cells compared, each with 3,000 functions and 5 seeds", (100, 1000), compared)


def soak(folder):
    script = 'start_all()\nlab.measure(one, "ping -c 1 two")\n'
    _scenario(folder, "soak", f"[axes.n]\nvalues = {[*range(200)]}\n[nodes.one]\n[nodes.two]\n", script)
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as busy:
        try:
            taken = _cost(folder, "run", "soak", "--size", "full", "--fresh", "--out", "out").seconds
        finally:
            busy.kill()
    found = cells_in(folder / "out")
    counts = {cell["metrics"]["instructions.total"]["samples"][0] for cell in found}
    print(
        f"{len(found)} cells with a core kept busy: none failed, {len(counts)} distinct count, {taken:.0f} s"
    )
