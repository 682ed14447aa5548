"""How far the counts can be trusted, and the worked examples of the guides."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import tutorial
from pinlab.results import store
from pinlab.results.model import Cell

from ..figures import Change, Figures
from ..measuring import lab
from ..table import Entry, Rows, Table, count, counted, each, joined, row_for_each, run, spread

_HANDSHAKE = run(
    "tls-handshake",
    "--set handshakes=1 --seeds 5",
    client="wolfssl-intelasm",
    server="wolfssl-intelasm",
    key="rsa3072",
    protocol="1.3",
    session="full",
    delay="0",
)
_NUMBERS = "--setup 'seq 300000 >numbers; tr 0-9 bjaicdhefg <numbers >words'"
_PROGRAMS = {
    "gzip": "gzip -k numbers",
    "sed": "sed -n s/a.*b/x/p words",
    "sha256sum": "sha256sum numbers",
    "sort": "sort --parallel=1 -o sorted words",
}
_TUNABLES = {"erms": "", "no-erms": "GLIBC_TUNABLES=glibc.cpu.hwcaps=-ERMS "}
_KERNELS = ("5.10", "6.1", "6.12", "backports")
_MESSAGES = 200
_SUITES = {"bullseye": "1.1.1", "bookworm": "3.0", "trixie": "3.5"}


def _planted(name: str) -> Table:
    def row(change: Change) -> list[str]:
        figures = (f"{change.base:,.0f}", f"{change.delta:+,.0f}", f"±{change.spread:,.0f}")
        return [f"={change.name}=", *figures, change.verdict]

    def layout(figures: Figures) -> Rows:
        found = figures.measured.comparisons["change"]
        return [
            ["What", "Base", "Change", "Spread", "Verdict"],
            *map(row, [*found.metrics, *found.functions]),
            ["Functions listed in all", "", str(found.listed), "", ""],
        ]

    patched = f"{_HANDSHAKE} --patch wolfssl={{root}}/tests/planted/{name}.patch"
    return Table(
        f"planted-{name}", {"base": _HANDSHAKE, "patched": patched, "change": "compare base patched"}, layout
    )


def _callgrind_commands() -> Iterator[tuple[str, str]]:
    for name, program in _PROGRAMS.items():
        yield name, f"measure --seeds 1 {_NUMBERS} -- {program}"
        for label, tunables in _TUNABLES.items():
            script = f"{tunables}valgrind --tool=callgrind {program} 2>&1 >/dev/null"
            options = f"--backend native --budget 0 --package valgrind {_NUMBERS}"
            yield f"{name}-{label}", f"measure {options} -- sh -c '{script}'"


def _stdout(folder: Path, cell: Cell) -> Path:
    [name] = [name for name in cell.artifacts if name.endswith("stdout.txt")]
    return folder / name


def _callgrind_count(folder: Path, cell: Cell) -> dict[str, float]:
    if cell.backend != "native":
        return {}
    [collected] = re.findall(r"Collected : (\d+)", _stdout(folder, cell).read_text())
    return {"callgrind": int(collected)}


def _against_callgrind(label: str) -> Entry:
    def entry(figures: Figures) -> str:
        theirs = figures.at(run=f"{figures.where['run']}-{label}").mean("callgrind")
        return f"{figures.mean('instructions.user') / theirs - 1:+.3%}"

    return entry


def _largest_changes(axis: str, per: float, digits: int = 0) -> Entry:
    """In the comparison labelled `to-VALUE`, which the first row lacks."""

    def entry(figures: Figures) -> str:
        found = figures.measured.comparisons.get(f"to-{figures.where[axis]}")
        functions = found.functions[:3] if found else []
        return ", ".join(f"={one.name}= {one.delta / per:+,.{digits}f}" for one in functions)

    return entry


def _fetch_bundle(folder: Path) -> None:
    bundle = "/etc/ssl/certs/ca-certificates.crt"
    lab(
        folder,
        "measure",
        "--out",
        "bundle",
        "--seeds",
        "1",
        "--package",
        "ca-certificates",
        "--",
        "cat",
        bundle,
    )
    [cell] = store.load(folder / "bundle").cells
    (folder / "ca.pem").write_bytes(_stdout(folder / "bundle", cell).read_bytes())


def _make_the_tutorials_lab(folder: Path) -> None:
    lab(folder, "init", ".")
    for name, text in tutorial.files(tutorial.FROM_DEBIAN).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    lab(folder, "pin")


TABLES = [
    _planted("instructions"),
    _planted("system-calls"),
    Table(
        "callgrind",
        dict(_callgrind_commands()),
        row_for_each(
            "Program, on 2 MB",
            each("run", ",".join(_PROGRAMS)),
            {
                "Instructions": count("instructions.user"),
                "Against callgrind": _against_callgrind("erms"),
                "With ERMS off there too": _against_callgrind("no-erms"),
            },
        ),
        extract=_callgrind_count,
    ),
    Table(
        "kernels",
        {
            "out": counted("multicast-local", transport="unix", kernel=",".join(_KERNELS)),
            **{f"to-{new}": f"compare out:kernel={old} out:kernel={new}" for old, new in pairwise(_KERNELS)},
        },
        row_for_each(
            "Kernel",
            each("kernel", ",".join(_KERNELS)),
            {
                "Instructions": count("instructions_per_message"),
                "Switches": count("switches_per_message", 1),
                "Largest changes from the row above": _largest_changes("kernel", per=_MESSAGES),
            },
        ),
    ),
    Table(
        "ca-loading",
        {
            **{
                suite: f"measure --seeds 1 --package openssl/{suite} --copy ca.pem -- "
                "openssl storeutl -noout -certs ca.pem"
                for suite in _SUITES
            },
            **{f"to-{new}": f"compare {old} {new}" for old, new in pairwise(_SUITES)},
        },
        row_for_each(
            "OpenSSL",
            {version: {"run": suite} for suite, version in _SUITES.items()},
            {
                "User instructions, millions": count("instructions.user", 1, per=1e6),
                "Largest changes from the row above": _largest_changes("run", per=1e6, digits=1),
            },
        ),
        prepare=_fetch_bundle,
    ),
    Table(
        "tutorial",
        {"hash": run("hash")},
        row_for_each(
            "Build",
            each("build", "xxhash-scalar,xxhash-avx2"),
            {
                "User instructions": count("instructions.user"),
                "Kernel instructions": joined(
                    " ", count("instructions.kernel"), spread("instructions.kernel")
                ),
            },
        ),
        prepare=_make_the_tutorials_lab,
    ),
]
