"""Trees of pinned programs that run on any Linux, with no chroot, namespace or LD_LIBRARY_PATH.

Each program is patched to use the tree's own loader and libraries. So it can execute itself again, which
Python and Nix both do, and its children inherit nothing.
"""

import functools
import os
import re
import shutil
import struct
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pinlab import paths
from pinlab.architectures import HOST
from pinlab.downloads import deb
from pinlab.errors import LabError
from pinlab.files import locked, short_key
from pinlab.host import cache_use
from pinlab.pins import lock, requirements
from pinlab.pins.lock import PinnedFile

# Part of every tree's name: raise it when trees are laid out differently.
LAYOUT = "3"
LIBRARIES = HOST.libraries
LOADER = f"{LIBRARIES}/{HOST.loader}"
# Debian reaches BLAS and LAPACK through alternatives, which only an installation sets up.
LIBRARY_PATH = (LIBRARIES, f"{LIBRARIES}/blas", f"{LIBRARIES}/lapack", "usr/lib")
UNUSED = re.compile(
    r"usr/share/(doc|man|info|locale|lintian)/|.*/gconv/|usr/lib/python3[.\d]*/sitecustomize\.py"
    r"|usr/lib/python3/dist-packages/(scipy|numpy)/.*/tests/(?!_natype)."
    r"|usr/lib/python3/dist-packages/_?plotly|usr/share/python3-plotly/(?!plotly\.js)"
)
SITE_CUSTOMIZE = '''"""Keeps byte-code in the cache, however this Python is started."""
import sys
sys.pycache_prefix = sys.pycache_prefix or {!r}
'''


def tree(*sets: str) -> Path:
    """The root of a tree with these sets of sets.toml, fetched and unpacked on first use."""
    return _once("+".join(sets), files_of(*sets), _make_runnable)


def of_files(name: str, files: list[PinnedFile]) -> Path:
    """The same for any packages."""
    return _once(name, files, _make_runnable)


def root_of(name: str, finish: Callable[[Path], None]) -> Path:
    """The set as Debian lays it out, for programs that run with it as their /usr. `finish` edits it once."""
    return _once(f"{name}-root", files_of(name), lambda work, _: finish(work))


def make(packages: list[Path], work: Path, root: Path) -> None:
    """A tree in `work`, whose programs run once it is at `root`."""
    _unpack(packages, work)
    _make_runnable(work, root)


def files_of(*sets: str) -> list[PinnedFile]:
    refs = [ref for name in sets for ref in requirements.package_set(name)]
    document = lock.of_host(refs[0].suite)
    wanted = {ref.name for ref in refs}
    # `lab pin` itself runs on the host set, so a new name in it must not keep the lab from starting.
    if "host" in sets and (unpinned := wanted - document["packages"].keys()):
        print(f"lab: warning: not pinned yet: {', '.join(sorted(unpinned))}; run `lab pin`", file=sys.stderr)
        wanted -= unpinned
    names = lock.closure(document, wanted)
    return [lock.package_file(document["packages"][name]) for name in names]


def _once(name: str, files: list[PinnedFile], finish: Callable[[Path, Path], None] | None = None) -> Path:
    folder = paths.cache().resolve() / "tools"
    # Programs hold their loader's absolute path, so a cache that was moved needs new trees.
    root = folder / f"{name}-{short_key(LAYOUT, str(folder), *(file.sha256 for file in files))}"
    cache_use.mark(root)
    if root.is_dir():
        return root
    from pinlab.downloads.fetch import fetch  # Slow to import, and rarely needed.

    work = root.with_name(root.name + ".work")
    with locked(root.with_name(root.name + ".lock"), f"another run to set up {name}"):
        if root.is_dir():
            return root
        try:
            shutil.rmtree(work, ignore_errors=True)
            _unpack(fetch(files), work)
            if finish:
                finish(work, root)
            work.rename(root)
        except OSError as error:
            raise LabError(
                f"cannot set up {root}: {error.strerror}. Make room, or set PINLAB_CACHE."
            ) from error
        finally:
            shutil.rmtree(work, ignore_errors=True)
    return root


def _unpack(packages: list[Path], root: Path) -> None:
    for folder in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / folder).mkdir(parents=True)
        (root / folder).symlink_to(f"usr/{folder}")
    largest_first = sorted(packages, key=lambda package: -package.stat().st_size)
    with ThreadPoolExecutor(min(4, os.process_cpu_count() or 1)) as pool:
        list(pool.map(lambda package: deb.unpack(package, root, UNUSED), largest_first))


def _make_runnable(work: Path, root: Path) -> None:
    """Patch the files in `work`, which is about to become `root`."""
    patchelf = functools.partial(_patchelf, _once("patchelf", files_of("patchelf")))
    for folder, _, names in os.walk(work / "usr"):
        search = [f"$ORIGIN/{os.path.relpath(work / entry, folder)}" for entry in LIBRARY_PATH]
        for path in (Path(folder, name) for name in names):
            is_program, has_own_path = _inspect(path)
            # Libraries inherit a program's RPATH, unless they have a RUNPATH of their own.
            if has_own_path:
                own = patchelf("--print-rpath", path).strip().split(":")
                moved = [
                    f"$ORIGIN/{os.path.relpath(f'{work}{e}', folder)}" if e[:1] == "/" else e for e in own
                ]
                patchelf("--force-rpath", "--set-rpath", ":".join(filter(None, moved + search)), path)
            elif is_program:
                patchelf("--force-rpath", "--set-rpath", ":".join(search), path)
            if is_program:
                patchelf("--set-interpreter", root / LOADER, path)
    for library in work.glob("usr/lib/python3.*"):
        (library / "sitecustomize.py").write_text(SITE_CUSTOMIZE.format(str(root.parents[1] / "bytecode")))


def _inspect(path: Path) -> tuple[bool, bool]:
    """Whether `path` is a dynamically linked program, and whether it has a RUNPATH."""
    pt_dynamic, pt_interp, dt_soname, dt_runpath = 2, 3, 14, 29
    if path.is_symlink() or not (".so" in path.name or os.access(path, os.X_OK)):
        return False, False
    with path.open("rb") as file:
        header = file.read(64)
        if not header.startswith(b"\x7fELF\x02"):
            return False, False
        table, count = struct.unpack_from("<32xQ16xH", header)
        file.seek(table)
        segments = {kind: rest for kind, *rest in struct.iter_unpack("<I4xQ16xQ16x", file.read(56 * count))}
        offset, size = segments.get(pt_dynamic, (0, 0))
        file.seek(offset)
        tags = {tag for (tag,) in struct.iter_unpack("<q8x", file.read(size))}
    # Some libraries, libc for one, can be run too. They must stay as they are.
    return pt_interp in segments and dt_soname not in tags, dt_runpath in tags


def _patchelf(root: Path, *arguments: str | Path) -> str:
    loader = [str(root / LOADER), "--library-path", f"$ORIGIN/../../{LIBRARIES}"]
    done = subprocess.run([*loader, root / "usr/bin/patchelf", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise LabError(f"cannot patch {arguments[-1]}: {done.stderr.strip()}")
    return done.stdout
