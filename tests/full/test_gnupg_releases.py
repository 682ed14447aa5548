"""Every store of every GnuPG release lists the same keys. A cell that lists others fails."""

from lab_cli import run_cells, samples


def test_six_stores_agree(tmp_path):
    options = ("--backend", "native", "--budget", "0", "--with", "keys=8")
    cells = run_cells(tmp_path, "keystore", *options, "--with", "gnupg=gnupg-1.4,gnupg-2.2,gnupg-2.4")
    assert [cell["status"] for cell in cells] == ["ok"] * 6
    listed = [samples(cell, "signatures")[0] for cell in cells]
    # The 8 keys hold 243 signatures. An import drops a few.
    assert listed == [237] * 6

    peak = {cell["axes"]["store"]: samples(cell, "list-sigs.peak_memory")[0] for cell in cells}
    assert peak["keyboxd"] > peak["keybox"] + 2, "the daemon's memory is missing"
