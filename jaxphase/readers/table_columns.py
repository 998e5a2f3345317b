"""The long table's file, and its columns as numbers or words. Every fault is given with its row."""

import collections
import csv
import dataclasses
import functools
import io
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from jaxphase.errors import InputError
from jaxphase.files import MAX_TRACKING_BYTES, decode, read_bytes, read_head
from jaxphase.readers.blocks import Growing, head_of, line_blocks
from jaxphase.readers.columns import TRACKING
from jaxphase.readers.sheets import column_names, find_header, find_sheets, identifier, is_blank, is_workbook
from jaxphase.taxonomy import slug
from jaxphase.threads import in_threads
from jaxphase.tracking.match import ABSENT

_WORDS = ("team", "player", "role", "name", "number", "possession", "in_play")
_NUMBERS = {"frame": np.float64, "time_s": np.float64} | dict.fromkeys(("period", "x", "y", "z"), np.float32)
_SURPLUS = "more cells"


@dataclasses.dataclass(frozen=True)
class TableColumns:
    table: pd.DataFrame
    """Indexed by data row, from 0."""
    header_line: int | None = None

    def refuse(self, bad: Bool[np.ndarray, " rows"], fault: str, column: str | None = None) -> None:
        """Raise for the first of the `bad` rows, if there is one, quoting its cell in `column`."""
        if bad.any():
            first = int(bad.argmax())
            row = self.table.index[first] + 1
            cell = f"{column} '{str(self.table[column].iloc[first])[:40]}' in " if column else ""
            line = "" if self.header_line is None else f" (line {self.header_line + row})"
            raise ValueError(f"{cell}data row {row}{line} {fault}")

    def numbers(self, name: str) -> Float[np.ndarray, " rows"]:
        """NaN for an empty cell, an infinite value or a missing column."""
        if name not in self.table:
            return np.broadcast_to(np.float32(np.nan), len(self.table))
        if (column := self.table[name]).dtype in (np.float32, np.float64):
            values = column.to_numpy()
        elif pd.api.types.is_numeric_dtype(column):
            values = column.to_numpy(dtype=float, na_value=np.nan)
        else:
            codes, words = self.words(name)
            plain = pd.Series(words).str.replace(",", ".").str.replace("\u2212", "-")
            distinct = pd.to_numeric(plain, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
            filled = np.array([not is_blank(word) for word in words])
            self.refuse((np.isnan(distinct) & filled)[codes], "is not a number", name)
            values = distinct[codes]
        return np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values

    def words(self, name: str) -> tuple[Int[np.ndarray, " rows"], list[str]]:
        """Each row's index into the column's distinct texts, of which the first is the empty one."""
        if name not in self.table:
            return np.zeros(len(self.table), dtype=np.uint8), [""]
        codes, values = pd.factorize(self.table[name])
        texts = [*(identifier(str(value).strip()) for value in values), ""]
        self.refuse(np.array(["\n" in text for text in texts])[codes], "has a quote that is not closed")
        numbers = {text: number for number, text in enumerate(dict.fromkeys(["", *texts]))}
        return np.array([numbers[text] for text in texts], np.min_scalar_type(len(texts)))[codes], list(numbers)


def columns_of(table: pd.DataFrame, header_line: int | None = None) -> TableColumns:
    """A table without its empty rows and repeated headers."""
    table = table.set_axis(column_names(list(map(str, table.columns)), "the table"), axis=1).dropna(how="all")
    if missing := [column for column in TRACKING if column not in table]:
        raise ValueError(f"the column '{missing[0]}' is missing")
    headers = [word for word in table["team"].dropna().unique() if slug(str(word)) == "team"]
    return TableColumns(table[~table["team"].isin(headers)] if headers else table, header_line)


def _parsed(text: str, names: list[str], delimiter: str, rows_before: int, header_line: int) -> pd.DataFrame:
    """Some lines of a table, with its numbers read and its words as categories."""
    malformed = functools.partial(_malformed_line, text, delimiter, len(names), header_line + rows_before + 1)
    try:
        table = pd.read_csv(
            io.StringIO(text),
            sep=delimiter,
            names=[*names, _SURPLUS],
            dtype={name: "category" for name in names if name not in _NUMBERS},
            keep_default_na=False,
            na_values={name: ["", *(["NaN", "nan", "NA"] if name in _NUMBERS else [])] for name in [*names, _SURPLUS]},
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise ValueError(malformed() or f"truncated or malformed ({error})") from error
    if table.pop(_SURPLUS).notna().any() or not isinstance(table.index, pd.RangeIndex):
        raise ValueError(malformed() or "a line has more cells than there are columns")
    columns = columns_of(table.set_axis(table.index + rows_before), header_line)
    if '"' in text:
        for name in columns.table.select_dtypes("category"):
            columns.words(name)  # refuses a cell that has swallowed rows
    return columns.table.assign(**{name: columns.numbers(name) for name in names if name in _NUMBERS})


def _malformed_line(text: str, delimiter: str, columns: int, first: int) -> str | None:
    for number, line in enumerate(io.StringIO(text), first):
        if line.count('"') % 2:
            return f"line {number}: a quote is not closed"
        if line.count(delimiter) >= columns and len(next(csv.reader([line], delimiter=delimiter))) > columns:
            return f"line {number}: has more cells than the {columns} columns"
    return None


def _joined(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Of the columns that are not read, only the names are kept."""
    index, numbers, codes = Growing(np.int32), dict[str, Growing](), dict[str, Growing]()
    words: dict[str, dict[str, int]] = collections.defaultdict(dict)
    names: dict[str, None] = {}
    for part in parts:
        for name in (names := names | dict.fromkeys(part)):
            column = part.get(name, pd.Series(np.nan, part.index))
            if name in _WORDS:
                own, known = column.astype("category").array, words[name]
                renumbered = np.array([*(known.setdefault(str(word), len(known)) for word in own.categories), ABSENT])
                _column(codes, name, np.int32, ABSENT, index).add(renumbered[own.codes])
            elif name in _NUMBERS:
                _column(numbers, name, _NUMBERS[name], np.nan, index).add(column)
        index.add(part.index)
    columns = dict.fromkeys(names, np.broadcast_to(False, len(index.array()))) | {
        name: own.array() for name, own in numbers.items()
    }
    columns |= {name: pd.Categorical.from_codes(codes.pop(name).array(), list(own)) for name, own in words.items()}
    return pd.DataFrame(columns, index.array(), copy=False)


def _column(columns: dict[str, Growing], name: str, dtype: type, empty: float, index: Growing) -> Growing:
    """One that an earlier sheet lacked starts with empty cells."""
    if name not in columns:
        columns[name] = Growing(dtype)
        columns[name].add(np.full(len(index.array()), empty))
    return columns[name]


def _parts(place: object, texts: Iterable[str], skipped: int, delimiter: str) -> Iterator[pd.DataFrame]:
    """`texts` hold whole lines, and the first holds the header."""
    texts = iter(texts)
    *_, header, first = (next(texts) + "\n").split("\n", skipped + 1)
    names = column_names(next(csv.reader([header], delimiter=delimiter)), place)
    names = [name or f"unnamed_{index}" for index, name in enumerate(names)]

    def numbered() -> Iterator[tuple[str, int]]:
        rows = 0
        for text in itertools.chain([first[:-1] or "\n"], texts):
            yield text, rows
            rows += text.count("\n")

    return in_threads(lambda part: _parsed(part[0], names, delimiter, part[1], skipped + 1), numbered())


def read_columns(path: Path) -> TableColumns:
    if read_head(path, 4) == b"PAR1":
        table = pd.read_parquet(io.BytesIO(read_bytes(path, MAX_TRACKING_BYTES)))
        return columns_of(table.reset_index(drop=table.index.names == [None]))
    accept, wanted = set(TRACKING).issubset, f"the columns {', '.join(TRACKING)}"
    if is_workbook(path):
        sheets = [(own.place, [own.text], own.skipped, own.delimiter) for own in find_sheets(path, accept, wanted)]
    elif header := find_header(decode(head_of(path)), accept):
        sheets = [(str(path), map(decode, line_blocks(path)), *header)]  # type: ignore[list-item]
    else:
        raise InputError(f"{path}: no header line with {wanted}")
    table = _joined(part for sheet in sheets for part in _parts(*sheet))
    return TableColumns(table, sheets[0][2] + 1) if len(sheets) == 1 else TableColumns(table.reset_index(drop=True))
