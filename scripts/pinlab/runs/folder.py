"""A result folder in the making."""

import itertools
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pinlab import paths
from pinlab.backends import checksums
from pinlab.driver import cell as cell_files
from pinlab.errors import InputError
from pinlab.host.files import short_key
from pinlab.pins import lock
from pinlab.results import callgrind, store
from pinlab.results.model import Cell, Results
from pinlab.results.profile import Profile
from pinlab.runs.jobs import Job

DEFAULT_PARENT = Path("lab-results")
_EARLIER = "earlier"
_OURS = (store.FILE_NAME, "report.html", "cells", "pins", "record")


def check_usable(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"--out: {out} is no folder")
    if out.exists() and any(out.iterdir()) and not (out / store.FILE_NAME).is_file():
        raise InputError(
            f"--out: {out} already holds something that is no result; name a new or empty folder"
        )


def _first_free(parent: Path, stem: str) -> Path:
    for number in itertools.count(1):
        try:
            (folder := parent / (f"{stem}-{number}" if number > 1 else stem)).mkdir(parents=True)
            return folder
        except FileExistsError:
            continue
    raise AssertionError


def open_folder(out: Path | None) -> Path:
    """A folder that holds no result. One that was there is moved aside."""
    stamp = datetime.now(UTC).strftime("%Y%m%d-%H%M%S")
    if out is None:
        out = _first_free(DEFAULT_PARENT, stamp)
        (DEFAULT_PARENT / "latest").unlink(missing_ok=True)
        (DEFAULT_PARENT / "latest").symlink_to(out.name)
        return out
    check_usable(out)
    if (out / store.FILE_NAME).exists():
        aside = _first_free(out / _EARLIER, stamp)
        for name in _OURS:
            if (out / name).exists():
                (out / name).rename(aside / name)
        print(f"The result that was in {out} is now in {aside}", file=sys.stderr)
    out.mkdir(parents=True, exist_ok=True)
    return out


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
        "--abbrev=40",
        "--dirty",
    ]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None


def _host() -> dict[str, Any]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {"cpu": model[1] if model else "unknown"}


class ResultFolder:
    """`results.json` is whole at every moment, and holds the cells that have ended."""

    def __init__(self, out: Path | None, jobs: list[Job], command: list[str]) -> None:
        now = datetime.now(UTC)
        try:
            self.path = open_folder(out)
        except OSError as error:
            raise InputError(
                f"cannot write to {error.filename}: {error.strerror}; choose a folder with --out"
            ) from None
        self.results = Results(
            cells=[], command=command, created=now.isoformat(timespec="seconds"), revision=_revision()
        )
        self._order = list(dict.fromkeys(job.cell for job in jobs))
        self._parts: dict[str, dict[str | None, Cell]] = {}
        self._host = _host()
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
        for document in documents:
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
        if cell.profile:
            callgrind.write(Profile.load(folder / cell.profile), folder / "callgrind.out")
            cell.artifacts.append("callgrind.out")
        prefix = folder.relative_to(self.path)
        cell.artifacts = [f"{prefix}/{name}" for name in cell.artifacts]
        cell.profile = cell.profile and f"{prefix}/{cell.profile}"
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
        cell.provenance["host"] = self._host
        self._parts.setdefault(job.cell, {})[job.tracer] = cell
        return cell

    def save(self) -> None:
        measured = [parts for name in self._order if None in (parts := self._parts.get(name, {}))]
        self.results.cells = [_with_traces(parts) for parts in measured]
        store.save(self.results, self.path)


def _with_traces(parts: dict[str | None, Cell]) -> Cell:
    cell = parts[None].model_copy(deep=True)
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
