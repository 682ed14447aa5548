"""A run that is stopped, or whose host fails it, keeps what has ended and leaves nothing behind."""

import contextlib
import os
import shlex
import signal
import subprocess
import time
import uuid
from pathlib import Path

import pytest

from lab_cli import FIXTURE_LAB, ROOT, cells_in, lab
from pinlab.builders.workspace import Workspace

ENV = {"PINLAB_PATH": str(FIXTURE_LAB)}


def parent_and_state(pid):
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return 0, "Z"
    return int(parent), state


def descendants(pid):
    children = [
        int(name) for name in os.listdir("/proc") if name.isdigit() and parent_and_state(name)[0] == pid
    ]
    return [one for child in children for one in (child, *descendants(child))]


def eventually(holds, seconds=300):
    end = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < end
        time.sleep(0.1)


@contextlib.contextmanager
def started(out, *options, ready):
    """A `lab run` of which a cell spins, and its processes. None of them may outlast it."""
    command = [ROOT / "scripts/lab", "run", "failures", "--out", out, *options]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    # A shell ignores SIGINT for its background jobs, and they would pass that on.
    default = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, env=os.environ | ENV, **pipes, **default) as process:
        try:
            eventually(lambda: process.poll() is not None or ready(), 900)
            children = descendants(process.pid)
            assert children, process.stderr.read()
            yield process, children
            eventually(lambda: all(parent_and_state(pid)[1] == "Z" for pid in children), 30)
        finally:
            process.kill()


def hanging(out, *options):
    def spins():
        return any("hanging" in log.read_text() for log in out.glob("cells/*/driver.log"))

    return started(out, "--with", "fault=hang", "--fresh", *options, ready=spins)


@pytest.mark.parametrize("options", [("--seeds", "2"), ("--backend", "native")])
@pytest.mark.parametrize(
    ("blow", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_ending_lab_ends_all_that_it_started(tmp_path, options, blow, status):
    with hanging(tmp_path, *options) as (process, _):
        process.send_signal(blow)
        assert process.wait(30) == status
        assert blow == signal.SIGKILL or f"lab: stopped by {blow.name}." in process.stderr.read()
    [cell] = cells_in(tmp_path)
    assert cell["status"] == "failed" and "did not end" in cell["error"]
    assert "/pinlab/scratch/" not in Path("/proc/self/mountinfo").read_text()


def test_a_reader_that_leaves_early_causes_no_complaint_and_no_loss(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        command = [ROOT / "scripts/lab", "measure", "--out", tmp_path, "--", "true"]
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "BrokenPipe" not in done.stderr
    assert cells_in(tmp_path)[0]["status"] == "ok" and (tmp_path / "report.html").exists()


def test_a_stopped_run_keeps_its_cells_passes_no_gate_and_is_taken_up(tmp_path):
    nonce = ("--seeds", "1", "--set", f"nonce={uuid.uuid4()}")
    store = Workspace().nix.real_path(Workspace().nix.store_dir)
    finished = "*-failures-ends-exact-cell"
    earlier = set(store.glob(finished))

    def one_has_ended():
        return any(not Path(f"{path}.lock").exists() for path in set(store.glob(finished)) - earlier)

    with started(tmp_path / "a", "--with", "fault=ends,hang", *nonce, ready=one_has_ended) as (process, _):
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    ended, stopped = cells_in(tmp_path / "a")
    assert (ended["status"], stopped["status"]) == ("ok", "failed")
    assert "fault=hang" in lab("compare", tmp_path / "a", tmp_path / "a", "--fail-above", 1, status=1).stdout

    again = lab("run", "failures", "--with", "fault=ends", *nonce, "--out", tmp_path / "b", env=ENV)
    assert "Starting" not in again.stderr
    assert cells_in(tmp_path / "b")[0]["metrics"] == ended["metrics"]


def test_a_killed_qemu_fails_the_cell_and_a_second_run_keeps_out_of_its_folder(tmp_path):
    with hanging(tmp_path, "--seeds", "1") as (process, [qemu]):
        second = lab("run", "failures", "--out", tmp_path, env=ENV, status=2)
        assert "another run is writing to" in second.stderr
        os.kill(qemu, signal.SIGKILL)
        assert process.wait(60) == 1
    assert "QEMU was killed by SIGKILL" in cells_in(tmp_path)[0]["error"]


@pytest.mark.parametrize("options", [(), ("--fresh", "--seeds", "2")])
def test_a_full_disk_is_named_and_the_result_stays_whole(tmp_path, options):
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("a small disk needs user namespaces")
    arguments = ["run", "failures", "--with", "fault=large-artefact", *options]
    lab(*arguments, "--out", tmp_path / "warm", env=ENV)
    (tmp_path / "small").mkdir()
    run = shlex.join([str(ROOT / "scripts/lab"), *arguments, "--out", "small/out"])
    script = f"mount -t tmpfs -o size=6m small small && {run}; status=$?; cp small/out/results.json .; exit $status"
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script],
        cwd=tmp_path,
        env=os.environ | ENV,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "No space left on device. Make room" in done.stderr, done.stderr
    assert "Traceback" not in done.stderr
    assert "did not end" in cells_in(tmp_path)[0]["error"]
