"""A result folder in the making."""

import re
import shutil
import subprocess
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pinlab import paths
from pinlab.backends import checksums
from pinlab.driver import cell as cell_files
from pinlab.files import short_key
from pinlab.pins import lock
from pinlab.results import store
from pinlab.results.detail import Lines
from pinlab.results.model import Cell, Results
from pinlab.results.out_folder import open_folder
from pinlab.runs import foreign_program, host_paths, missing_library
from pinlab.runs.jobs import Job
from pinlab.runs.private_lines import PrivateFiles


def _revision() -> str | None:
    if not (paths.ROOT / ".git").exists() or not shutil.which("git"):
        return None
    command = [
        "git",
        "--no-optional-locks",
        "-C",
        str(paths.ROOT),
        "describe",
        "--always",
        "--abbrev=64",
        "--dirty",
    ]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None


def _host() -> dict[str, Any]:
    """On ARM, Linux gives a processor's maker and model only as numbers."""
    first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    named = re.findall(r"model name\s*: (.*)", first)
    numbers = map(" ".join, re.findall(r"CPU (implementer|part)\s*: (.*)", first))
    return {"cpu": ", ".join(named or numbers) or "unknown"}


class ResultFolder:
    """`results.json` is whole at every moment, and has as failed each cell that has not ended."""

    def __init__(self, out: Path | None, jobs: list[Job], command: list[str]) -> None:
        now = datetime.now(UTC)
        self.path = open_folder(out, hold=True)
        command = host_paths.command_line(command)
        self.results = Results(
            cells=[], command=command, created=now.isoformat(timespec="seconds"), revision=_revision()
        )
        self.private = PrivateFiles()
        self._parts: dict[str, dict[str | None, Cell]] = {}
        self._host, self._next_save = _host(), 0.0
        for job in jobs:
            self.fail(job, store.UNFINISHED)
        self.save()

    def _relative(self, job: Job) -> str:
        name = "_".join([job.name, *job.axes.values()])
        plain = re.sub(r"[^A-Za-z0-9._+-]", "-", name)[:100]
        return f"cells/{plain}" + (
            "" if plain == name and "_" not in "".join(job.axes.values()) else f"-{short_key(job.cell)[:6]}"
        )

    def place(self, job: Job) -> Path:
        """Where a job's artefacts go. A tracing pass has a folder inside its cell's."""
        folder = self.path / self._relative(job) / (job.tracer or "")
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def keep_pins(self, documents: Iterable[lock.Lock]) -> None:
        """Those that were resolved for this run alone, which no lock file of the lab holds."""
        merged: dict[str, lock.Lock] = {}
        for document in (one for one in documents if one["suite"] != lock.CLOSURES):
            merged.setdefault(document["suite"], lock.empty(document["suite"]))["packages"] |= document[
                "packages"
            ]
        for suite, document in merged.items():
            (self.path / "pins").mkdir(exist_ok=True)
            (self.path / f"pins/{suite}.json").write_text(lock.render(document))

    def copy_in(self, job: Job, output: Path) -> None:
        # Not copytree, which would bring the store's read-only modes along.
        checksums.verify(output / cell_files.FILE)
        for file in (path for path in output.rglob("*") if path.is_file()):
            if file == output / f"{cell_files.FILE}{checksums.SUFFIX}":
                continue
            target = self.place(job) / file.relative_to(output)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)

    def collect(self, job: Job) -> Cell:
        """Takes in the cell that the driver left in the job's place."""
        folder = self.place(job)
        cell = Cell.model_validate_json((folder / cell_files.FILE).read_bytes())
        (folder / cell_files.FILE).unlink()
        # A pass that fails knows only a part of the declaration, and Nix has sorted the findings by name.
        cell.presentation.pop("findings", None)
        cell.presentation = cell_files.presentation(job.scenario) | cell.presentation
        for lines in folder.rglob(Lines.FILE):
            self.private.strike_from(lines)
        host_paths.hide_in_logs(folder, self.path)
        missing_library.name_package(cell)
        foreign_program.name_option(cell)
        prefix = folder.relative_to(self.path)
        cell.artifacts = [f"{prefix}/{name}" for name in cell.artifacts]
        cell.profile = cell.profile and f"{prefix}/{cell.profile}"
        for one in cell.benchmarks:
            one.profile = f"{prefix}/{one.profile}"
        for trace in cell.traces:
            trace.path = f"{prefix}/{trace.path}"
        return self._add(job, cell)

    def fail(self, job: Job, error: str) -> Cell:
        """For a job that left no cell of its own."""
        presentation = cell_files.presentation(job.scenario)
        known = {"backend": job.backend, "axes": job.axes, "size": job.size, "presentation": presentation}
        return self._add(
            job, Cell.model_validate({"scenario": job.name, "status": "failed", "error": error, **known})
        )

    def _add(self, job: Job, cell: Cell) -> Cell:
        cell.axes = job.axes
        if cell.error and cell.error != store.UNFINISHED:
            cell.error = host_paths.hide(cell.error, self.path)
        cell.warnings = [host_paths.hide(text, self.path) for text in cell.warnings]
        cell.provenance["host"] = self._host
        self._parts.setdefault(job.cell, {})[job.tracer] = cell
        return cell

    def save(self) -> None:
        start = time.monotonic()
        self.results.cells = [_with_traces(parts) for parts in self._parts.values()]
        store.save(self.results, self.path)
        self._next_save = start + 20 * (time.monotonic() - start)

    def measured_cells(self) -> list[Cell]:
        """As they are without their tracing passes."""
        return [parts[None] for parts in self._parts.values()]

    def save_if_due(self) -> None:
        """Saving after each of thousands of cells would take quadratic time."""
        if time.monotonic() >= self._next_save:
            self.save()


def _with_traces(parts: dict[str | None, Cell]) -> Cell:
    cell = parts[None].model_copy(deep=len(parts) > 1)
    for tracer in sorted(filter(None, parts)):
        traced = parts[tracer]
        cell.artifacts += traced.artifacts
        cell.traces += traced.traces
        cell.warnings += [text for text in traced.warnings if text not in cell.warnings]
        if traced.error and not cell.error:
            cell.status, cell.error = "failed", f"in the {tracer} pass: {traced.error}"
        elif not traced.error and not traced.traces:
            cell.warnings.append(f"the script traces nothing with {tracer}")
    return cell
