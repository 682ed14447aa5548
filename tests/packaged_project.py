"""A project in git with a flake and a guix.scm, whose closure has the shapes of a real one and needs no nixpkgs."""

import re
import shutil
import subprocess
from pathlib import Path

from lab_cli import ROOT, profile
from pinlab.builders.nix import Nix
from pinlab.tools import trees
from toy_project import git

# No test asks a server for a substitute or for the registry.
OFFLINE = {"NIX_CONFIG": "substituters =\nflake-registry =", "GUIX_BUILD_OPTIONS": "--no-substitutes"}
_BLANK = f"/xxx/store/{'0' * 32}"
_MAIN = '#include <stdlib.h>\nvoid work(void);\nint main(void) { work(); return !getenv("WRAPPED"); }\n'
# Only the debug file has the name of `spin`.
_WORK = """\
__attribute__((noinline)) static void spin(void)
{{
	__asm__ volatile("mov %0, %%ecx; 1: dec %%ecx; jnz 1b" : : "i"({turns}) : "ecx");
}}
void work(void) {{ spin(); }}
"""
SPIN_LINE, SPIN = 3, 2 * 1000000 + 2


def _run(folder, *command):
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def write_library(folder, turns):
    """`spin` takes two instructions a turn, and two more."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "work.c").write_text(_WORK.format(turns=turns))
    options = (
        "-O1",
        "-g",
        "-fcf-protection=none",
        f"-ffile-prefix-map={folder}=/build/source",
        "-Wl,--build-id",
    )
    _run(folder, "gcc", *options, "-shared", "-fPIC", "-o", "libwork.so", "work.c")
    _run(
        folder, "objcopy", "--only-keep-debug", "--compress-debug-sections", "libwork.so", "libwork.so.debug"
    )
    _run(folder, "objcopy", "--strip-unneeded", "--add-gnu-debuglink=libwork.so.debug", "libwork.so")
    (folder / "build-id").write_text(
        re.search(r"Build ID: (\w+)", _run(folder, "readelf", "-n", "libwork.so"))[1]
    )


def commit(project, subject):
    git(project, "add", ".")
    git(project, "commit", "-q", "--allow-empty", "-m", subject)
    return git(project, "rev-parse", "HEAD").strip()


def lock_library(project):
    """Moves the flake's lock to what its input now holds."""
    (project / "flake.lock").unlink(missing_ok=True)
    done = Nix.find().run(["nix", "flake", "lock"], cwd=project, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def flake_input(project):
    return project.with_name("library")


def create(project, turns=1000000):
    """The flake takes the library from `flake_input`, and guix.scm from the project's own folder `library`."""
    shutil.copytree(ROOT / "tests/fixtures/packaged", project)
    for folder in ("tools", "libc", "program"):
        (project / folder).mkdir()
    shutil.copy(trees.tree("seed") / "usr/bin/busybox", project / "tools")
    shutil.copy(_run(project, "gcc", "-print-file-name=libc.so.6").strip(), project / "libc")
    shutil.copy("/lib64/ld-linux-x86-64.so.2", project / "libc")
    for folder in (project / "library", flake_input(project)):
        write_library(folder, turns)
    (project / "program/main.c").write_text(_MAIN)
    loader = f"-Wl,-rpath,{_BLANK}-env-1/lib:{_BLANK}-libc-1/lib,-I{_BLANK}-libc-1/lib/ld-linux-x86-64.so.2"
    _run(project / "program", "gcc", "-o", "bench", "main.c", "-L../library", "-lwork", loader)
    flake = project / "flake.nix"
    flake.write_text(flake.read_text().replace("@library@", f"path:{flake_input(project)}"))
    (project / ".gitignore").write_text("result*\nlab-results\n")
    git(project, "init", "-q", "-b", "main")
    git(project, "add", ".")
    lock_library(project)
    commit(project, "Start")
    return project


def project(tmp_path, monkeypatch):
    """A fixture."""
    for name, value in OFFLINE.items():
        monkeypatch.setenv(name, value)
    return create(tmp_path / "my project")


def spin_count(out, cell):
    return sum(
        counts[0] for site, counts in profile(Path(out), cell).instructions.items() if site.function == "spin"
    )
