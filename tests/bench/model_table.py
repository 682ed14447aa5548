"""Writes the core model's table of instructions from LLVM's scheduling model.

scripts/dev python3 tests/bench/model_table.py zen3|n1

Needs llvm-19 and gcc, with libzydis-dev for zen3 and version 5 of libcapstone-dev for n1.
"""

import json
import subprocess
import sys
import tempfile
import tomllib
from collections import defaultdict
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import core_model
from pinlab.backends.exact.protocol import CYCLE

LLVM = 19


@dataclass(frozen=True)
class Timing:
    micro_ops: int = 1
    latency: float = 1
    units: dict[str, float] = field(default_factory=dict)
    cost: float | None = None
    cause: str = "chains"
    drains: bool = False


def llvm(tool, processor, *options, text):
    command = [f"llvm-{tool}-{LLVM}", f"-mcpu={processor['cpu']}", *options]
    return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


def disassembled(processor, codes):
    """Each code's instructions, or none if LLVM does not know it."""
    apart, comment = processor["separator"], processor["comment"]
    separator = llvm("mc", processor, f"-triple={processor['architecture']}", "-show-encoding", text=apart)
    separator = separator[separator.index("[") : separator.index("]") + 1]
    text = "".join(f"[{','.join(map(hex, code))}]\n{separator}\n" for code in codes)
    command = [
        f"llvm-mc-{LLVM}",
        f"-triple={processor['architecture']}",
        f"-mcpu={processor['cpu']}",
        "-disassemble",
    ]
    listing = subprocess.run(command, input=text, text=True, capture_output=True, check=False).stdout
    found = [
        [
            line.partition(comment)[0].strip()
            for line in part.splitlines()
            if line.strip() not in ("", ".text")
        ]
        for part in listing.split(f"\t{apart}\n")[:-1]
    ]
    assert len(found) == len(codes)
    return found


def analysed(processor, regions, *options):
    """llvm-mca's report on each list of instructions, by its index."""
    text = "".join(
        f"# LLVM-MCA-BEGIN {index}\n" + "\n".join(lines) + "\n# LLVM-MCA-END\n"
        for index, lines in enumerate(regions)
    )
    options = (
        f"-mtriple={processor['architecture']}",
        "-json",
        "-skip-unsupported-instructions=any",
        *options,
    )
    report = json.loads(llvm("mca", processor, *options, text=text), strict=False)
    return {int(region["Name"]): region for region in report["CodeRegions"]}, report["TargetInfo"][
        "Resources"
    ]


def on_sets(pressure, sets):
    """LLVM spreads a use evenly over the units that could serve it. This peels those uses apart again."""
    families = []
    for units in map(set, sets.values()):
        joined = units.union(*(family for family in families if family & units))
        families = [family for family in families if not family & units] + [joined]
    time = defaultdict(float)
    for family in families:
        left = {unit: pressure[unit] for unit in family if pressure.get(unit)}
        while left:
            least = min(left.values())
            for name, units in sets.items():
                if left.keys() <= set(units):
                    time[name] += least * len(left) / len(units)
            left = {unit: use - least for unit, use in left.items() if use - least > 1e-3}
    return dict(time)


def from_llvm(processor, forms):
    # The separator itself is left to the corrections.
    forms = {form: code for form, code in forms.items() if form != processor["separator"]}
    listings = dict(zip(forms, disassembled(processor, forms.values()), strict=True))
    known = [form for form, lines in listings.items() if lines]
    regions, units = analysed(processor, [listings[form][-1:] for form in known], "-instruction-tables")
    # LLVM writes the number of a unit among its like as a byte.
    units = [name[:-1] + str(ord(name[-1])) if name[-2] == "." else name for name in units]
    timings = {}
    for index, region in regions.items():
        [row] = region["InstructionInfoView"]["InstructionList"]
        uses = region["ResourcePressureView"]["ResourcePressureInfo"]
        pressure = {
            units[use["ResourceIndex"]]: use["ResourceUsage"] for use in uses if not use["InstructionIndex"]
        }
        timings[known[index]] = Timing(
            row["NumMicroOpcodes"], row["Latency"], on_sets(pressure, processor["units"])
        )
    return timings


def draining(latency):
    return Timing(latency=latency, cause="serializing", drains=True)


def corrected(processor, form, timing):
    def matches(patterns):
        return any(fnmatchcase(form, pattern) for pattern in patterns)

    for correction in processor["corrections"]:
        if matches(correction["forms"]):
            figures = dict(correction["set"])
            if "drains" in figures:
                return draining(figures["drains"])
            units = (timing or Timing()).units | figures.pop("more_units", {})
            return replace(timing or Timing(), **{"units": units} | figures)
    if timing and timing.micro_ops == processor.get("placeholder"):
        return draining(timing.latency)
    return replace(timing, cause="division") if timing and matches(processor["divisions"]) else timing


def row(processor, form, timing):
    decoding = 1 / processor["decoders"] if "decoders" in processor else 0
    cost = max(timing.micro_ops / processor["width"], decoding) if timing.cost is None else timing.cost
    pressure = [round(timing.units.get(name, 0) * CYCLE) for name in processor["units"]]
    uses = [f"[{index}] = {time}" for index, time in enumerate(pressure) if time] or ["0"]
    figures = [timing.micro_ops, round(cost * CYCLE), round(timing.latency * CYCLE), timing.cause.upper()]
    return f'FORM("{form}", {", ".join(map(str, [*figures, int(timing.drains), *uses]))})\n'


def load(name):
    return tomllib.loads((core_model.TOOLS / f"{name}.toml").read_text())


def table(name):
    processor = load(name)
    with tempfile.TemporaryDirectory() as scratch:
        lister = core_model.build(
            f"forms_{processor['architecture']}", Path(scratch), processor["architecture"]
        )
        pairs = (line.split("\t") for line in subprocess.check_output([lister], text=True).splitlines())
        forms = {form: bytes.fromhex(code) for form, code in pairs}
    known = from_llvm(processor, forms)
    timings = {form: corrected(processor, form, known.get(form)) for form in sorted([*forms, "unknown"])}
    return (
        f"/* Generated by `tests/bench/model_table.py {name}` from LLVM {LLVM}'s {processor['cpu']}. */\n"
        f"/* Form, micro-ops, cost, latency, cause, whether it drains, and time on these units, in 1/{CYCLE} cycles:\n"
        + "".join(f" * [{index}] {name}\n" for index, name in enumerate(processor["units"]))
        + " */\n"
        + "".join(row(processor, form, timing) for form, timing in timings.items() if timing)
    )


if __name__ == "__main__":
    [chosen] = sys.argv[1:]
    (core_model.COUNTER / f"model/{chosen}.def").write_text(table(chosen))
