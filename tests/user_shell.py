"""Runs shell commands as a user who has `lab` on the PATH would."""

import os
import subprocess

from lab_cli import ROOT

ENVIRONMENT = os.environ | {"PATH": f"{ROOT / 'scripts'}:{os.environ['PATH']}"}


def shell(script, folder, status=0, **variables):
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=folder,
        env=ENVIRONMENT | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, f"{done.stdout}\n{done.stderr[-4000:]}"
    return done
