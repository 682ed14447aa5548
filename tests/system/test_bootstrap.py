"""scripts/lab from an empty cache, against a mock that serves the real cache's downloads."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import pytest

from mock_mirror import Fault, Mirror, serving
from pinlab import paths
from pinlab.downloads import deb
from pinlab.downloads.fetch import fetch
from pinlab.host import namespaces
from pinlab.pins import lock
from pinlab.tools import trees

PROBE = """
import os, subprocess, sys
import click

@click.command()
def command():
    assert os.path.getsize(f"{sys.prefix}/share/python3-plotly/plotly.js") > 10**6
    subprocess.run([sys.executable, "-I", "-c", "import ssl, pydantic"], check=True)
    print(*sorted(name for name in os.environ if name.startswith(("LD_", "PYTHON"))))
    libraries = {line.split(None, 5)[5] for line in open("/proc/self/maps") if ".so" in line}
    print(*sorted(libraries), sep="", end="")
"""
# As an ordinary user, whose root is the folder $0.
ENTER = """
mount --rbind "$0" "$0"; cd "$0"; mount --rbind /dev dev; mount --rbind /proc proc
PATH=$PATH:/usr/sbin:/sbin pivot_root . mnt
exec /usr/bin/unshare --map-user=1000 --map-group=1000 "$@"
"""


@pytest.fixture
def mirror() -> Iterator[Mirror]:
    files = trees.files_of("host", "patchelf", "nix", "seed")
    with serving() as mirror:
        mirror.files.update(zip((f"/debian/{file.path}" for file in files), fetch(files), strict=True))
        yield mirror


@pytest.fixture
def scratch(tmp_path: Path) -> Iterator[Path]:
    yield tmp_path
    subprocess.run(["chmod", "-R", "u+w", tmp_path], check=True)
    shutil.rmtree(tmp_path)


def check_out(folder: Path) -> Path:
    for part in ("scripts", "profiles/pins"):
        shutil.copytree(paths.ROOT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "scripts/pinlab/cli/probe.py").write_text(PROBE)
    return folder / "scripts/lab"


def test_two_first_runs_from_awkward_paths(mirror: Mirror, scratch: Path) -> None:
    checkout, cache, home = scratch / "l'été lab", scratch / "my cache", scratch / "home"
    (scratch / "link").symlink_to(check_out(checkout))
    home.mkdir()
    before = set(checkout.rglob("*"))
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "PINLAB_CACHE": cache.name,
        **mirror.settings(),
    }

    def start(*arguments: str, **settings: str) -> subprocess.Popen[str]:
        command = ["./link", *arguments]
        return subprocess.Popen(
            command, cwd=scratch, env=environment | settings, stdout=subprocess.PIPE, text=True
        )

    for run in [start("probe"), start("probe")]:
        leaked, *libraries = run.communicate()[0].splitlines()
        assert (run.returncode, leaked) == (0, "")
        assert libraries
        assert all(library.startswith(str(cache)) for library in libraries)
    assert len(mirror.requests) == len(set(mirror.requests))

    nix = start("doctor", PINLAB_NIX="pinned", PYTHONHOME="/nonexistent")
    assert "pinned Nix 2." in nix.communicate()[0]
    mirror.requests.clear()
    assert start("nix", "--version", PINLAB_NIX="pinned").communicate()[0].startswith("nix (Nix) 2.")
    assert mirror.requests == []
    assert set(checkout.rglob("*")) == before
    assert list(home.iterdir()) == []

    # `lab pin` must still start when the host set names a package that it has yet to pin.
    sets = checkout / "profiles/pins/sets.toml"
    sets.write_text(sets.read_text().replace('"python3-click",', '"python3-click", "python3-unpinned",'))
    assert start("pin", "--help").communicate()[0].startswith("Usage: lab pin")


@pytest.mark.parametrize("fault", ["wrong", "cut", "refuse"])
def test_a_bad_mirror_is_named_and_leaves_nothing(mirror: Mirror, scratch: Path, fault: Fault) -> None:
    mirror.faults["/debian/pool"] = [fault] * 50
    environment = os.environ | mirror.settings() | {"PINLAB_CACHE": str(scratch)}
    done = subprocess.run(
        [paths.ROOT / "scripts/lab", "list"], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert re.search(
        rf"(?s)cannot fetch python3.*{mirror.url}/debian: .*/snapshot/.*PINLAB_MIRROR", done.stderr
    )
    assert [path.suffix for path in scratch.glob("*/*")] == [".lock"]


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_fetch_goes_on_from_where_it_was(mirror: Mirror, scratch: Path, blow: int) -> None:
    files = trees.files_of("nix")
    mirror.faults[min(files, key=lambda file: file.size).path] = ["trickle"]
    # This Python is `lab` without its bootstrap, so only Nix is fetched.
    command = [sys.executable, "-m", "pinlab", "nix", "--version"]
    environment = os.environ | mirror.settings() | {"PINLAB_CACHE": str(scratch), "PINLAB_NIX": "pinned"}
    default = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, env=environment, **default) as process:
        while len(list(scratch.glob("downloads/*/*.deb"))) < len(files) - 1 or any(mirror.faults.values()):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(blow)
        assert process.wait(30) == (-blow if blow == signal.SIGKILL else 128 + blow)
    whole = {path.name for path in scratch.glob("downloads/*/*.deb")}
    assert len(whole) == len(files) - 1

    mirror.requests.clear()
    assert subprocess.check_output(command, env=environment, text=True).startswith("nix (Nix)")
    assert not {f"/debian/{file.path}" for file in files if file.store_name in whole} & set(mirror.requests)
    assert not list(scratch.glob("downloads/*/.partial"))


@pytest.mark.skipif(not namespaces.usable(), reason="needs user namespaces")
def test_an_ordinary_user_without_debians_tools(mirror: Mirror, scratch: Path) -> None:
    """Busybox stands for another distribution: no apt, dpkg, ar or Python. The mirror has dropped a pin."""
    for folder in ("usr/bin", "usr/lib", "usr/lib64", "dev", "proc", "mnt", "tmp", "home"):
        (scratch / folder).mkdir(parents=True)
    for folder in ("bin", "lib", "lib64"):
        (scratch / folder).symlink_to(f"usr/{folder}")
    document = lock.read("trixie")
    pins = [document["packages"][name] for name in lock.closure(document, ["util-linux"])]
    for package in fetch(map(lock.package_file, pins)):
        deb.unpack(package, scratch, trees.UNUSED)
    busybox = shutil.copy(trees.tree("seed") / "usr/bin/busybox", scratch / "usr/bin")
    for applet in subprocess.check_output([busybox, "--list"], text=True).split():
        if not re.fullmatch("ar|dpkg.*", applet) and not os.path.lexists(scratch / "usr/bin" / applet):
            (scratch / "usr/bin" / applet).symlink_to("busybox")
    check_out(scratch / "lab")
    libc = lock.package_file(document["packages"]["libc6"])
    mirror.files[f"/snapshot/debian/{libc.snapshot}/{libc.path}"] = mirror.files.pop(f"/debian/{libc.path}")

    mirror.faults["/snapshot"] = ["later", "busy"]

    lab = ["unshare", "-rm", "sh", "-ec", ENTER, str(scratch), "/lab/scripts/lab"]
    environment = {"PATH": f"{os.environ['PATH']}:/usr/bin", "HOME": "/home", **mirror.settings()}
    subprocess.run([*lab, "probe"], env=environment, check=True)
    report = subprocess.check_output([*lab, "doctor"], env=environment, text=True)
    assert re.search(r"ok +nix +pinned Nix .* /home/.cache/pinlab/", report)
