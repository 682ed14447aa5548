"""Runs the steps of a generated CI file here. The service's own actions and the host's set-up are stand-ins."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import yaml

# They only note how they were called.
_STAND_INS = ("sudo", "apt-get", "gh")


def _remove(folder):
    subprocess.run(["sh", "-c", 'chmod -R u+w "$0"; rm -rf "$0"', folder], capture_output=True)


class Runner:
    """Each job gets a new clone and a new machine. Only the cache's archive stays."""

    def __init__(self, folder, repository):
        self.repository, self.machine, self.archive = repository, folder / "machine", folder / "archive"
        self.clone, self.calls, self.programs = self.machine / "clone", folder / "calls", folder / "programs"
        self.programs.mkdir()
        for name in _STAND_INS:
            (self.programs / name).write_text(f'#!/bin/sh\necho "{name} $*" >>"{self.calls}"\n')
            (self.programs / name).chmod(0o755)
        self.gate_seconds = None
        """By the clock, and of processor time."""

    def _start(self, branch):
        _remove(self.machine)
        (self.machine / "temp").mkdir(parents=True)
        subprocess.run(["git", "clone", "-q", "-b", branch, self.repository, self.clone], check=True)
        mirrors = Path(__file__).parents[1] / "scripts/bootstrap/mirrors.sh"
        return os.environ | {
            "PATH": f"{self.programs}:{os.environ['PATH']}",
            "PINLAB_MIRROR": subprocess.check_output(["sh", mirrors], text=True).strip(),
        }

    def _shell(self, script, environment, folder=None):
        start, used = time.monotonic(), sum(os.times()[2:4])
        done = subprocess.run(
            ["bash", "-ec", script], cwd=folder or self.clone, env=environment, stdin=subprocess.DEVNULL
        )
        if 'lab gate "' in script:
            self.gate_seconds = time.monotonic() - start, sum(os.times()[2:4]) - used
        return done.returncode == 0

    def github(self, branch):
        """Whether the gate's job passed: on a push to main, or for another branch's pull request."""
        environment, push, passed = self._start(branch), branch == "main", True
        temp = self.machine / "temp"
        jobs = yaml.safe_load((self.clone / ".github/workflows/pinlab.yml").read_text())["jobs"]
        files = {f"GITHUB_{name}": temp / name for name in ("ENV", "PATH", "OUTPUT", "STEP_SUMMARY")}
        environment |= {name: str(file) for name, file in files.items()}
        environment |= {"RUNNER_TEMP": str(temp), "BASE": "HEAD" if push else "origin/main"}
        for step in jobs["gate"]["steps"]:
            outputs = files["GITHUB_OUTPUT"].read_text() if files["GITHUB_OUTPUT"].exists() else ""
            conditions = {
                None: passed,
                "${{ !cancelled() }}": True,
                "github.event_name == 'push'": passed and push,
                "steps.pack.outputs.packed": passed and "packed=" in outputs,
                "steps.cache.outputs.cache-matched-key": passed and self.archive.exists(),
            }
            if not conditions[step.get("if")]:
                continue
            path = Path(re.sub(r"\$\{\{ runner.temp \}\}", str(temp), step.get("with", {}).get("path", "")))
            if "run" in step:
                passed &= self._shell(step["run"], environment)
            elif "cache/restore" in step["uses"] and self.archive.exists():
                shutil.copy2(self.archive, path)
            elif "cache/save" in step["uses"]:
                shutil.copy2(path, self.archive)
            elif "upload-artifact" in step["uses"]:
                artefact = path
            if files["GITHUB_PATH"].exists():
                environment |= dict(
                    line.split("=", 1) for line in files["GITHUB_ENV"].read_text().splitlines()
                )
                environment["PATH"] = f"{files['GITHUB_PATH'].read_text().strip()}:{environment['PATH']}"
        if not push:
            post = jobs["comment"]["steps"][-1]
            environment |= post["env"] | {"NUMBER": "7", "GITHUB_REPOSITORY": "owner/name"}
            assert self._shell(post["run"], environment, artefact) and (artefact / "comment.md").exists()
        return passed

    def gitlab(self, branch, merge_request=True):
        """In a merge request's pipeline, or else in the branch's."""
        environment = self._start(branch)
        text = (self.clone / ".gitlab-ci.yml").read_text().replace(": /var/tmp", f": {self.machine}/temp")
        job = yaml.safe_load(text)["pinlab-gate"]
        base = subprocess.check_output(
            ["git", "merge-base", "origin/main", "HEAD"], cwd=self.clone, text=True
        )
        environment |= job["variables"] | {
            "CI_PROJECT_DIR": str(self.clone),
            "CI_DEFAULT_BRANCH": "main",
            **({"CI_MERGE_REQUEST_DIFF_BASE_SHA": base.strip()} if merge_request else {}),
        }
        [cached] = (self.clone / name for name in job["cache"]["paths"])
        if self.archive.exists():
            shutil.copy2(self.archive, cached)
        passed = self._shell("\n".join(job["before_script"] + job["script"]), environment)
        assert self._shell("\n".join(job["after_script"]), environment)
        assert (self.clone / job["artifacts"]["reports"]["junit"]).exists()
        shutil.copy2(cached, self.archive)
        return passed

    def close(self):
        _remove(self.machine)
