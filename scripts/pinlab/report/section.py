"""Everything that a report shows of one scenario on one back end."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from pinlab.analysis import growth
from pinlab.analysis.compare import CellComparison
from pinlab.analysis.parts import WHOLE
from pinlab.report import (
    baselines,
    findings,
    flames,
    matrix,
    plots,
    probes,
    published,
    records,
    study,
    topology,
    wording,
)
from pinlab.report.figure import Figure
from pinlab.report.reasons import Reasons
from pinlab.report.runs import Runs
from pinlab.report.table import Block, Table
from pinlab.results import metrics
from pinlab.results.model import Cell
from pinlab.results.presentation import Finding, Plot, Published
from pinlab.results.selection import short_name, varying_axes

# What keeps a page of a large matrix quick to make and to open. Its sections share these.
_DETAILED_CELLS = 32
_VERDICTS = 20_000
_MOST_FUNCTIONS = 100
_MOST_REASONS = 15
_MOST_PROBE_FIGURES = 60


@dataclass
class FunctionDiff:
    title: str
    summary: str
    table: Table
    reasons: list[Block]
    listings: list[tuple[str, Table]]


@dataclass
class Section:
    title: str
    description: str
    caveats: list[str]
    answers: list[study.Answer]
    findings: list[findings.Finding]
    matrix: dict[str, Any]
    figures: list[Figure]
    probes: list[Figure]
    published: list[tuple[Published, Table]]
    diffs: list[FunctionDiff]
    flames: list[flames.Flame]
    diagrams: list[topology.Diagram]
    shared_provenance: dict[str, str]
    records: list[records.Record]
    omissions: list[str]


def build(
    runs: Runs, cells: list[Cell], preferred: Mapping[str, str], sections: int, folder: Path
) -> Section:
    axes = varying_axes(cells)
    offered = baselines.offer(runs, cells, preferred, _VERDICTS // sections)
    comparisons = offered[0].comparisons if offered and not offered[0].is_size else []
    ranked = findings.ranked(comparisons, metrics.headline(cells))
    detailed = _most_telling(cells, ranked, max(8, _DETAILED_CELLS // sections))
    shown = {id(cell) for cell in detailed}
    for each in ranked:
        if id(each.new) in shown and runs.profile(each.base) and runs.profile(each.new):
            each.explain(runs, runs)

    declared = _declared(runs, cells, "plots", Plot)
    drawn = [f for name, p in declared.items() for f in plots.draw(runs, p.title or name, p, cells, detailed)]
    if not drawn:
        drawn = [
            f for name, p in plots.usual(cells).items() for f in plots.draw(runs, name, p, cells, detailed)
        ]
    probed = list(probes.draw(runs, detailed, axes))
    omissions = []
    if len(detailed) < len(cells) and any(c.profile or c.traces or c.series for c in cells):
        omissions.append(
            f"Profiles, traces and series are shown for {len(detailed)} of {len(cells)} cells, those that "
            "changed most. `lab report DIR:AXIS=VALUE` shows others."
        )
    if len(probed) > _MOST_PROBE_FIGURES:
        omissions.append(
            f"{_MOST_PROBE_FIGURES} of {len(probed)} bpftrace maps are drawn; the artefacts hold all."
        )
    shared, cell_records = records.collect(runs, cells, folder)
    return Section(
        title=wording.experiment(cells),
        description=str(cells[0].presentation.get("description") or ""),
        caveats=wording.caveats(cells),
        answers=study.answers(runs, _declared(runs, cells, "findings", Finding).values(), cells),
        findings=findings.find(runs, cells, ranked, growth.find(cells, runs.totals)),
        matrix=matrix.build(cells, offered),
        figures=drawn,
        probes=probed[:_MOST_PROBE_FIGURES],
        published=[
            (each, table)
            for each in _declared(runs, cells, "published", Published).values()
            if (table := published.beside(each, cells))
        ],
        diffs=[diff for each in ranked for diff in _function_diffs(each, axes)],
        flames=list(
            flames.draw(
                runs, detailed, {id(each.new): each.base for each in comparisons if not each.mismatch}, axes
            )
        ),
        diagrams=list(islice(_diagrams(runs, cells, axes), 4)),
        shared_provenance=shared,
        records=cell_records,
        omissions=omissions,
    )


def _most_telling(cells: list[Cell], ranked: list[CellComparison], count: int) -> list[Cell]:
    by_interest = [*(cell for each in ranked for cell in (each.base, each.new)), *cells]
    chosen = set(islice(dict.fromkeys(map(id, by_interest)), count))
    return [cell for cell in cells if id(cell) in chosen]


def _declared[T: BaseModel](runs: Runs, cells: list[Cell], key: str, model: type[T]) -> dict[str, T]:
    tables: dict[str, object] = {}
    for cell in cells:
        if isinstance(found := cell.presentation.get(key), dict):
            tables |= found
    valid = {}
    for name, table in tables.items():
        try:
            valid[name] = model.model_validate(table)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join([key, name, *map(str, first["loc"])])
            runs.complain(f"{cells[0].scenario}: {place} cannot be shown: {first['msg']}")
    return valid


def _function_diffs(comparison: CellComparison, axes: list[str]) -> Iterator[FunctionDiff]:
    """For the whole cell, then for each other part of it that a changed headline metric counts."""
    if not comparison.explanation:
        return
    changed = [name for name, _ in findings.changes_in(comparison, metrics.headline([comparison.new]))]
    counted = filter(None, map(comparison.explanation.part_of, changed))
    title = f"{short_name(comparison.new, axes)} against {short_name(comparison.base, axes)}"
    for part in dict.fromkeys([WHOLE, *(part for part in counted if any(part[:3]))]):
        changes = comparison.explanation.diff([part]).changes
        summary = f"{wording.plural(len(changes), 'function')} changed"
        summary += " (spread unknown)" if changes and changes[0].spread is None else ""
        if len(changes) > _MOST_FUNCTIONS:
            summary += f"; the largest {_MOST_FUNCTIONS} are here, and `lab compare --json` lists all"
        reasons = Reasons(comparison, [part], changes, in_depth=part == WHOLE)
        summary += " in instructions" * bool(reasons.cycles)
        yield FunctionDiff(
            title if part == WHOLE else f"{title}, in {part}",
            summary,
            reasons.function_table(_MOST_FUNCTIONS),
            reasons.blocks(_MOST_REASONS),
            [*reasons.listings()],
        )


def _diagrams(runs: Runs, cells: list[Cell], axes: list[str]) -> Iterator[topology.Diagram]:
    first_with = {repr(cell.presentation.get("topology")): cell for cell in reversed(cells)}
    for cell in reversed(first_with.values()):
        caption = f"As in {short_name(cell, axes)}" if len(first_with) > 1 else ""
        try:
            if diagram := topology.lay_out(cell.presentation.get("topology") or {}, caption):
                yield diagram
        except (AttributeError, TypeError):
            runs.complain(f"{cell.scenario}: the topology is not made of nodes and links")
