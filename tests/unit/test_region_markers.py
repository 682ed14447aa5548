"""A project that marks a region still builds and runs on another architecture."""

import os
import runpy
import shutil
import subprocess

import pytest

from pinlab import paths

REGIONS = paths.ROOT / "modules/regions"


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"needs {tool}")


@needs("gcc")
def test_the_header_compiles_to_nothing():
    def assembly(body, *flags):
        source = f'#include "pinlab.h"\nvoid f(const char *name) {{ (void)name; {body} }}'
        options = [
            "-O2",
            "-Wall",
            "-Wextra",
            "-Werror",
            "-I",
            paths.ROOT / "modules/programs/measure",
            *flags,
        ]
        command = ["gcc", *options, "-S", "-xc", "-", "-o", "-"]
        return subprocess.run(command, input=source, text=True, capture_output=True, check=True).stdout

    marked = "pinlab_begin(name); pinlab_end(name);"
    assert assembly(marked, "-m64").count("nopl") == 2
    assert assembly(marked, "-m32") == assembly("", "-m32")


@needs("go")
@pytest.mark.parametrize(
    ("architecture", "files"),
    [
        ("amd64", "pinlab.go pinlab_amd64.s"),
        ("arm64", "pinlab.go pinlab_arm64.s"),
        ("riscv64", "elsewhere.go"),
    ],
)
def test_go_has_one_region_for_each_architecture(architecture, files, tmp_path):
    shutil.copytree(REGIONS / "pinlab", tmp_path, dirs_exist_ok=True)
    (tmp_path / "go.mod").write_text("module pinlab\n")
    environment = os.environ | {"GOARCH": architecture, "GOCACHE": str(tmp_path / ".cache")}
    listing = ["go", "list", "-f", '{{join .GoFiles " "}} {{join .SFiles " "}}']
    found = subprocess.run(listing, cwd=tmp_path, env=environment, text=True, capture_output=True, check=True)
    assert found.stdout.strip() == files
    compiler = ["go", "tool", "compile", "-p", "pinlab", files.split()[0]]
    subprocess.run(compiler, cwd=tmp_path, env=environment, check=True)


@needs("rustc")
def test_rust_runs_the_work(tmp_path):
    """No other target is installed, so the file is told that this one is another."""
    (tmp_path / "pinlab.rs").write_text((REGIONS / "pinlab.rs").read_text().replace('"x86_64"', '"riscv64"'))
    (tmp_path / "main.rs").write_text(
        "mod pinlab;\nfn main() { std::process::exit(pinlab::region(Default::default(), || 7)) }"
    )
    subprocess.run(["rustc", "-Dwarnings", "--edition=2021", "main.rs"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "main"], check=False).returncode == 7
    assert bytes.fromhex("0f1f840001004c50") not in (tmp_path / "main").read_bytes()


@pytest.mark.parametrize(("machine", "pages"), [("x86_64", 2), ("riscv64", 0)])
def test_python_runs_the_block(monkeypatch, machine, pages):
    monkeypatch.setattr("platform.machine", lambda: machine)
    module, ran = runpy.run_path(str(REGIONS / "pinlab_region.py")), []
    with module["region"]("name"):
        ran.append(True)
    assert ran and len(module["_pages"]) == pages
