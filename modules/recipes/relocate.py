"""relocate.py SUITE NUMBER ASKED ROOT TREE... OUT: makes a layer of another Debian release, to lie on ROOT.

The TREEs, from the top down, go to /opt/releases/SUITE, and the commands of ASKED on the PATH. The programs run in
the node's own root, so every path by which they find code is rewritten: the loader, its search path, plugins and
helpers. As in Guix's grafts, the new path is as long as the old, so no instruction and no symbol moves.
"""

import os
import re
import shutil
import sys
from pathlib import Path

CODE_FOLDERS = ("usr/bin", "usr/sbin", "usr/lib", "usr/libexec")
# By the folder of an architecture's libraries.
LOADERS = {"x86_64-linux-gnu": "lib64/ld-linux-x86-64.so.2", "aarch64-linux-gnu": "lib/ld-linux-aarch64.so.1"}
# What the node's own loader would pick up, or its init would act on.
PRIVATE = re.compile(
    r"usr/lib64|usr/lib/(\w+-linux-gnu|debug|systemd|udev|sysctl\.d|sysusers\.d|tmpfiles\.d)|etc/(systemd|ld\.so\..*)"
)
CODE_PATH = re.compile(rb"/(?<![\w.})]/)(usr/(?:s?bin|lib|libexec)|lib)/([\w.+-]+)")


class Release:
    def __init__(self, suite: str, number: str, trees: list[Path]) -> None:
        self.trees = trees
        self.home = Path("/opt/releases", suite)
        self.aliases = {"usr": f".u{number}", "lib": f".l{number}", "lib64": f".l{number}64"}
        present = [name for name in LOADERS if any((tree / "usr/lib" / name).is_dir() for tree in trees)]
        self._loaders = [LOADERS[name] for name in present]
        self._own = {f"lib/{name}" for name in present} | {
            f"{folder}/{path.name}"
            for tree in trees
            for folder in CODE_FOLDERS
            for path in (tree / folder).glob("*")
        }

    def _aliased(self, found: re.Match[bytes]) -> bytes:
        top, _, rest = (path := found[0][1:].decode()).partition("/")
        return f"/{self.aliases[top]}/{rest}".encode() if path in self._own else found[0]

    def rewritten(self, content: bytes) -> bytes:
        if not content.startswith((b"\x7fELF", b"#!")):
            return content
        for loader in self._loaders:
            top, _, name = loader.partition("/")
            content = content.replace(f"/{loader}".encode(), f"/{self.aliases[top]}/{name}".encode())
        # The cache that `ldconfig` writes on the node lists the node's libraries.
        content = content.replace(b"/etc/ld.so.cache\0", b"/etc/ld.no.cache\0")
        return CODE_PATH.sub(self._aliased, content)

    def link_target(self, target: Path) -> Path:
        """Configuration and state are the node's, but for the choice among this release's alternatives."""
        if re.match(r"/(usr|s?bin|lib|lib64|etc/alternatives)(/|$)", str(target)):
            return self.home / target.relative_to("/")
        return target


def install(release: Release, tree: Path, home: Path) -> None:
    for folder, _, files in tree.walk():
        (copy := home / folder.relative_to(tree)).mkdir(parents=True, exist_ok=True)
        for name in files:
            (copy / name).unlink(missing_ok=True)
            if (file := folder / name).is_symlink():
                (copy / name).symlink_to(release.link_target(file.readlink()))
            else:
                (copy / name).write_bytes(release.rewritten(file.read_bytes()))
                shutil.copymode(file, copy / name)


def fill_in(release: Release, root: Path, out: Path) -> None:
    """Its data and configuration, at their usual paths, wherever the node has none of its own."""

    def is_free(path: Path) -> bool:
        return (
            not PRIVATE.fullmatch(str(path))
            and not (root / path).is_symlink()
            and not (root / path).is_file()
        )

    home = out / release.home.relative_to("/")
    for top in ("etc", "usr", "var"):
        for folder, folders, files in (home / top).walk():
            (out / (place := folder.relative_to(home))).mkdir(exist_ok=True)
            folders[:] = (name for name in folders if is_free(place / name))
            for name in (
                name for name in files if is_free(place / name) and not (root / place / name).is_dir()
            ):
                if top == "usr":
                    (out / place / name).symlink_to(release.home / place / name)
                else:
                    shutil.copy(folder / name, out / place / name, follow_symlinks=False)


def main(suite: str, number: str, asked: str, root: str, *paths: str) -> None:
    *trees, out = map(Path, paths)
    release = Release(suite, number, trees)
    for tree in reversed(trees):
        install(release, tree, out / release.home.relative_to("/"))
    for folder, alias in release.aliases.items():
        (out / alias).symlink_to(release.home / folder)
    fill_in(release, Path(root), out)
    (commands := out / "usr/local/bin").mkdir(parents=True, exist_ok=True)
    for command in sorted(Path(asked).glob("usr/*bin/*")):
        if not os.path.lexists(commands / command.name):
            (commands / command.name).symlink_to(release.home / command.relative_to(asked))


if __name__ == "__main__":
    main(*sys.argv[1:])
