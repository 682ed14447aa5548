"""JUnit's XML, with a test case for each cell."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from pinlab.report import wording
from pinlab.results.model import Cell
from pinlab.results.selection import by_experiment, describe


class Case(NamedTuple):
    cell: Cell
    failed: bool
    text: str


def _add(parent: ElementTree.Element, tag: str, text: str = "", /, **names: str) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, {k: wording.printable(v) for k, v in names.items()})
    element.text = wording.printable(text)
    return element


def _counts(cases: Sequence[Case]) -> dict[str, str]:
    return {"tests": str(len(cases)), "failures": str(sum(case.failed for case in cases))}


def document(cases: Sequence[Case]) -> str:
    by_cell = {id(case.cell): case for case in cases}
    root = ElementTree.Element("testsuites", {"name": "pinlab", **_counts(cases)})
    for cells in by_experiment(case.cell for case in cases):
        group = [by_cell[id(cell)] for cell in cells]
        suite = _add(root, "testsuite", name=wording.experiment(cells), **_counts(group))
        for cell, failed, text in group:
            case = _add(suite, "testcase", classname=cell.scenario, name=describe(cell))
            if failed:
                _add(case, "failure", text, message=text.splitlines()[0])
            else:
                _add(case, "system-out", text)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
