"""pytest-benchmark. Python's functions are not the processor's, so a plugin marks the timed stretches."""

import json
import shlex
from collections import Counter
from pathlib import Path

from pinlab.suites import levels
from pinlab.suites.command import REPORT, Command
from pinlab.suites.framework import NoSuite
from pinlab.suites.laps import Laps

NAME = "pytest-benchmark"
_FOLDER = "/tmp/pinlab-pytest"
_PLUGIN = ("pinlab_benchmark.py", "pinlab_bytecode.py", "pinlab_region.py")


def recognises(command: Command) -> bool:
    by_module = command.name.startswith("python") and "-m pytest " in f"{' '.join(command.arguments)} "
    idle = command.has("--benchmark-skip", "--benchmark-disable", "--collect-only", "--co", "--help")
    is_pytest = by_module or command.name in ("pytest", "pytest-3", "py.test", "py.test-3")
    return is_pytest and not idle and command.has_folder("pytest_benchmark")


def measure(command: Command, laps: Laps) -> None:
    files = {"pinlab_levels.py": Path(levels.__file__)} | {name: command.directory / name for name in _PLUGIN}
    for name, file in files.items():
        command.machine.succeed(
            f"mkdir -p {_FOLDER}; printf %s {shlex.quote(file.read_text())} >{_FOLDER}/{name}"
        )
    command.variables["PYTHONPATH"] = ":".join(filter(None, [command.variables.get("PYTHONPATH"), _FOLDER]))
    options = [
        "-p",
        "pinlab_benchmark",
        "--benchmark-only",
        "--benchmark-enable",
        f"--pinlab-report={REPORT}",
    ]
    command.keep(
        command.run([*command.arguments, *options, f"--pinlab-iterations={json.dumps(laps.iterations)}"])
    )
    if not (found := json.loads(command.report)):
        raise NoSuite
    uses = Counter(one["name"] for one in found)
    for position, one in enumerate(found):
        laps.keep(
            position, one["region"], one["iterations"], one["name" if uses[one["name"]] == 1 else "fullname"]
        )
