"""Runs pytest, and adds its verdicts to the tally."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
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
        reporting = [f"--junitxml={self._report}", f"--rootdir={paths.ROOT}"]
        self.process = subprocess.Popen(
            [DEV, "pytest", "-q", *reporting, f"--basetemp={folder}/t", *arguments],
            cwd=paths.ROOT,
            # Nothing that the check uses can be pruned before it ends, and each test's commands would try.
            env=os.environ | {"HYPOTHESIS_STORAGE_DIRECTORY": str(folder), "PINLAB_CACHE_LIMIT": "1000TB"},
            stdout=output,
            stderr=output,
        )
        cleanup.callback(self.process.wait)
        cleanup.callback(self.process.send_signal, signal.SIGINT)

    def verdicts(self, files: list[str]) -> dict[str, Tally]:
        """By file. If pytest itself failed, they all have."""
        status, found = self.process.wait(), {name: Tally() for name in files}
        if status in (0, 1) and self._report.exists():
            for case in ElementTree.parse(self._report).iter("testcase"):
                module = case.get("classname") or case.attrib["name"]
                name, tags = "/".join(module.split(".")[:3]) + ".py", {part.tag for part in case}
                if {"failure", "error"} & tags:
                    found[name].failures.append(f"{name}::{case.get('name')}")
                else:
                    found[name].merge(Tally(skipped=1) if "skipped" in tags else Tally(passed=1))
        if status and not any(one.failures for one in found.values()):
            return {name: Tally(failures=[f"{name}: pytest ended with status {status}"]) for name in files}
        return found


def _contents() -> str:
    """A test may read any file of the checkout."""
    return short_key(*(f"{name} {sha256_of(paths.ROOT / name)}" for name in own_files()))


def _note(ledger: Ledger, contents: str, verdicts: dict[str, Tally]) -> None:
    # After an edit it is not known which files the tests read. What was skipped may run once its tool is there.
    settled = _contents() == contents
    ledger.note(
        {
            short_key(name, contents): one.passed
            if settled and not one.failures and not one.skipped
            else None
            for name, one in verdicts.items()
        }
    )


def _file_by_file(files: list[str], cleanup: ExitStack) -> Iterator[dict[str, Tally]]:
    """So that an interrupted check keeps what it has done."""
    waiting = [*files]
    running: dict[str, tuple[_Pytest, IO[bytes]]] = {}
    while waiting or running:
        while waiting and len(running) < len(os.sched_getaffinity(0)):
            output: IO[bytes] = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            name = waiting.pop(0)
            running[name] = _Pytest([name], cleanup, str(len(waiting)), output), output
        time.sleep(0.1)
        for name in [name for name, (one, _) in running.items() if one.process.poll() is not None]:
            pytest, output = running.pop(name)
            found = pytest.verdicts([name])
            output.seek(0)
            print(
                f"FAILED {name}\n{output.read().decode(errors='replace')}"
                if found[name].failures
                else f"ok     {name}"
            )
            yield found


def _together(files: list[str], cleanup: ExitStack) -> Iterator[dict[str, Tally]]:
    # A file's tests share fixtures, so each file stays with one worker.
    parallel = ["-n", str(len(os.sched_getaffinity(0))), "--dist", "loadfile"]
    if files:
        yield _Pytest(["--durations=8", *parallel, *files], cleanup).verdicts(files)


def run(tally: Tally, scope: Scope) -> None:
    contents, waiting = _contents(), []
    for name in scope.take(
        str(file.relative_to(paths.ROOT))
        for folder in ["full"] * scope.full + ["system", "unit"]
        for file in sorted((paths.ROOT / "tests" / folder).glob("test_*.py"))
    ):
        is_quick = name.startswith("tests/unit/") and not scope.full
        if not is_quick and (entry := scope.ledger.recall(short_key(name, contents))):
            tally.add_earlier(name, entry.passed)
        else:
            waiting.append(name)
    with scratch_in_cache(), ExitStack() as cleanup:
        for verdicts in (_file_by_file if scope.full else _together)(waiting, cleanup):
            _note(scope.ledger, contents, verdicts)
            for one in verdicts.values():
                tally.merge(one)
