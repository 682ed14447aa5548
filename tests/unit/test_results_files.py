"""Result folders, declarations and trace files, as people and guests really write them."""

import contextlib
import json
import math
from pathlib import Path
from typing import Any

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from pinlab.errors import InputError
from pinlab.results import selection, store, traces
from pinlab.results.presentation import Plot, Published
from unit import synthetic_results as made

SMALLEST = """{"format": 1,
 "cells": [{"scenario": "tls-throughput", "backend": "exact", "axes": {"tls": "wolfssl-intelasm"},
            "status": "ok", "from_the_future": 7,
            "metrics": {"instructions.kernel": {"unit": "instructions", "clock": "instructions",
                                                "better": "lower", "samples": [4879010]}},
            "artifacts": ["relative/path"]}]}"""


def test_format_1_loads_with_bom_and_crlf_and_keeps_unknown_fields(tmp_path: Path) -> None:
    (tmp_path / "results.json").write_text(SMALLEST, encoding="utf-8-sig", newline="\r\n")
    store.save(store.load(tmp_path), tmp_path / "copy")
    (cell,) = json.loads((tmp_path / "copy/results.json").read_text())["cells"]
    assert (cell["from_the_future"], cell["metrics"]["instructions.kernel"]["samples"]) == (7, [4879010])
    assert [path.name for path in (tmp_path / "copy").iterdir()] == ["results.json"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "has format 2, and this pinlab reads format 1"),
        ('"format": 1,', "", "no pinlab result"),
        ('"ok",', '"ok"', "results.json:3: not JSON"),
        ('"ok"', '"fine"', "cells.0.status"),
        ("4879010", "", "instructions.kernel has no samples"),
        ("4879010", "NaN", "samples"),
        ("relative/path", "../x", "leads outside"),
        ("relative/path", "/x", "leads outside"),
        ("relative/path", "link/x", "leads outside"),
    ],
)
def test_bad_results_are_refused_with_the_cause(tmp_path: Path, old: str, new: str, message: str) -> None:
    (tmp_path / "link").symlink_to(tmp_path.parent)
    (tmp_path / "results.json").write_text(SMALLEST.replace(old, new))
    with pytest.raises(InputError, match=message):
        store.load(tmp_path)


def test_a_profile_cut_short_is_named(tmp_path: Path) -> None:
    made.profile([1]).save(tmp_path / "p.gz")
    (tmp_path / "p.gz").write_bytes((tmp_path / "p.gz").read_bytes()[:500])
    with pytest.raises(InputError, match=r"p\.gz cannot be read"):
        store.load_profile(tmp_path, "p.gz")


def test_selection_copes_with_colons_and_commas(tmp_path: Path) -> None:
    cells = [made.cell({}, axes={"a": value, "b": "x"}) for value in ("1,2", "3")]
    folder = made.saved(tmp_path / "é 12:30:k=v", *cells)
    assert selection.parse(str(folder)).cells == cells
    assert selection.parse(f"{folder}:a=1,2,b=x").cells == cells[:1]


@pytest.mark.parametrize(
    ("model", "table", "message"),
    [
        (Plot, {"kind": "sweep", "metrics": ["m"]}, "needs axis"),
        (Plot, {"kind": "series", "series": ["s"], "axis": "a"}, "takes no axis"),
        (Plot, {"kind": "bars", "metric": "m"}, "Extra inputs"),
        (Published, {"source": "s", "metric": "m", "unit": "ns", "values": {"a": 1}}, "axis and values"),
    ],
)
def test_declarations_are_strict(model: type[Plot | Published], table: dict[str, Any], message: str) -> None:
    assert all(field.description for field in model.model_fields.values())
    with pytest.raises(ValidationError, match=message):
        model.model_validate(table)


def test_bpftrace_maps(tmp_path: Path) -> None:
    (tmp_path / "t").write_text(
        '{"type": "map", "data": {"@n": 1}}\n\n{"type": "map", "data": {"@n": 2, "@s": {"k": "text"}}}\r\n'
        '{"type": "hist", "data": {"@h": {"k": [{"max": -1, "count": 3}, {"min": 8, "count": 1}]}}}\n'
        '{"type": "stats", "data": {"@t": {"k": {"count": 2, "average": 5, "total": 10}}}}\n'
    )
    maps = traces.bpftrace_maps(tmp_path / "t")
    assert maps.counts == {"@n": {"@n": 2}, "@t (average)": {"k": 5}}
    assert maps.histograms == {"@h[k]": [(-math.inf, -1, 3), (8, math.inf, 1)]}


def test_trace_events(tmp_path: Path) -> None:
    events = [
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": 2, "args": {"name": "bus"}},
        *(
            {"ph": ph, "name": "run", "pid": 1, "tid": 2, "ts": ts}
            for ph, ts in (("E", 1), ("B", 5), ("E", 9))
        ),
    ]
    (tmp_path / "t").write_text(json.dumps(events))
    assert traces.trace_slices(tmp_path / "t") == [("bus 2", "run", 5, 4)]


words = st.sampled_from(["type", "data", "hist", "map", "count", "min", "ph", "X", "M", "ts", "traceEvents"])
documents = st.recursive(
    words | st.none() | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=4),
)


@settings(derandomize=True, deadline=None)
@given(st.binary() | documents.map(lambda document: json.dumps(document).encode()))
def test_no_file_crashes_a_parser(tmp_path_factory: pytest.TempPathFactory, content: bytes) -> None:
    folder = tmp_path_factory.getbasetemp()
    (folder / "fuzz").write_bytes(content)
    for parse in (traces.folded_stacks, traces.bpftrace_maps, traces.trace_slices):
        with contextlib.suppress(InputError), store.reading(folder, "fuzz") as path:
            assert parse(path) is not None
