"""Times the report on made-up results: scripts/dev python3 tests/bench/report_speed.py"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).parents[1]))

from system import browser
from unit import synthetic_results as made

# Timed from the imports on, as at the end of `lab run`, which has click and pydantic loaded by then.
_MAKE = """
import click, pathlib, sys, time, pinlab.results.model
start = time.perf_counter()
from pinlab.report.html import write_report
write_report([pathlib.Path(sys.argv[1])], pathlib.Path(sys.argv[1], "report.html"))
print(time.perf_counter() - start)
"""


def matrix(folder: Path, count: int, backend: str, build: str = "") -> Path:
    """Exact cells have five seeds, 3,000 functions and traces; native ones five timings of 50 repeats."""
    source = random.Random(0)
    profiles = [made.profile(made.SEEDS, f"{build}{n}") for n in range(10)]
    models = [made.profiled_cell(folder, profile, f"model{n}") for n, profile in enumerate(profiles)]
    cells = []
    for n in range(count):
        axes = {"tls": f"library{n % 10}", "cipher": f"cipher{n // 10 % 5}", "size": str(64 << n // 50)}
        if backend == "native":
            timed = {f"time{k}": made.timings(source, 50) for k in range(5)}
            cells.append(made.cell(timed, backend=backend, axes=axes, seeds=[]))
            continue
        shutil.copytree(folder / f"model{n % 10}", folder / str(n))
        cell = models[n % 10].model_copy(update={"axes": axes, "profile": f"{n}/profile.json.gz"})
        cell.provenance = {"pins": {f"package{k}/trixie": "1.0-1" for k in range(200)}}
        made.add_traces(folder, cell, str(n), weight=1 + n % 10)
        cells.append(cell)
    return made.saved(folder, *cells)


def seconds_to_open(program: str, report: Path) -> tuple[float, float]:
    """Until the page is loaded and painted, and until its first plot is drawn, in a browser new to it."""
    with browser.launch(program) as page:
        time.sleep(2)  # The browser's own start-up is not the page's.
        start = time.perf_counter()
        page.open(report)
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        opened = time.perf_counter()
        page.draw_plots(1)
        return opened - start, time.perf_counter() - start


def main() -> None:
    program = browser.find() or sys.exit("needs Chromium, on PATH or in PINLAB_BROWSER")
    print("cells  back end  made (s)  opened (s)  first plot (s)  size (MB)  load   medians of 3")
    for count, backend in ((1, "exact"), (4, "exact"), (500, "exact"), (500, "native")):
        with tempfile.TemporaryDirectory() as name:
            report = matrix(Path(name), count, backend) / "report.html"
            making = median(
                float(subprocess.check_output([sys.executable, "-c", _MAKE, name])) for _ in range(3)
            )
            opened, plotted = map(
                median, zip(*(seconds_to_open(program, report) for _ in range(3)), strict=True)
            )
            print(
                f"{count:5}  {backend:8}  {making:8.2f}  {opened:10.2f}  {plotted:14.2f}  "
                f"{report.stat().st_size / 1e6:9.1f}  {os.getloadavg()[0]:4.1f}"
            )


if __name__ == "__main__":
    main()
