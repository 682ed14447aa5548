"""Evaluates and builds with Guix, and feeds it the pins that a build needs."""

import bz2
import gzip
import json
import re
import subprocess
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pinlab import paths
from pinlab.builders import guix_setup, nix_seed
from pinlab.builders.nix import BuildFailure, BuildInterrupt, end_with_parent
from pinlab.builders.nix_log import Excerpt, name_of, plain
from pinlab.errors import Dropped, LabError
from pinlab.files import write_atomically
from pinlab.pins import lock
from pinlab.pins.lock import Lock
from pinlab.progress import Progress, counted
from pinlab.tools import trees

MODULES = paths.ROOT / "modules/guix"
_BRIDGE = Path(__file__).with_name("guix-bridge.scm")
_LAST_LINES = 8


class _Traces:
    """Follows the daemon's `@ build-...` lines."""

    def __init__(self, expected: int, progress: Progress) -> None:
        self.logs: dict[str, str] = {}
        self.succeeded: set[str] = set()
        self.failures: dict[str, str] = {}
        self._left, self._progress = expected, progress
        self._running: dict[str, str] = {}

    def feed(self, line: str) -> None:
        if started := re.match(r"@ build-started (\S+) - \S+ (\S+)", line):
            self.logs[started[1]], self._running[started[1]] = started[2], name_of(started[1])
        elif ended := re.match(r"@ build-(succeeded|failed) (\S+) -(?: \d+ )?(.*)", line):
            self._running.pop(ended[2], None)
            self._left = max(0, self._left - 1)
            if ended[1] == "failed":
                self.failures[ended[2]] = re.sub(r"^builder for \S+", "its builder", ended[3])
            else:
                self.succeeded.add(ended[2])
        names = ", ".join(self._running.values())
        self._progress.status(f"Building {names} ({self._left} left)" if names else "")


