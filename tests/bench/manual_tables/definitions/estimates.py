"""Estimated cycles beside real time, and calls beside callgrind's."""

import re
import shutil
from collections import Counter
from pathlib import Path
from statistics import median

from pinlab import paths
from pinlab.results import store
from pinlab.results.detail import Calls
from pinlab.results.model import Cell

from ..figures import Figures
from ..table import Rows, Table, run

LAB = paths.ROOT / "tests/bench/build-pairs"
_PAIRS = [
    *(("lz4-O2", f"lz4-{level}") for level in ("O0", "O1", "O3", "Os")),
    *(("bzip2-O2", f"bzip2-{level}") for level in ("O0", "O3", "Os")),
    *(("lua-O2", f"lua-{build}") for build in ("O0", "Os", "switch")),
    *(("xxhash-O2", f"xxhash-{build}") for build in ("scalar", "avx2")),
    ("lz4-bullseye", "lz4-bookworm"),
    *((f"{name}-bullseye", f"{name}-trixie") for name in ("zstd", "xz", "jq", "sqlite")),
]
# These were chosen after the model's last change, and before they were measured.
_HELD_OUT = [
    *(
        (f"{name}-O2", f"{name}-{build}")
        for name in ("mawk", "lzip", "brotli")
        for build in ("O0", "Os", "haswell")
    ),
    *((f"{name}-bullseye", f"{name}-trixie") for name in ("mawk", "brotli")),
]
_PAIRS += _HELD_OUT
_BUILDS = ",".join(dict.fromkeys(build for pair in _PAIRS for build in pair))
PROGRAMS = ("lz4-O2", "bzip2-O2", "xxhash-O2")
_SURE_CHANGE = 1.1
_LARGE_SHARE = 0.01


def _copy_lab(folder: Path) -> None:
    shutil.copytree(LAB, folder, dirs_exist_ok=True)


def _fastest(_: Path, cell: Cell) -> dict[str, float]:
    if cell.backend != "native":
        return {}
    first, _second, third, *_rest = sorted(cell.metrics["time"].samples)
    return {"fastest": first, "doubt": third / first - 1}


def _against_time(figures: Figures) -> Rows:
    rows, errors, wrong, sure = [], list[list[float]](), [0, 0], 0
    for pair in _PAIRS:
        base, new = (figures.at(build=build) for build in pair)
        time, doubt = new.mean("fastest") / base.mean("fastest"), base.mean("doubt") + new.mean("doubt")
        ratios = [new.mean(metric) / base.mean(metric) for metric in ("cycles.total", "instructions.total")]
        errors.append([abs(ratio / time - 1) for ratio in ratios])
        if max(time, 1 / time) * (1 - doubt) > _SURE_CHANGE:
            sure += 1
            wrong = [count + ((ratio > 1) != (time > 1)) for count, ratio in zip(wrong, ratios, strict=True)]
        rows.append(
            [f"={pair[1]}= / ={pair[0]}=", f"{time:.2f} ±{doubt:.0%}", *(f"{one:.2f}" for one in ratios)]
        )
    return [
        ["Builds", "Time", "Cycles", "Instructions"],
        *rows,
        ["Median error", "", *(f"{median(column):.1%}" for column in zip(*errors, strict=True))],
        [
            f"… of the last {len(_HELD_OUT)}",
            "",
            *(f"{median(column[-len(_HELD_OUT) :]):.1%}" for column in zip(*errors, strict=True)),
        ],
        [f"Wrong sign, of {sure} sure changes over 10%", "", *map(str, wrong)],
    ]


def callgrinds_figures(text: str) -> tuple[Counter[str], Counter[str], int]:
    """Calls and inclusive instructions of the functions under /usr/local, and all first-level data misses."""
    calls, inclusive, names = Counter[str](), Counter[str](), {}
    lines = iter(text.splitlines())
    for line in lines:
        key, _, value = line.partition("=")
        names[key] = value
        if key == "calls":
            cost = int(next(lines).split()[1])
            if names.pop("cob", names["ob"]).startswith("/usr/local/"):
                calls[names["cfn"]] += int(value.split()[0])
                inclusive[names["cfn"]] += cost * (names["cfn"] != names["fn"])
    events, totals = (re.findall(rf"(?m)^{key}: (.*)", text)[0].split() for key in ("events", "totals"))
    return calls, inclusive, sum(int(totals[events.index(event)]) for event in ("D1mr", "D1mw"))


def beside_callgrind(folder: Path, cell: Cell, theirs: Path) -> dict[str, float]:
    their_calls, their_costs, their_misses = callgrinds_figures(theirs.read_text())
    found = store.load_detail(folder, cell, Calls)
    assert found and cell.profile
    calls, costs = Counter[str](), Counter[str]()
    for call, (count, _, user, *_) in found.calls.rows.items():
        if call.object.startswith("/usr/local/"):
            calls[call.function] += count[0]
            costs[call.function] += user[0]
    # callgrind renames the entry point, and has no names for the C runtime's functions, which have no size.
    named = [name for name in their_calls if not name.startswith(("0x", "("))]
    large = [name for name in named if their_costs[name] > _LARGE_SHARE * their_costs["main"]]
    misses = store.load_profile(folder, cell.profile).estimates.column("misses.l1d")
    return {
        "functions": len(named),
        "calls": sum(their_calls[name] for name in named),
        "unequal": sum(calls[name] != their_calls[name] for name in named),
        "inclusive": max((costs[name] / their_costs[name] - 1 for name in large), key=abs),
        "misses": sum(row[0] for site, row in misses.items() if site.space == "user") / their_misses - 1,
    }


def _extract(folder: Path, cell: Cell) -> dict[str, float]:
    if cell.backend != "exact":
        return {}
    [theirs] = (folder.parent / "theirs").glob(f"cells/*_{cell.axes['build']}/**/theirs.out")
    return beside_callgrind(folder, cell, theirs)


def _against_callgrind(figures: Figures) -> Rows:
    def row(build: str) -> list[str]:
        one = figures.at(build=build)
        counts = (f"{one.mean(name):,.0f}" for name in ("functions", "calls", "unequal"))
        return [f"={build}=", *counts, f"{one.mean('inclusive'):+.3%}", f"{one.mean('misses'):+.1%}"]

    heading = [
        "Build",
        "Functions",
        "Calls",
        "Functions whose calls differ",
        "Inclusive, worst",
        "Data misses",
    ]
    return [heading, *map(row, PROGRAMS)]


TABLES = [
    Table(
        "cycles-and-time",
        {
            "counted": run("builds", "--seeds 1", build=_BUILDS),
            "timed": run("builds", "--backend native --budget 0 --seeds 13", build=_BUILDS),
        },
        _against_time,
        extract=_fastest,
        prepare=_copy_lab,
    ),
    Table(
        "calls",
        {
            "theirs": run(
                "builds", "--backend native --budget 0 --set callgrind=true", build=",".join(PROGRAMS)
            ),
            "ours": run("builds", "--seeds 1", build=",".join(PROGRAMS)),
        },
        _against_callgrind,
        extract=_extract,
        prepare=_copy_lab,
    ),
]
