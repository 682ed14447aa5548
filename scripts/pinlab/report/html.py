"""One self-contained web page for one or more result folders."""

import base64
import dataclasses
import hashlib
import json
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from pinlab.errors import InputError, LabError, unknown
from pinlab.report import remembered, wording
from pinlab.report.gate import GateOutcome
from pinlab.report.remembered import Body
from pinlab.report.runs import Runs
from pinlab.results import store
from pinlab.results.model import Cell
from pinlab.results.selection import by_experiment, select, spell

_ASSETS = Path(__file__).parent / "assets"
# The matrix tells the flame graphs its baseline, so they come before it.
_SCRIPTS = ("dom.js", "flame.js", "matrix.js", "plots.js")


def write_report(folders: list[Path], target: Path, gate: GateOutcome | None = None) -> Path:
    return write_page(Runs([select(folder) for folder in folders]), target, {}, gate)


def write_run_report(folder: Path) -> Path:
    """For a result that this command has just made, and whose cells an earlier one may have had too."""
    runs = Runs([selection := select(folder)])
    body = remembered.body(folder, selection.results, lambda: _body(runs, folder, {}, None))
    return _write_around(body, runs, folder / "report.html", None)


def write_page(
    runs: Runs, target: Path, baseline: Mapping[str, str], gate: GateOutcome | None = None
) -> Path:
    _check_baseline(runs.cells, baseline)
    return _write_around(_body(runs, target.parent, baseline, gate), runs, target, gate)


def _body(runs: Runs, folder: Path, baseline: Mapping[str, str], gate: GateOutcome | None) -> Body:
    from pinlab.report import section  # Slow to import, and a warm run does without.

    groups = by_experiment(runs.cells)
    sections = [section.build(runs, cells, baseline, len(groups), folder) for cells in groups]
    return Body(
        _render("sections.html", gate=gate, sections=sections, problems=list(runs.problems)),
        any(each.figures or each.probes or each.time_spent or each.memory.figures for each in sections),
    )


def _write_around(body: Body, runs: Runs, target: Path, gate: GateOutcome | None) -> Path:
    scenarios = ", ".join(dict.fromkeys(cell.scenario for cell in runs.cells)) or "no cells"
    write(
        "page.html",
        target,
        plots=body.has_plots,
        title=gate.headline if gate else scenarios,
        size=wording.plural(len(runs.cells), "cell"),
        gate=gate,
        body=Markup(body.html),
        runs=[
            (label, each.results, wording.repeat_command(each.results))
            for label, each in zip(runs.labels, runs.selections, strict=True)
        ],
    )
    return target


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: wording.printable(value) if type(value) is str else value,
    )
    environment.filters["data"] = _embedded
    return environment


def _render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(**values)


def write(template: str, target: Path, *, plots: bool, **values: object) -> None:
    script = "\n".join((_ASSETS / name).read_text("utf-8") for name in _SCRIPTS).encode()
    library = _plotly() if plots else b""
    body = _render(
        template,
        **values,
        style=Markup((_ASSETS / "page.css").read_text("utf-8")),
        script_hashes=[
            base64.b64encode(hashlib.sha256(each).digest()).decode() for each in (script, library)
        ],
    )
    # The library is megabytes long, so it comes last, and as text that plots.js runs when it is needed.
    scripts = b'<script>%b</script>\n<script type="text/plain" id="plotly">%b</script>\n' % (script, library)
    store.write_output(target, body.encode(errors="replace") + scripts)


def _check_baseline(cells: list[Cell], baseline: Mapping[str, str]) -> None:
    for axis, value in baseline.items():
        values = {cell.axes[axis] for cell in cells if axis in cell.axes}
        if not values:
            raise InputError("--baseline: " + unknown("axis", axis, {a for cell in cells for a in cell.axes}))
        if value not in values:
            raise InputError("--baseline: " + unknown(f"value of {axis}", value, values))
    if baseline and not any(baseline.items() <= cell.axes.items() for cell in cells):
        raise InputError(f"--baseline: no cell has {spell(baseline)}")


def _embedded(value: Any) -> Markup:
    """JSON for a script element. Without `<`, nothing in it can end that element."""
    document = vars(value) if dataclasses.is_dataclass(value) else value
    return Markup(json.dumps(document, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"))


def _plotly() -> bytes:
    """The browser library that Debian's python3-plotly has."""
    if not (path := Path(sys.prefix, "share/python3-plotly/plotly.js")).is_file():
        raise LabError("plotly.js is missing; start pinlab through `lab`, which brings python3-plotly")
    # A browser checks the script's hash after it has normalised line ends.
    return path.read_bytes().replace(b"\r\n", b"\n")
