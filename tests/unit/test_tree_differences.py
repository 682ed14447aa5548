"""What `lab reproduce --cross` says when two builds differ."""

import json
import shutil
import sys

import pytest
from elftools.elf.elffile import ELFFile

from pinlab.errors import InputError
from pinlab.reproduction import cross


@pytest.fixture
def sides(tmp_path):
    (tree := tmp_path / "nix/lib").mkdir(parents=True)
    (tree / "version.h").write_text("#define NAME 1\n#define BUILT 0\n")
    (tree / "link").symlink_to("version.h")
    shutil.copy(sys.executable, tree / "program")
    shutil.copytree(tree.parent, tmp_path / "guix", symlinks=True)
    return {"Nix": tmp_path / "nix", "Guix": tmp_path / "guix"}


def test_times_and_other_modes_do_not_count(sides, capsys):
    (sides["Guix"] / "lib/version.h").touch()
    (sides["Guix"] / "lib/version.h").chmod(0o400)
    assert cross.same_bytes("thing", sides)
    assert capsys.readouterr().out.startswith("equal    thing  sha256:")


def test_text_is_shown_as_a_diff(sides, capsys):
    (sides["Guix"] / "lib/version.h").write_text("#define NAME 1\n#define BUILT 7\n")
    assert not cross.same_bytes("thing", sides)
    said = capsys.readouterr().out
    assert "lib/version.h: other text" in said and "-#define BUILT 0" in said and "+#define BUILT 7" in said
    assert "lib/program" not in said


def test_a_program_is_shown_by_section_and_offset(sides, capsys):
    with (sides["Guix"] / "lib/program").open("r+b") as file:
        file.seek(offset := ELFFile(file).get_section_by_name(".text")["sh_offset"] + 2**20 + 5)
        byte = file.read(1)[0] ^ 0xFF
        file.seek(offset)
        file.write(bytes([byte]))
    assert not cross.same_bytes("thing", sides)
    said = capsys.readouterr().out
    assert f"lib/program: other bytes from offset {offset:#x}, in the section .text" in said
    assert f"Guix {byte:02x} " in said


def test_names_links_and_the_executable_bit_count(sides, capsys):
    (sides["Nix"] / "extra").mkdir()
    (sides["Guix"] / "lib/link").unlink()
    (sides["Guix"] / "lib/link").symlink_to("nowhere")
    (sides["Guix"] / "lib/program").chmod(0o644)
    assert not cross.same_bytes("thing", sides)
    assert capsys.readouterr().out.splitlines()[3:] == [
        "  extra: a folder from Nix, missing from Guix",
        "  lib/link: a link to version.h from Nix, a link to nowhere from Guix",
        "  lib/program: an executable file from Nix, a plain file from Guix",
    ]


def test_one_instruction_is_a_difference(sides, capsys):
    for folder, kernel in zip(sides.values(), (100, 101), strict=True):
        metrics = {
            f"instructions.{mode}": {
                "unit": "instructions",
                "clock": "instructions",
                "better": "lower",
                "samples": [count],
            }
            for mode, count in (("user", 5), ("kernel", kernel))
        }
        cell = {"scenario": "s", "backend": "exact", "axes": {}, "status": "ok", "profile": "lib/version.h"}
        (folder / cross.cell_files.FILE).write_text(json.dumps(cell | {"metrics": metrics}))
    assert not cross.same_counts("cell", sides)
    assert "instructions.kernel: [100] from Nix, [101] from Guix" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "message"), [("wolfssl-plan", "did you mean 'wolfssl-plain'"), ("tls-stream", "name a scenario")]
)
def test_a_bad_name_is_refused_before_anything_is_built(name, message):
    with pytest.raises(InputError, match=message):
        cross.check(["dbus-1.16", name])
