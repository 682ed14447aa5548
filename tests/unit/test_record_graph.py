"""The graph in a record takes every local file from that record."""

import json

import pytest

from pinlab.builders.workspace import Workspace
from pinlab.declarations.catalogue import Catalogue
from pinlab.reproduction import standalone
from pinlab.results.record import Record, Tree
from pinlab.runs.jobs import Job

LAB, COPY = "a" * 64, "b" * 64


class GraphBuilder:
    store_dir = "/store"

    def __init__(self, folder, *locations):
        self.folder, self.locations, self.evaluations = folder, locations, 0

    def real_path(self, store_path):
        return self.folder / store_path.lstrip("/")

    def graph(self, _):
        self.evaluations += 1
        files = {name: {"kind": "file", "location": str(self.folder / name)} for name in self.locations}
        return {
            "wanted": [],
            "steps": files
            | {"cell": {"kind": "recipe", "busybox": "<step:seed>", "system": "aarch64-linux"}},
        }


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setenv("PINLAB_CACHE", str(tmp_path / "cache"))
    (table := tmp_path / "own/profiles/variants/v.toml").parent.mkdir(parents=True)
    table.write_text('[v]\nsubject = "x"\nsource = "x"\npatches = ["../../../fix.patch"]\n')
    (tmp_path / "fix.patch").write_text("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n")
    workspace = Workspace(Catalogue((tmp_path / "own",)))
    vars(workspace)["builder"] = GraphBuilder(
        tmp_path, "own/modules/x", "fix.patch", "own/data", "far/away.patch"
    )

    def write(result, backend="exact", left_out=()):
        made = Record(
            labs=[Tree(archives=[LAB], path="lab/lab")],
            inputs=[Tree(archives=[COPY], path="data")],
            left_out=list(left_out),
            accelerator="tcg",
            request={},
        )
        job = Job("s", None, backend, {}, "quick", [1])
        standalone.write(workspace, [job], [tmp_path / "own/data"], made, tmp_path / result)
        return tmp_path / result / "record/graph.json"

    write.builder = workspace.builder
    return write


def test_each_file_comes_from_the_archive_that_holds_it(write, tmp_path):
    text = write("result").read_text()
    steps = json.loads(text)["steps"]

    def origin(name):
        unpacked, _, inner = steps[name]["location"].partition(">/")
        return steps[unpacked.removeprefix("<step:")]["environment"]["archives"], inner

    assert origin("own/modules/x") == (f"<step:{LAB}>", "lab/lab/modules/x")
    assert origin("fix.patch") == (f"<step:{LAB}>", "lab/fix.patch")
    assert origin("own/data") == (f"<step:{COPY}>", "data")
    assert steps["far/away.patch"]["location"] == "<step:record>/not-recorded/away.patch"
    assert str(tmp_path) not in text


def test_the_same_record_is_evaluated_once(write):
    assert write("first").read_bytes() == write("second").read_bytes() and write.builder.evaluations == 1


def test_there_is_none_without_exact_cells_or_where_it_would_publish_a_declaration(write):
    assert not write("native", backend="native").exists()
    assert not write("private", left_out=["profiles/machines/secret.toml"]).exists()
    assert write("history", left_out=["data/.git"]).exists()
