"""The part of `Machine` that the rest is written in: logging, commands and the node's life."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from pinlab.backends.base import Guest
from pinlab.backends.shell import uncounted
from pinlab.driver import exit_status
from pinlab.driver.durations import USUAL_TIMEOUT, Duration, seconds, under_either_name
from pinlab.driver.errors import RequestedAssertionFailed
from pinlab.driver.logger import Logger
from pinlab.driver.services import Services
from pinlab.driver.waiting import Waiter

_SHOWN_OUTPUT = 2000
# How long a wait lasts before a crashed service is taken for the reason. A port or socket is likelier to be its own.
LISTENER_PATIENCE, OTHER_PATIENCE = 1, 8
_RAREST_LOOK = 15


class MachineBase:
    def __init__(
        self, guest: Guest, logger: Logger, waiter: Waiter, services: Services, out_dir: Path
    ) -> None:
        self.name = guest.name
        self.out_dir = out_dir
        self._guest, self._logger, self._waiter, self._services = guest, logger, waiter, services

    def __repr__(self) -> str:
        return f"<Machine '{self.name}'>"

    def log(self, msg: str) -> None:
        self._logger.log(msg, {"machine": self.name})

    def nested(self, msg: str, attrs: Mapping[str, str] | None = None) -> AbstractContextManager[None]:
        return self._logger.nested(msg, {"machine": self.name, **(attrs or {})})

    @property
    def booted(self) -> bool:
        return self._guest.booted

    @property
    def connected(self) -> bool:
        return self._guest.connected

    def start(self, allow_reboot: bool = False) -> None:
        if not self.booted:
            self.log("starting")
        self._guest.start(allow_reboot)

    def connect(self) -> None:
        self._guest.connect()

    def is_up(self) -> bool:
        return self.booted and self.connected

    def shutdown(self) -> None:
        self._guest.shutdown()

    def crash(self) -> None:
        self._guest.crash()

    def release(self) -> None:
        self._guest.crash()

    def wait_for_shutdown(self, timeout: Duration | None = None) -> None:
        self._guest.wait_for_shutdown(seconds(timeout))

    def block(self) -> None:
        self._guest.set_link(False)

    def unblock(self) -> None:
        self._guest.set_link(True)

    def execute(
        self,
        command: str,
        check_return: bool = True,
        check_output: bool = True,
        timeout: Duration | None = USUAL_TIMEOUT,
    ) -> tuple[int, str]:
        self._waiter.poll()
        if not check_output:
            self._guest.launch(command, seconds(timeout))
            return -2, ""
        status, output = self._guest.run(command, seconds(timeout))
        text = output.decode(errors="replace")
        self._services.note(self.name, command, status, text)
        return status if check_return else -1, text

    def _probe(self, command: str) -> tuple[int, str]:
        """A command of the lab's own, which no region counts."""
        return self.execute(uncounted(command))

    def _unless_doomed(
        self, holds: Callable[[], bool], what: str, patience: float = OTHER_PATIENCE, node: str | None = None
    ) -> Callable[[], bool]:
        """`holds`, which also looks for crashed services, ever more rarely, and then raises."""
        start = self._waiter.clock.now()

        def checked() -> bool:
            nonlocal patience
            crashes, waited = [], self._waiter.clock.now() - start
            if waited >= patience:
                crashes, patience = self._services.crashes(node), waited + min(waited, _RAREST_LOOK)
            # Afterwards, since the crash itself may be what is waited for.
            if not (done := holds()) and crashes:
                raise self._services.report(crashes, f"while the script waited for {what}")
            return done

        return checked

    def _expect(self, success: bool, commands: tuple[str, ...], timeout: Duration | None) -> str:
        outputs = []
        for command in commands:
            self.log(f"must {'succeed' if success else 'fail'}: {command}")
            status, output = self.execute(command, timeout=timeout)
            if (status == 0) != success:
                ending = f"failed (exit code {status})" if success else "unexpectedly succeeded"
                shown = f"; its output ends:\n{output[-_SHOWN_OUTPUT:].rstrip()}" if output.strip() else ""
                guest = self._guest
                cause = exit_status.explain(status, guest.backend, guest.console.text(), guest.arch)
                raise RequestedAssertionFailed(f"command `{command}` {ending} on '{self.name}'{cause}{shown}")
            outputs.append(output)
        return "".join(outputs)

    def succeed(self, *commands: str, timeout: Duration | None = None) -> str:
        return self._expect(True, commands, timeout)

    def fail(self, *commands: str, timeout: Duration | None = None) -> str:
        return self._expect(False, commands, timeout)

    def _repeat_until(self, success: bool, command: str, timeout: Duration) -> str:
        output = ""
        ending = "succeed" if success else "fail"

        def holds() -> bool:
            nonlocal output
            status, output = self.execute(command, timeout=timeout)
            return (status == 0) == success

        checked = self._unless_doomed(holds, f"`{command}` to {ending} on '{self.name}'")

        def attempt(last: bool) -> bool:
            if not (done := checked()) and last:
                raise RequestedAssertionFailed(
                    f"`{command}` did not {ending} on '{self.name}' in {seconds(timeout)} seconds"
                )
            return done

        self.log(f"waiting for {'success' if success else 'failure'}: {command}")
        self.connect()  # An emulated boot can outlast any timeout that was meant for a command.
        self._waiter.retry(attempt, timeout)
        return output

    def wait_until_succeeds(self, command: str, timeout: Duration = USUAL_TIMEOUT) -> str:
        return self._repeat_until(True, command, timeout)

    def wait_until_fails(self, command: str, timeout: Duration = USUAL_TIMEOUT) -> str:
        return self._repeat_until(False, command, timeout)

    def sleep(self, secs: Duration | None = None, duration: Duration | None = None) -> None:
        self.succeed(f"sleep {under_either_name(duration=duration, secs=secs)}")
