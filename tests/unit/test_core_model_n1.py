"""The Neoverse N1 and its decoder, on loops whose cost follows from the figures in cycles.org."""

import subprocess

import pytest

import core_model
import guests
from pinlab.results.profile import CAUSES

pytestmark = pytest.mark.skipif(not core_model.BUILDABLE_FOR_ARM, reason="needs gcc and libcapstone-dev")

TURNS, DATA = 2000, 0x10000000


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    replay = core_model.build("replay", folder, "aarch64")

    def loop(body, offsets):
        source = f".arch armv8-a+crypto\ntop: {body}; subs x15, x15, 1; b.ne top\n"
        subprocess.run(
            [guests.tool("as", "aarch64"), "-o", "code.o"], input=source.encode(), cwd=folder, check=True
        )
        copying = [guests.tool("objcopy", "aarch64"), "-Obinary", "-j.text", "code.o", "code"]
        subprocess.run(copying, cwd=folder, check=True)
        runs = [" ".join(["run 0", *(f"{DATA + offset:x}" for offset in offsets)])] * TURNS
        block = f"block 400000 1 {(folder / 'code').read_bytes().hex()}"
        return core_model.replay(replay, [block, *runs, "report", *runs])[1]

    return loop


def each(template, count=4):
    return ";".join(template.format(index) for index in range(1, count + 1))


@pytest.mark.parametrize(
    ("body", "offsets", "cycles", "cause"),
    [
        ("nop;" * 38, (), 10, "execution"),
        (each("add x{0}, x{0}, x0", 11), (), 4, "execution"),
        ("aese v0.16b, v1.16b; aesmc v0.16b, v0.16b;" * 4, (), 8, "chains"),
        (each("aese v{}.16b, v0.16b", 8), (), 8, "units"),
        ("mul x0, x0, x0;" * 3, (), 12, "chains"),
        (each("mul x{}, x0, x0"), (), 12, "units"),
        ("udiv x0, x0, x1", (), 20, "division"),
        # What keeps a part of its result waits for it, and what does not ends the chain.
        ("fsqrt d0, d0; fmla v0.2d, v1.2d, v1.2d", (), 21, "division"),
        ("mul w0, w0, w0;" * 2 + "movk w0, 1", (), 5, "chains"),
        ("mul w0, w0, w0;" * 2 + "mov w0, 1", (), 2, "execution"),
        ("cmp x0, x1; csel x0, x2, x3, eq;" * 3, (), 6, "chains"),
        ("mul xzr, x0, x0; add x0, xzr, x1", (), 3, "units"),
        ("ldr x0, [x0]", [0], 4, "chains"),
        ("ldp x1, x0, [x0]", [0], 4, "chains"),
        ("ld1 {v0.2d-v3.2d}, [x0]; fmov x0, d3", [56], 9, "chains"),
        # A base advances in a cycle, whenever the data comes.
        ("ldr x1, [x0], 8;" * 4, [0, 8, 16, 24], 4, "chains"),
        ("str x0, [x1]; ldr x0, [x1]", [0, 0], 5, "chains"),
        ("isb;" * 10, (), 114, "serializing"),
    ],
)
def test_a_loop_takes_as_long_as_its_chain_or_its_busiest_unit(loop, body, offsets, cycles, cause):
    found = loop(body, offsets)
    assert found["cycles"] / TURNS == pytest.approx(cycles, rel=0.03)
    assert max(CAUSES, key=found.get) == f"cycles.{cause}"
