"""Runs passes outside Nix, several at a time."""

import multiprocessing
import signal
from collections.abc import Iterator, Mapping
from itertools import takewhile
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from pinlab.backends import processes
from pinlab.driver import spare_seed
from pinlab.driver.cell import CellRun
from pinlab.driver.passes import Pass, backend_class
from pinlab.runs.jobs import Job

_CLEAN_UP_SECONDS = 10


def _work(run: CellRun, seed: int, first: bool, result: Connection) -> None:
    processes.die_with_parent()
    # The parent passes Ctrl-C on as SIGTERM, once, so that clean-up is not interrupted.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        result.send(run.attempt(seed, first))
    except OSError as error:
        result.send(error)
    except KeyboardInterrupt:
        return


def _next_seeds(run: CellRun, job: Job) -> list[int]:
    """Once all that had been started have ended. Only the spare seed has to wait for others."""
    last = max((one.seed for one in run.passes), default=None)
    if last is None:
        return [*takewhile(lambda seed: seed != job.spare_seed, job.seeds)]
    rest = [] if run.error else job.seeds[job.seeds.index(last) + 1 :]
    return rest[1:] if rest and spare_seed.is_needless(run.plan, run.passes) else rest


def run_all(jobs: Mapping[CellRun, Job], width: int) -> Iterator[CellRun]:
    """Yields each run once it has all its passes, or a failed one."""
    waiting = [(run, seed) for run, job in jobs.items() for seed in _next_seeds(run, job)]
    # A prompt needs this process's terminal.
    if len(waiting) == 1 or any(run.plan.debug for run in jobs):
        for run, job in jobs.items():
            while seeds := _next_seeds(run, job):
                run.run_until_failure(seeds)
            yield run
        return
    for run in jobs:
        backend_class(run.plan.backend)  # Imported once, and not by each worker.
    context = multiprocessing.get_context("fork")
    active: dict[Connection, tuple[BaseProcess, CellRun, int]] = {}
    try:
        while waiting or active:
            while waiting and len(active) < width:
                run, seed = waiting.pop(0)
                first = seed == jobs[run].seeds[0]
                receiver, sender = context.Pipe(duplex=False)
                worker = context.Process(target=_work, args=(run, seed, first, sender))
                worker.start()
                sender.close()
                active[receiver] = worker, run, seed
            for ready in wait(list(active)):
                assert isinstance(ready, Connection)
                process, run, seed = active.pop(ready)
                try:
                    if isinstance(answer := ready.recv(), OSError):
                        raise answer
                    run.passes.append(answer)
                except EOFError:
                    process.join()
                    run.passes.append(
                        Pass(seed, error=f"the driver {processes.describe_exit(process.exitcode or 0)}")
                    )
                process.join()
                ready.close()
                if run.error:
                    waiting = [entry for entry in waiting if entry[0] is not run]
                if not any(entry[0] is run for entry in waiting) and not any(
                    entry[1] is run for entry in active.values()
                ):
                    run.passes.sort(key=lambda one: one.seed)
                    if more := _next_seeds(run, jobs[run]):
                        waiting[:0] = [(run, later) for later in more]
                    else:
                        yield run
    finally:
        for process, _, _ in active.values():
            process.terminate()
        for process, _, _ in active.values():
            process.join(_CLEAN_UP_SECONDS)
            process.kill()
