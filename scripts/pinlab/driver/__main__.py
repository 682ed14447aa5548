"""`python3 -m pinlab.driver PLAN OPTIONS OUT`: how a derivation runs a cell. OPTIONS is JSON."""

import json
import sys
from pathlib import Path

from pinlab.backends import checksums
from pinlab.backends.plan import Plan
from pinlab.driver import salvage, script
from pinlab.driver.cell import FILE, run_cell
from pinlab.errors import LabError


def main(plan_file: str, options_text: str, out: str) -> str | None:
    plan, options = Plan.load(Path(plan_file)), json.loads(options_text)
    script.check(plan.directory / script.FILE, plan.scenario.nodes)
    cell = run_cell(plan, options["size"], options["settings"], options["seeds"], Path(out))
    if cell.error:
        salvage.print_folder(Path(out))
    else:
        checksums.record(Path(out, FILE))
    return cell.error


try:
    failure = main(*sys.argv[1:])
except LabError as error:
    failure = str(error)
sys.exit(failure and f"error: {failure}")
