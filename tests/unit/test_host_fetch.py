"""Downloads from a mirror that misbehaves, and finding the mirror."""

import hashlib
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from pathlib import Path

import pytest

from mock_mirror import Fault, Mirror, as_only_mirror, serving
from pinlab import paths
from pinlab.downloads.fetch import fetch, location
from pinlab.downloads.mirror import Mirrors
from pinlab.errors import InputError, LabError
from pinlab.pins.lock import PinnedFile

CONTENT = bytes(range(256))
FILE = PinnedFile("pool/a/a_1~b+c_all.deb", hashlib.sha256(CONTENT).hexdigest(), 256, "20260101T000000Z")
IN_SNAPSHOT = f"/snapshot/debian/{FILE.snapshot}/{FILE.path}"
CAUSES: dict[Fault, str] = {
    "cut": r"cut short at \d+ of 256 bytes",
    "wrong": "wrong bytes",
    "busy": "HTTP 503",
    "stall": "no answer for 0.3 s",
    "trickle": "slower than",
    "refuse": "(?s)HTTP 400.*lab pin --refresh",
}


@pytest.fixture
def mirror(tmp_path: Path) -> Iterator[Mirror]:
    with as_only_mirror(tmp_path) as mirror:
        mirror.files[f"/debian/{FILE.path}"] = CONTENT
        yield mirror


def impatient(mirror: Mirror) -> Mirrors:
    return Mirrors((f"{mirror.url}/debian",), f"{mirror.url}/snapshot", timeout=0.3)


def test_a_file_is_fetched_once_however_many_ask(mirror: Mirror) -> None:
    with ThreadPoolExecutor(4) as pool:
        [path] = {path for found in pool.map(fetch, [[FILE, FILE]] * 4) for path in found}
    assert (path.name, path.read_bytes()) == ("a_1_b+c_all.deb", CONTENT)
    assert len(mirror.requests) == 1


def test_a_damaged_download_is_replaced(mirror: Mirror) -> None:
    fetch([FILE])[0].write_bytes(CONTENT[::-1])
    assert fetch([FILE])[0].read_bytes() == CONTENT


@pytest.mark.parametrize("fault", CAUSES)
def test_a_lasting_fault_is_named_and_leaves_no_file(mirror: Mirror, fault: Fault) -> None:
    mirror.faults["/debian/pool"] = [fault] * 50
    with pytest.raises(LabError, match=CAUSES[fault]):
        fetch([FILE], impatient(mirror))
    left = {path.name for path in location(FILE).parent.iterdir()}
    assert left == ({".lock", ".partial"} if fault == "cut" else {".lock"})


@pytest.mark.parametrize(("ranges", "starts"), [(True, [0, 128, 192]), (False, [0, 0, 0])])
def test_a_cut_transfer_goes_on_where_it_was(mirror: Mirror, ranges, starts) -> None:
    mirror.faults["/debian/pool"], mirror.ranges = ["cut", "cut"], ranges
    assert fetch([FILE])[0].read_bytes() == CONTENT
    assert mirror.starts == starts


@pytest.mark.parametrize(
    ("left", "starts"), [(CONTENT[:100], [100]), (CONTENT, []), (b"x" * 100, [100, 0]), (b"x" * 300, [0])]
)
def test_what_a_killed_run_left_is_used_if_it_is_right(mirror: Mirror, left, starts) -> None:
    location(FILE).parent.mkdir(parents=True)
    location(FILE).with_name(".partial").write_bytes(left)
    assert fetch([FILE])[0].read_bytes() == CONTENT
    assert mirror.starts == starts


@pytest.mark.parametrize("form", [lambda: "2", lambda: formatdate(time.time() + 3, usegmt=True)])
def test_retry_after_is_honoured(mirror: Mirror, form) -> None:
    start = time.monotonic()
    mirror.faults["/debian/pool"], mirror.retry_after = ["later"], form()
    assert fetch([FILE])[0].read_bytes() == CONTENT
    assert time.monotonic() - start >= 1.9 and len(mirror.requests) == 2


def test_a_mirror_that_asks_for_a_long_wait_is_passed_over(mirror: Mirror) -> None:
    mirror.faults["/debian/pool"], mirror.retry_after, mirror.files[IN_SNAPSHOT] = ["later"], "600", CONTENT
    assert fetch([FILE])[0].read_bytes() == CONTENT
    assert mirror.requests == [f"/debian/{FILE.path}", IN_SNAPSHOT]


def test_the_snapshot_archive_is_waited_for_and_a_mirror_is_advised(mirror: Mirror, capsys) -> None:
    mirror.faults["/snapshot"], mirror.files[IN_SNAPSHOT] = ["busy"] * 10, CONTENT
    assert fetch([FILE], Mirrors((), f"{mirror.url}/snapshot"))[0].read_bytes() == CONTENT
    assert "PINLAB_MIRROR names a faster mirror" in capsys.readouterr().err


