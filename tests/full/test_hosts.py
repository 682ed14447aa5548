"""The whole matrix of hosts."""

import os
import subprocess
import sys

import pytest

from lab_cli import ROOT


@pytest.mark.skipif(os.geteuid() != 0, reason="the hosts have daemons and build users")
def test_every_step_passes_on_every_host_with_equal_counts():
    subprocess.run([sys.executable, ROOT / "tests/hosts/matrix.py"], check=True)
