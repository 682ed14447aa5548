"""A Debian mirror on loopback, with signed indexes and the faults that real ones have."""

import hashlib
import lzma
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

import pytest

from pinlab.downloads import pace

type Fault = Literal["cut", "wrong", "stall", "trickle", "busy", "later", "refuse"]
type Stanza = dict[str, str]


class Mirror(ThreadingHTTPServer):
    """Serves `files`. `faults` maps part of a path to what goes wrong with the next requests for it."""

    def __init__(self, port: int = 0, handler: type["Handler"] | None = None) -> None:
        super().__init__(("127.0.0.1", port), handler or Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files: dict[str, bytes | Path] = {}
        self.faults: dict[str, list[Fault]] = {}
        self.requests: list[str] = []
        self.starts: list[int] = []
        """Where each answer began in its file."""
        self.ranges, self.retry_after = True, "1"
        self.closing = threading.Event()

    def settings(self) -> dict[str, str]:
        """An environment in which the lab talks to nothing but this server."""
        return {
            "PINLAB_MIRROR": f"{self.url}/debian",
            "PINLAB_SNAPSHOT": f"{self.url}/snapshot",
            "no_proxy": "127.0.0.1",
        }

    def package(self, name: str, version: str = "1", source: str = "", **fields: str) -> Stanza:
        """Put a package in the pool, and return its stanza."""
        path, content = f"pool/{source or name}/{name}_{version}_amd64.deb", f"{name} {version}".encode()
        self.files[f"/debian/{path}"] = content
        stanza = {"Package": name, "Version": version, "Filename": path, "Size": str(len(content))}
        stanza["SHA256"] = hashlib.sha256(content).hexdigest()
        return stanza | {field.replace("_", "-"): value for field, value in fields.items()}

    def publish(
        self,
        key: Path,
        suite: str,
        packages: list[Stanza],
        sources: tuple[Stanza, ...] = (),
        for_arm64: Sequence[Stanza] = (),
    ) -> None:
        folder = f"/{'debian-debug' if suite.endswith('-debug') else 'debian'}/dists/{suite}"
        release = f"Codename: {suite}\nDate: Sat, 03 Jan 2026 09:00:00 UTC\n"
        release += "Valid-Until: Sat, 10 Jan 2026 09:00:00 UTC\nSHA256:\n"
        indexes = {"binary-amd64/Packages.xz": packages, "binary-arm64/Packages.xz": for_arm64}
        for name, stanzas in (indexes | {"source/Sources.xz": sources}).items():
            text = "\n".join("".join(f"{k}: {v}\n" for k, v in stanza.items()) for stanza in stanzas)
            self.files[f"{folder}/main/{name}"] = index = lzma.compress(text.encode(), preset=0)
            release += f" {hashlib.sha256(index).hexdigest()} {len(index)} main/{name}\n"
        self.files[f"{folder}/InRelease"] = _sqop(
            "inline-sign", "--as=clearsigned", key, text=release.encode()
        )


@contextmanager
def serving() -> Iterator[Mirror]:
    with Mirror() as mirror:
        threading.Thread(target=mirror.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield mirror
        finally:
            mirror.closing.set()
            mirror.shutdown()


@contextmanager
def as_only_mirror(cache: Path) -> Iterator[Mirror]:
    """Point this process at a new mock and at `cache`, with no pauses between retries."""
    with serving() as mirror, pytest.MonkeyPatch.context() as patch:
        for name, value in {**mirror.settings(), "PINLAB_CACHE": str(cache), "PINLAB_TIMEOUT": "1"}.items():
            patch.setenv(name, value)
        patch.setattr("pinlab.downloads.pace.RETRY_PAUSES", (0, 0))
        patch.setattr("pinlab.downloads.pace.PATIENT_PAUSES", (0,) * len(pace.PATIENT_PAUSES))
        yield mirror


def new_key(folder: Path) -> Path:
    """A signing key. Its keyring is beside it, with the suffix .gpg."""
    key = folder / "archive.key"
    key.write_bytes(_sqop("generate-key", "Mock archive"))
    key.with_suffix(".gpg").write_bytes(_sqop("extract-cert", "--no-armor", text=key.read_bytes()))
    return key


def _sqop(*arguments: str | Path, text: bytes = b"") -> bytes:
    return subprocess.check_output([f"{sys.prefix}/bin/sqop", *arguments], input=text)


class Handler(BaseHTTPRequestHandler):
    server: Mirror

    def do_GET(self) -> None:
        path = unquote(self.path)
        self.server.requests.append(path)
        fault = next((due.pop(0) for part, due in self.server.faults.items() if part in path and due), None)
        file = self.server.files.get(path)
        if fault == "stall":
            self.server.closing.wait(60)
        elif fault == "later":
            self.answer(429, {"Retry-After": self.server.retry_after})
        elif fault in ("busy", "refuse") or file is None:
            self.send_error(503 if fault == "busy" else 400 if fault == "refuse" else 404)
        else:
            with suppress(ConnectionError):
                self.send(file.read_bytes() if isinstance(file, Path) else file, fault)

    def do_HEAD(self) -> None:
        self.do_GET()

    def answer(self, status: int, headers: dict[str, str], size: int = 0) -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(size)}).items():
            self.send_header(name, value)
        self.end_headers()

    def send(self, content: bytes, fault: Fault | None = None) -> None:
        asked = self.headers["Range"] if self.server.ranges else None
        self.server.starts.append(start := int(asked.removeprefix("bytes=").rstrip("-")) if asked else 0)
        span = {"Content-Range": f"bytes {start}-{len(content) - 1}/{len(content)}"} if start else {}
        content = content[start:]
        self.answer(206 if start else 200, span, len(content))
        if self.command == "HEAD":
            return
        if fault == "trickle":
            for byte in content:
                self.wfile.write(bytes([byte]))
                if self.server.closing.wait(0.1):
                    return
        elif fault == "cut":
            self.wfile.write(content[: len(content) // 2])
        else:
            self.wfile.write(content[::-1] if fault == "wrong" else content)

    def log_message(self, format: str, *args: object) -> None:
        pass
