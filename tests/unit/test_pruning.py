"""What goes from a cache without a store, and what stays."""

import os
import shutil
import subprocess
import sys
import time

import pytest

from pinlab import paths
from pinlab.errors import InputError
from pinlab.host import cache_bound, cache_use
from pinlab.pruning import prune

MB = 1_000_000


@pytest.fixture
def entry(tmp_path, monkeypatch):
    monkeypatch.setenv("PINLAB_CACHE", str(tmp_path))

    def make(name, hours_ago, size=MB):
        (folder := tmp_path / name).mkdir(parents=True)
        (folder / "file").write_bytes(os.urandom(size))
        os.utime(folder, (time.time() - 3600 * hours_ago,) * 2)
        return folder

    return make


def test_the_least_recently_used_go_and_pins_never(entry):
    names = ("adhoc/a", "sources/b", "indexes/c", "guests/d", "tools/e-1")
    pins, revived, *rest = (entry(name, 9 - index) for index, name in enumerate(names))
    cache_use.mark(revived)
    outcome = prune.prune(prune.Rules(3.5 * MB, 3.5 * MB))
    assert [folder.exists() for folder in (pins, revived, *rest)] == [True, True, False, False, True]
    assert set(outcome.freed) == {"downloads", "guest snapshots"}
    assert outcome.freed.total() == pytest.approx(2 * MB, rel=0.02)
    assert outcome.size == pytest.approx(3 * MB, rel=0.05)


def test_nothing_goes_within_the_bound_unless_it_is_old_or_a_download_is_unwanted(entry):
    old, new, download = entry("sources/a", 5), entry("sources/b", 1), entry("downloads/c", 1)
    assert not prune.prune(prune.Rules(9 * MB, 0)).freed
    prune.prune(prune.Rules(9 * MB, 0, older_than=2 * 3600))
    assert (old.exists(), new.exists(), download.exists()) == (False, True, True)
    prune.prune(prune.Rules(9 * MB, 0, downloads=True))
    assert (new.exists(), download.exists()) == (True, False)


def test_what_a_command_has_used_stays_until_it_ends_however_it_ends(entry):
    used, unused = entry("sources/a", 5), entry("sources/b", 1)
    code = (
        "import sys; from pinlab.host import cache_use\n"
        "with cache_use.as_running_command(): cache_use.mark(sys.argv[1]); print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code, used], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        assert prune.prune(prune.Rules(0, 0)).held_back
        assert (used.exists(), unused.exists()) == (True, False)
        other.kill()
    assert not prune.prune(prune.Rules(0, 0)).held_back and not used.exists()


def test_tools_stay_while_a_program_runs_from_them(entry):
    tools = entry("tools/host+dev-1", 5)
    with subprocess.Popen([shutil.copy(shutil.which("cat"), tools)], stdin=subprocess.PIPE):
        prune.prune(prune.Rules(0, 0))
        assert tools.exists()
    prune.prune(prune.Rules(0, 0))
    assert not tools.exists()


def test_a_store_stays_while_a_builder_works(entry):
    store = entry("guix/pinned", 5)
    with cache_use.building():
        assert prune.prune(prune.Rules(0, 0)).held_back and store.exists()
    assert prune.prune(prune.Rules(0, 0)).freed and not store.exists()


@pytest.mark.parametrize(("text", "size"), [("500MB", 5e8), ("1.5g", 1.5e9), ("2 GiB", 2 << 30), ("0", 0)])
def test_sizes(text, size):
    assert cache_bound.parse(text, "--limit") == size


@pytest.mark.parametrize("text", ["8", "-1GB", "nanGB", "GB", ""])
def test_a_size_without_a_number_and_a_unit_is_refused(text):
    with pytest.raises(InputError, match="such as 500MB"):
        cache_bound.parse(text, "--limit")


def test_downloads_and_piped_input_go_only_after_all_that_can_be_made_again(entry):
    names = ("downloads/a", "piped/b", "downloads/c", "sources/d", "guix/pinned")
    folders = [entry(name, 9 - index) for index, name in enumerate(names)]
    with cache_use.building():  # The store cannot go now, and no download goes in its place.
        assert prune.prune(prune.Rules(3.5 * MB, 0)).held_back
    assert [folder.exists() for folder in folders] == [True, True, True, False, True]
    prune.prune(prune.Rules(3.5 * MB, 0))
    assert [folder.exists() for folder in folders] == [True, True, True, False, False]
    prune.prune(prune.Rules(2.5 * MB, 0))
    assert [folder.exists() for folder in folders] == [False, True, True, False, False]


def test_what_a_builder_s_own_program_writes_is_estimated_without_a_scan(entry, monkeypatch):
    entry("sources/a", 1)
    cache_bound.note_size(MB)
    code = "from pinlab.host import cache_use; cache_use.hand_over_to_builder(); print(flush=True); input()"

    def estimate_after(written):
        used = before._replace(used=before.used + written)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: used)
        return cache_bound.Estimate().update()

    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        before = shutil.disk_usage(".")._replace(
            used=int((paths.cache() / "running/handed-over").read_text())
        )
        assert estimate_after(5 * MB) == 6 * MB
        other.communicate(b"\n")
    assert estimate_after(7 * MB) == 8 * MB
    assert estimate_after(20 * MB) == 8 * MB


def test_a_file_that_a_download_still_holds_is_not_counted_as_freed(entry):
    download, double, other = entry("downloads/a", 9), entry("sources/b", 5, 0), entry("guests/c", 2)
    os.link(download / "file", double / "same")
    os.utime(double, (time.time() - 3600 * 5,) * 2)
    outcome = prune.prune(prune.Rules(1.5 * MB, 1.5 * MB))
    assert [folder.exists() for folder in (download, double, other)] == [True, False, False]
    assert outcome.size == pytest.approx(MB, rel=0.1)
