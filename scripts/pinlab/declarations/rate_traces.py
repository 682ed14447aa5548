"""Reads a link's trace: a table of time and rate as recorders and spreadsheets write it, or Mahimahi's."""

import csv
import json
import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from pinlab.declarations import mahimahi, units
from pinlab.errors import InputError

MAX_BYTES = 64 << 20
MAX_ROWS = 100_000
_TIME_HEADING = re.compile(r"(?i)(elapsed[ _-]*)?(time(stamp)?|t|seconds|offset)(?![a-z])")
_RATE_HEADING = re.compile(r"(?i)(bit[ _-]?)?(rate|bandwidth|throughput|capacity)(?![a-z])")
_CELL = re.compile(r"\+?([0-9.,][0-9.,' ]*?)([eE][+-]?[0-9]{1,2})?\s*([^\W\d_][^\s\d]*)?")
# A spreadsheet's errors, such as #N/A, #DIV/0! and ###, are bad values and no comments.
_COMMENT = re.compile(r"#(?![A-Z/0#]+[!?]?$)")
_DATA = re.compile(r"(?=[^#]*[0-9]).*[\t;|, ]")
_NOT_UTF_8 = "\N{REPLACEMENT CHARACTER}"
_GROUPED = r"[1-9][0-9]{0,2}(%s[0-9]{3})+"

type _Row = tuple[int, list[str]]


class _Column(NamedTuple):
    what: str
    position: int
    unit: str


class Trace(NamedTuple):
    steps: list[tuple[int, int]]
    """Microseconds since the first, each with a rate in bit/s."""
    period: int = 0
    """After which the format itself starts again, if it does."""


