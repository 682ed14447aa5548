"""What `lab` records for a script, on a back end that runs nothing."""

import math
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from pinlab.backends.base import Counts
from pinlab.declarations.checking import check
from pinlab.declarations.scenarios import Scenario
from pinlab.driver.lab import Findings, Lab
from pinlab.errors import InputError
from pinlab.results.profile import Site

SETTINGS = {
    "quick": {"a": 1, "b": 1, "c": 1, "native": {"a": 2, "b": 2}, "vm": {"a": 3}},
    "full": {"a": 4, "c": 4, "native": {"b": 5}},
}


def scenario(settings):
    return check(Scenario, {"description": "", "nodes": {"m": {}}, "settings": settings}, "mine")


def lab_on(backend, tmp_path, clock="virtual", tracer=None, size="quick", given=None):
    site = Site(**dict.fromkeys(Site._fields, "x"))
    counted = {site._replace(process=name): count for name, count in (("a", 10), ("b", 20), ("c", 400))}
    plan = SimpleNamespace(
        arch="x86_64", axes={}, tracer=tracer, directory=tmp_path, scenario=scenario(SETTINGS)
    )
    running = SimpleNamespace(
        plan=plan,
        name=backend,
        clock=clock,
        seed=1,
        now=lambda: 0,
        counts=lambda: Counts(counted, {}, [], {}),
    )
    findings = Findings()
    lab = Lab(running, size, given or {}, tmp_path, findings)
    return lab, lambda: {name: metric.samples[0] for name, metric in findings.metrics.items()}


@pytest.mark.parametrize(
    ("backend", "clock", "size", "given", "expected"),
    [
        ("exact", "virtual", "quick", {}, [1, 1, 1]),
        ("exact", "virtual", "full", {}, [4, 1, 4]),
        ("native", "real", "quick", {}, [2, 2, 1]),
        ("native", "real", "full", {}, [2, 5, 4]),
        ("native", "real", "full", {"a": 9}, [9, 5, 4]),
        ("vm", "emulated", "quick", {}, [3, 1, 1]),
        ("vm", "real", "quick", {}, [3, 2, 1]),
    ],
)
def test_settings_by_size_and_back_end(tmp_path, backend, clock, size, given, expected):
    lab, _ = lab_on(backend, tmp_path, clock, size=size, given=given)
    assert lab.settings == dict(zip("abc", expected, strict=True))


@pytest.mark.parametrize(
    ("own", "message"),
    [({"nativ": {"bytes": 2}}, "did you mean 'native'"), ({"native": {"byts": 2}}, "did you mean 'bytes'")],
)
def test_a_misspelt_table_of_settings(own, message):
    with pytest.raises(InputError, match=message):
        scenario({"quick": {"bytes": 1} | own})


@pytest.mark.parametrize(
    ("backend", "tracer", "expected"),
    [("exact", None, {"cost": 7.5, "twice": 15}), ("exact", "perf", {"time": 1}), ("vm", None, {"time": 1})],
)
def test_a_pass_records_either_counts_or_times(tmp_path, backend, tracer, expected):
    lab, recorded = lab_on(backend, tmp_path, tracer=tracer)
    cost = lab.record_cost("cost", 4, process=("a", "[ab]"))
    lab.record_counted("twice", 2 * cost, "instructions")
    lab.record_timed("time", 1, "s")
    assert recorded() == expected and math.isnan(cost) == ("time" in expected)


@pytest.mark.parametrize(
    ("count", "expected"),
    [
        (1, {"median": 1}),
        (9, {"median": 5}),
        (10, {"median": 5, "p90": 9}),
        (99, {"median": 50, "p90": 90}),
        (100, {"median": 50, "p90": 90, "p99": 99}),
        (1000, {"median": 500, "p90": 900, "p99": 990, "p99.9": 999}),
    ],
)
def test_percentiles_are_samples_and_never_the_maximum(tmp_path, count, expected):
    lab, recorded = lab_on("exact", tmp_path)
    lab.record_latency("call", range(count, 0, -1), [90, 99, 99.9])
    assert recorded() == {f"call.{name}": value for name, value in expected.items()}
    with pytest.raises(ValueError, match="no samples"):
        lab.record_latency("none", [])


@pytest.mark.parametrize(
    ("tracer", "took_ms", "expected"),
    [
        ("perf", 15, [("a", 1000), ("b", 1000), 1000]),
        ("perf", 1500, [("a", 50), ("b", 50), 50]),
        (None, 15, []),
    ],
)
def test_a_profile_has_a_steady_length_and_notes_its_work(tmp_path, monkeypatch, tracer, took_ms, expected):
    lab, _ = lab_on("exact", tmp_path, tracer=tracer)
    happened = []

    @contextmanager
    def perf(machine, name, frequency, work, found):
        happened.append((machine, work))
        yield

    monkeypatch.setattr("pinlab.driver.tracers.perf", perf)
    lab.profile(["a", "b"], "work", happened.append, 100, took_ms * 1e6)
    assert happened == expected
