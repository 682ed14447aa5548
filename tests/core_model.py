"""Builds the counter's core model for this machine, and runs it on streams. Needs gcc and the decoder's library."""

import subprocess
from pathlib import Path

from pinlab.backends.exact.protocol import COSTS, CYCLE

COUNTER = Path(__file__).parents[1] / "modules/programs/counter"
TOOLS = Path(__file__).parent / "bench/core_model"
BUILDABLE = Path("/usr/include/Zydis").exists()
BUILDABLE_FOR_ARM = Path("/usr/include/capstone").exists()


def settings(architecture):
    return dict(
        line.split(" = ") for line in (COUNTER / architecture / "settings.mk").read_text().splitlines()
    )


def build(tool, folder, architecture="x86_64"):
    processor = settings(architecture)["PROCESSOR"]
    sources = [TOOLS / f"{tool}.c", COUNTER / architecture / "decoding.c"]
    sources += sorted(COUNTER.glob("model/*.c")) if tool == "replay" else []
    flags = ["-O2", "-flto", "-Wall", "-Wextra", "-Werror", f"-I{COUNTER}", f'-DPROCESSOR="{processor}.h"']
    subprocess.run(
        ["gcc", *flags, "-o", folder / tool, *sources, settings(architecture)["DECODER"]], check=True
    )
    return folder / tool


def replay(program, lines, seed=1):
    """Each report's costs by name, with the clock as `cycles`."""
    text = "".join(f"{line}\n" for line in lines)
    done = subprocess.run([program, str(seed)], input=text, text=True, capture_output=True, check=False)
    assert not done.returncode, done.stderr
    return [
        {
            name: int(figure) / CYCLE if name.startswith("cycles") else int(figure)
            for name, figure in zip(("cycles", *COSTS), line.split(), strict=True)
        }
        for line in done.stdout.splitlines()
    ]
