"""Known allocations are found to the byte, and a leak fails the gate with the line that made it."""

import json
import re
import shutil
import subprocess

import pytest

from known_heaps import IN_C, IN_CXX, NAMES, found, memory_of
from lab_cli import FIXTURE_LAB, ONE_SEED, lab, run_cells, samples

LEAKY = """\
#include <stdlib.h>
#include <string.h>

__attribute__((noipa)) static char *buffer(void)
{
	return memset(malloc(100000), 1, 100000);
}

int main(void)
{
	for (int turn = 0; turn < 20; turn++) {
		char *volatile each = buffer();
		free(each);
	}
}
"""


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    out = tmp_path_factory.mktemp("heaps")
    [cell] = run_cells(out, "known-heaps", env={"PINLAB_PATH": FIXTURE_LAB})
    return cell, memory_of(out)


@pytest.mark.parametrize(("region", "expected"), (IN_C | IN_CXX).items())
def test_count_bytes_peak_and_leak(known, region, expected):
    cell, memory = known
    assert found(memory, region) == expected
    assert tuple(samples(cell, f"region.{region}.{name}")[0] for name in NAMES) == expected


def test_a_process_has_its_own_figures_over_all_regions(known):
    allocations, size, _, leaked = map(sum, zip(*IN_C.values(), strict=True))
    # The largest block comes when only the first region's leak is held.
    # Over all regions, the service's new entries are never freed, and `freed-later` has gained its bytes.
    gained = leaked + IN_C["freed-later"][1]
    assert found(known[1], process="known-heap") == (allocations, size, 1_001_000, gained)


@pytest.mark.parametrize("region", ["own", "stripped", "mixed", ""])
def test_an_unknown_allocator_gives_no_heap_figures(known, region):
    cell, memory = known
    assert found(memory, region) == (None,) * len(NAMES)
    assert samples(cell, f"region.{region}.peak_memory" if region else "peak_memory")[0] > 2 << 20


@pytest.fixture(scope="module")
def leak(tmp_path_factory):
    folder = tmp_path_factory.mktemp("leak")
    for side, text in (("base", LEAKY), ("new", "\n" + LEAKY.replace("free(each)", "(void)each"))):
        (source := folder / f"{side}-source").mkdir()
        (source / "leaky.c").write_text(text)
        (source / "Makefile").write_text("leaky: leaky.c\n")
        lab("measure", "--source", f"leaky={source}", *ONE_SEED, "--out", folder / side, "--", "leaky")
    return folder / "base", folder / "new"


def test_a_leak_fails_and_every_output_names_its_line(leak, tmp_path):
    said = "leaky.c:7, in buffer, never frees 2 MB, through malloc, up from 0 B. Called from leaky.c:13."
    text = lab("compare", *leak, "--fail-above", 1, status=1).stdout
    assert said in " ".join(text.split())
    assert {"peak_memory", "heap.peak", "heap.leaked"} <= set(re.findall(r"(?m)^Worse: .*?: (\S+)", text))
    [first] = json.loads(lab("compare", *leak, "--json").stdout)["cells"][0]["memory"]["heap.peak"]
    assert (first["location"], first["base"], first["new"]) == ("leaky.c:7", 100_000, 2_000_000)
    lab("report", *leak, "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert said in page and "The heap over time" in page


@pytest.mark.skipif(not shutil.which("ms_print"), reason="needs valgrind")
@pytest.mark.parametrize("file", ["massif.out.heap", "massif.out.memory"])
def test_ms_print_reads_the_export(leak, file):
    [export] = leak[1].glob(f"cells/*/{file}")
    printed = subprocess.check_output(["ms_print", export], text=True)
    assert re.search(r"Detailed snapshots: .* \(peak\)", printed)
    assert re.search(r"\((2,000,000|1,9\d\d,\d+)B\) 0x0: buffer \(leaky.c:7\)", printed)
