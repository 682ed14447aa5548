"""Checks a test script, gives it the globals of a NixOS test, and runs it."""

import ast
import os
import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pinlab.backends import network
from pinlab.backends.base import Backend, Guest
from pinlab.driver import threads
from pinlab.driver.errors import RequestedAssertionFailed
from pinlab.driver.lab import Lab
from pinlab.driver.logger import Logger
from pinlab.driver.machine import Machine
from pinlab.driver.services import Services
from pinlab.driver.waiting import Waiter
from pinlab.errors import InputError, unknown

FILE = "script.py"
_GLOBALS = (
    *("start_all", "join_all", "subtest", "retry", "polling_condition", "create_machine", "test_script"),
    *("run_tests", "serial_stdout_on", "serial_stdout_off", "machines", "vlans", "log", "debug", "t"),
    *("machines_qemu", "machines_nspawn", "dump_machine_ssh"),
)
_SHARED_GLOBALS = {
    "os": os,
    "RequestedAssertionFailed": RequestedAssertionFailed,
    **dict.fromkeys(("Machine", "BaseMachine", "QemuMachine"), Machine),
    "NspawnMachine": type("NspawnMachine", (), {}),  # No node is one, but a script may ask.
}
_OTHER_GLOBALS = ("driver", "lab", *_SHARED_GLOBALS)
_MACHINE_DATA = ("name", "out_dir")
_LAB_DATA = (
    "arch",
    "axes",
    "size",
    "settings",
    "seed",
    "backend",
    "clock",
    "tracer",
    "counting",
    "directory",
)


def variable(node: str) -> str:
    return re.sub(r"^[^A-Za-z_]|[^A-Za-z0-9_]", "_", node)


def check(file: Path, nodes: Iterable[str]) -> None:
    """Finds bad syntax, unknown names and misspelt methods before anything boots."""
    from pyflakes import checker, messages

    try:
        tree = ast.parse(file.read_bytes(), str(file))
    except OSError as error:
        raise InputError(f"a scenario needs a {FILE}: {error}") from None
    except SyntaxError as error:
        raise InputError(f"{file}:{error.lineno}: {error.msg}") from None
    machines = [variable(node) for node in nodes]
    for taken in set(machines) & {*_GLOBALS, *_OTHER_GLOBALS}:
        raise InputError(f"{file}: a node cannot be named '{taken}', which is one of a script's globals")
    machines += ["machine"] if len(machines) == 1 else []
    known = [*_GLOBALS, *_OTHER_GLOBALS, *machines]
    for message in checker.Checker(tree, builtins=known).messages:
        if isinstance(message, messages.UndefinedName) and not re.fullmatch(
            r"vlan\d+", message.message_args[0]
        ):
            raise InputError(f"{file}:{message.lineno}: {unknown('name', message.message_args[0], known)}")

    rebound = {
        node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    rebound |= {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    members = dict.fromkeys(machines, (*dir(Machine), *_MACHINE_DATA)) | {"lab": (*dir(Lab), *_LAB_DATA)}
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(ast.Name(owner), member) if owner in members and owner not in rebound:
                if member not in members[owner]:
                    public = [name for name in members[owner] if not name.startswith("_")]
                    raise InputError(f"{file}:{node.lineno}: {unknown(f'method of {owner}', member, public)}")


def describe_failure(error: BaseException, directory: Path, scenario: str) -> str:
    """The cause, and then the frames of the script alone."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename).is_relative_to(directory)
    ]
    lines = [
        f'  File "{scenario}/{Path(frame.filename).relative_to(directory)}", line {frame.lineno}, in {frame.name}\n'
        f"    {frame.line}"
        for frame in frames
    ]
    ours = type(error).__module__.startswith("pinlab.") or isinstance(error, SystemExit)
    cause = str(error) if ours else f"{type(error).__name__}: {error}".removesuffix(": ")
    return "\n".join([cause, *(["Traceback of the script:", *lines] if lines else [])])


class _Assertions:
    """`t`. Importing unittest takes as long as a short cell, so it waits until a script asserts."""

    @cached_property
    def _case(self) -> Any:
        import unittest

        case = unittest.TestCase()
        case.failureException = RequestedAssertionFailed
        return case

    def __getattr__(self, name: str) -> Any:
        return getattr(self._case, name)


class Driver:
    def __init__(self, backend: Backend, lab: Lab, log: Logger, out_dir: Path) -> None:
        self._backend, self._lab, self.log, self.out_dir = backend, lab, log, out_dir
        self._waiter, self.services = Waiter(backend), Services(backend)
        self.retry, self.polling_condition = self._waiter.retry, self._waiter.polling_condition
        self.machines = [self._machine(guest) for guest in backend.guests.values()]
        self.machines_qemu, self.machines_nspawn = self.machines, list[Machine]()
        lab._links.machines = {machine.name: machine for machine in self.machines}
        self.vlans = [SimpleNamespace(nr=number) for number in network.vlans(backend.plan.scenario)]
        self.debug = SimpleNamespace(
            breakpoint=lambda: log.warning("breakpoints are off in an unattended run")
        )
        self.t = _Assertions()

    def _machine(self, guest: Guest) -> Machine:
        return Machine(guest, self.log, self._waiter, self.services, self.out_dir)

    def start_all(self) -> None:
        for machine in self.machines:
            machine.start()

    def join_all(self) -> None:
        for machine in self.machines:
            machine.wait_for_shutdown()

    @contextmanager
    def subtest(self, name: str) -> Iterator[None]:
        with self.log.nested(f"subtest: {name}"):
            yield

    def create_machine(
        self,
        start_command: str,
        *,
        name: str | None = None,
        keep_machine_state: bool = False,
        keep_vm_state: bool = False,
    ) -> Machine:
        keep = keep_machine_state or keep_vm_state
        return self._machine(self._backend.create_guest(start_command, name, keep))

    def dump_machine_ssh(self) -> None:
        for machine in self.machines:
            machine.ssh_backdoor_command()

    def _echo(self, on: bool) -> None:
        for name, guest in self._backend.guests.items():
            guest.console.echo = partial(self.log.log, attributes={"machine": f"{name} #"}) if on else None

    def serial_stdout_on(self) -> None:
        self._echo(True)

    def serial_stdout_off(self) -> None:
        self._echo(False)

    def symbols(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in _GLOBALS},
            **_SHARED_GLOBALS,
            "driver": self,
            "lab": self._lab,
            **{f"vlan{vlan.nr}": vlan for vlan in self.vlans},
            **({"machine": self.machines[0]} if len(self.machines) == 1 else {}),
            **{variable(machine.name): machine for machine in self.machines},
        }

    def test_script(self) -> None:
        directory = self._backend.plan.directory
        file = directory / FILE
        # A script may import the modules that lie beside it.
        sys.path.insert(0, str(directory))
        try:
            with threads.supervised(self._backend):
                exec(compile(file.read_bytes(), file, "exec"), self.symbols() | {"__name__": "__main__"})
        finally:
            sys.path.remove(str(directory))

    run_tests = test_script
