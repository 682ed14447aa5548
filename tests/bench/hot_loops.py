"""Sets the core model beside llvm-mca on the hottest loops of the lab's subjects, and times the model by itself.

scripts/dev python3 tests/bench/hot_loops.py zen3|n1 FOLDER

Streams are recorded into FOLDER unless it holds some. Needs what model_table.py needs.
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median, quantiles

sys.path.insert(0, str(Path(__file__).parents[1]))

import model_table

import core_model
from lab_cli import lab

LOOPS, MOST_BLOCKS, LEAST_TURNS, TURNS = 200, 12, 20, 300
WOLFSSL = {"x86_64": "wolfssl-intelasm", "aarch64": "wolfssl-armasm"}
RUNS = (
    "tls-throughput",
    "tls-handshake --with client=gnutls --with server={wolfssl},openssl",
)
DATA = 0x10000010
# llvm-mca cannot follow these, or has only a placeholder for them.
BEYOND_MCA = {
    "x86_64": r"call|ret|rep|lock|sys|endbr|pause|rdtsc|cli|sti|pushf|popf|stac|clac|[lms]fence",
    "aarch64": r"blr?\s|e?ret|svc|isb|d[ms]b|dc\s|tlbi|cas|swp|(ld|st)(add|clr|eor|set)|stl?x",
}


def record(arch, folder):
    for index, arguments in enumerate(RUNS):
        options = ("--arch", arch, "--fresh", "--seeds", 1, "--trace", "none", "--out", folder / str(index))
        words = arguments.format(wolfssl=WOLFSSL[arch]).split()
        lab("run", *words, *options, env={"PINLAB_RECORD_MODEL": folder.resolve()})


def loops_in(stream):
    """The turns of each path that leads back to its start. A block is its definition and its number of addresses."""
    blocks, widths, path, turns = [], {}, [], Counter()
    with stream.open() as lines:
        for line in lines:
            if line.startswith("run"):
                number = line.split(maxsplit=2)[1]
                if number in path:
                    turn = path[path.index(number) :]
                    start = turn.index(min(turn))
                    turns[(*turn[start:], *turn[:start])] += 1
                    path.clear()
                elif number not in widths:
                    widths[number] = line.count(" ") - 1
                path.append(number)
                del path[:-MOST_BLOCKS]
            elif line.startswith("block"):
                blocks.append(line.strip())
    return {
        tuple((blocks[int(number, 16)], widths[number]) for number in turn): count
        for turn, count in turns.items()
        if count >= LEAST_TURNS
    }


def code_of(loop):
    return bytes.fromhex("".join(definition.split()[3] for definition, _ in loop))


def hottest(processor, streams):
    """By the instructions run in them. Of the paths that share a block, only the hottest counts."""
    turns, loops = Counter(), {}
    for stream in streams:
        for loop, count in loops_in(stream).items():
            turns[code_of(loop)] += count
            loops[code_of(loop)] = loop
    listings = dict(zip(loops, model_table.disassembled(processor, loops), strict=True))
    chosen, used, beyond = [], set(), re.compile(BEYOND_MCA[processor["architecture"]])
    for code in sorted(loops, key=lambda code: -turns[code] * len(listings[code])):
        blocks = {code_of([block]) for block in loops[code]}
        if listings[code] and not any(map(beyond.match, listings[code])) and not blocks & used:
            chosen.append((loops[code], listings[code]))
            used |= blocks
    if len(chosen) < LOOPS:
        sys.exit(f"the streams hold only {len(chosen)} loops; record more")
    return chosen[:LOOPS]


def modelled(replay, loop):
    """As llvm-mca takes it: every access hits, and no load reads what was stored."""
    addresses = iter(range(DATA, DATA + (1 << 20), 32))
    turn = [
        " ".join([f"run {number:x}", *(f"{next(addresses):x}" for _ in range(width))])
        for number, (_, width) in enumerate(loop)
    ]
    lines = [*(definition for definition, _ in loop), *turn * TURNS, "report", *turn * TURNS]
    return core_model.replay(replay, lines)[1]["cycles"] / TURNS


def main(name, folder, scratch):
    processor = model_table.load(name)
    if not [*folder.glob("*.stream")]:
        record(processor["architecture"], folder)
    streams = sorted(folder.glob("*.stream"))
    replay, loops = (
        core_model.build("replay", scratch, processor["architecture"]),
        hottest(processor, streams),
    )
    reports, _ = model_table.analysed(
        processor, [listing for _, listing in loops], f"-iterations={TURNS}", "-all-views=0", "-summary-view"
    )
    ratios = [
        modelled(replay, loop) / (reports[index]["SummaryView"]["TotalCycles"] / TURNS)
        for index, (loop, _) in enumerate(loops)
    ]
    differences = [100 * abs(ratio - 1) for ratio in ratios]
    print(
        f"{len(loops)} loops of {median(len(listing) for _, listing in loops):.0f} instructions at the median: "
        f"the model differs from llvm-mca by {median(differences):.1f}% at the median, "
        f"and by {quantiles(differences, n=10)[-1]:.0f}% at the 90th percentile; median ratio {median(ratios):.3f}"
    )
    with max(streams, key=lambda stream: stream.stat().st_size).open() as longest:
        print("The model alone, on the longest stream: ", end="", flush=True)
        subprocess.run(
            [replay, "1", "5"], stdin=longest, stdout=subprocess.DEVNULL, stderr=sys.stdout, check=True
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        (kept := Path(sys.argv[2])).mkdir(parents=True, exist_ok=True)
        main(sys.argv[1], kept, Path(place))
