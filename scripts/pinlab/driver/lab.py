"""The script's `lab`: what pinlab adds to a NixOS test. docs/guides/scenarios.org describes it."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from pinlab.backends.base import Backend, Counts, Detail
from pinlab.backends.timing import Timing
from pinlab.driver import memory_figures, process_usage, tracers, transfer
from pinlab.driver.errors import RequestedAssertionFailed
from pinlab.driver.jobs import Job
from pinlab.driver.links import LinkControl, Links
from pinlab.driver.machine import Machine
from pinlab.driver.measuring import Measurement, Measurer
from pinlab.results.memory import PEAK, Figure, Usage, unit_of
from pinlab.results.model import Better, Clock, Metric, Series, Trace
from pinlab.results.profile import Site

_PROFILED_NS = 150_000_000
_SAMPLES_A_SECOND = 4999

type Globs = str | tuple[str, ...]


class Measured(NamedTuple):
    """A benchmark of a suite, and the region that holds so many of its iterations."""

    name: str
    position: int
    region: str
    iterations: int
    timing: Timing | None = None
    """From several processors, where that replaces its pass's own."""


class Again(NamedTuple):
    """What to add to the settings for another run, as driver/again.py does."""

    settings: dict[str, Any]
    rehearsal: bool = False


@dataclass
class Findings:
    """What a script recorded in one pass."""

    metrics: dict[str, Metric] = field(default_factory=dict)
    series: dict[str, Series] = field(default_factory=dict)
    traces: list[Trace] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    benchmarks: list[Measured] = field(default_factory=list)
    again: Again | None = None
    unjudged: str | None = None


def _label(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,62}", name):
        raise ValueError(
            f"'{name}' cannot name a region or a trace; use up to 63 letters, digits and _ . + -"
        )
    return name


def _alternatives(globs: Globs) -> tuple[str, ...]:
    return (globs,) if isinstance(globs, str) else globs


def _matches(row: NamedTuple, wanted: dict[str, Globs]) -> bool:
    return all(
        any(
            getattr(row, key) == text or fnmatchcase(getattr(row, key), text) for text in _alternatives(globs)
        )
        for key, globs in wanted.items()
    )


def _total(costs: Mapping[Site, int], where: dict[str, Globs]) -> int:
    counted = {site: count for site, count in costs.items() if _matches(site, where)}
    # Each alternative must match, or a misspelt one would make the sum too small unnoticed.
    narrowed = [where | {key: text} for key, globs in where.items() for text in _alternatives(globs)]
    for wanted in narrowed or [where]:
        if not any(_matches(site, wanted) for site in counted):
            raise RequestedAssertionFailed(f"no instruction was counted for {wanted or 'any region'}")
    return sum(counted.values())


def _check_operations(name: str, per: int) -> None:
    if per <= 0:
        raise ValueError(f"the cost '{name}' needs at least one operation, not {per}")


