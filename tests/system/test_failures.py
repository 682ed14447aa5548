"""A cell that goes wrong says why, keeps its artefacts, spares the others, and leaves nothing running."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from lab_cli import FIXTURE_LAB, ROOT, cells_in, run_cells

CAUSES = {
    "assertion": "command `echo why; exit 5` failed (exit code 5) on 'only'; its output ends:\nwhy",
    "panic": "the guest's kernel panicked",
    "sleep": "timeout of 900 s on the virtual clock ran out while 'only' ran `sleep infinity`",
    "open-region": "region 'forgotten' never ended",
    "no-region": "no region was measured",
    "not-a-number": "must be a finite number",
}
ENV = {"PINLAB_PATH": FIXTURE_LAB}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("failures")


@pytest.fixture(scope="module")
def cells(out):
    found = run_cells(out, "failures", "--with", f"fault={','.join(CAUSES)},none", env=ENV, status=1)
    return {cell["axes"]["fault"]: cell for cell in found}


@pytest.mark.parametrize("fault", CAUSES)
def test_the_cause_is_named_and_the_artefacts_are_kept(out, cells, fault):
    cell = cells[fault]
    assert (cell["status"], cell["metrics"]) == ("failed", {})
    assert CAUSES[fault] in cell["error"]
    assert "last words" in cell["error"] and "pinlab/driver" not in cell["error"]
    [evidence] = [name for name in cell["artifacts"] if name.endswith("/evidence")]
    assert (out / evidence).read_text() == "evidence\n"


def test_the_traceback_shows_the_script_and_the_console_the_panic(cells):
    assert 'File "failures/script.py", line 10' in cells["panic"]["error"]
    assert "sysrq triggered crash" in cells["panic"]["error"]


def test_the_other_cells_go_on(cells):
    assert cells["none"]["status"] == "ok"


def test_a_panic_on_vm(tmp_path):
    [cell] = run_cells(tmp_path, "failures", "--with", "fault=panic", "--backend", "vm", env=ENV, status=1)
    assert "the kernel of 'only' panicked" in cell["error"] and "sysrq triggered crash" in cell["error"]


def test_a_flood_of_output(tmp_path):
    [cell] = run_cells(
        tmp_path, "failures", "--with", "fault=flood", "--backend", "native", env=ENV, status=1
    )
    assert "printed more than 256 MiB" in cell["error"]


def test_a_command_that_spins_meets_the_watchdog(tmp_path):
    arguments = ("--backend", "native", "--timeout", "2", "--", "sh", "-c", "while :; do :; done")
    [cell] = run_cells(tmp_path, *arguments, command="measure", status=1)
    assert "timeout of 2 s" in cell["error"]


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


@pytest.fixture
def hanging(request, tmp_path):
    """A `lab run` whose cell spins, and the processes that it has started."""
    command = [ROOT / "scripts/lab", "run", "failures", "--with", "fault=hang", "--fresh", "--out", tmp_path]
    environment = os.environ | {"PINLAB_PATH": str(FIXTURE_LAB)}
    with subprocess.Popen([*command, *request.param], env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            eventually(
                lambda: any("hanging" in log.read_text() for log in tmp_path.glob("cells/*/driver.log"))
            )
            started = descendants(process.pid)
            assert started
            yield process, started
            eventually(lambda: all(parent_and_state(pid)[1] == "Z" for pid in started), 30)
        finally:
            process.kill()


@pytest.mark.parametrize("hanging", [("--seeds", "2"), ("--backend", "native")], indirect=True)
@pytest.mark.parametrize("blow", [signal.SIGTERM, signal.SIGKILL])
def test_ending_lab_ends_all_that_it_started(hanging, blow, tmp_path):
    process, _ = hanging
    process.send_signal(blow)
    assert process.wait(30) != 0
    assert cells_in(tmp_path) == []


@pytest.mark.parametrize("hanging", [()], indirect=True)
def test_a_killed_qemu_fails_the_cell(hanging, tmp_path):
    process, [qemu] = hanging
    os.kill(qemu, signal.SIGKILL)
    assert process.wait(60) == 1
    assert "QEMU was killed by SIGKILL" in cells_in(tmp_path)[0]["error"]
