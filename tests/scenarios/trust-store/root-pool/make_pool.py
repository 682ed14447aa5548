"""Write the certificates that trust stores are made of into a folder, with the same bytes on every run.

pool/     a file for each root, named as OpenSSL looks it up
order     their names: our issuer, Debian's roots, then made-up ones
unlawful  the places in that order, from 0, of the roots whose serial number is zero, which RFC 5280 forbids
known.pem, stranger.pem   server certificates by our issuer, and by one that is in no store
"""

import subprocess
import sys
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

import make_pki  # type: ignore[import-not-found, unused-ignore]
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import NameOID

POOL_SIZE = 3200
DEBIAN = Path("/usr/share/ca-certificates/mozilla")


def kind_of(pem: bytes) -> str:
    key = x509.load_pem_x509_certificate(pem).public_key()
    assert isinstance(key, rsa.RSAPublicKey | ec.EllipticCurvePublicKey)
    return f"{'rsa' if isinstance(key, rsa.RSAPublicKey) else 'p'}{key.key_size}"


@cache
def shared_key(kind: str) -> make_pki.Key:
    """Thousands of RSA keys would take minutes. Stores tell roots apart by name or by key identifier."""
    return make_pki.KINDS[kind](f"{kind} made-up root")


def made_up_root(number: int, kind: str) -> bytes:
    name = x509.Name(
        [
            x509.NameAttribute(NameOID.COUNTRY_NAME, "ZZ"),
            x509.NameAttribute(NameOID.ORGANIZATION_NAME, "pinlab, not to be trusted"),
            x509.NameAttribute(NameOID.COMMON_NAME, f"pinlab made-up root CA {number:04}"),
        ]
    )
    key, identifier = shared_key(kind), make_pki.seeded_bytes(f"made-up root {number}", 20)
    # Of the nine usages, keyCertSign and cRLSign.
    usage = x509.KeyUsage(*(bit in (5, 6) for bit in range(9)))
    draft = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(int.from_bytes(identifier[:16]))
        .not_valid_before(make_pki.NOT_BEFORE)
        .not_valid_after(make_pki.NOT_AFTER)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier(identifier), critical=False)
    )
    return bytes(make_pki.sign(draft, key).public_bytes(Encoding.PEM))


def subject_hashes(roots: list[bytes]) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        for index, pem in enumerate(roots):
            Path(scratch, f"{index}.pem").write_bytes(pem)
        subprocess.run(["openssl", "rehash", scratch], check=True)
        links = (path for path in Path(scratch).iterdir() if path.is_symlink())
        by_index = {int(link.readlink().stem): link.stem for link in links}
    return [by_index[index] for index in range(len(roots))]


def main(folder: Path) -> None:
    (folder / "pool").mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        for kind, name in (("p256", "known.pem"), ("rsa2048", "stranger.pem")):
            make_pki.write_kind(Path(scratch, kind), kind)
            (folder / name).write_bytes(Path(scratch, kind, "server.pem").read_bytes())
        issuer = Path(scratch, "p256/ca.pem").read_bytes()

    debian = [path.read_bytes() for path in sorted(DEBIAN.glob("*.crt"))]
    serials = [x509.load_pem_x509_certificate(pem).serial_number for pem in (issuer, *debian)]
    (folder / "unlawful").write_text("".join(f"{at}\n" for at, serial in enumerate(serials) if not serial))
    # Made-up roots repeat the real mix of keys, so that a root's cost does not change along the pool.
    kinds = [kind for kind in map(kind_of, debian) if kind in make_pki.KINDS]
    roots = [issuer, *debian]
    roots += [made_up_root(number, kinds[number % len(kinds)]) for number in range(len(roots), POOL_SIZE)]

    seen: Counter[str] = Counter()
    with (folder / "order").open("w") as order:
        for pem, digest in zip(roots, subject_hashes(roots), strict=True):
            name = f"{digest}.{seen[digest]}"
            seen[digest] += 1
            (folder / "pool" / name).write_bytes(pem)
            print(name, file=order)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
