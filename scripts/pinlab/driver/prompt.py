"""The driver's Python prompt, for `lab vm SCENARIO` and `lab run --debug`."""

import code
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from types import FrameType
from typing import Any

from pinlab.backends.plan import Plan
from pinlab.driver.errors import RequestedAssertionFailed, WatchdogExpired
from pinlab.driver.script import Driver, describe_failure, variable
from pinlab.errors import LabError


class _Console(code.InteractiveConsole):
    def showtraceback(self) -> None:
        if isinstance(error := sys.exception(), LabError | RequestedAssertionFailed):
            self.write(f"{type(error).__name__}: {error}\n")
        else:
            super().showtraceback()


def interact(driver: Driver, names: dict[str, Any], leaving: str) -> None:
    if sys.stdin.isatty():
        import readline
        import rlcompleter

        readline.set_completer(rlcompleter.Completer(names).complete)
        readline.parse_and_bind("tab: complete")
    nodes = [variable(machine.name) for machine in driver.machines]
    banner = (
        f"Python, with the script's names. Nodes: {', '.join(nodes)}.\n"
        f'Try {nodes[0]}.shell_interact() or {nodes[0]}.succeed("hostname"). Ctrl-D {leaving}.'
    )
    with suppress(SystemExit):
        _Console(names, local_exit=True).interact(banner, exitmsg="")


def _stop(driver: Driver, frame: FrameType | None, reason: str) -> None:
    """The scenario's timeout does not run meanwhile."""
    left = signal.alarm(0)
    print(reason, file=sys.stderr)
    with redirect_stdout(sys.__stdout__):
        interact(driver, frame.f_globals | dict(frame.f_locals) if frame else driver.symbols(), "goes on")
    signal.alarm(left)


@contextmanager
def attended(driver: Driver, plan: Plan) -> Iterator[None]:
    """Opens the prompt at a failure and at `debug.breakpoint()`, while the guests are still alive."""
    cell = " ".join([plan.name, *(f"{axis}={value}" for axis, value in plan.axes.items())])

    def at_breakpoint() -> None:
        frame = sys._getframe(1)
        _stop(driver, frame, f"{cell} stopped at line {frame.f_lineno}")

    driver.debug.breakpoint = at_breakpoint
    try:
        yield
    except (Exception, SystemExit, WatchdogExpired) as error:
        frames = [
            frame
            for frame, _ in traceback.walk_tb(error.__traceback__)
            if Path(frame.f_code.co_filename).is_relative_to(plan.directory)
        ]
        failure = describe_failure(error, plan.directory, plan.name)
        _stop(driver, frames[-1] if frames else None, f"{cell} failed on {plan.backend}: {failure}")
        raise
