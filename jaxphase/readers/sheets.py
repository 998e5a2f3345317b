"""Small tables as people and spreadsheets save them: labels, events and player attributes."""

import csv
import dataclasses
import io
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from jaxphase.errors import InputError
from jaxphase.files import read_text
from jaxphase.readers.workbooks import sheet_texts
from jaxphase.taxonomy import slug

TITLE_LINES = 30
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:([,.])\d{3})(?:\1\d{3})*", re.ASCII)
_SPACED = re.compile(r"[+-]?[1-9]\d{0,2}(?:[ '\u2019\u00a0\u202f]\d{3})+(?:[.,]\d+)?", re.ASCII)
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,3}):([0-5]?\d(?:[.,]\d+)?)", re.ASCII)
_WHOLE_WITH_DECIMALS = re.compile(r"(\d+)[.,]0+")
_NO_VALUE = {"nan", "na", "n/a", "#n/a", "null", "none", "-"}
_TRUTH = dict.fromkeys(("1", "1_0", "true", "t", "yes", "y", "wahr", "vrai", "verdadero", "alive"), True)
_TRUTH |= dict.fromkeys(("success", "successful", "complete", "completed", "accurate", "won"), True)
_TRUTH |= dict.fromkeys(("0", "0_0", "false", "f", "no", "n", "falsch", "faux", "falso", "dead"), False)
_TRUTH |= dict.fromkeys(("fail", "failed", "failure", "unsuccessful", "incomplete", "inaccurate", "lost"), False)

HeaderTest = Callable[[set[str]], bool]
"""Whether a line with these column names is the header."""


def identifier(text: str) -> str:
    """An id as typed, but for the `.0` that programs add to whole numbers in a column with gaps."""
    return whole[1] if (whole := _WHOLE_WITH_DECIMALS.fullmatch(text)) else text


def truth(text: str) -> bool | None:
    return _TRUTH.get(slug(text))


def is_blank(text: str) -> bool:
    return not text or text.casefold() in _NO_VALUE


def clock_seconds(text: str) -> float | None:
    """The seconds in `mm:ss` or `hh:mm:ss`. Excel turns a typed `45:10` into `45:10:00`, which no match lasts."""
    if not (clock := _CLOCK.fullmatch(text)):
        return None
    hours, minutes, seconds = int(clock[1] or 0), int(clock[2]), float(clock[3].replace(",", "."))
    return 60 * hours + minutes if hours >= 24 and not seconds else 3600 * hours + 60 * minutes + seconds


@dataclasses.dataclass(frozen=True)
class Row:
    """One line of a table. Each accessor takes a column's possible names and reads the first that is filled."""

    place: Path | str
    line: int
    cells: dict[str, str]
    decimal_comma: bool = False
    """Whether the file's numbers have been seen with decimal commas."""

    def error(self, message: str) -> InputError:
        return InputError(f"{self.place}: line {self.line}: {message}")

    def text(self, *names: str) -> str:
        for name in names:
            if text := self.cells.get(name):
                return text
        return ""

    def id(self, *names: str) -> str:
        return identifier(self.text(*names))

    def number(self, *names: str) -> float | None:
        text = self.text(*names).replace("\u2212", "-")
        if is_blank(text):
            return None
        if ("." if self.decimal_comma else ",") in text and _GROUPED.fullmatch(text):
            raise self.error(f"the mark in '{text}' could be for decimals or thousands; write no thousands marks")
        plain = (re.sub(r"[^-\d.,]", "", text) if _SPACED.fullmatch(text) else text).replace(",", ".")
        if not _NUMBER.fullmatch(plain) or len(plain) > 40:
            raise self.error(f"{names[0]} {text!r} is not a number")
        return float(plain)

    def integer(self, *names: str) -> int | None:
        """A whole number, so that any separator before three digits marks thousands."""
        text = self.text(*names)
        if text.isascii() and text.isdigit() and len(text) < 16:
            return int(text)
        if _GROUPED.fullmatch(text) and (self.decimal_comma or not text.endswith(".000")) and len(text) < 20:
            return int(re.sub(r"[^\d-]", "", text))
        value = self.number(*names)
        if value is not None and (value % 1 or abs(value) > 2**53):
            raise self.error(f"{names[0]} '{text}' is not a whole number")
        return None if value is None else int(value)

    def seconds(self, *names: str) -> float | None:
        """Seconds, `mm:ss` or `hh:mm:ss`."""
        seconds = clock_seconds(self.text(*names))
        return self.number(*names) if seconds is None else seconds


