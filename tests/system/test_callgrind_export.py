"""valgrind's own reader opens the exported profile, and finds our counts in it."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from pinlab.results import callgrind
from unit import synthetic_results as made


@pytest.mark.skipif(not shutil.which("callgrind_annotate"), reason="needs callgrind_annotate, from valgrind")
def test_callgrind_annotate_reads_the_export(tmp_path: Path) -> None:
    profile = made.profile([1, 2], extra={"(7) odd\nname": 7_654_321})
    callgrind.write(profile, tmp_path / "callgrind.out")
    done = subprocess.run(
        ["callgrind_annotate", tmp_path / "callgrind.out"], capture_output=True, text=True, check=True
    )
    assert not done.stderr
    total = made.totals(profile)["instructions.total"].samples[0]
    assert re.search(rf"^{total:,} .*PROGRAM TOTALS", done.stdout, re.MULTILINE)
    assert re.search(r"7,654,321 .*client/tls:\(7\) odd name \[/usr/lib/libtls.so.1\]", done.stdout)
    assert "[interrupts]:tick_49 [[kernel]]" in done.stdout
