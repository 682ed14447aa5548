"""Write the test PKI into a folder, with the same bytes on every run.

Every key follows from a label in this file, so anybody can compute it. Trust none of them outside a test.
"""

import hashlib
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import gmpy2  # type: ignore[import-not-found, import-untyped, unused-ignore]
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

type Key = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey

HOST_NAMES = ("server", "localhost")
NOT_BEFORE = datetime(2020, 1, 1, tzinfo=UTC)
NOT_AFTER = datetime(2099, 12, 31, 23, 59, 59, tzinfo=UTC)
RSA_EXPONENT = 65537
DER_SEQUENCE = 0x30
DER_BIT_STRING = 0x03


def seeded_bytes(label: str, count: int) -> bytes:
    return hashlib.shake_256(f"pinlab test PKI: {label}".encode()).digest(count)


def seeded_prime(label: str, bits: int) -> int:
    # With the two top bits set, a product of two such primes has exactly twice the bits.
    prime = int.from_bytes(seeded_bytes(label, bits // 8)) | 0b11 << (bits - 2)
    while True:
        prime = int(gmpy2.next_prime(prime))
        if (prime - 1) % RSA_EXPONENT:
            return prime


def rsa_key(bits: int, label: str) -> Key:
    p, q = (seeded_prime(f"{label} {factor}", bits // 2) for factor in "pq")
    d = pow(RSA_EXPONENT, -1, (p - 1) * (q - 1))
    public = rsa.RSAPublicNumbers(RSA_EXPONENT, p * q)
    return rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public).private_key()


def ecdsa_key(curve: ec.EllipticCurve, label: str) -> Key:
    # One bit short of the curve's size is below its order.
    return ec.derive_private_key(int.from_bytes(seeded_bytes(label, curve.key_size // 8)) >> 1, curve)


def ed25519_key(label: str) -> Key:
    return ed25519.Ed25519PrivateKey.from_private_bytes(seeded_bytes(label, 32))


KINDS: dict[str, Callable[[str], Key]] = {
    "rsa2048": partial(rsa_key, 2048),
    "rsa3072": partial(rsa_key, 3072),
    "rsa4096": partial(rsa_key, 4096),
    "p256": partial(ecdsa_key, ec.SECP256R1()),
    "p384": partial(ecdsa_key, ec.SECP384R1()),
    "ed25519": ed25519_key,
}


def der(tag: int, content: bytes) -> bytes:
    if len(content) < 0x80:
        return bytes([tag, len(content)]) + content
    length = len(content).to_bytes((len(content).bit_length() + 7) // 8)
    return bytes([tag, 0x80 | len(length)]) + length + content


def sign(builder: x509.CertificateBuilder, key: Key) -> x509.Certificate:
    if isinstance(key, ed25519.Ed25519PrivateKey):
        return builder.sign(key, None)
    if isinstance(key, rsa.RSAPrivateKey):
        return builder.sign(key, hashes.SHA256())

    # The builder signs with a random nonce, so its signature is replaced by that of RFC 6979.
    digest = hashes.SHA384() if key.key_size > 256 else hashes.SHA256()
    draft = builder.sign(key, digest)
    body = draft.tbs_certificate_bytes
    after_body = draft.public_bytes(serialization.Encoding.DER).partition(body)[2]
    algorithm = after_body[: 2 + after_body[1]]
    signature = key.sign(body, ec.ECDSA(digest, deterministic_signing=True))
    return x509.load_der_x509_certificate(
        der(DER_SEQUENCE, body + algorithm + der(DER_BIT_STRING, b"\0" + signature))
    )


def draft_certificate(subject: str, key: Key, issuer: str, issuer_key: Key) -> x509.CertificateBuilder:
    is_ca = key is issuer_key
    usage = x509.KeyUsage(
        digital_signature=not is_ca,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=is_ca,
        crl_sign=is_ca,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, subject)]))
        .issuer_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, issuer)]))
        .public_key(key.public_key())
        .serial_number(int.from_bytes(seeded_bytes(f"serial of {subject} by {issuer}", 8)))
        .not_valid_before(NOT_BEFORE)
        .not_valid_after(NOT_AFTER)
        .add_extension(x509.BasicConstraints(ca=is_ca, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), critical=False
        )
    )


def write_ca(path: Path, name: str, key: Key) -> x509.Certificate:
    certificate = sign(draft_certificate(name, key, name, key), key)
    path.write_bytes(certificate.public_bytes(serialization.Encoding.PEM))
    return certificate


def write_kind(folder: Path, kind: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    ca_name = f"pinlab test CA ({kind})"
    ca_key, server_key = KINDS[kind](f"{kind} CA"), KINDS[kind](f"{kind} server")
    ca = write_ca(folder / "ca.pem", ca_name, ca_key)
    server = sign(
        draft_certificate(HOST_NAMES[0], server_key, ca_name, ca_key)
        .add_extension(x509.SubjectAlternativeName(map(x509.DNSName, HOST_NAMES)), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False),
        ca_key,
    )
    server.verify_directly_issued_by(ca)
    (folder / "server.pem").write_bytes(server.public_bytes(serialization.Encoding.PEM))
    (folder / "server.key").write_bytes(
        server_key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
    )


def main(folder: Path) -> None:
    for kind in KINDS:
        write_kind(folder / kind, kind)
    write_ca(folder / "other-ca.pem", "pinlab unrelated CA", KINDS["p256"]("unrelated CA"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
