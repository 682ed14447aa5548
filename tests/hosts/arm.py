"""Runs pinlab on an emulated ARM machine, from an empty cache to one measured command, and the same cell on this host.

scripts/dev python3 tests/hosts/arm.py [--keep FOLDER] [--arch GUEST]
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from hosts import arm_machine
from pinlab import paths
from pinlab.architectures import ARCHITECTURES, AXIS, FIRST
from pinlab.builders.nix import Nix
from pinlab.downloads.fetch import fetch
from pinlab.pins import lock
from pinlab.results.model import AD_HOC
from pinlab.toml_file import read_toml

COMMAND = ["gzip", "-k", "/usr/bin/dash"]
_HOST_SETS = ("host", "patchelf", "nix", "seed", "patching")


def _downloads_of_cell(guest, scratch):
    """The hashes of what an ARM host builds the cell from."""
    folder = paths.ROOT / "modules/measure"
    scenario = read_toml(folder / "scenario.toml") | {"directory": str(folder)}
    cell = {"scenario": AD_HOC, "backend": "exact", "axes": {} if guest == FIRST else {AXIS: guest}}
    lab = {"host": arm_machine.ARCH, "checked": True, "scenarios": {AD_HOC: scenario}}
    (request := scratch / "request.json").write_text(
        json.dumps({"lab": lab, "targets": [{"kind": "run", "of": cell}]})
    )
    evaluate = ["nix-instantiate", "--eval", "--strict", "--json", "--argstr", "request", str(request)]
    graph = Nix.find().run(
        [*evaluate, str(paths.ROOT / "modules/nix/graph.nix")], stdout=subprocess.PIPE, check=True
    )
    return {step["sha256"] for step in json.loads(graph.stdout)["steps"].values() if "sha256" in step}


def fill_mirror(mirror, guest):
    """With no more than that cell needs, so a run that fetches more fails."""
    wanted = _downloads_of_cell(guest, mirror.parent)
    files = [file for file in lock.files(lock.read_all().values()) if file.sha256 in wanted]
    files += arm_machine.pinned(*_HOST_SETS)
    for file, cached in zip(files, fetch(files), strict=True):
        if not (place := mirror / file.archive / file.path).exists():
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(cached, place)


def _metrics(result):
    [cell] = json.loads((result / "results.json").read_text())["cells"]
    return cell["metrics"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", choices=ARCHITECTURES, default=arm_machine.ARCH, help="the cell's guests")
    parser.add_argument("--keep", type=Path, help="keep the machine's disk there, and go on with it")
    options = parser.parse_args()
    measure = ["measure", "--arch", options.arch, "--seeds", "1", "--out"]
    with tempfile.TemporaryDirectory() as scratch:
        machine = arm_machine.Machine((options.keep or Path(scratch)).absolute())
        fill_mirror(machine.mirror, options.arch)
        here, there = machine.folder / "here", machine.share / "there"
        for result in (here, there):
            shutil.rmtree(result, ignore_errors=True)
        subprocess.run([paths.ROOT / "scripts/lab", *measure, here, "--", *COMMAND], check=True)
        machine.run(f"lab doctor; lab {shlex.join([*measure, 'there', '--', *COMMAND])}; cp -r there /share")
        ours, theirs = _metrics(here), _metrics(there)
    print(f"| Metric | {os.uname().machine} host | Emulated ARM host |")
    assert ours.keys() == theirs.keys(), f"only one host has {ours.keys() ^ theirs.keys()}"
    for name in sorted(ours):
        print(f"| {name} | {ours[name]['samples'][0]:,} | {theirs[name]['samples'][0]:,} |")
    return 0 if ours == theirs else 1


if __name__ == "__main__":
    sys.exit(main())
