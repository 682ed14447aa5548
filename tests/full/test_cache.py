"""The bound of a cache with a real store, from empty."""

import os
import subprocess
import time

import pytest

from lab_cli import ONE_SEED, ROOT, cells_in, lab

MB = 1_000_000


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    measure(folder, tmp_path_factory.mktemp("first"), "--", "true")
    yield folder
    subprocess.run(["chmod", "-R", "u+w", folder], check=True)


def measure(cache, out, *arguments, **variables):
    # Nix keeps what any process in view uses, and other tests' stores have the same paths.
    alone = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    command = [*alone, ROOT / "scripts/lab", "measure", "--out", out, *ONE_SEED, *arguments]
    settings = os.environ | {"PINLAB_CACHE": str(cache), **variables}
    subprocess.run(command, env=settings, stdin=subprocess.DEVNULL, check=True)
    [cell] = cells_in(out)
    return cell


def size(cache):
    return int(subprocess.check_output(["du", "-s", "--block-size=1", cache]).split()[0])


def test_a_copied_file_is_stored_once(cache, tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "random").write_bytes(os.urandom(100 * MB))
    before = size(cache)
    cells = [
        measure(cache, tmp_path / "out", "--copy", data, "--", "wc", "-c", "data/random") for _ in range(2)
    ]
    measure(cache, tmp_path / "out", "--copy", data, "--", "ls", "data")
    # Nix gives up a reserve of 8 MiB when it collects garbage.
    assert (
        100 * MB - (8 << 20) < size(cache) - before < 120 * MB and cells[0]["metrics"] == cells[1]["metrics"]
    )


def test_gc_leaves_what_a_running_command_needs(cache, tmp_path):
    command = [ROOT / "scripts/lab", "measure", "--fresh", "--seeds", "9", "--out", tmp_path, "--", "true"]
    with subprocess.Popen(
        command, env=os.environ | {"PINLAB_CACHE": str(cache)}, stdin=subprocess.DEVNULL
    ) as running:
        while not any((cache / "scratch").glob("*/*/console")):
            assert running.poll() is None
            time.sleep(0.05)
        assert "running command" in lab("gc", "--limit", 0, env={"PINLAB_CACHE": cache}).stdout
    assert running.returncode == 0 and cells_in(tmp_path)[0]["status"] == "ok"


def test_a_command_leaves_the_cache_within_its_bound_and_what_went_is_made_again(cache, tmp_path):
    first = measure(cache, tmp_path / "a", "--", "date", PINLAB_CACHE_LIMIT="600MB")
    assert size(cache) <= 600 * MB
    again = measure(cache, tmp_path / "b", "--fresh", "--", "date")
    assert again["metrics"] == first["metrics"] and size(cache) > 600 * MB
