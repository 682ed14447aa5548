"""One pass: a script run once, with one seed, from nothing to nothing left behind."""

import contextlib
import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pinlab.backends.base import Backend, Counts, Detail
from pinlab.backends.console import OUT_OF_MEMORY, console_tails
from pinlab.backends.errors import GuestFailure
from pinlab.backends.plan import LateNames, Plan
from pinlab.backends.timing import Timing
from pinlab.driver import environment, prompt
from pinlab.driver.errors import RequestedAssertionFailed, WatchdogExpired
from pinlab.driver.lab import Findings, Lab
from pinlab.driver.logger import Logger
from pinlab.driver.script import Driver, describe_failure
from pinlab.driver.services import Services
from pinlab.errors import is_full_disk
from pinlab.results.memory import Usage

_CONSOLE_LINES = 12
_DIAGNOSIS_SECONDS = 30


@dataclass
class Pass:
    seed: int
    findings: Findings = field(default_factory=Findings)
    counts: Counts | None = None
    detail: Detail | None = None
    timing: Timing | None = None
    memory: Usage | None = None
    provenance: dict[str, str] = field(default_factory=dict)
    error: str | None = None
    late_names: LateNames = field(default_factory=dict)


def backend_class(name: str) -> type[Backend]:
    if name == "exact":
        from pinlab.backends.exact.backend import Exact

        return Exact
    if name == "native":
        from pinlab.backends.native import Native

        return Native
    from pinlab.backends.vm.backend import Vm

    return Vm


@contextlib.contextmanager
def _watchdog(seconds: int) -> Iterator[None]:
    def expire(*_: object) -> None:
        raise WatchdogExpired(f"the scenario's timeout of {seconds} s ran out on the host's clock")

    previous = signal.signal(signal.SIGALRM, expire)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, previous)


def _diagnose(backend: Backend, failure: str, out: Path, prefix: str) -> str:
    """Causes that the script's own error does not show. Also keeps the services' logs."""
    services = Services(backend)
    causes = [f"'{name}' never finished booting" for name, guest in backend.guests.items() if guest.awaited]
    # Another node may know the cause, and on some back ends its output comes only when asked for.
    with contextlib.suppress(GuestFailure, WatchdogExpired), _watchdog(_DIAGNOSIS_SECONDS):
        for guest in backend.guests.values():
            guest.refresh_console()
        services.keep_logs(out, prefix)
        causes += [
            f"Also, {death.describe()}" for death in services.deaths() if death.headline not in failure
        ]
    consoles = backend.consoles()
    if any(OUT_OF_MEMORY in console.text() for console in consoles.values()):
        causes.append("A guest ran out of memory; raise the node's `memory`, or --memory")
    return "\n".join(causes + console_tails(consoles, _CONSOLE_LINES))


def run_pass(plan: Plan, size: str, settings: dict[str, Any], seed: int, out: Path) -> Pass:
    """Artefacts go to `out`. A failure is part of the result; only an interrupt or a full disk is raised."""
    result, backend = Pass(seed), None
    prefix = f"{plan.tracer}-pass." if plan.tracer else ""
    out = out.absolute()
    out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="cell-")))
        log = cleanup.enter_context((out / f"{prefix}driver.log").open("w", errors="replace"))
        try:
            with _watchdog(plan.scenario.timeout), contextlib.redirect_stdout(log):
                backend = backend_class(plan.backend)(plan, seed, scratch, cleanup)
                result.provenance, result.late_names = backend.provenance, backend.late_names
                result.findings.warnings += backend.warnings
                lab = Lab(backend, size, settings, out, result.findings)
                driver = Driver(backend, lab, Logger(log), out)
                with (
                    environment.fixed(plan, seed, scratch, out),
                    prompt.attended(driver, plan) if plan.debug else contextlib.nullcontext(),
                ):
                    driver.test_script()
                    lab._check_jobs()
                if lab.counting:
                    result.counts = lab.counts()
                    if result.counts.unbalanced:
                        raise RequestedAssertionFailed("; ".join(result.counts.unbalanced))
                    if not result.counts.instructions and not lab.opened_a_region:
                        raise RequestedAssertionFailed(
                            "no region was measured; use lab.region or lab.measure"
                        )
                    if not result.counts.instructions:
                        result.counts = None
                        lab.warn("nothing ran inside a region, so this cell has no counts")
                    elif detail := lab._detail():
                        result.detail, result.timing = detail, lab._timing(detail)
                        result.findings.warnings += detail.warnings
                    result.memory = result.counts and backend.memory()
                driver.services.require_no_crash()
        except (Exception, SystemExit, WatchdogExpired) as error:
            if is_full_disk(error):
                raise
            failure = describe_failure(error, plan.directory, plan.name)
            causes = _diagnose(backend, failure, out, prefix) if backend else ""
            result.error = "\n".join(filter(None, [failure, causes]))
            print(f"failed: {failure}", file=log)
        finally:
            for name, console in backend.consoles().items() if backend else ():
                console.save(out / f"{prefix}{name}.console.log")
    return result
