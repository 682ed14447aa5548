"""A headless Chromium, driven over its DevTools pipe. PINLAB_BROWSER names one that is not on PATH."""

import json
import os
import select
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

_PATIENCE = 60
_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --remote-debugging-pipe"
)


def find() -> str | None:
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("PINLAB_BROWSER") or next(filter(None, map(shutil.which, names)), None)


class Page:
    def __init__(self, commands: IO[bytes], replies: IO[bytes]) -> None:
        self._commands, self._replies, self._unread = commands, replies, b""
        self._session: dict[str, str] = {}
        self.events: list[dict[str, Any]] = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def call(self, method: str, **params: object) -> Any:
        self._commands.write(
            json.dumps({"id": 1, "method": method, "params": params, **self._session}).encode() + b"\0"
        )
        self._commands.flush()
        while "id" not in (message := self._receive()):
            self.events.append(message)
        assert "result" in message, message
        return message["result"]

    def open(self, path: Path, width: int = 1280, theme: str = "light") -> None:
        self.call(
            "Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False
        )
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": theme}])
        self.events.clear()
        self.call("Page.navigate", url=path.absolute().as_uri())
        while not self.seen("Page.loadEventFired"):
            self.events.append(self._receive())

    def evaluate(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def draw_plots(self, count: int = 1000) -> None:
        """Scroll past the first plots, as a reader would, and wait until each is drawn."""
        self.evaluate(
            """(async (count) => {
            for (const plot of [...document.querySelectorAll('.plot')].slice(0, count)) {
                plot.scrollIntoView();
                for (let frames = 0; !plot.querySelector('svg'); frames++) {
                    if (frames > 600) throw new Error(`never drawn: ${plot.ariaLabel}`);
                    await new Promise(requestAnimationFrame);
                }
            }
        })(COUNT)""".replace("COUNT", str(count))
        )

    def seen(self, method: str) -> list[Any]:
        return [event["params"] for event in self.events if event["method"] == method]

    def _receive(self) -> Any:
        while b"\0" not in self._unread:
            assert select.select([self._replies], [], [], _PATIENCE)[0], "the browser does not answer"
            chunk = os.read(self._replies.fileno(), 1 << 20)
            assert chunk, "the browser ended"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)


@contextmanager
def launch(program: str) -> Iterator[Page]:
    flags = _FLAGS.split() + (["--no-sandbox"] if os.geteuid() == 0 else [])
    # Chromium takes its pipe on descriptors 3 and 4.
    with_pipe = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        command = [*with_pipe, f"--user-data-dir={home}"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            assert process.stdin and process.stdout
            try:
                yield Page(process.stdin, process.stdout)
            finally:
                process.terminate()
