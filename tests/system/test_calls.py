"""Calls of a known number and cost must be found under their real callers."""

from collections import Counter

import pytest

import guests
from lab_cli import FIXTURE_LAB, profile, run_cells, samples
from pinlab.results import store
from pinlab.results.detail import Calls, Lines, Stacks
from pinlab.results.symbols import function_name

TIMES, SPIN = 100, 1001
# The instructions that sign a return address and check it, and those that add to a variable.
SIGNING, ADDING = guests.by_arch(x86_64=(0, 3), aarch64=(2, 5))
WAYS = (
    "tail",
    "library",
    "recursion",
    "longjmp",
    "exception",
    "signal",
    "fork",
    "exec",
    "thread",
    "coroutine",
)


def run(out, *options):
    [cell] = run_cells(out, "known-calls", *options, env={"PINLAB_PATH": FIXTURE_LAB})
    return out, cell


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return run(tmp_path_factory.mktemp("calls"))


def load(result, kind):
    return store.load_detail(result[0], store.load(result[0]).cells[0], kind)


@pytest.fixture(scope="module")
def callers(result):
    rows = load(result, Calls).calls.rows

    def of(region, function, column=0):
        found = Counter()
        for call, row in rows.items():
            if call.region == region and function_name(call.function) == function:
                found[function_name(call.caller)] += row[column][0]
        return dict(found)

    return of


@pytest.fixture(scope="module")
def stacks(result):
    """The chains from the program's own functions down to a function."""
    frames = {frame.number: frame for frame in load(result, Stacks).frames.rows}

    def chain(frame):
        above = chain(frames[frame.parent]) if frame.parent else ()
        return (*above, frame.function) if frame.object.endswith("/callers") else above

    return lambda region, function: {
        chain(frame) for frame in frames.values() if (frame.region, frame.function) == (region, function)
    }


@pytest.mark.parametrize("way", WAYS)
def test_the_stack_is_whole_again_afterwards(callers, stacks, way):
    assert callers(way, "once")["main"] == TIMES
    assert callers(way, "afterwards") == {"once": TIMES}
    assert callers(way, "spin", 1)["afterwards"] == TIMES * SPIN
    assert stacks(way, "afterwards") == {("_start", "main", "once", "afterwards")}


def test_a_tail_call_is_a_call(callers):
    assert callers("tail", "jumps_last") == {"jumps_first": TIMES}
    assert callers("tail", "jumps_first", 1) == {"once": TIMES * (SPIN + 3 + 2 * SIGNING)}


def test_a_stub_and_the_resolver_are_no_callers(callers):
    assert callers("library", "rand") == {"once": TIMES}


def test_recursion_is_counted_by_call_and_costed_once(result, callers):
    assert callers("recursion", "even") == {"once": TIMES, "odd": 5 * TIMES}
    own = Counter()
    for site, [count] in profile(*result).instructions.items():
        own[site.region, site.function] += count
    whole = own["recursion", "even"] + own["recursion", "odd"] + TIMES * SPIN
    assert callers("recursion", "even", 1) == {"once": whole, "odd": 0}
    assert TIMES * SPIN < callers("recursion", "odd", 1)["even"] < whole


def test_frames_that_never_return_are_counted(callers):
    assert callers("longjmp", "leaper") == {"once": TIMES, "leaper": 5 * TIMES}
    assert callers("exception", "known::thrower(int)") == {"once": TIMES, "known::thrower(int)": 5 * TIMES}


def test_a_handler_a_thread_and_a_coroutine_have_stacks_of_their_own(callers, stacks):
    assert callers("signal", "handler") == {"": 2 * TIMES}
    assert stacks("thread", "in_thread") == {("in_thread",)}
    assert callers("coroutine", "in_coroutine") == {"coroutine": TIMES}
    assert stacks("coroutine", "in_coroutine") == {("coroutine", "in_coroutine")}


def test_fork_keeps_the_stack_and_exec_drops_it(stacks):
    assert stacks("fork", "in_child") == {("_start", "main", "once", "in_child")}
    assert stacks("exec", "in_child") == {("_start", "main", "in_child")}


def test_the_program_before_exec_is_not_under_the_next_ones_name(result):
    frames = load(result, Stacks).frames.rows
    assert {frame.object for frame in frames if (frame.process, frame.function) == ("callers", "main")} == {
        "/usr/local/bin/callers"
    }
    rows = load(result, Calls).calls.rows
    assert {call.object for call in rows if (call.process, call.function) == ("callers", "_start")} <= {
        "/usr/local/bin/callers",
        f"/{guests.ARCH.libraries}/{guests.ARCH.loader}",
    }


@pytest.mark.parametrize(
    ("region", "callee", "text", "calls"),
    [
        ("tail", "jumps_last", "{ jumps_last(); }", TIMES),
        ("library", "rand", "sink = rand();", TIMES),
        ("recursion", "odd", "odd(depth - 1)", 5 * TIMES),
        ("kernel", guests.PAGE_FAULT, "*page = 1;", TIMES),
        ("marked", "once", "once(arguments[1]);", 0),
    ],
)
def test_a_call_has_the_line_that_makes_it(result, region, callee, text, calls):
    [place] = {one[2:4] for one in load(result, Lines).source if text in one.text}
    rows = load(result, Calls).calls.column("calls").items()
    found = {
        (call.file, call.line): n for call, n in rows if (call.region, call.function) == (region, callee)
    }
    assert found[place] == [calls]


def test_stacks_run_on_into_the_kernel(callers, stacks):
    assert callers("kernel", guests.SYSTEM_CALL)["getppid"] == TIMES
    assert callers("kernel", guests.PAGE_FAULT)["toucher"] == TIMES
    assert ("_start", "main", "once", "toucher") in stacks("kernel", "handle_mm_fault")


def test_a_region_knows_the_calls_that_were_made_before_it(callers, stacks):
    assert stacks("marked", "inner") == {("_start", "main", "once", "inner")}
    assert callers("marked", "once") == {"main": 0}
    assert callers("marked", "spin") == {"inner": TIMES}


def test_every_instruction_is_in_one_stack(result):
    rows = load(result, Calls).calls.column("instructions").items()
    assert [sum(count for call, [count] in rows if not call.caller)] == samples(
        result[1], "instructions.total"
    )


def test_a_line_has_its_count_its_inlined_function_and_its_text(result):
    lines = load(result, Lines)
    [text] = [text for text in lines.source if "the inlined line" in text.text]
    assert text.file == "callers/callers.cc"
    rows = lines.lines.column("instructions").items()
    found = {(line.function, line.inlined): n for line, n in rows if (line.file, line.line) == text[2:4]}
    assert found == {("once", "folded_in"): [ADDING * TIMES]}


def test_counts_are_identical_without_calls_and_cycles(result, tmp_path):
    plain = run(tmp_path, "--no-cycles")
    assert profile(*plain).instructions == profile(*result).instructions
    assert load(plain, Calls).calls.column("calls") == load(result, Calls).calls.column("calls")
    assert "cycles.total" not in plain[1]["metrics"]
    command = ("--seeds", 1, "--", "sh", "-c", "seq 1000 | sort")
    off, on = (
        (tmp_path / name, *run_cells(tmp_path / name, *options, *command, command="measure"))
        for name, options in {"off": ("--no-calls", "--no-cycles"), "on": ()}.items()
    )
    assert profile(*off).instructions == profile(*on).instructions
    assert (load(off, Calls), load(off, Lines)) == (None, None)
