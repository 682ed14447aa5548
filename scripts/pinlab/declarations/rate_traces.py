"""Reads a CSV file of time and rate, as recorders and spreadsheets write it."""

import codecs
import csv
import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from pinlab.declarations import units
from pinlab.errors import InputError

MAX_BYTES = 8 << 20
MAX_ROWS = 100_000
_EXAMPLE = "time (s),rate (Mbit/s)"
_TIME_HEADING = re.compile(r"(?i)(elapsed[ _-]*)?(time(stamp)?|t|seconds|offset)(?![a-z])")
_RATE_HEADING = re.compile(r"(?i)(bit[ _-]?)?(rate|bandwidth|throughput|capacity)(?![a-z])")
_CELL = re.compile(r"\+?([0-9.,][0-9.,' ]*?)([eE][+-]?[0-9]{1,2})?\s*([^\W\d_][^\s\d]*)?")
# A spreadsheet's errors, such as #N/A, #DIV/0! and ###, are bad values and no comments.
_COMMENT = re.compile(r"#(?![A-Z/0#]+[!?]?$)")
_GROUPED = r"[1-9][0-9]{0,2}(%s[0-9]{3})+"

type _Row = tuple[int, list[str]]


class _Column(NamedTuple):
    what: str
    position: int
    unit: str


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"a trace may have at most {MAX_BYTES >> 20} MiB; average it over longer steps")
        data = path.read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read this trace: {error.strerror}") from None
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def _column(what: str, pattern: re.Pattern[str], headings: list[str]) -> list[_Column]:
    return [
        _Column(what, position, re.sub(r"^in[ _]", "", heading[found.end() :].strip(" _-/()[]")))
        for position, heading in enumerate(headings)
        if (found := pattern.match(heading))
    ]


def _table(text: str) -> tuple[_Column, _Column, list[_Row], str]:
    """The two columns, the rows of data and the separator. The heading row shows which separator is meant."""
    lines = unicodedata.normalize("NFKC", text).splitlines()
    splittings = {}
    for separator in ";\t,|":
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        splittings[separator] = rows = [(line, row) for line, row in rows if any(row)]
        found = None
        for index, (line, row) in enumerate(rows):
            if any(map(_CELL.fullmatch, row)) and found:
                break
            headings = [cell.lstrip("# ") for cell in row]
            times, rates = _column("time", _TIME_HEADING, headings), _column("rate", _RATE_HEADING, headings)
            if times and rates:
                if len(times) > 1 or len(rates) > 1:
                    raise ValueError(f"line {line}: several columns could be the time or the rate; keep one")
                found = times[0], rates[0], rows[index:]
        if found:
            time, rate, (heading, *data) = found
            data = [row for row in data if not _COMMENT.match(row[1][0]) and row[1] != heading[1]]
            for line, row in data:
                if any(row[len(heading[1]) :]):
                    raise ValueError(
                        f"line {line} has more fields than the heading; "
                        "with decimal commas, separate the fields by semicolons"
                    )
            return time, rate, data, separator
    # Without a heading, every value must carry its unit.
    for separator, rows in splittings.items():
        data = [(line, row) for line, row in rows if not _COMMENT.match(row[0])]
        if data and all(len(row) == 2 for _, row in data):
            return _Column("time", 0, ""), _Column("rate", 1, ""), data, separator
    raise ValueError(f"found no columns of time and rate; start the file with '{_EXAMPLE}'")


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


def _parse(text: str) -> list[tuple[int, int]]:
    time, rate, rows, separator = _table(text)
    if not 0 < len(rows) <= MAX_ROWS:
        raise ValueError(f"a trace needs 1 to {MAX_ROWS} rows, and this has {len(rows)}")
    cells: dict[tuple[int, _Column], re.Match[str]] = {}
    for line, row in rows:
        for column in (time, rate):
            cell = row[column.position] if column.position < len(row) else ""
            if not (found := _CELL.fullmatch(cell)):
                raise ValueError(f"line {line}: the {column.what} must be a number from 0 up, not '{cell}'")
            cells[line, column] = found
    mark = _decimal_mark([(line, found[1]) for (line, _), found in cells.items()], separator)

    def value(line: int, column: _Column, parse: Callable[[str], int]) -> int:
        digits, exponent, unit = cells[line, column].groups("")
        number = Decimal(f"{_reading(digits, mark)}{exponent}")
        if number and not (unit or column.unit):
            raise ValueError(f"line {line}: the {column.what} has no unit; use the heading '{_EXAMPLE}'")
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


def read(path: Path) -> list[tuple[int, int]]:
    """Microseconds since the first row, each with a rate in bit/s."""
    try:
        return _parse(_text(path))
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
