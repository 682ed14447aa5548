"""The estimate of time before the judge, and what is said of its critical path."""

import json

import pytest
from click.testing import CliRunner

from pinlab.analysis.judge import Rules, decide
from pinlab.analysis.parts import Filter
from pinlab.analysis.weighing import TIME_ERROR_PERCENT
from pinlab.backends.timing import Timing
from pinlab.cli import report
from pinlab.driver import time_figures
from pinlab.errors import InputError
from pinlab.report import verdicts
from pinlab.results.profile import Profile, Site
from pinlab.results.timeline import CriticalPath, Span, Step, Stretch, Thread, Timeline
from unit import synthetic_results as made

BEYOND, WITHIN = (round(1000 - 10 * TIME_ERROR_PERCENT + step) for step in (-5, 5))


def cell(instructions=1000, cycles=1000, time=1000, virtual=1000, model="one"):
    def samples(figure):
        return figure if isinstance(figure, list) else [figure] * 5

    figures = {
        "instructions.total": made.metric(samples(instructions)),
        "cycles.total": made.metric(samples(cycles), "estimated"),
        "time": made.metric(samples(virtual), "virtual"),
    }
    if time:
        figures["time.estimated"] = made.metric(samples(time), "estimated")
    return made.cell(figures, provenance={"cycle_model": model})


@pytest.mark.parametrize(
    ("change", "chosen", "state"),
    [
        ({"time": 1020}, [], "worse"),
        ({"time": 1005}, [], "same"),
        ({"time": 1020, "instructions": 500, "cycles": 500, "virtual": 500}, [], "worse"),
        ({"virtual": 2000}, [], "same"),
        ({"virtual": 2000}, ["time*"], "worse"),
        ({"virtual": 2000, "time": None}, [], "worse"),
        ({"virtual": 2000, "model": "other"}, [], "worse"),
        ({"time": None}, [], "same"),
        ({"time": None}, ["time.estimated"], "not compared"),
        ({"time": BEYOND, "instructions": 1500, "cycles": 1500, "virtual": 1500}, [], "better"),
        ({"time": WITHIN, "instructions": 1500, "virtual": 1500}, [], "worse"),
        ({"time": WITHIN, "cycles": 1500}, [], "worse"),
        ({"time": 500, "instructions": 1500, "model": "other"}, [], "worse"),
        ({"time": [200, 1400, 300, 900, 500], "cycles": 1500}, [], "unsure"),
        ({"time": [900, 1101, 950, 1050, 1000]}, [], "unsure"),
        ({"time": [980, 1021, 990, 1010, 1000], "cycles": [980, 1021, 990, 1010, 1000]}, [], "same"),
    ],
)
def test_what_time_decides_and_excuses(tmp_path, change, chosen, state):
    sides = made.saved(tmp_path / "base", cell()), made.saved(tmp_path / "new", cell(**change))
    assert decide(*sides, Rules(1, chosen)).state == state


@pytest.mark.parametrize(
    ("processors", "time", "state"),
    [(None, 1_025_000, "worse"), ("4", 1_025_000, "same"), ("4", 975_000, "same"), ("4", 1_035_000, "worse")],
)
def test_time_on_several_processors_must_move_by_thirty_microseconds(tmp_path, processors, time, state):
    base, new = cell(time=1_000_000), cell(time=time)
    new.provenance |= {"time_estimated_on_processors": processors} if processors else {}
    assert decide(made.saved(tmp_path / "a", base), made.saved(tmp_path / "b", new), Rules(1)).state == state


def step(state, function, line=0, callee="", region="main", **holder):
    return Step(region, "a", "app", state, "/app", function, "app.c" * bool(line), line, callee, **holder)


def timed(folder, path, name="app", instructions=None):
    """One thread, which takes the steps in turn."""
    stretches, spans = [], []
    for one, length in path.items():
        start = spans[-1].end if spans else 0
        stretches.append(Stretch(start, start + length, one.region))
        spans.append(Span(1, start, start + length, one.state, True, one.function, one.file, one.line))
    counts = {Site(one.region, "a", "app", "user", "/app", "work"): [1000] * 3 for one in path}
    found = made.profiled_cell(folder, Profile([1, 2, 3], counts, {}))
    beside = (folder / found.profile).parent
    timing = Timing(stretches, {}, path, [Thread(1, "a", "app", name)], spans)
    found.metrics |= time_figures.save(beside, [1, 2, 3], [timing] * 3)
    found.artifacts += [str((beside / kind.FILE).relative_to(folder)) for kind in (CriticalPath, Timeline)]
    if instructions:
        found.metrics["instructions.total"] = made.metric([instructions] * 3)
        found.provenance["time_estimated_on_processors"] = "4"
    return made.saved(folder, found)