def test_the_snapshot_archive_gets_two_connections(mirror: Mirror) -> None:
    files = [FILE._replace(sha256=f"{number:064}", snapshot=str(number)) for number in range(6)]
    mirror.faults["/snapshot"] = ["stall"] * 6
    with ThreadPoolExecutor(1) as pool:
        pool.submit(fetch, files, Mirrors((), f"{mirror.url}/snapshot"))
        while len(mirror.requests) < 2:
            time.sleep(0.01)
        time.sleep(0.3)
        asked = len(mirror.requests)
        mirror.closing.set()
    assert asked == 2


def test_a_dropped_file_need_not_stop_the_others(mirror: Mirror) -> None:
    gone, dropped = FILE._replace(path="pool/gone.deb", sha256="0" * 64), {}
    assert fetch([gone, FILE], dropped=dropped)[1].read_bytes() == CONTENT
    assert list(dropped) == [gone] and "lab pin --refresh" in str(dropped[gone])


def test_passing_faults_are_retried(mirror: Mirror) -> None:
    mirror.faults["/debian/pool"] = ["cut", "busy"]
    assert fetch([FILE])[0].read_bytes() == CONTENT
    assert IN_SNAPSHOT not in mirror.requests


@pytest.mark.parametrize("trouble", ["dropped", "wrong", "down", "none known"])
def test_the_snapshot_archive_is_the_fallback(mirror: Mirror, trouble: str) -> None:
    mirror.files = {IN_SNAPSHOT: CONTENT}
    if trouble == "wrong":
        mirror.files[f"/debian/{FILE.path}"] = b"x" * 999
    with serving() as stopped:
        pass
    addresses = {"down": (stopped.url,), "none known": ()}.get(trouble, (f"{mirror.url}/debian",))
    assert fetch([FILE], Mirrors(addresses, f"{mirror.url}/snapshot"))[0].read_bytes() == CONTENT


def test_debug_packages_come_from_their_own_archive(mirror: Mirror) -> None:
    mirror.files = {f"/debian-debug/{FILE.path}": CONTENT}
    assert fetch([FILE._replace(archive="debian-debug")])[0].read_bytes() == CONTENT


def test_a_full_disk_is_named(mirror: Mirror) -> None:
    location(FILE).parent.mkdir(parents=True)
    location(FILE).with_name(".partial").symlink_to("/dev/full")
    with pytest.raises(LabError, match=r"No space left.*PINLAB_CACHE"):
        fetch([FILE])


def test_passwords_stay_out_of_messages(mirror: Mirror) -> None:
    with pytest.raises(LabError, match="HTTP 404") as caught:
        fetch([FILE], Mirrors((mirror.url.replace("//", "//me:secret@"),), None))
    assert "secret" not in str(caught.value)


def test_a_folder_can_be_the_mirror(mirror: Mirror, tmp_path: Path) -> None:
    (tmp_path / FILE.path).parent.mkdir(parents=True)
    (tmp_path / FILE.path).write_bytes(CONTENT)
    assert fetch([FILE], Mirrors((tmp_path.as_uri(),), None))[0].is_relative_to(paths.cache() / "downloads")


@pytest.mark.parametrize(("name", "value"), [("PINLAB_MIRROR", "mirror.invalid"), ("PINLAB_TIMEOUT", "1m")])
def test_bad_settings(mirror: Mirror, monkeypatch: pytest.MonkeyPatch, name: str, value: str) -> None:
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=name):
        Mirrors.find()


@pytest.mark.skipif(not shutil.which("apt-get"), reason="needs apt")
def test_the_mirror_is_read_from_apts_sources(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "debian.list").write_text("# cloud images\nhttps://listed.invalid/debian/\tpriority:1\n")
    (tmp_path / "sources.list").write_text(
        "deb http://vendor.invalid/linux/debian bookworm stable\n"
        "deb http://main.invalid/debian-security bookworm-security main\n"
        "deb http://main.invalid/ubuntu noble main\n"
        "deb http://main.invalid/debian/ bookworm main contrib\n"
        f"deb mirror+file://{tmp_path}/debian.list trixie main\n"
    )
    (tmp_path / "apt.conf").write_text(
        f'Dir::Etc "{tmp_path}"; Dir::State::lists "{tmp_path}"; Dir::Cache "{tmp_path}";'
    )
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.delenv("PINLAB_MIRROR", raising=False)
    assert Mirrors.find().addresses == ("http://main.invalid/debian", "https://listed.invalid/debian")
