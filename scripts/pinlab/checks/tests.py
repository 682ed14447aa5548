"""Runs pytest, and adds its verdicts to the tally."""

import os
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from pinlab import paths
from pinlab.checks.ledger import Ledger
from pinlab.checks.linters import DEV, own_files
from pinlab.checks.scope import Scope
from pinlab.checks.tally import Tally
from pinlab.files import sha256_of, short_key
from pinlab.host.scratch import scratch_in_cache


class _Pytest:
    def __init__(
        self, arguments: list[str], cleanup: ExitStack, part: str = "", output: IO[bytes] | None = None
    ) -> None:
        # Short, since tests put sockets there.
        (folder := Path(tempfile.gettempdir(), part)).mkdir(exist_ok=True)
        self._report = folder / "report.xml"
        self.process = subprocess.Popen(
            [DEV, "pytest", "-q", f"--junitxml={self._report}", f"--basetemp={folder}/t", *arguments],
            cwd=paths.ROOT,
            env=os.environ | {"HYPOTHESIS_STORAGE_DIRECTORY": str(folder)},
            stdout=output,
            stderr=output,
        )
        cleanup.callback(self.process.wait)
        cleanup.callback(self.process.send_signal, signal.SIGINT)

    def verdicts(self, name: str) -> Tally:
        status = self.process.wait()
        cases = list(ElementTree.parse(self._report).iter("testcase")) if self._report.exists() else []
        failed = [
            f"{case.get('classname')}.{case.get('name')}"
            for case in cases
            if {"failure", "error"} & {part.tag for part in case}
        ]
        skipped = sum(case.find("skipped") is not None for case in cases)
        passed = len(cases) - len(failed) - skipped
        return Tally(passed, failed or [f"{name} ended with status {status}"] * bool(status), skipped)


def _contents() -> str:
    """A test may read any file of the checkout."""
    return short_key(*(f"{name} {sha256_of(paths.ROOT / name)}" for name in own_files()))


def _file_by_file(tally: Tally, files: list[str], ledger: Ledger, cleanup: ExitStack) -> None:
    contents, waiting = _contents(), []
    for name in files:
        if entry := ledger.recall(short_key(name, contents)):
            tally.add_earlier(name, entry.passed, entry.skipped)
        else:
            waiting.append(name)
    running: dict[str, tuple[_Pytest, IO[bytes]]] = {}
    while waiting or running:
        while waiting and len(running) < len(os.sched_getaffinity(0)):
            output: IO[bytes] = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            name = waiting.pop(0)
            running[name] = _Pytest([name], cleanup, str(len(waiting)), output), output
        time.sleep(0.1)
        for name in [name for name, (one, _) in running.items() if one.process.poll() is not None]:
            pytest, output = running.pop(name)
            tally.merge(found := pytest.verdicts(name))
            output.seek(0)
            print(
                f"FAILED {name}\n{output.read().decode(errors='replace')}"
                if found.failures
                else f"ok     {name}"
            )
            # After an edit it is not known which files the tests read.
            settled = not found.failures and _contents() == contents
            ledger.note({short_key(name, contents): (found.passed, found.skipped) if settled else None})


def run(tally: Tally, scope: Scope) -> None:
    files = scope.take(
        str(file.relative_to(paths.ROOT))
        for folder in ["full"] * bool(scope.ledger) + ["system", "unit"]
        for file in sorted((paths.ROOT / "tests" / folder).glob("test_*.py"))
    )
    with scratch_in_cache(), ExitStack() as cleanup:
        if scope.ledger:
            _file_by_file(tally, files, scope.ledger, cleanup)
        elif files:
            # A file's tests share fixtures, so each file stays with one worker.
            parallel = ["-n", str(len(os.sched_getaffinity(0))), "--dist", "loadfile"]
            tally.merge(_Pytest(["--durations=8", *parallel, *files], cleanup).verdicts("pytest"))