@pytest.mark.parametrize("chosen", [[], ["time.estimated"]])
@pytest.mark.parametrize(
    ("state", "nanoseconds", "instructions", "verdict"),
    [
        ("running", 70_000, 0, "same"),
        ("running", -70_000, 0, "same"),
        ("processor", 70_000, -200_000, "same"),
        ("running", 110_000, 0, "worse"),
        ("running", 70_000, 200_000, "worse"),
        ("running", -70_000, -200_000, "better"),
        ("lock", 70_000, 0, "worse"),
        ("timer", 70_000, 0, "worse"),
    ],
)
def test_time_that_no_work_or_wait_explains_must_move_by_a_hundred_microseconds(
    tmp_path, state, nanoseconds, instructions, verdict, chosen
):
    def side(name, longer, more):
        path = {step("running", "work"): 3_000_000, step(state, "other"): 1_000_000 + longer}
        return timed(tmp_path / name, path, instructions=50_000_000 + more)

    sides = side("base", 0, 0), side("new", nanoseconds, instructions)
    assert decide(*sides, Rules(1, chosen)).state == verdict


def test_a_new_wait_is_named_with_its_line_and_a_moved_one_is_not(tmp_path):
    lock = step(
        "lock",
        "take",
        9,
        "pthread_mutex_lock",
        holder="io",
        holder_function="flush",
        holder_file="io.c",
        holder_line=3,
    )
    base = timed(
        tmp_path / "base", {step("running", "work"): 4_000_000, step("timer", "nap", 5, "usleep"): 1_000_000}
    )
    new = timed(
        tmp_path / "new",
        {step("running", "work"): 4_000_000, step("timer", "nap", 7, "usleep"): 1_000_000, lock: 2_500_000},
    )
    [found] = decide(base, new, Rules(1)).cells
    assert verdicts.grounds(found) == "time.estimated +50%, mostly from waiting for a lock"
    assert verdicts.culprits(found) == [
        "On the critical path, take at app.c:9, waiting for a lock in pthread_mutex_lock, held by thread 'io' "
        "until flush at io.c:3: +2.5 ms, which is new."
    ]
    assert verdicts.cell_json(found)["time"]["states"] == [{"name": "lock", "delta": 2_500_000}]


@pytest.mark.parametrize(("region", "state"), [("main", "same"), ("other", "worse")])
def test_a_region_has_its_own_time(tmp_path, region, state):
    base, new = (
        timed(tmp_path / side, {step("running", "work"): 1000, step("disk", "save", region="other"): wait})
        for side, wait in (("base", 1000), ("new", 2000))
    )
    assert decide(base, new, Rules(1, only=Filter(region=[region]))).state == state


def test_a_region_that_is_cut_out_leaves_no_gap():
    stretches = [Stretch(0, 10, "a"), Stretch(10, 50, "~b"), Stretch(50, 70, "~c")]
    spans = [Span(1, 5, 60, "running", True, "", "", 0), Span(2, 20, 30, "running", False, "", "", 0)]
    threads = [Thread(number, "", "", "") for number in (1, 2)]
    path = {step("running", "f", region=one.region): one.end - one.start for one in stretches}
    kept = Timing(stretches, {"~b": 10**6}, path, threads, spans).renamed({"a": "a", "~c": "a"}.get)
    assert (kept.nanoseconds, kept.path) == ({"a": 30}, {step("running", "f", region="a"): 30})
    assert ([span[:3] for span in kept.spans], kept.threads) == ([(1, 5, 20)], threads[:1])
    assert not kept.side_by_side


def exported(folder, *options):
    return CliRunner().invoke(report.command, [str(folder), *options], catch_exceptions=False).stdout


def test_the_page_and_perfetto_get_the_threads_and_names_stay_text(tmp_path):
    folder = timed(
        tmp_path, {step("running", made.HOSTILE): 1500, step("disk", "save", 4): 2000}, made.HOSTILE
    )
    for _ in ("made", "replaced"):
        exported(folder, "--format", "perfetto", "--out", str(folder / "threads.json"))
    events = json.loads((folder / "threads.json").read_text())["traceEvents"]
    [lane] = (one["tid"] for one in events if one["args"].get("name") == made.HOSTILE)
    slices = [
        (one["name"], one["ts"], one["dur"]) for one in events if one["ph"] == "X" and one["tid"] == lane
    ]
    assert slices == [("running", 0, 1.5), ("waiting for the disk", 1.5, 2)]
    exported(folder)
    page = (folder / "report.html").read_text()
    assert "57% waiting for the disk, 43% running" in page and "the critical path" in page
    assert "<img src=x" not in page


def test_perfetto_needs_a_timeline(tmp_path):
    with pytest.raises(InputError, match="no cell has a timeline"):
        exported(made.saved(tmp_path, cell()), "--format", "perfetto")
