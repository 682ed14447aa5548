"""The CI files that `lab init` writes, under each service's linter."""

import shutil
import subprocess

import pytest
import yaml

from lab_cli import lab

GATE = (
    "--gate",
    "--source 'my lib=.' -- bench --name 'a: b' '${{ x }}'",
    "--pinlab",
    "github:owner/pinlab/v1",
)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("project")).joinpath(".git").mkdir()
    lab("init", "my perf", "--ci", "github", "--ci", "gitlab", *GATE, cwd=folder)
    return folder


@pytest.mark.parametrize(
    "command",
    [
        ("actionlint", ".github/workflows/pinlab.yml"),
        ("check-jsonschema", "--builtin-schema", "vendor.gitlab-ci", ".gitlab-ci.yml"),
    ],
)
def test_the_linter_finds_nothing(project, command):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_no_job_that_has_the_code_can_write(project):
    workflow = yaml.safe_load((project / ".github/workflows/pinlab.yml").read_text())
    assert set(workflow[True]) == {"pull_request", "push"}  # YAML reads `on` as true.
    for job in workflow["jobs"].values():
        writes = "write" in job.get("permissions", workflow["permissions"]).values()
        assert writes != any("checkout" in step.get("uses", "") for step in job["steps"])


def test_no_file_is_replaced(project):
    before = (project / ".gitlab-ci.yml").read_text()
    assert "include: .gitlab/pinlab.yml" in lab("init", "--ci", "gitlab", *GATE, cwd=project).stdout
    assert (project / ".gitlab-ci.yml").read_text() == before
    assert "exists" in lab("init", "--ci", "github", *GATE, cwd=project, status=2).stderr
