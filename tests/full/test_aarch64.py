"""The tests of `exact` once more, with ARM guests; and a change that only those run."""

import json
import os
import subprocess

import pytest

import toy_project as toy
from lab_cli import ONE_SEED, ROOT, lab

FILES = [
    *(f"system/test_{name}.py" for name in ("counter", "calls", "cycles", "processors", "time", "waits")),
    *(f"system/test_{name}.py" for name in ("heap", "peak_memory", "suites", "written_code")),
    "full/test_runtimes.py::test_a_goroutine_keeps_its_cost_wherever_its_stack_goes",
    "full/test_allocators.py::test_go_has_allocations_and_bytes_only",
    "full/test_markers.py",
    "full/test_projects.py::test_flags_reach_clang",
    "full/test_sha256_repository.py",
    "full/test_suites_of_each_framework.py::test_three_percent_in_one_benchmark_fails_the_gate_with_that_one_alone[GO]",
    "full/test_processors_repeat.py",
]
PORTED = """\
#include <assert.h>

__attribute__((noinline)) static void ported(void)
{{
#ifdef __aarch64__
	__asm__ volatile("ldr w9, ={turns}; 1: subs w9, w9, 1; b.ne 1b" : : : "x9", "cc");
{more}#endif
}}

int main(int count, char **arguments)
{{
	assert(count == 1 && arguments);
	ported();
	return 0;
}}
"""


@pytest.mark.parametrize("tests", FILES)
def test_with_arm_guests(tests, tmp_path):
    environment = {"PINLAB_TEST_RUNS": "10"} | dict(os.environ) | {"PINLAB_TEST_ARCH": "aarch64"}
    command = [ROOT / "scripts/dev", "pytest", "-q", f"--basetemp={tmp_path / 't'}", f"tests/{tests}"]
    done = subprocess.run(command, cwd=ROOT, env=environment, text=True, capture_output=True, check=False)
    assert not done.returncode, done.stdout[-8000:]
    if " skipped" in done.stdout and " passed" not in done.stdout:
        pytest.skip("needs aarch64-linux-gnu-gcc")


def test_a_change_to_arms_path_fails_its_gate_to_the_unit_and_did_not_run_on_x86(tmp_path):
    files = {"Makefile": toy.MAKEFILE, "toy.c": PORTED.format(turns=1000, more="")}
    project = toy.repository(tmp_path / "toy", files)
    toy.fill(project, {"toy.c": PORTED.format(turns=90_000, more="\t/* This moves the assertion. */\n")})

    def gate(arch, status):
        options = ("--arch", arch, *ONE_SEED, "--json", "--out", tmp_path / arch, "--source", "toy=.")
        return json.loads(lab("gate", "HEAD", *options, "--", "toy", cwd=project, status=status).stdout)

    assert gate("aarch64", 1)["headline"] == "Gate failed: worse by more than 1%"
    assert "ported +178,000 instructions, at toy.c:6" in (tmp_path / "aarch64/comment.md").read_text()
    assert gate("x86_64", 0)["headline"].endswith("no changed code ran on x86_64, where no function differs")
