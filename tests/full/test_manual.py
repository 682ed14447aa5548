"""The manual's examples work as printed."""

import re
import shutil

import toy_project as toy
from lab_cli import ROOT, run_cells, samples
from user_shell import shell


def blocks(page):
    """Each source block's header and text."""
    return re.findall(r"^#\+begin_src (.*?)\n(.*?)^#\+end_src", (ROOT / page).read_text(), re.M | re.S)


def test_the_readme(tmp_path):
    (tmp_path / "scripts").symlink_to(ROOT / "scripts")
    shutil.copy(ROOT / "README.org", tmp_path)
    commands = [line for _, text in blocks("README.org")[:-1] for line in text.splitlines()]
    commands.remove("scripts/lab check")  # That is what runs this test.
    said = shell("\n".join(commands), tmp_path).stdout
    assert "after against before" in said
    assert len(list(tmp_path.glob("lab-results/2*/report.html"))) == 2


def test_the_readmes_commands_for_a_project_of_ones_own(tmp_path):
    (tmp_path / "GNUmakefile").write_text("mylib-bench: toy.c\n\t$(CC) $(CFLAGS) -o $@ $<\n")
    toy.git(tmp_path, "tag", "v1.0", toy.commit(tmp_path, "start", 900_000))
    toy.git(tmp_path, "update-ref", "refs/remotes/origin/main", "HEAD")
    toy.commit(tmp_path, "fewer turns", 1000)
    said = shell(blocks("README.org")[-1][1], tmp_path).stdout
    assert "varying" in said and "fewer turns" in said
    assert any("mylib-bench" in job.read_text() for job in tmp_path.glob(".github/workflows/*"))


def test_the_example_scenario(tmp_path):
    (folder := tmp_path / "tests/scenarios/example").mkdir(parents=True)
    for header, text in blocks("docs/guides/scenarios.org"):
        if ":tangle" in header:
            (folder / header.split()[-1]).write_text(text)
    near, far = run_cells(tmp_path / "out", "example", "--size", "full", env={"PINLAB_PATH": tmp_path})
    assert samples(far, "seconds")[0] > samples(near, "seconds")[0] + 0.04
