"""Excel workbooks as comma-separated text, so that they are read like any other table."""

import csv
import datetime
import io
import itertools
import warnings
from pathlib import Path
from typing import Any

from jaxphase.errors import InputError
from jaxphase.files import MAX_TABLE_BYTES, checked_zip

_CLOCK_TYPES = (datetime.time, datetime.timedelta)


def _seconds(value: datetime.time | datetime.timedelta) -> float:
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    return 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6


def _text(cell: Any) -> str:
    """A cell as it was typed. Excel takes a typed `12:30` for hours and minutes, and shows it without seconds."""
    value = cell.value
    if isinstance(value, _CLOCK_TYPES):
        minutes, seconds = divmod(round(_seconds(value), 3), 60)
        hours = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
        return f"{hours}:{seconds:06.3f}" if seconds or "s" in cell.number_format else hours
    return "" if value is None else " ".join(str(value).splitlines())


def sheet_texts(path: Path, rows: int | None = None) -> dict[str, str]:
    """The text of each sheet, or of its first `rows`, with a line for each row."""
    import openpyxl

    texts = {}
    with checked_zip(path, MAX_TABLE_BYTES), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # other programs state them wrongly
                text = io.StringIO()
                writer = csv.writer(text, lineterminator="\n")
                for cells in itertools.islice(sheet.iter_rows(), rows):
                    writer.writerow(map(_text, cells))
                    if text.tell() > MAX_TABLE_BYTES:
                        raise ValueError(f"larger than the limit of {MAX_TABLE_BYTES >> 20} MB")
                texts[sheet.title] = text.getvalue()
        except Exception as error:  # openpyxl has no error type of its own
            raise InputError(f"{path}: not a readable Excel workbook ({error})") from error
    return texts