class Guix:
    store_dir = "/gnu/store"

    def __init__(self, installation: guix_setup.Installation) -> None:
        self.installation = installation
        self.provenance: dict[str, str | None] = {
            "name": "guix",
            "through": installation.kind,
            "version": installation.version,
            "channel_commit": installation.commit,
        }
        # By derivation, as the last evaluation left them.
        self._outputs: dict[str, str] = {}
        self._unbuilt: dict[str, str] = {}

    @staticmethod
    def find() -> "Guix":
        """The user's own Guix if installed, else the pinned one. $PINLAB_GUIX overrides."""
        return Guix(guix_setup.find())

    def command(self, *args: str | Path) -> list[str]:
        """The command line for `guix ARGS`."""
        return [*self.installation.command, *map(str, args)]

    def real_path(self, store_path: str) -> Path:
        """Where a store path is on this file system."""
        return self.installation.store_root / store_path.lstrip("/")

    def evaluate(self, request: Mapping[str, Any]) -> list[str]:
        """The derivation for each target of `request`, in order."""
        self.seed_first_tools(request["lab"].get("pins", ()))
        answer = self._ask("evaluate", request)
        self._outputs, self._unbuilt = answer["outputs"], answer["unbuilt"]
        return list(answer["wanted"])

    def graph(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """The steps for `request`, as modules/nix/graph.nix gives them."""
        self.seed_first_tools()
        return dict(self._ask("graph", request))

    def realise(
        self, drvs: Sequence[str], *, keep_going: bool = True, extra_pins: Iterable[Lock] = ()
    ) -> dict[str, str | BuildFailure]:
        """Builds `drvs`, from the last evaluation, and maps each to its output, or why it has none."""
        seeds = self._seeds([*lock.of_every_lab(), *extra_pins])
        downloads = {drv: seeds[output] for drv, output in self._unbuilt.items() if output in seeds}
        dropped = self._add([*downloads.values()])
        lacking = {
            drv: BuildFailure(drv, str(dropped[seed.file.store_name]))
            for drv, seed in downloads.items()
            if seed.file.store_name in dropped
        }
        blocked = {drv: cause for drv in drvs if lacking and (cause := self._cause(drv, lacking))}
        possible = [drv for drv in drvs if drv not in blocked]
        answer, traces = self._build(possible, len(self._unbuilt) - len(downloads), keep_going=keep_going)
        causes = {drv: self._failure(drv, traces) for drv in traces.failures}
        if answer["unbuilt"] and not causes:
            raise LabError(f"Guix failed: {answer['error']}")
        failures = blocked | {
            drv: self._cause(drv, causes) or next(iter(causes.values()))
            for drv in possible
            if drv in answer["unbuilt"]
        }
        return {drv: failures.get(drv) or answer["outputs"][drv] for drv in drvs}

    def expect(self, request: Mapping[str, Any]) -> None:
        """Nothing is fetched ahead."""

    def log(self, drv: str) -> str:
        """All that it printed when it last failed."""
        file = self._log_copy(drv)
        return file.read_text(errors="replace") if file.exists() else ""

    def seed(self, documents: Iterable[Lock]) -> dict[str, Dropped]:
        """Put all that `documents` pin into the store. Returns what no server has, by its name there."""
        return self._add(self._absent(self._seeds(documents).items()))

    def remove_damaged(self, suspects: Sequence[str]) -> list[str]:
        """Reads all that the lab has built unless given `suspects`. What refers to a damaged item goes with it."""
        return list(self._ask("repair", {"items": suspects, "roots": str(self._roots)}))

    def seed_first_tools(self, extra_pins: Iterable[Lock] = ()) -> None:
        """No derivation can be computed without the packages of busybox and of the evaluator."""
        evaluator = {file.sha256 for file in trees.files_of("nix")}
        first = [
            (path, seed)
            for path, seed in self._seeds(lock.for_guests([*lock.of_every_lab(), *extra_pins], ())).items()
            if f"-{lock.SEED_PACKAGE}_" in path or seed.file.sha256 in evaluator
        ]
        for error in self._add(self._absent(first)).values():
            raise error

    def _seeds(self, documents: Iterable[Lock]) -> dict[str, nix_seed.Seed]:
        """Guix names a download as Nix does."""
        seeds = nix_seed.seeds(documents, self.store_dir)
        return {path: seed for path, seed in seeds.items() if not seed.member_sha256}

    def _absent(self, seeds: Iterable[tuple[str, nix_seed.Seed]]) -> list[nix_seed.Seed]:
        """A file gets its root only once it is whole."""
        return [
            seed
            for path, seed in seeds
            if not ((self._roots / Path(path).name).is_symlink() and self.real_path(path).exists())
        ]

    def _add(self, seeds: list[nix_seed.Seed]) -> dict[str, Dropped]:
        provided = nix_seed.provide(seeds) if seeds else {}
        if files := [str(file) for file in provided.values() if isinstance(file, Path)]:
            self._ask("seed", {"files": files, "roots": str(self._roots)})
        return nix_seed.dropped_among(provided)

    @property
    def _roots(self) -> Path:
        """Deleting this folder releases what the lab has built."""
        return self.installation.state / "roots"

    def _build(self, drvs: Sequence[str], count: int, **options: bool) -> tuple[Any, _Traces]:
        with Progress() as progress:
            if count:
                progress.say(f"Starting {counted(count, 'build')} with Guix")
            traces = _Traces(count, progress)
            question = {"derivations": list(dict.fromkeys(drvs)), "roots": str(self._roots)}
            try:
                return self._ask("build", question | options, traces.feed), traces
            except KeyboardInterrupt:
                done = [drv for drv in drvs if drv in traces.succeeded or drv not in self._unbuilt]
                raise BuildInterrupt({drv: self._outputs[drv] for drv in done}) from None

    def _log_copy(self, drv: str) -> Path:
        return self.installation.state / "builds" / f"{Path(drv).stem}.log"

    def _failure(self, drv: str, traces: _Traces) -> BuildFailure:
        if drv not in traces.logs or not (log := self.real_path(traces.logs[drv])).is_file():
            return BuildFailure(drv, traces.failures[drv])
        unpackers: dict[str, Callable[[bytes], bytes]] = {".gz": gzip.decompress, ".bz2": bz2.decompress}
        write_atomically(self._log_copy(drv), unpackers.get(log.suffix, bytes)(log.read_bytes()))
        excerpt = Excerpt()
        for line in self.log(drv).splitlines():
            # Those are a failed cell's artefacts.
            if not line.startswith("@nix "):
                excerpt.add(plain(line))
        return BuildFailure(drv, traces.failures[drv], tuple(excerpt.lines()), self._log_copy(drv))

    def _cause(self, drv: str, causes: dict[str, BuildFailure]) -> BuildFailure | None:
        """The failure of `drv` itself, or of the nearest derivation that it needs."""
        waiting, seen = deque([drv]), {drv}
        while waiting:
            if (nearest := waiting.popleft()) in causes:
                return causes[nearest]
            text = self.real_path(nearest).read_text(errors="replace")
            inputs = sorted(set(re.findall(r'\("([^"]+\.drv)",\[', text)) - seen)
            seen.update(inputs)
            waiting += inputs
        return None

    def _ask(self, command: str, question: Mapping[str, Any], follow: Callable[[str], object] = id) -> Any:
        self._roots.mkdir(parents=True, exist_ok=True)
        said: deque[str] = deque(maxlen=_LAST_LINES)
        with tempfile.TemporaryDirectory(prefix="question-", dir=self.installation.state) as folder:
            asked, answer = Path(folder, "question.json"), Path(folder, "answer.json")
            asked.write_text(json.dumps(question, ensure_ascii=False))
            with subprocess.Popen(
                self.command("repl", "-L", MODULES, "--", _BRIDGE, command, asked, answer),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                preexec_fn=end_with_parent(),
            ) as process:
                try:
                    for line in process.stdout or ():
                        said.append(plain(line).rstrip())
                        follow(line)
                    status = process.wait()
                finally:
                    process.terminate()
            if status:
                message = "\n".join(said).rpartition("guix repl: error: ")[2]
                raise LabError(message or f"Guix ended with status {status}")
            return json.loads(answer.read_bytes())
