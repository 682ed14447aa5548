"""Write Debian's keys to `keys.pgp` in a folder, and for each a line `FINGERPRINT END SIGNATURES` to `index`.

The packets (RFC 4880) are read here, not by GnuPG, so that the index can judge what a key store lists.
"""

import hashlib
import sys
from dataclasses import dataclass, field
from pathlib import Path

KEYRINGS = [
    Path(f"/usr/share/keyrings/debian-{name}.pgp") for name in ("keyring", "maintainers", "nonupload")
]
SIGNATURE, PUBLIC_KEY, TRUST = 2, 6, 12
# RSA and DSA. GnuPG 1.4 cannot import a key on an elliptic curve, and every store must get the same keys.
COMMON_ALGORITHMS = (1, 17)


@dataclass
class Key:
    fingerprint: str
    algorithm: int
    signatures: int = 0
    packets: list[bytes] = field(default_factory=list)


def header(data: bytes, at: int) -> tuple[int, int, int]:
    """A packet's tag, and the lengths of its header and of its body."""
    first, second = data[at : at + 2]
    if not first & 0x40:
        width = (1, 2, 4)[first & 3]
        return first >> 2 & 15, 1 + width, int.from_bytes(data[at + 1 : at + 1 + width])
    if second < 192:
        return first & 63, 2, second
    if second < 224:
        return first & 63, 3, ((second - 192) << 8) + data[at + 2] + 192
    if second == 255:
        return first & 63, 6, int.from_bytes(data[at + 2 : at + 6])
    raise ValueError(f"the packet at {at} has a partial length, which no key may have")


def keys(data: bytes) -> list[Key]:
    found: list[Key] = []
    at = 0
    while at < len(data):
        tag, skip, size = header(data, at)
        body = data[at + skip : at + skip + size]
        if tag == PUBLIC_KEY:
            if body[0] != 4:
                raise ValueError(f"the key at {at} has version {body[0]}, not 4")
            found.append(Key(hashlib.sha1(b"\x99" + size.to_bytes(2) + body).hexdigest().upper(), body[5]))
        if tag != TRUST:
            found[-1].packets.append(data[at : at + skip + size])
        found[-1].signatures += tag == SIGNATURE
        at += skip + size
    return found


def in_even_order(ranked: list[Key]) -> list[Key]:
    """Reorders so that every beginning of the list is an even sample of it: the middle, the quarters, ..."""
    bits = len(ranked).bit_length()
    places = (int(f"{number + 1:0{bits}b}"[::-1], 2) / 2**bits for number in range(2**bits - 1))
    return [ranked[rank] for rank in dict.fromkeys(int(place * len(ranked)) for place in places)]


def main(folder: Path) -> None:
    every = {key.fingerprint: key for path in KEYRINGS for key in keys(path.read_bytes())}
    usable = [key for key in every.values() if key.algorithm in COMMON_ALGORITHMS]
    # A few keys hold thousands of signatures. In a random order, they would decide a small subset's cost.
    ordered = in_even_order(sorted(usable, key=lambda key: (key.signatures, key.fingerprint)))
    assert len(ordered) == len(usable)
    print(f"{len(ordered)} of {len(every)} keys")
    folder.mkdir(parents=True)
    with (folder / "keys.pgp").open("wb") as out, (folder / "index").open("w") as index:
        for key in ordered:
            out.writelines(key.packets)
            print(key.fingerprint, out.tell(), key.signatures, file=index)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
