"""The markers of Rust, Go and Python bound a region in the guest. tests/system/test_counter.py has C's."""

import shutil

import pytest

import toy_project as toy
from lab_cli import ONE_SEED, ROOT, run_cells, samples

REGIONS = ROOT / "modules/regions"
RUST = {
    "Cargo.toml": '[package]\nname = "marked"\nversion = "0.1.0"\nedition = "2021"\n',
    "Cargo.lock": 'version = 3\n[[package]]\nname = "marked"\nversion = "0.1.0"\n',
    "src/pinlab.rs": (REGIONS / "pinlab.rs").read_text(),
    "src/main.rs": """mod pinlab;
fn main() {
    for (name, turns) in [(c"short", 1000), (c"long", 3000)] {
        pinlab::region(name, || (0..std::hint::black_box(turns)).for_each(|n| { std::hint::black_box(n); }));
    }
}
""",
}
GO = {
    "go.mod": "module marked\n\ngo 1.21\n",
    **{f"pinlab/{file.name}": file.read_text() for file in (REGIONS / "pinlab").iterdir()},
    "main.go": """package main

import "marked/pinlab"

var sink int

func work(turns int) func() {
	return func() {
		for n := 0; n < turns; n++ {
			sink += n
		}
	}
}

func main() {
	pinlab.Region("short", work(1000))
	pinlab.Region("long", work(3000))
}
""",
}
PYTHON = """from pinlab_region import region

for name, turns in [("warm", 1000), ("short", 10_000), ("long", 30_000)]:
    with region(name):
        sum(range(1000, 1000 + turns))
"""


def check(folder, *arguments):
    options = (*ONE_SEED, "--cpus", 1, "--no-calls", "--no-cycles")
    [cell] = run_cells(folder / "out", *options, *arguments, command="measure", cwd=folder)
    short, long = (samples(cell, f"region.{name}.instructions.user")[0] for name in ("short", "long"))
    assert short > 2000 and long / short == pytest.approx(3, rel=0.03)


@pytest.mark.parametrize("files", [RUST, GO], ids=["rust", "go"])
def test_compiled(tmp_path, files):
    check(tmp_path, "--source", f"marked={toy.fill(tmp_path / 'marked', files)}", "--", "marked")


def test_python(tmp_path):
    shutil.copy(REGIONS / "pinlab_region.py", toy.fill(tmp_path, {"marked.py": PYTHON}))
    copies = ("--copy", "marked.py", "--copy", "pinlab_region.py")
    check(tmp_path, "--package", "python3", *copies, "--", "python3", "marked.py")
