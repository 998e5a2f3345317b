"""The long table's file, and its columns as numbers or words. Every fault is given with its row."""

import csv
import dataclasses
import io
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from jaxphase.files import MAX_TRACKING_BYTES, read_bytes, read_head
from jaxphase.readers.columns import TRACKING
from jaxphase.readers.sheets import Sheet, column_names, find_sheets, identifier, is_blank
from jaxphase.taxonomy import slug

_WORDS = ("team", "player", "role", "name", "possession", "in_play")


@dataclasses.dataclass(frozen=True)
class Columns:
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
        column = self.table.get(name, pd.Series(np.nan, self.table.index))
        if pd.api.types.is_numeric_dtype(column):
            values = column.to_numpy(dtype=float, na_value=np.nan)
        else:
            codes, words = self.words(name)
            plain = pd.Series(words).str.replace(",", ".").str.replace("\u2212", "-")
            distinct = pd.to_numeric(plain, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
            filled = np.array([not is_blank(word) for word in words])
            self.refuse((np.isnan(distinct) & filled)[codes], "is not a number", name)
            values = distinct[codes]
        return np.where(np.isfinite(values), values, np.nan)

    def words(self, name: str) -> tuple[Int[np.ndarray, " rows"], list[str]]:
        """Each row's index into the column's distinct texts, of which the first is the empty one."""
        if name not in self.table:
            return np.zeros(len(self.table), dtype=int), [""]
        codes, values = pd.factorize(self.table[name])
        texts = [*(identifier(str(value).strip()) for value in values), ""]
        self.refuse(np.array(["\n" in text for text in texts])[codes], "has a quote that is not closed")
        numbers = {text: number for number, text in enumerate(dict.fromkeys(["", *texts]))}
        return np.array([numbers[text] for text in texts])[codes], list(numbers)


def columns_of(table: pd.DataFrame, header_line: int | None = None) -> Columns:
    """A table without its empty rows and repeated headers."""
    table = table.set_axis(column_names(list(map(str, table.columns)), "the table"), axis=1).dropna(how="all")
    if missing := [column for column in TRACKING if column not in table]:
        raise ValueError(f"the column '{missing[0]}' is missing")
    headers = [word for word in table["team"].dropna().unique() if slug(str(word)) == "team"]
    return Columns(table[~table["team"].isin(headers)] if headers else table, header_line)


def _parsed(sheet: Sheet) -> pd.DataFrame:
    lines = sheet.lines()
    names = column_names(next(csv.reader([lines.readline()], delimiter=sheet.delimiter)), sheet.place)
    names = [name or f"unnamed_{index}" for index, name in enumerate(names)]
    known = {*TRACKING, "z"} - set(_WORDS)
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            return pd.read_csv(
                lines,
                sep=sheet.delimiter,
                names=names,
                index_col=False,
                dtype={name: "category" for name in names if name not in known},
                keep_default_na=False,
                na_values={name: ["", *(["NaN", "nan", "NA"] if name in known else [])] for name in names},
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise ValueError(_malformed_line(sheet, len(names)) or f"truncated or malformed ({error})") from error


def _malformed_line(sheet: Sheet, columns: int) -> str | None:
    for number, line in enumerate(sheet.lines(), sheet.skipped + 1):
        if line.count('"') % 2:
            return f"line {number}: a quote is not closed"
        if (
            line.count(sheet.delimiter) >= columns
            and len(next(csv.reader([line], delimiter=sheet.delimiter))) > columns
        ):
            return f"line {number}: has more cells than the {columns} columns"
    return None


def read_columns(path: Path) -> Columns:
    if read_head(path, 4) == b"PAR1":
        table = pd.read_parquet(io.BytesIO(read_bytes(path, MAX_TRACKING_BYTES)))
        return columns_of(table.reset_index(drop=table.index.names == [None]))
    sheets = find_sheets(path, set(TRACKING).issubset, f"the columns {', '.join(TRACKING)}", MAX_TRACKING_BYTES)
    tables = [_parsed(sheet) for sheet in sheets]
    if len(tables) > 1:
        return columns_of(pd.concat(tables, ignore_index=True))
    columns = columns_of(tables[0], sheets[0].skipped + 1)
    if '"' in sheets[0].text:
        for name in columns.table.select_dtypes("category"):
            columns.words(name)  # refuses a cell that has swallowed rows
    return columns
