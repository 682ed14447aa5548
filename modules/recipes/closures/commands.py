"""`commands.py GUEST OUTPUT... -- LAYER... OUT`: a layer that puts the programs of each store item OUTPUT on the PATH.

It also lists every item of the LAYERs, for backends/scripts/node-root.sh.
"""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from pinlab import architectures

_MOST_LINKS = 40
_LIST = "etc/pinlab/store-items"


def resolved(path: Path, layers: Sequence[Path]) -> Path | None:
    """The file that a node with these layers finds at `path`. A link there leads into them, not into the host."""
    reached, left, links = Path("/"), list(path.parts[1:]), 0
    found = None
    while left and links < _MOST_LINKS:
        step = Path(os.path.normpath(reached / left.pop(0)))
        copies = (Path(f"{layer}{step}") for layer in layers)
        if not (found := next((copy for copy in copies if os.path.lexists(copy)), None)):
            return None
        if found.is_symlink():
            reached, left, links = Path("/"), [*(reached / found.readlink()).parts[1:], *left], links + 1
        else:
            reached = step
    return None if left else found


def commands(output: Path, layers: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    """Each one's place under /usr/local, and in the store."""
    if (whole := resolved(output, layers)) and whole.is_file() and whole.stat().st_mode & 0o100:
        yield f"bin/{output.name.partition('-')[2]}", output
    for folder in ("bin", "sbin"):
        if (found := resolved(output / folder, layers)) and found.is_dir():
            for name in sorted(os.listdir(found)):
                yield f"{folder}/{name}", output / folder / name


def refuse_foreign(output: Path, layers: Sequence[Path], guest: str) -> None:
    """If it has compiled programs, and none is for the guest."""
    built_for = set()
    for file in (resolved(program, layers) for _, program in commands(output, layers)):
        if file and file.is_file():
            with file.open("rb") as content:
                built_for.add(architectures.of_elf(content.read(20)))
    if (names := {one.name for one in built_for if one}) and guest not in names:
        sys.exit(
            f"error: {output} is built for {min(names)}, and the guest is {guest}; "
            f"use --arch {min(names)}, or a package for {guest}-linux"
        )


def main(outputs: Sequence[Path], layers: Sequence[Path], out: Path) -> None:
    offered: dict[str, Path] = {}
    for place, program in (one for output in outputs for one in commands(output, layers)):
        first = offered.setdefault(name := os.path.basename(place), program)
        if resolved(first, layers) != resolved(program, layers):
            sys.exit(
                f"error: both {first} and {program} would be `{name}`; give each a node or a run of its own"
            )
        if first is program:
            (link := out / "usr/local" / place).parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(program)
    stores = {output.parent.relative_to("/") for output in outputs}
    items = {
        item.relative_to(layer) for layer in layers for store in stores for item in layer.glob(f"{store}/*")
    }
    (out / _LIST).parent.mkdir(parents=True)
    (out / _LIST).write_text("".join(f"{item}\n" for item in sorted(items)))


if __name__ == "__main__":
    given, dashes = [*map(Path, sys.argv[2:])], sys.argv.index("--") - 2
    for asked in given[:dashes]:
        refuse_foreign(asked, given[dashes + 1 : -1], sys.argv[1])
    main(given[:dashes], given[dashes + 1 : -1], given[-1])