class Lab:
    def __init__(
        self, backend: Backend, size: str, settings: dict[str, Any], out: Path, findings: Findings
    ) -> None:
        self._backend, self._findings, self._out = backend, findings, out
        self._counted: tuple[float, Counts] | None = None
        self._used: tuple[float, Usage] | None = None
        self.axes = dict(backend.plan.axes)
        self.arch = backend.plan.arch
        self.size = size
        self.settings = backend.plan.scenario.settings_for(size, backend.name, backend.clock) | settings
        self.seed = backend.seed
        self.backend = backend.name
        self.clock = backend.clock
        self.tracer = backend.plan.tracer
        self.counting = backend.name == "exact" and not self.tracer
        self.directory = backend.plan.directory
        self.opened_a_region = False
        self._links = Links(backend.plan.scenario, self.directory)
        self._measurer = Measurer(backend, self.warn)
        self._wanted_cycles: list[tuple[str, int, str, dict[str, Globs]]] = []
        self._jobs: list[Job] = []

    def prefix(self, variant: str) -> str:
        """Where a variant is installed on the nodes."""
        return str(self._backend.plan.provenance["variants"][variant]["prefix"])

    def link(self, name: str, *senders: Machine) -> LinkControl:
        """A link, as far as these members send on it. docs/reference/links.org describes it."""
        return self._links.control(name, senders)

    def now(self) -> float:
        return self._backend.now()

    @contextmanager
    def region(self, name: str) -> Iterator[None]:
        """Counts all that runs, on every node, until the block ends."""
        self._backend.mark("begin", _label(name))
        self.opened_a_region = True
        with self._measurer.inside(name):
            yield
        self._backend.mark("end", name)

    def measure(
        self,
        machine: Machine,
        command: str | Sequence[str],
        region: str = "command",
        directory: str | None = None,
        output: str | None = None,
        stdin: str | None = None,
        accept: Collection[int] = (),
    ) -> Measurement:
        """Runs a program, or a line of bash, as a region, until all that it started has ended."""
        return self._measurer.run(machine, command, _label(region), directory, output, stdin, accept)

    def background(self, machine: Machine, command: str) -> Job:
        """Starts a shell command, and does not wait for it."""
        self._jobs.append(job := Job(machine, command))
        return job

    def _check_jobs(self) -> None:
        for job in self._jobs:
            job.require_no_unseen_failure()

    def instructions(self, **where: Globs) -> int:
        """The count so far, by `region`, `node`, `process`, `space`, `object` and `function` (globs allowed)."""
        return _total(self.counts().instructions, where)

    def events(self, name: str, **where: Globs) -> int:
        """How many of `switch`, `syscall.NAME` or `syscall.*` so far, by `region`, `node` and `process`."""
        self.instructions(**where)  # None of an event is a figure only where something ran.
        return sum(n for event, n in self.counts().events.items() if _matches(event, where | {"name": name}))

    def counts(self) -> Counts:
        """All that has been counted so far."""
        if self.tracer:
            raise RequestedAssertionFailed(
                "nothing is counted in a tracing pass; use `lab.record_cost`, or ask only `if lab.counting`"
            )
        # Collecting takes a second or so, and nothing is counted while the guest's clock stands still.
        if not self._counted or self._counted[0] != self.now():
            counts = self._measurer.assign_waits(self._backend.counts())
            self._counted = (self.now(), counts)
        return self._counted[1]

    def memory(self, figure: str = PEAK, region: str = "", node: str = "", process: str = "") -> int:
        """`peak_memory`, one of its parts or a `heap.*` figure so far. An empty name stands for all."""
        self.counts()  # It refuses a pass without counts.
        if not self._used or self._used[0] != self.now():
            self._used = (self.now(), self._backend.memory())
        return memory_figures.find(self._used[1], Figure(figure, region, node, process))

    def usage(self, machine: Machine, pid: int) -> process_usage.ProcessUsage:
        """The processor time and the resident peak of a process that still runs, such as a daemon."""
        return process_usage.read(machine, pid)

    def _detail(self) -> Detail | None:
        detail = self._backend.detail()
        detail = detail and self._measurer.assign_waits_in_detail(detail)
        if detail and detail.estimates:
            cycles = {site: row[0] for site, row in detail.estimates.items()}
            for name, per, unit, where in self._wanted_cycles:
                self.record(name, _total(cycles, where) / per, unit, clock="estimated")
        return detail

    def _timing(self, detail: Detail) -> Timing | None:
        timing = self._backend.timing(detail)
        timing = timing and timing.renamed(self._measurer.owner_of)
        laps = {one.region: one.region for one in self._findings.benchmarks}
        return timing.renamed(laps.get) if timing and laps else timing

    def record(
        self, name: str, value: float, unit: str, better: Better = "lower", clock: Clock | None = None
    ) -> None:
        """One figure of this pass. Its clock is the back end's, or `instructions` if the unit says so."""
        if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
            raise ValueError(f"the metric '{name}' must be a finite number, not {value!r}")
        if name in self._findings.metrics:
            raise ValueError(f"the metric '{name}' was recorded twice")
        clock = clock or ("instructions" if unit.startswith("instructions") else self.clock)
        self._findings.metrics[name] = Metric(unit=unit, clock=clock, better=better, samples=[value])

    def record_counted(self, name: str, value: float, unit: str, better: Better = "lower") -> None:
        """A figure that only a pass with counts has."""
        if self.counting:
            self.record(name, value, unit, better, "instructions")

    def record_timed(self, name: str, value: float, unit: str, better: Better = "lower") -> None:
        """A figure that only a pass without counts has, since virtual time would just repeat them."""
        if not self.counting:
            self.record(name, value, unit, better)

    def record_cost(
        self, name: str, per: int = 1, unit: str | None = None, event: str | None = None, **where: Globs
    ) -> float:
        """Instructions, or else events, for each of `per` operations. NaN in a pass without counts."""
        _check_operations(name, per)
        if not self.counting:
            return math.nan
        total = self.events(event, **where) if event else self.instructions(**where)
        cost = total if per == 1 else total / per
        usual_unit = "switches" if event == "switch" else "calls" if event else "instructions"
        self.record_counted(name, cost, unit or usual_unit)
        return cost

    def record_cycles(self, name: str, per: int = 1, unit: str = "cycles", **where: Globs) -> None:
        """Estimated cycles for each of `per` operations, of the whole pass. Nothing where the model does not run."""
        _check_operations(name, per)
        self._wanted_cycles.append((name, per, unit, where))

    def record_memory(
        self, name: str, figure: str = PEAK, per: int = 1, unit: str | None = None, **where: str
    ) -> None:
        """A figure of `memory` for each of `per` operations. Nothing in a pass without counts."""
        _check_operations(name, per)
        if not self.counting:
            return
        try:
            total = self.memory(figure, **where)
        except memory_figures.UnknownAllocator as reason:
            self.warn(f"'{name}' is left out: {reason}")
        else:
            self.record_counted(name, total if per == 1 else total / per, unit or unit_of(figure))

    def record_latency(
        self, name: str, samples: Iterable[float], percentiles: Iterable[float] = (90, 99), unit: str = "ns"
    ) -> None:
        """NAME.median, and NAME.p90 and so on where there are enough samples to tell that from the maximum."""
        if not (ranked := sorted(samples)):
            raise ValueError(f"the latency '{name}' has no samples")
        for percent in dict.fromkeys((50, *percentiles)):
            if not 0 < percent < 100:
                raise ValueError(f"a percentile of '{name}' must lie between 0 and 100, not {percent}")
            # By nearest rank, so each figure is one of the samples.
            rank = math.ceil(round(len(ranked) * percent / 100, 9))
            if percent == 50 or rank < len(ranked):
                self.record(
                    f"{name}.{'median' if percent == 50 else f'p{percent:g}'}", ranked[rank - 1], unit
                )

    def series(self, name: str, points: Iterable[tuple[float, float]], unit: str, x_unit: str = "s") -> None:
        self._findings.series[name] = Series(unit=unit, x_unit=x_unit, clock=self.clock, points=list(points))

    def warn(self, message: str) -> None:
        self._findings.warnings.append(message)

    def artifact(self, name: str) -> Path:
        """Where to write a file that is kept with the result."""
        path = transfer.inside(self._out, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    @contextmanager
    def perf(self, machine: Machine, name: str, frequency: int = _SAMPLES_A_SECOND) -> Iterator[None]:
        """Samples the node's stacks in the perf pass, and does nothing in any other."""
        if self.tracer != "perf":
            yield
            return
        with tracers.perf(machine, _label(name), frequency, 1, self._findings.traces):
            yield

    def profile(
        self,
        machines: Iterable[Machine],
        name: str,
        work: Callable[[int], object],
        amount: int,
        took_ns: float,
    ) -> None:
        """In the perf pass, samples as much `work` as lasts 150 ms, given that `amount` of it has taken `took_ns`."""
        if self.tracer != "perf":
            return
        # Work that mostly waits gives few samples in that time.
        amount = max(int(amount * _PROFILED_NS / took_ns), amount // 2, 1)
        with ExitStack() as stack:
            for machine in machines:
                stack.enter_context(
                    tracers.perf(machine, _label(name), _SAMPLES_A_SECOND, amount, self._findings.traces)
                )
            work(amount)

    @contextmanager
    def bpftrace(
        self, machine: Machine, program: str, *arguments: object, name: str | None = None
    ) -> Iterator[list[Any]]:
        """Runs a `.bt` file of the scenario in the bpftrace pass. The list then holds its JSON messages."""
        file, messages = self.directory / program, list[Any]()
        if not file.is_file():
            raise ValueError(f"the scenario has no file '{program}'")
        if self.tracer != "bpftrace":
            yield messages
            return
        traces = self._findings.traces
        with tracers.bpftrace(machine, file, _label(name or file.stem), list(map(str, arguments)), traces):
            yield messages
        messages += tracers.read_messages(self._out / traces[-1].path)
