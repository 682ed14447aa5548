"""Where Debian's files come from, and HTTP requests to those places."""

import base64
import functools
import http.client
import os
import socket
import ssl
import subprocess
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from pathlib import Path

from pinlab import paths
from pinlab.downloads.pace import Pace, TransferError
from pinlab.errors import InputError

SNAPSHOT_ARCHIVE = "http://snapshot.debian.org/archive"
CONNECTIONS = 6
# The snapshot archive turns away a client that asks for more.
SNAPSHOT_CONNECTIONS = 2


@dataclass(frozen=True)
class Mirrors:
    addresses: tuple[str, ...]
    snapshot_archive: str | None
    timeout: float = 30
    _paces: dict[str, Pace] = field(default_factory=dict, compare=False)

    @staticmethod
    def find() -> "Mirrors":
        """From $PINLAB_MIRROR or apt, $PINLAB_SNAPSHOT and $PINLAB_TIMEOUT."""
        script = paths.ROOT / "scripts/bootstrap/mirrors.sh"
        addresses = subprocess.run(["sh", script], stdout=subprocess.PIPE, text=True).stdout.split()
        usable = tuple(a for a in addresses if a.startswith(("http://", "https://", "file:")))
        if os.environ.get("PINLAB_MIRROR") and len(usable) < len(addresses):
            raise InputError(
                "PINLAB_MIRROR must be an http://, https:// or file:// address of a Debian mirror"
            )
        timeout = os.environ.get("PINLAB_TIMEOUT") or "30"
        if not timeout.isdecimal() or int(timeout) == 0:
            raise InputError(f"PINLAB_TIMEOUT must be a whole number of seconds, not '{timeout}'")
        snapshot = os.environ.get("PINLAB_SNAPSHOT") or SNAPSHOT_ARCHIVE
        return Mirrors(usable, None if snapshot == "off" else snapshot.rstrip("/"), int(timeout))

    def of_archive(self, archive: str) -> list[str]:
        """A mirror keeps the debug archive beside the main one: .../debian and .../debian-debug."""
        return [address + archive.removeprefix("debian") for address in self.addresses]

    def snapshots(self, archive: str, moment: str) -> list[str]:
        return [f"{self.snapshot_archive}/{archive}/{moment}"] if self.snapshot_archive else []

    def pace(self, base: str) -> Pace:
        if (archive := self.snapshot_archive) and base.startswith(f"{archive}/"):
            return self._paces.setdefault(archive, Pace(shown(archive), SNAPSHOT_CONNECTIONS))
        return self._paces.setdefault(base, Pace(shown(base), CONNECTIONS))

    @contextmanager
    def open(
        self, base: str, path: str, method: str = "GET", start: int = 0
    ) -> Iterator[http.client.HTTPResponse]:
        """Without `path`, `base` is the whole address."""
        address = f"{shown(base)}/{urllib.parse.quote(path, safe='/+')}" if path else base
        request = urllib.request.Request(address, method=method)
        request.add_header("User-Agent", "pinlab")
        if start:
            request.add_header("Range", f"bytes={start}-")
        if credentials := urllib.parse.urlsplit(base).netloc.rpartition("@")[0]:
            token = base64.b64encode(urllib.parse.unquote_to_bytes(credentials)).decode()
            request.add_unredirected_header("Authorization", f"Basic {token}")
        with self._transfer(base):
            response = _opener().open(request, timeout=self.timeout)
        self.pace(base).answered = True
        with response:
            yield response

    def chunks(self, base: str, path: str, start: int = 0) -> Iterator[bytes]:
        """From the byte `start` on, whether or not the server can begin there."""
        with self.open(base, path, start=start) as response, self._transfer(base):
            unwanted = 0 if response.status == HTTPStatus.PARTIAL_CONTENT else start
            while chunk := response.read1(1 << 16):
                yield chunk[unwanted:]
                unwanted = max(0, unwanted - len(chunk))

    @contextmanager
    def _transfer(self, base: str) -> Iterator[None]:
        try:
            yield
        except urllib.error.HTTPError as error:
            error.close()
            self.pace(base).answered = True
            busy = error.code >= 500 or error.code in (408, 429)
            wait = _seconds_in(error.headers.get("Retry-After", "")) if busy else 0
            answer = f"HTTP {error.code} {error.reason}{f', come back in {wait:.0f} s' if wait else ''}"
            raise TransferError(answer, refused=not busy, passing=busy, wait=wait) from error
        except (OSError, http.client.HTTPException) as error:
            cause = error.reason if isinstance(error, urllib.error.URLError) else error
            if isinstance(cause, TimeoutError):
                raise TransferError(f"no answer for {self.timeout:g} s", passing=True) from error
            text = getattr(cause, "strerror", None) or str(cause)
            absent = isinstance(cause, FileNotFoundError)
            raise TransferError(text, refused=absent, passing=not absent) from error


def _seconds_in(retry_after: str) -> float:
    with suppress(ValueError):
        if retry_after.strip().isdecimal():
            return int(retry_after)
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0


def shown(address: str) -> str:
    """`address` without its user name and password."""
    parts = urllib.parse.urlsplit(address)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


@functools.cache
def _opener() -> urllib.request.OpenerDirector:
    # Each file has a connection of its own, and resolvers stall a burst of equal questions for seconds.
    socket.getaddrinfo = functools.cache(socket.getaddrinfo)
    # The pinned certificates serve machines that have none, or keep them where Debian's OpenSSL doesn't look.
    context = ssl.create_default_context()
    for certificate in Path(sys.prefix, "share/ca-certificates/mozilla").glob("*.crt"):
        context.load_verify_locations(certificate)
    proxies = _apt_proxies() | urllib.request.getproxies()
    return urllib.request.build_opener(
        urllib.request.ProxyHandler(proxies), urllib.request.HTTPSHandler(context=context)
    )


def _apt_proxies() -> dict[str, str]:
    """apt's proxy goes with apt's mirror."""
    if os.environ.get("PINLAB_MIRROR"):
        return {}
    query = ["apt-config", "shell", "http", "Acquire::http::Proxy", "https", "Acquire::https::Proxy"]
    try:
        lines = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    except FileNotFoundError:
        return {}
    settings = (line.replace("'", "").partition("=") for line in lines)
    return {scheme: proxy for scheme, _, proxy in settings if proxy.startswith("http")}
