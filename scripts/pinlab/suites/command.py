"""The user's command: which program it runs, and runs of it with more arguments."""

import mmap
import posixpath
import shlex
import zlib
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from pinlab.driver import exit_status
from pinlab.driver.errors import RequestedAssertionFailed
from pinlab.driver.lab import Lab
from pinlab.driver.machine import Machine

OUTPUT, REPORT = "/tmp/pinlab-stdout", "/tmp/pinlab-report"
_WRAPPERS = ("env", "taskset", "nice", "chrt", "timeout", "stdbuf", "setarch", "numactl")
_LAUNCHED = "/usr/local/libexec/"
"""Where a bench of cargo or Go lies, behind the launcher that is on the PATH."""
KEPT_OUTPUT, _SHOWN_OUTPUT = 1 << 20, 1000


class Command:
    def __init__(self, lab: Lab, machine: Machine, variables: Mapping[str, str]) -> None:
        self._lab, self.machine, self.variables = lab, machine, dict(variables)
        self._words: list[str] = lab.settings["command"]
        self.directory, self._printed = lab.directory, ""
        self.report = ""
        """What the last run wrote to `REPORT`."""

    def _resolved(self, word: str) -> str:
        path = f"PATH={shlex.quote(self.variables['PATH'])}; " if "PATH" in self.variables else ""
        find = f"{path}type -P -- {shlex.quote(word)}"
        return self.machine.execute(f'cd /work; file=$({find}) && realpath -- "$file"')[1].strip()

    @cached_property
    def _start(self) -> int:
        """Where the program is among the words."""
        names = [posixpath.basename(word) for word in self._words]
        if names[0] not in _WRAPPERS:
            return 0
        later = (at for at, name in enumerate(names) if name not in _WRAPPERS and not name.startswith("-"))
        return next((at for at in later if self._resolved(self._words[at])), 0)

    @property
    def name(self) -> str:
        return posixpath.basename(self._words[self._start])

    @property
    def arguments(self) -> list[str]:
        return self._words[self._start + 1 :]

    def has(self, *options: str) -> bool:
        return any(word.partition("=")[0] in options for word in self.arguments)

    def without(self, options: Collection[str]) -> list[str]:
        """The arguments, less these options and their values."""
        kept, words = [], iter(self.arguments)
        for word in words:
            if word in options:
                next(words, None)
            elif word.partition("=")[0] not in options:
                kept.append(word)
        return kept

    def _contents(self, path: str) -> bytes | mmap.mmap:
        """From the host, where reading costs nothing, unless the setup may have written it."""
        if self._lab.settings["setup"] and path.startswith("/work/"):
            return self._lab._backend.guests[self.machine.name].pipe(f"cat {shlex.quote(path)}", b"")[1]
        for layer in self._lab._backend.plan.layers[self.machine.name]:
            file = layer.tree / path.lstrip("/")
            if not file.is_symlink() and file.is_file() and file.stat().st_size:
                with file.open("rb") as stream:
                    return mmap.mmap(stream.fileno(), 0, prot=mmap.PROT_READ)
        return b""

    @cached_property
    def _program(self) -> bytes | mmap.mmap:
        path = self._resolved(self._words[self._start])
        program, launched = self._contents(path), f"{_LAUNCHED}{posixpath.basename(path)}"
        return self._contents(launched) if program.find(f"{launched}\0".encode()) >= 0 else program

    def holds(self, *texts: str) -> bool:
        """Whether the program is a binary with any of them in it."""
        return self._program[:4] == b"\x7fELF" and any(self._program.find(t.encode(), 0) >= 0 for t in texts)

    def has_folder(self, name: str) -> bool:
        """Among Python's packages, or those that the user has copied."""
        folders = "/usr/lib/python3* /usr/local/lib/python3* /work /nix/store /gnu/store"
        return bool(self.machine.execute(f"find {folders} -maxdepth 6 -name {name} -print -quit 2>&-")[1])

    def attempt(
        self, arguments: Sequence[str], *, errors: bool = False, timeout: float | None = None
    ) -> tuple[int, str]:
        """Outside any region. With `errors`, the output has standard error too."""
        words = [*self._words[: self._start + 1], *arguments]
        variables = "".join(f"{name}={shlex.quote(value)} " for name, value in self.variables.items())
        stdin = shlex.quote(self._lab.settings["stdin"] or "/dev/null")
        self.machine.log(f"running: {shlex.join(words)}")
        # A runtime seeds itself as it starts. Two builds then draw the same, whichever other runs each has needed.
        self._lab._backend.restart_random_numbers(f"run.{zlib.crc32(repr(words).encode())}")
        # One shell does it all, since a suite may take hundreds of runs.
        run = f"({variables}exec -- {shlex.join(words)}) <{stdin} >{OUTPUT}{' 2>&1' * errors}"
        show = f"for file in {OUTPUT} {REPORT}; do printf '%s\\0' \"$(<$file)\"; done"
        line = f"cd /work; : >{REPORT}; {run} && status=0 || status=$?; {show}; exit $status"
        status, printed = self.machine.execute(line, timeout=timeout)
        output, self.report, *_ = f"{printed}\0".split("\0")
        return status, output

    def accepts(self, status: int) -> bool:
        return not status or status in self._lab.settings["accept"]

    def run(self, arguments: Sequence[str], *, errors: bool = False) -> str:
        status, output = self.attempt(arguments, errors=errors)
        if not self.accepts(status):
            cause = exit_status.explain(
                status, self._lab.backend, self.machine.get_console_log(), self._lab.arch
            )
            failure = f"command `{shlex.join([self.name, *arguments])}` failed (exit code {status}){cause}"
            said = [failure, *self._lab.settings["notes"], (output or self.report)[-_SHOWN_OUTPUT:]]
            raise RequestedAssertionFailed("\n".join(said).rstrip())
        return output

    def keep(self, output: str) -> None:
        self._printed += f"{output}\n"
        self._lab.artifact("stdout.txt").write_text(self._printed[:KEPT_OUTPUT])
