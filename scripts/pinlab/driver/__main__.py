"""`python3 -m pinlab.driver STEP PLAN OPTIONS [PASS...] OUT`: how a derivation runs a cell. OPTIONS is JSON.

The step `cell` runs it whole. `pass` runs one seed, `second` adds a second pass to such an output if it needs one,
and `join` makes the cell from the outputs of those. `spare` is as `pass`, but gives an empty folder if the passes
before it make it needless.
"""

import gc
import json
import sys
from pathlib import Path

from pinlab.backends import checksums
from pinlab.backends.plan import Plan
from pinlab.driver import failure_artifacts, script, second_pass, spare_seed, stored_passes
from pinlab.driver.cell import FILE, CellRun
from pinlab.errors import LabError

_FIRST_ONLY = "without-second-passes"


def main(step: str, plan_file: str, options_text: str, *folders: str) -> str | None:
    plan, options = Plan.load(Path(plan_file)), json.loads(options_text)
    *passes, out = map(Path, folders)
    if (first_only := options.get("first_only")) and not Path(first_only, second_pass.WANTED).exists():
        stored_passes.copy_artefacts(Path(first_only), out)  # No seed has had a second pass.
        (out / _FIRST_ONLY).symlink_to(first_only)
        return None
    run = CellRun(plan, options["size"], options["settings"], out)
    before = [stored_passes.load(folder) for folder in passes if any(folder.iterdir())]
    if (passes and not before) or (step == "spare" and spare_seed.is_needless(plan, before)):
        out.mkdir()
        return None
    if step in ("second", "join"):
        run.passes = before
        if options.get("second_pass") is False and any(
            second_pass.is_wanted(plan, one) for one in run.passes
        ):
            out.mkdir()
            (out / second_pass.WANTED).touch()
            return None
        stored_passes.copy_artefacts(passes[0], out)
        if step == "second":
            run.passes = [run.with_second_pass(run.passes[0], Path(options["snapshot"]))]
    else:
        script.check(plan.directory / script.FILE, plan.scenario.nodes)
        run.run_until_failure(options["seeds"])
    if step in ("pass", "spare", "second") and not run.error:
        stored_passes.save(run.passes[0], out)
    elif error := run.finish().error:
        failure_artifacts.print_folder(out)
        return error
    else:
        checksums.record(out / FILE)
        if first_only:
            (out / _FIRST_ONLY).symlink_to(first_only)
    return None


# Passes and profiles are many objects and no garbage, which the collector would scan again and again.
gc.set_threshold(200_000)
try:
    failure = main(*sys.argv[1:])
except LabError as error:
    failure = str(error)
gc.freeze()
sys.exit(failure and f"error: {failure}")
