"""The schema as a build step reads attribute sets and files alike."""

import json

import pytest

from pinlab.declarations import from_builder

SCENARIO = "1/mkLab/tests/scenarios/s/scenario.toml"
VARIANTS = "1/mkLab/profiles/variants/variants.toml"
GOOD = {
    "description": 'a "ü😀"\n\x7f\\',
    "nodes": {"a.b": {"files": {"/x": ""}}},
    "axes": {"n": {"values": [1]}},
}


def run(folder, tables, copies=None):
    (layout := folder / "layout.json").write_text(json.dumps({"tables": tables, "copies": copies or {}}))
    from_builder.main(str(layout), str(folder / "out"))


def test_an_attribute_set_takes_the_place_of_the_file_in_its_folder(tmp_path):
    (folder := tmp_path / "s").mkdir()
    (folder / "scenario.toml").write_text("no TOML")
    run(tmp_path, {SCENARIO: GOOD}, {"1/mkLab/tests/scenarios/s": str(folder)})
    assert (tmp_path / "out").exists() and (folder / "scenario.toml").read_text() == "no TOML"


def test_the_eleventh_lab_comes_after_the_third(tmp_path):
    rows = {
        2: {"subject": "x", "packages": ["x"], "cflags": ["-O3"]},
        10: {"subject": "x", "packages": ["x"]},
    }
    run(tmp_path, {f"{n}/lab/profiles/variants/v.toml": {"v": row} for n, row in rows.items()})
    assert (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "table", "cause"),
    [
        (SCENARIO, GOOD | {"nodes": {"a": {"memroy": 1}}}, "node 'a': unknown option 'memroy'"),
        (SCENARIO, GOOD | {"full": {"all": {"n": [2]}}}, "[full.all]: unknown value of n '2'"),
        (SCENARIO, GOOD | {"skip": {"x": {"when": {"m": [1]}, "reason": ""}}}, "[skip.x]: unknown axis 'm'"),
        (
            SCENARIO,
            GOOD | {"findings": {"x": {"title": "", "metrics": ["m"], "where": {"m": "1"}}}},
            "[findings.x]: unknown axis 'm'",
        ),
        (VARIANTS, {"v": {"subject": "x", "source": "x", "programs": ["gone"]}}, "unknown program 'gone'"),
        (SCENARIO, GOOD | {"seeds": None}, "seeds: null is no value"),
        (VARIANTS, {"v": {"subject": "x", "source": "x", "patches": ["/gone"]}}, "there is no file /gone"),
        (
            VARIANTS,
            {"v": {"subject": "x", "source": "x", "flags": "-a"}},
            "option 'flags': should be a valid list",
        ),
        ("1/mkLab/profiles/machines/m.toml", {"m": {"cpu": 1}}, "machine 'm': unknown option 'cpu'"),
        ("1/mkLab/profiles/pins/sets.toml", {"s": {"packages": [], "symbol": []}}, "unknown option 'symbol'"),
        ("1/mkLab/modules/programs/p/program.toml", {"description": "", "use": []}, "unknown option 'use'"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_output(tmp_path, name, table, cause):
    with pytest.raises(SystemExit) as ended:
        run(tmp_path, {name: table})
    assert cause in str(ended.value) and "/tmp" not in str(ended.value) and not (tmp_path / "out").exists()