class Sheet(NamedTuple):
    """A table's text, and where its header is."""

    place: str
    text: str
    skipped: int
    """The number of lines above the header."""
    delimiter: str

    def lines(self) -> io.StringIO:
        """From the header on."""
        lines = io.StringIO(self.text, newline=None)
        for _ in range(self.skipped):
            lines.readline()
        return lines


def find_header(text: str, accept: HeaderTest) -> tuple[int, str] | None:
    """The number of lines above the header, and the delimiter."""
    for skipped, line in enumerate(itertools.islice(io.StringIO(text[: 1 << 16], newline=None), TITLE_LINES)):
        for delimiter in ",;\t|":
            if delimiter in line and accept({slug(cell) for cell in line.split(delimiter, 1000)}):
                return skipped, delimiter
    return None


def is_workbook(path: Path) -> bool:
    return path.suffix.casefold() in (".xlsx", ".xlsm")


def find_sheets(path: Path, accept: HeaderTest, wanted: str) -> list[Sheet]:
    """A text file, or those sheets of a workbook that have the header."""
    if is_workbook(path):
        texts = {f"{path}, sheet '{name}'": text for name, text in sheet_texts(path).items()}
    else:
        texts = {str(path): read_text(path)}
    sheets = [Sheet(place, text, *header) for place, text in texts.items() if (header := find_header(text, accept))]
    if not sheets:
        raise InputError(f"{path}: no header line with {wanted}")
    return sheets


def read_rows(path: Path, accept: HeaderTest, wanted: str) -> Iterator[Row]:
    """Every row under the header, but for empty ones, comments and the header again."""
    for sheet in find_sheets(path, accept, wanted):
        yield from _rows(sheet)


def column_names(cells: list[str], place: object) -> list[str]:
    names = [slug(cell) for cell in cells]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{place}: the column '{twice[0]}' is there twice")
    return names


def _is_comment(cells: list[str], columns: int) -> bool:
    """`# a remark`, but not a row whose first cell is `#1`."""
    return bool(re.match(r"#(?!\d)", cells[0])) and (len(cells) != columns or not any(cells[1:]))


def _swallows_rows(cell: str, delimiter: str, columns: int) -> bool:
    """Whether a cell holds further lines that look like rows, as after a quote that is not closed."""
    return any(line.count(delimiter) >= min(2, columns - 1) and re.search(r"\d", line) for line in cell.split("\n")[1:])


def _rows(sheet: Sheet) -> Iterator[Row]:
    place, text, skipped, delimiter = sheet
    reader = csv.reader(sheet.lines(), delimiter=delimiter, skipinitialspace=True)
    # Three digits after a comma could be thousands, but not where semicolons part the cells.
    decimal_comma = bool(re.search(r"\d,\d" if delimiter == ";" else r'["\t|]-?\d+,(\d{1,2}|\d{4,})["\t|\r\n]', text))
    line = skipped + 1
    try:
        header = column_names(next(reader), place)
        line = skipped + reader.line_num + 1
        for typed in reader:
            cells = [cell.strip().removeprefix("'") for cell in typed]
            row, line = Row(place, line, dict(zip(header, cells)), decimal_comma), skipped + reader.line_num + 1
            if line > row.line + 1 and any(_swallows_rows(cell, delimiter, len(header)) for cell in typed):
                raise row.error("a quote is not closed, and takes in the rows below")
            if not any(cells) or _is_comment(cells, len(header)):
                continue
            if slug(cells[0]) == header[0] and list(map(slug, cells)) == header:
                continue
            if any(cells[len(header) :]):
                raise row.error(
                    f"{len(cells)} cells under {len(header)} columns; is a '{delimiter}' missing its quotes?"
                )
            yield row
    except csv.Error as error:
        raise InputError(f"{place}: line {line}: {error}; is a quote not closed?") from error
