"""`lab.measure`: the driver's half of modules/programs/measure."""

import itertools
import json
import shlex
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from operator import add
from typing import Any, NamedTuple

from pinlab.backends.base import Backend, Counts, Detail
from pinlab.backends.shell import WAIT_PREFIX
from pinlab.driver import exit_status
from pinlab.driver.command_lines import measured_words
from pinlab.driver.errors import RequestedAssertionFailed
from pinlab.driver.machine import Machine
from pinlab.results.detail import Call, Frame, Line, OwnLine
from pinlab.results.disk import DiskUse
from pinlab.results.profile import Chain, Event, Site

# How long a waiting child gets to show that it has more to do. Idle virtual time costs nothing.
_PATIENCE_SECONDS, _VIRTUAL_PATIENCE_SECONDS = 10, 60


class Measurement(NamedTuple):
    stdout: str
    seconds: float
    user_seconds: float
    system_seconds: float
    peak_bytes: int


class Measurer:
    def __init__(self, backend: Backend, warn: Callable[[str], None]) -> None:
        self._backend, self._warn = backend, warn
        self._numbers = itertools.count(1)
        self._open: list[str] = []
        self._owners: dict[str, str | None] = {}
        """The region that a wait belongs to, by the wait's name or by what all of one command's start with."""

    @contextmanager
    def inside(self, region: str) -> Iterator[None]:
        self._open.append(region)
        try:
            yield
        finally:
            self._open.remove(region)

    def run(
        self,
        machine: Machine,
        command: str | Sequence[str],
        region: str,
        directory: str | None,
        output: str | None,
        stdin: str | None,
        accept: Collection[int],
    ) -> Measurement:
        line = command if isinstance(command, str) else shlex.join(command)
        name = f"pinlab-measure-{next(self._numbers)}"
        report, printed = f"/tmp/{name}", f"/tmp/{name}.stdout"
        self._owners[f"{WAIT_PREFIX}{name}"] = region
        patience = self._patience()
        # A pipe would wake its reader inside the region, and stay open as long as a daemon lives.
        steps = [f"exec >{printed}", f"export PINLAB_PATIENCE={patience}"]
        steps += [f"cd {shlex.quote(directory)}"] if directory else []
        steps += [f"exec <{shlex.quote(stdin)}"] if stdin else []
        words = measured_words(command) if isinstance(command, str) else line
        redirection = f" >{shlex.quote(output)}" if output else ""
        steps.append(f"exec pinlab-measure {region} {report} {words}{redirection}")
        machine.log(f"measuring: {line}")
        with self.inside(region):
            status = machine.execute("; ".join(steps), timeout=None)[0]
        files = machine.execute(f"cat {report} {printed} 2>/dev/null || true; rm -f {report} {printed}")[1]
        figures, _, stdout = files.partition("\n")
        used = json.loads(figures) if figures.startswith('{"wall_ns"') else {}
        if used.get("wait_in_vain"):
            self._owners[used["wait_in_vain"]] = self._open[-1] if self._open else None
        if not used or (status and (used["signal"] or status not in accept)):
            # The machines of the NixOS driver print their console, and not every release keeps it.
            messages = machine.get_console_log() if hasattr(machine, "get_console_log") else ""
            cause = exit_status.explain(status, self._backend.name, messages, self._backend.plan.arch)
            raise RequestedAssertionFailed(
                f"command `{line}` failed (exit code {status}) on '{machine.name}'{cause}"
            )
        self._check_orphans(used, line, machine, patience)
        wall, user, system = (used[key] / 1e9 for key in ("wall_ns", "user_ns", "system_ns"))
        return Measurement(stdout, wall, user, system, used["peak_bytes"])

    def _patience(self) -> int:
        seconds = _VIRTUAL_PATIENCE_SECONDS if self._backend.clock == "virtual" else _PATIENCE_SECONDS
        return max(1, min(seconds, self._backend.plan.scenario.timeout // 4))

    def _check_orphans(self, used: dict[str, Any], line: str, machine: Machine, patience: int) -> None:
        if number := used["orphan_signal"]:
            cause = exit_status.explain(128 + number, self._backend.name, "", self._backend.plan.arch)
            raise RequestedAssertionFailed(
                f"a process that `{line}` left behind died on '{machine.name}'{cause}"
            )
        if used["unfinished"]:
            self._warn(
                f"`{line}` left '{used['unfinished']}' behind, which was taken for a daemon since it waits "
                f"for more than {patience} s; to count its later work, have the command wait for it"
            )

    def owner_of(self, region: str) -> str | None:
        if not region.startswith(WAIT_PREFIX):
            return region
        return self._owners.get(region, self._owners.get(region.partition(".")[0]))

    def _assigned[Row: (Site, Chain, DiskUse, Event, Line, OwnLine, Call, Frame), Cost](
        self, table: dict[Row, Cost], total: Callable[[Cost, Cost], Cost]
    ) -> dict[Row, Cost]:
        """Gives each wait for a child to its command's region, or drops it if the child did not go on."""
        rows = {row: cost for row, cost in table.items() if not row.region.startswith(WAIT_PREFIX)}
        for row in sorted(table.keys() - rows.keys()):
            if owner := self.owner_of(row.region):
                moved = row._replace(region=owner)
                rows[moved] = total(rows[moved], table[row]) if moved in rows else table[row]
        return rows

    def assign_waits(self, counts: Counts) -> Counts:
        instructions, events = self._assigned(counts.instructions, add), self._assigned(counts.events, add)
        disk = self._assigned(counts.disk, lambda one, other: [*map(add, one, other)])
        return counts._replace(instructions=instructions, events=events, disk=disk)

    def assign_waits_in_detail(self, detail: Detail) -> Detail:
        def total(one: list[int], other: list[int]) -> list[int]:
            return [*map(add, one, other)]

        return detail._replace(
            estimates=self._assigned(detail.estimates, total),
            chains=self._assigned(detail.chains, total),
            lines=self._assigned(detail.lines, total),
            calls=self._assigned(detail.calls, total),
            own=self._assigned(detail.own, total),
            frames=self._assigned(detail.frames, total),
        )