def _text(path: Path) -> str:
    """Bytes that are no Unicode do no harm in a title or another column."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"a trace may have at most {MAX_BYTES >> 20} MiB; keep a shorter part of it")
        data = path.read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read this trace: {error.strerror}") from None
    if "\0" in (text := data.decode(json.detect_encoding(data), errors="replace")):
        raise ValueError("this is no text; unpack it, or save it as CSV in UTF-8")
    return "\n".join(unicodedata.normalize("NFKC", text).splitlines())


def _rows(text: str) -> tuple[list[_Row], str]:
    """With their separator: of a tab, a semicolon, a bar and a comma, the first that the last row has, or a blank."""
    # A unit in brackets stays with its heading.
    lines = [line.strip(" ") for line in re.sub(r" +(?=[(\[])", "", text).split("\n")]
    last = next(filter(_DATA.match, reversed(lines)), lines[0])
    separator = next((one for one in "\t;|," if one in re.sub(r'"[^"]*"', "", last.strip())), " ")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    return [(line, row) for line, row in rows if any(row)], separator


def _column(what: str, pattern: re.Pattern[str], headings: list[str]) -> list[_Column]:
    return [
        _Column(what, position, re.sub(r"^in[ _]", "", heading[found.end() :].strip(" _-/()[]")))
        for position, heading in enumerate(headings)
        if (found := pattern.match(heading))
    ]


def _heading(rows: list[_Row]) -> tuple[_Column, _Column, _Row] | None:
    """The last one before the numbers begin."""
    found = None
    for line, row in rows:
        if found and any(map(_CELL.fullmatch, row)):
            break
        headings = [cell.lstrip("# ") for cell in row[row[0] == "#" :]]
        times, rates = _column("time", _TIME_HEADING, headings), _column("rate", _RATE_HEADING, headings)
        if times and rates:
            if len(times) > 1 or len(rates) > 1:
                raise ValueError(f"line {line}: several columns could be the time or the rate; keep one")
            found = times[0], rates[0], (line, row[row[0] == "#" :])
    return found


def _table(rows: list[_Row]) -> tuple[_Column, _Column, list[_Row]]:
    """The two columns, and the rows of data."""
    time, rate, (start, heading) = _heading(rows) or (_Column("time", 0, ""), _Column("rate", 1, ""), (0, []))
    data = [
        (line, row) for line, row in rows if line > start and row != heading and not _COMMENT.match(row[0])
    ]
    if not heading and not (data and all(len(row) > 1 and not any(row[2:]) for _, row in data)):
        raise ValueError(
            "found no columns of time and rate; give it just those two, or a heading that names every column, "
            "such as 'time (s)' and 'rate (Mbit/s)' for these, with the separator that the last row has"
        )
    for line, row in data:
        if heading and any(row[len(heading) :]):
            raise ValueError(
                f"line {line} has more fields than the heading; "
                "with decimal commas, separate the fields by semicolons"
            )
    return time, rate, data


def _reading(digits: str, mark: str) -> str | None:
    """The number in plain digits if `mark` is its decimal mark, or None if it cannot be."""
    whole, _, fraction = digits.partition(mark)
    grouped = re.fullmatch(_GROUPED % f"[' {',' if mark == '.' else '.'}]", whole)
    if (grouped or re.fullmatch("[0-9]*", whole)) and re.fullmatch("[0-9]*", fraction) and whole + fraction:
        return f"{re.sub('[^0-9]', '', whole) or 0}.{fraction or 0}"
    return None


def _decimal_mark(numbers: list[tuple[int, str]], separator: str) -> str:
    """One mark must fit the whole file. `1,500` alone could be either."""
    marks = [".", ","]
    for line, digits in numbers:
        if not (marks := [mark for mark in marks if _reading(digits, mark)]):
            raise ValueError(
                f"line {line}: '{digits}' is no number, or has another decimal mark than those above"
            )
    if len(marks) > 1:
        for line, digits in numbers:
            if "," in digits or ("." in digits and separator == ";"):
                raise ValueError(
                    f"line {line}: '{digits}' could have a decimal mark or a thousands separator; "
                    "write it without the separator, or with one more decimal"
                )
    return marks[0]


def _with_unit(column: _Column, declared: str, parse: Callable[[str], int]) -> _Column:
    if declared and column.unit and parse(f"1 {declared}") != parse(f"1 {column.unit}"):
        raise ValueError(
            f"its heading gives the {column.what} in {column.unit}, and trace_units in {declared}; remove one"
        )
    return column._replace(unit=column.unit or declared)


def _parse(text: str, time_unit: str, rate_unit: str) -> list[tuple[int, int]]:
    rows, separator = _rows(text)
    time, rate, rows = _table(rows)
    time, rate = (
        _with_unit(time, time_unit, units.microseconds),
        _with_unit(rate, rate_unit, units.bits_per_second),
    )
    if not 0 < len(rows) <= MAX_ROWS:
        raise ValueError(f"a trace needs 1 to {MAX_ROWS} rows, and this has {len(rows)}")
    cells: dict[tuple[int, _Column], re.Match[str]] = {}
    for line, row in rows:
        for column in (time, rate):
            cell = row[column.position] if column.position < len(row) else ""
            if not (found := _CELL.fullmatch(cell)):
                raise ValueError(f"line {line}: the {column.what} must be a number from 0 up, not '{cell}'")
            if separator == "," and " " in found[1]:
                raise ValueError(f"line {line}: commas or blanks could separate its fields; use semicolons")
            cells[line, column] = found
    mark = _decimal_mark([(line, found[1]) for (line, _), found in cells.items()], separator)

    def value(line: int, column: _Column, parse: Callable[[str], int]) -> int:
        digits, exponent, unit = cells[line, column].groups("")
        number = Decimal(f"{_reading(digits, mark)}{exponent}")
        if number and not (unit or column.unit):
            raise ValueError(
                f"line {line}: the {column.what} has no unit; declare both beside `trace`, "
                'as in trace_units = { time = "s", rate = "Mbit/s" }'
            )
        try:
            return parse(f"{number:f} {unit or column.unit}")
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None

    steps: list[tuple[int, int]] = []
    for line, _ in rows:
        steps.append((value(line, time, units.microseconds), value(line, rate, units.link_rate)))
        if len(steps) > 1 and steps[-1][0] <= steps[-2][0]:
            raise ValueError(f"line {line}: the time must be later than that of the row above")
    return [(moment - steps[0][0], bits) for moment, bits in steps]


def read(path: Path, time_unit: str = "", rate_unit: str = "") -> Trace:
    """The units are those of a table that gives none."""
    try:
        if not mahimahi.looks_like(text := _text(path)):
            return Trace(_parse(text, time_unit, rate_unit))
        if time_unit or rate_unit:
            raise ValueError("it has one column, as Mahimahi's traces do; remove trace_units if it is one")
        return Trace(*mahimahi.parse(text))
    except (ValueError, csv.Error) as error:
        cause = "; that is no UTF-8, so save the file as CSV in UTF-8" * (_NOT_UTF_8 in str(error))
        raise InputError(f"{path}: {error}{cause}") from None
