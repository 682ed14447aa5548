"""The CI files that `lab init` writes, under each service's linter."""

import os
import shutil
import subprocess

import pytest
import yaml

import toy_project as toy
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
    assert "include: .gitlab/pinlab.yml" in lab("init", "--ci", "gitlab", *GATE, cwd=folder).stdout
    return folder


@pytest.mark.parametrize(
    "command",
    [
        ("actionlint", ".github/workflows/pinlab.yml"),
        ("check-jsonschema", "--builtin-schema", "vendor.gitlab-ci", ".gitlab-ci.yml", ".gitlab/pinlab.yml"),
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


def test_gitlab_starts_no_pipeline_that_lacks_the_projects_own_jobs(project):
    """A job without rules stays out of a merge request's pipeline, unless a workflow says otherwise."""
    whole, included = (
        yaml.safe_load((project / name).read_text()) for name in (".gitlab-ci.yml", ".gitlab/pinlab.yml")
    )
    assert whole["workflow"]["rules"][-1] == {"when": "always"} and whole["pinlab-gate"]["stage"] == "test"
    assert included == {"pinlab-gate": included["pinlab-gate"] | {"stage": ".post", "needs": []}}


@pytest.mark.parametrize(("theirs", "default"), [("sha256", "sha1"), ("sha1", "sha256")])
def test_pinlab_is_fetched_whatever_hash_its_repository_has(tmp_path, theirs, default):
    (origin := tmp_path / "origin").mkdir()
    toy.git(origin, "init", "-q", f"--object-format={theirs}")
    wanted = toy.commit(origin, "wanted", 1)
    toy.commit(origin, "later", 2)
    address = f"git+{origin.as_uri()}?rev={wanted}"
    lab("init", "--ci", "github", "--ci", "gitlab", "--gate", "-- true", "--pinlab", address, cwd=tmp_path)
    steps = yaml.safe_load((tmp_path / ".github/workflows/pinlab.yml").read_text())["jobs"]["gate"]["steps"]
    scripts = {
        "RUNNER_TEMP": next(step["run"] for step in steps if step.get("id") == "pinlab"),
        "PINLAB_WORK": yaml.safe_load((tmp_path / ".gitlab-ci.yml").read_text())["pinlab-gate"]["script"][0],
    }
    files = dict.fromkeys(("GITHUB_PATH", "GITHUB_ENV", "GITHUB_OUTPUT"), os.devnull)
    for folder, script in scripts.items():
        variables = files | {folder: str(tmp_path / folder), "GIT_DEFAULT_HASH": default}
        subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=os.environ | variables, check=True)
        assert toy.git(tmp_path / folder / "pinlab", "rev-parse", "HEAD").strip() == wanted
        assert "TURNS 1\n" in (tmp_path / folder / "pinlab/toy.c").read_text()


def test_a_job_names_its_runner_and_keeps_its_cache_apart(tmp_path):
    def jobs(name, *runner):
        (folder := tmp_path / name).joinpath(".git").mkdir(parents=True)
        lab("init", "--ci", "github", "--ci", "gitlab", *GATE, *runner, cwd=folder)
        github = yaml.safe_load((folder / ".github/workflows/pinlab.yml").read_text())["jobs"]["gate"]
        return github, yaml.safe_load((folder / ".gitlab-ci.yml").read_text())["pinlab-gate"]

    github, gitlab = jobs("arm", "--runner", "self-hosted", "--runner", "arm: 64")
    assert github["runs-on"] == gitlab["tags"] == ["self-hosted", "arm: 64"]
    assert gitlab["cache"]["key"] != jobs("plain")[1]["cache"]["key"]
    cache = next(step["with"] for step in github["steps"] if step.get("id") == "cache")
    assert all("${{ runner.arch }}" in cache[name] for name in ("key", "restore-keys"))
    assert (
        "label" in lab("init", "--ci", "github", *GATE, "--runner", "${{ x }}", cwd=tmp_path, status=2).stderr
    )


def test_no_file_is_replaced(project):
    for service in ("github", "gitlab"):
        assert "exists" in lab("init", "--ci", service, *GATE, cwd=project, status=2).stderr
