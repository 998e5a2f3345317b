"""Small tables as people and spreadsheets save them: labels, events and player attributes."""

import csv
import dataclasses
import io
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from jaxphase.errors import InputError
from jaxphase.files import read_text
from jaxphase.taxonomy import slug

_TITLE_LINES = 30
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:([,. '\u00a0\u202f])\d{3})(?:\1\d{3})*", re.ASCII)
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,3}):([0-5]?\d(?:[.,]\d+)?)", re.ASCII)


@dataclasses.dataclass(frozen=True)
class Row:
    """One line of a table. Each accessor takes a column's possible names and reads the first that is filled."""

    path: Path
    line: int
    cells: dict[str, str]
    decimal_comma: bool = False
    """Whether the file's numbers have been seen with decimal commas."""

    def error(self, message: str) -> InputError:
        return InputError(f"{self.path}: line {self.line}: {message}")

    def text(self, *names: str) -> str:
        return next((self.cells[name] for name in names if self.cells.get(name)), "")

    def number(self, *names: str) -> float | None:
        text = self.text(*names)
        if not text:
            return None
        if ("." if self.decimal_comma else ",") in text and _GROUPED.fullmatch(text):
            raise self.error(f"the mark in '{text}' could be for decimals or thousands; write no thousands marks")
        plain = text.replace(",", ".").replace("\u2212", "-")
        if not _NUMBER.fullmatch(plain) or len(plain) > 40:
            raise self.error(f"{names[0]} {text!r} is not a number")
        return float(plain)

    def integer(self, *names: str) -> int | None:
        """A whole number, so that any separator before three digits marks thousands."""
        text = self.text(*names)
        if _GROUPED.fullmatch(text) and not text.endswith(".000") and len(text) < 20:
            return int(re.sub(r"[^\d-]", "", text))
        value = self.number(*names)
        if value is not None and (value % 1 or abs(value) > 2**53):
            raise self.error(f"{names[0]} '{text}' is not a whole number")
        return None if value is None else int(value)

    def seconds(self, *names: str) -> float | None:
        """Seconds, `mm:ss` or `hh:mm:ss`."""
        if clock := _CLOCK.fullmatch(self.text(*names)):
            return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
        return self.number(*names)


def find_header(text: str, path: Path, accept: Callable[[set[str]], bool], wanted: str) -> tuple[int, str]:
    """The number of lines above the header, and the delimiter. `accept` judges a line's column names."""
    for skipped, line in enumerate(itertools.islice(io.StringIO(text, newline=None), _TITLE_LINES)):
        for delimiter in ",;\t|":
            if accept({slug(cell) for cell in line.split(delimiter)}):
                return skipped, delimiter
    raise InputError(f"{path}: no header line with {wanted}")


def read_rows(path: Path, accept: Callable[[set[str]], bool], wanted: str) -> Iterator[Row]:
    """The rows that are not empty, under the first line that `accept` takes for the header."""
    text = read_text(path)
    skipped, delimiter = find_header(text, path, accept, wanted)
    lines = itertools.islice(io.StringIO(text, newline=None), skipped, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=False)
    # Three digits after a comma could be thousands, but not where semicolons part the cells.
    decimal_comma = bool(re.search(r"\d,\d" if delimiter == ";" else r'["\t|]-?\d+,(\d{1,2}|\d{4,})["\t|\r\n]', text))
    try:
        header = [slug(cell) for cell in next(reader)]
        if twice := [name for name in header if name and header.count(name) > 1]:
            raise InputError(f"{path}: the column '{twice[0]}' is there twice")
        for cells in reader:
            cells = [cell.strip().removeprefix("'") for cell in cells]
            if (
                not any(cells)
                or cells[0].startswith("#")
                or (slug(cells[0]) == header[0] and list(map(slug, cells)) == header)
            ):
                continue
            row = Row(path, skipped + reader.line_num, dict(zip(header, cells)), decimal_comma)
            if any(cells[len(header) :]):
                raise row.error(
                    f"{len(cells)} cells under {len(header)} columns; is a '{delimiter}' missing its quotes?"
                )
            yield row
    except csv.Error as error:
        raise InputError(f"{path}: line {skipped + reader.line_num}: {error}") from error
