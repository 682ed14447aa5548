"""A test program of Go, with `-test.bench`."""

import re
from functools import partial

from pinlab.backends.exact.clocks import Read, Reader
from pinlab.driver.errors import RequestedAssertionFailed
from pinlab.suites import fixed
from pinlab.suites.command import Command
from pinlab.suites.framework import MONOTONIC, NoSuite, called_by
from pinlab.suites.laps import Laps, Role

NAME = "Go's package testing"
_INTERRUPTS_NS = 50_000
"""The most that they add to a short round on Go's own timer."""
_RESULT = re.compile(r"^(Benchmark\S*)\s+(\d+)\t(?:\s*([\d.]+) ns/op)?", re.MULTILINE)
_TIMER = re.compile(r"testing\.\(\*B\)\.(Start|Stop|Reset)Timer")


def _option(command: Command, name: str) -> str:
    values = re.findall(rf"^--?test\.{name}[=\n](.*)", "\n".join(command.arguments), re.MULTILINE)
    return values[-1] if values else ""


def recognises(command: Command) -> bool:
    if command.name == "go" and command.arguments[:1] == ["test"] and command.has("-bench", "--bench"):
        raise RequestedAssertionFailed(
            "`go test` would measure the compiler too. Let the lab build the tests, as in "
            "--source NAME=. --flags NAME=--test -- PACKAGE.test -test.bench=."
        )
    return bool(_option(command, "bench")) and command.holds("testing.(*B).runN")


def _role(reader: Reader) -> Role | None:
    # The runtime's monitor wakes by the clock.
    if called_by(reader, r"^runtime\.sysmon"):
        return "", "leaves"
    names = [*dict.fromkeys(reader.callers), ""]
    at = next((at for at, name in enumerate(names) if _TIMER.fullmatch(name)), None)
    if at is None or any(re.match(r"runtime\.(ReadMemStats|systemstack|.*TheWorld)", n) for n in names[:at]):
        return None
    by_harness, tells = names[at + 1].startswith("testing."), " tells" * (reader.clock == MONOTONIC)
    if names[at].endswith("StopTimer"):
        return ("end", f"stops{tells}") if by_harness else ("", "stops")
    return ("begin", f"starts{tells}") if by_harness or names[at].endswith("ResetTimer") else ("", "starts")


def _results(command: Command, *options: str) -> tuple[list[tuple[str, str, str]], str]:
    output = command.run([*command.arguments, "-test.run=^$", "-test.v", *options])
    return _RESULT.findall(output), output


def _run(
    command: Command,
    runs: dict[str, tuple[str, str]],
    name: str,
    iterations: int,
    repeats: int,
    rounds: fixed.Rounds,
) -> fixed.Trial | None:
    def on_read(role: str, read: Read) -> None:
        (rounds.begin if role == "begin" else rounds.end)(read)

    rounds.laps.follow(_role, on_read)
    plain, processors = runs[name]
    pattern = "/".join(f"^{re.sub(r'[][\\.+*?()|{}^$]', r'\\\g<0>', part)}$" for part in plain.split("/"))
    options = [f"-test.benchtime={iterations}x", f"-test.count={repeats}", f"-test.cpu={processors}"]
    results, output = _results(command, f"-test.bench={pattern}", *options)
    # A benchmark may end with its timer stopped, and so with no read.
    rounds.end(rounds.laps.clocks.log().end)
    if not results:
        return None
    _, ran, each = results[-1]
    # The benchmark around this one may use its own timer afterwards.
    reported = float(each or 0) * int(ran)
    fitting = [
        one for one in rounds.done if 0.5 * reported - _INTERRUPTS_NS <= one.timed <= 1.02 * reported + 1000
    ]
    if not (found := fitting if each else rounds.done):
        raise RequestedAssertionFailed(
            f"the timer of '{name}' could not be followed. Call ResetTimer only while the timer runs, "
            "or leave it out with -test.bench"
        )
    return fixed.Trial(
        found[-1], int(ran), "\n".join(re.findall(r"^Benchmark\S*\s+\d.*", output, re.MULTILINE)[-1:])
    )


def measure(command: Command, laps: Laps) -> None:
    # Package testing turns the heap's profiler on, whose few random samples would be most of a short lap's noise.
    if not _option(command, "memprofile"):
        command.variables["GODEBUG"] = f"memprofilerate=0,{command.variables.get('GODEBUG', '')}"
    # Only a run finds the benchmarks within others.
    listed, _ = _results(command, "-test.benchtime=1x", "-test.count=1", "-test.cpu=1")
    if not listed and _option(command, "run") not in ("", "^$"):
        raise NoSuite
    given = _option(command, "cpu").split(",")
    counts = given if given[0] else [command.machine.succeed("nproc").strip()]
    runs = {
        name + f"-{n}" * (len(counts) > 1 and n != "1"): (name, n) for name, _, _ in listed for n in counts
    }
    fixed.measure(partial(_run, command, runs), [*runs], laps, command.keep)
