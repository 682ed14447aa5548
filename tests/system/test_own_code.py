"""--source, --patch, --flags and `lab bisect`."""

import json

import pytest

import toy_project as toy
from lab_cli import lab, profile, run_cells

PATCH = """\
--- a/toy.c
+++ b/toy.c
@@ -1,3 +1,3 @@
 #ifndef TURNS
-#define TURNS {old}
+#define TURNS 7000
 #endif
"""


@pytest.fixture
def project(tmp_path):
    toy.commit(folder := tmp_path / "my toy's é", "start", 1000)
    return folder


def measure(out, *arguments, status=0):
    [cell] = run_cells(out, *arguments, "--", "toy", command="measure", status=status)
    return cell


def turns(out, *arguments):
    [counts] = [
        n
        for site, n in profile(out, measure(out, *arguments)).instructions.items()
        if site.function == "varying"
    ]
    return round(counts[0] / 2, -2)


def test_a_working_tree_with_its_edits_and_a_revision_without(project, tmp_path):
    toy.write(project, 3000)
    assert turns(tmp_path / "edited", "--source", f"toy={project}") == 3000
    assert turns(tmp_path / "head", "--source", f"toy={project}@HEAD") == 1000
    assert toy.git(project, "status", "--short") == " M toy.c\n"
    [cell] = json.loads(lab("compare", tmp_path / "head", tmp_path / "edited", "--json").stdout)["cells"]
    assert {"name": "varying", "delta": 4000}.items() <= next(
        f for f in cell["functions"] if f["name"] == "varying"
    ).items()


def test_flags_and_a_patch_saved_on_windows(project, tmp_path):
    assert turns(tmp_path / "flags", "--source", f"toy={project}", "--flags", "toy=-DTURNS=5000") == 5000
    (patch := tmp_path / "a change.patch").write_text(PATCH.format(old=1000), newline="\r\n")
    assert turns(tmp_path / "patch", "--source", f"toy={project}", "--patch", f"toy={patch}") == 7000


def test_a_bad_patch_and_a_bad_build_show_the_lines_that_matter(project, tmp_path):
    (patch := tmp_path / "stale.patch").write_text(PATCH.format(old=999))
    error = measure(tmp_path / "patch", "--source", f"toy={project}", "--patch", f"toy={patch}", status=1)[
        "error"
    ]
    assert "Hunk #1 FAILED" in error and "stale.patch does not apply" in error
    toy.write(project, 1000, "oops\n")
    assert "toy.c:18:" in measure(tmp_path / "build", "--source", f"toy={project}", status=1)["error"]


def test_a_change_that_would_reach_no_cell_is_refused(tmp_path):
    arguments = ("run", "tls-throughput", "--with", "tls=openssl", "--out", tmp_path)
    assert "wolfssl-plain" in lab(*arguments, "--flags", "wolfssl=-O3", status=2).stderr
    assert "did you mean 'wolfssl'" in lab(*arguments, "--flags", "wolfsl=-O3", status=2).stderr


def test_bisect_skips_what_does_not_build_and_leaves_the_checkout(project, tmp_path):
    toy.commit(project, "harmless", 1000)
    toy.commit(project, "does not build", 1000, "oops\n")
    toy.commit(project, "builds again", 1000)
    culprit = toy.commit(project, "slower", 90_000)
    toy.commit(project, "later", 90_000)
    (project / "notes").write_text("not committed")

    def state():
        return {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}

    before = state()
    arguments = (
        "--good",
        "HEAD~5",
        "--metric",
        "instructions.user",
        "--threshold",
        "5",
        "--out",
        tmp_path / "out",
    )
    said = lab("bisect", "--source", f"toy={project}", *arguments, "--", "toy").stdout
    assert state() == before
    assert "skip: " in said and f"The first bad commit is {culprit}" in said
    assert any("varying" in line and "178,000" in line for line in said.splitlines())
