"""Tables for spreadsheets."""

from pathlib import Path

import pandas as pd

from jaxphase.readers.checksums import CHECKSUM, CORRECTED, SEGMENT, checksum


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which jaxphase drops on reading."""

    def inert(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@", "'")) else value

    text = {
        name: column.astype(object).map(inert)
        for name, column in table.items()
        if not pd.api.types.is_numeric_dtype(column)
    }
    table.assign(**text).to_csv(path, index=False, encoding="utf-8-sig")  # Excel needs the mark to show accents


def write_phases(phases: pd.DataFrame, path: Path) -> None:
    """With each match's checksum in its rows, so that an uncorrected copy is never taken for labels."""
    sums = {id: checksum(own[list(SEGMENT)].itertuples(index=False)) for id, own in phases.groupby("match_id")}
    sums |= dict.fromkeys(phases.loc[phases["source"] == "user", "match_id"], CORRECTED)
    write_csv(phases.assign(**{CHECKSUM: phases["match_id"].map(sums)}), path)
