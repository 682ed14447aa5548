"""Debian's snapshot archive on a host's loopback, which redirects and throttles, and two mirrors beside it."""

import datetime
import itertools
import ssl
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from mock_mirror import Handler, Mirror
from pinlab import paths
from pinlab.downloads.fetch import fetch
from pinlab.pins import lock

NAME = "snapshot.debian.org"
_CONNECTIONS, _TURNS_AWAY_ONE_IN = 2, 200
_LOCKS = [*lock.for_any_command(), *lock.read_all(paths.ROOT / "templates/lab" / lock.RELATIVE).values()]
_BY_PATH = {file.path: file for file in lock.files(_LOCKS)}
_BY_HASH = {file.sha256: file for file in _BY_PATH.values()}
_UBUNTU = {
    "/ubuntu/dists/noble/Release": b"Origin: Ubuntu\nLabel: Ubuntu\nCodename: noble\nComponents: main\n",
    "/ubuntu/dists/noble/main/binary-amd64/Packages": b"Package: hello\nVersion: 1\nArchitecture: amd64\n",
}


class Archive(Mirror):
    def __init__(self, port, credentials=None):
        super().__init__(port, _Handler)
        self.files.update(_UBUNTU)
        self.slots, self.numbers = threading.Semaphore(_CONNECTIONS), itertools.count(1)
        self.throttles, self.turned_away = True, 0
        if credentials:
            (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(credentials)
            self.socket = context.wrap_socket(self.socket, server_side=True)


class _Handler(Handler):
    def do_GET(self):
        path = unquote(self.path)
        pinned = _BY_PATH.get("pool/" + path.partition("/pool/")[2])
        if pinned and path.startswith("/debian/"):
            self.send(fetch([pinned])[0].read_bytes())
        elif pinned and path.startswith(f"/archive/{pinned.archive}/{pinned.snapshot}/"):
            self.answer(302, {"Location": f"/file/{pinned.sha256}"})
        elif pinned := _BY_HASH.get(path.removeprefix("/file/")):
            self._throttled(pinned)
        else:
            super().do_GET()

    def _throttled(self, pinned):
        archive = self.server
        its_turn = archive.throttles and next(archive.numbers) % _TURNS_AWAY_ONE_IN == 0
        if its_turn or not archive.slots.acquire(timeout=0.1 if archive.throttles else None):
            archive.turned_away += 1
            self.answer(429, {"Retry-After": archive.retry_after})
            return
        try:
            with suppress(ConnectionError):
                self.send(fetch([pinned])[0].read_bytes())
        finally:
            archive.slots.release()


def write_credentials(file: Path) -> bytes:
    """A key and a certificate for NAME. Returns the latter, for the host to trust."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, NAME)])
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(NAME)]), critical=False).sign(
        key, hashes.SHA256()
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(private + signed.public_bytes(pem))
    return signed.public_bytes(pem)
