"""Stalls of a known number must be found at that number, with their cause, and decide the gate."""

import json

import pytest

import guests
from lab_cli import FIXTURE_LAB, lab, profile, run_cells
from pinlab.results import store
from pinlab.results.detail import Calls, Lines

STEPS = 1 << 16
# In each step, by LLVM's figures: the time on the divider, and that of four rounds in turn, less other work's.
DIVISION, CHAIN = guests.by_arch(x86_64=(17 - 5 / 6, 12), aarch64=(5 - 5 / 4, 8 - 6 / 4))
ROUND, PROCESSOR = guests.by_arch(x86_64=("aesenc", "an AMD Zen 3"), aarch64=("aese", "an Arm Neoverse N1"))


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    out = tmp_path_factory.mktemp("stalls")
    return out, run_cells(out, "known-stalls", "--with", "way=quick,slow", env={"PINLAB_PATH": FIXTURE_LAB})


def compared(result, region, *, ways=("quick", "slow"), status=1):
    sides = (f"{result[0]}:way={way}" for way in ways)
    return json.loads(
        lab("compare", *sides, "--region", region, "--fail-above", 1, "--json", status=status).stdout
    )


@pytest.mark.parametrize(
    ("function", "cause", "column", "expected"),
    [
        ("walk", "data cache misses", "misses.l1d", STEPS),
        ("decide", "branch mispredictions", "mispredictions", STEPS / 2),
        ("dispatch", "branch mispredictions", "mispredictions", STEPS / 2),
        ("halve", "divisions", "cycles.division", DIVISION * STEPS),
        ("encrypt", "dependency chains", "cycles.chains", CHAIN * STEPS),
        ("hop", "TLB misses", "misses.tlb", STEPS),
    ],
)
def test_a_stall_trips_the_gate_with_its_cause(result, function, cause, column, expected):
    found = compared(result, function)
    [regression] = [text for text in found["gate"]["regressions"] if "cycles.total" in text]
    first = found["cells"][0]["cycles"]["functions"][0]
    assert cause in regression and (first["name"], first["cause"]) == (function, cause)
    assert first["deltas"][column] == pytest.approx(expected, rel=0.02)


def test_a_miss_is_on_its_line(result):
    line = compared(result, "walk")["cells"][0]["cycles"]["functions"][0]["lines"][0]
    assert line["location"].startswith("stalls/stalls.c:") and "the load" in line["text"]


def test_a_chain_is_named_with_its_line(result):
    first = compared(result, "encrypt")["cells"][0]["cycles"]["functions"][0]
    [line] = [line for line in first["lines"] if "the chain" in line["text"]]
    assert first["chain"] == {"instruction": ROUND, "file": "stalls/stalls.c", "line": line["line"]}
    said = lab("compare", *(f"{result[0]}:way={way}" for way in ("quick", "slow")), "--region", "encrypt")
    assert f"encrypt waits for the `{ROUND}` before it, at {line['location']}." in said.stdout
    assert "the chain" in (result[0] / "report.html").read_text()
    assert f"Cycles are estimates for {PROCESSOR}." in said.stdout


def test_a_prefetch_hides_its_miss(result):
    estimates = profile(result[0], result[1][0]).estimates
    cycles = {site.function: row[0] for site, row in estimates.column("cycles").items()}
    assert cycles["fetch"] < 0.6 * cycles["hop"]


def test_the_guest_has_the_models_caches_and_instructions(tmp_path):
    script = (
        "cat /sys/devices/system/cpu/cpu0/cache/index*/size; grep -owE 'sha_ni|vaes|pmull|sha2' /proc/cpuinfo"
    )
    run_cells(tmp_path, "--seeds", 1, "--", "sh", "-c", script, command="measure")
    said = next(tmp_path.rglob("stdout.txt")).read_text().split()
    assert said == guests.by_arch(
        x86_64=["32K", "32K", "512K", "32768K", "sha_ni", "vaes"],
        aarch64=["64K", "64K", "1024K", "32768K", "pmull", "sha2"],
    )


def test_more_instructions_pass_if_they_take_fewer_cycles(result):
    found = compared(result, "choose", ways=("slow", "quick"), status=0)
    metrics = found["cells"][0]["metrics"]
    assert (
        metrics["instructions.total"]["change_percent"] > 10
        and metrics["cycles.total"]["verdict"] == "better"
    )


def test_the_causes_add_up_and_the_seed_moves_the_layout(result):
    estimates = profile(result[0], result[1][1]).estimates
    causes = [estimates.column(name) for name in estimates.columns if name.startswith("cycles.")]
    for site, cycles in estimates.column("cycles").items():
        assert cycles == [sum(seed) for seed in zip(*(cause[site] for cause in causes), strict=True)]
    [hop] = [row for site, row in estimates.column("cycles").items() if site.function == "hop"]
    assert len(set(hop)) == 3


def test_cycles_add_up_by_line_and_by_call(result):
    cell = store.load(result[0]).cells[1]
    calls, lines = (store.load_detail(result[0], cell, kind) for kind in (Calls, Lines))
    by_function = profile(result[0], result[1][1]).estimates.column("cycles")
    roots = [row[0] for call, row in calls.calls.column("cycles").items() if not call.caller]
    # Each row is rounded.
    assert sum(roots) == pytest.approx(cell.metrics["cycles.total"].samples[0], abs=4 * len(by_function))
    of_hop = [
        sum(row[0] for key, row in rows.items() if key.function == "hop")
        for rows in (by_function, lines.lines.column("cycles"), calls.calls.column("cycles"))
    ]
    assert max(of_hop) - min(of_hop) < 10


@guests.on_the_host
def test_native_gives_a_command_its_processors_and_says_how_many(tmp_path):
    for count, options in {1: (), 2: ("--cpus", 2)}.items():
        out = tmp_path / str(count)
        [cell] = run_cells(
            out, "--backend", "native", "--budget", 0, *options, "--", "nproc", command="measure"
        )
        assert cell["provenance"]["processors"] == str(count)
        assert next(out.rglob("stdout.txt")).read_text() == f"{count}\n"
