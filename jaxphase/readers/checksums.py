"""The checksum by which a model's phases show, wherever they are copied, whether anyone has corrected them.

It covers what the segments are, so it survives being opened and saved in a spreadsheet or a video tool.
"""

import contextlib
import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from jaxphase.errors import InputError
from jaxphase.files import is_xml, read_head
from jaxphase.readers.intervals import Interval, read_label_file
from jaxphase.readers.sheets import read_rows
from jaxphase.readers.sportscode import read_instances
from jaxphase.taxonomy import slug

CHECKSUM = "checksum"
"""A column of `phases.csv`, and a label group of `sportscode.xml`."""
CORRECTED = "corrected"
"""In place of the checksum of phases that have a user's labels among them, so that they count as corrected."""
SEGMENT = ("phase", "period", "start_frame", "end_frame", "start_s", "end_s")
State = Literal["untouched", "edited", "own"]


def checksum(segments: Iterable[tuple]) -> str:
    """Of tuples of a name and numbers, in any order. Its first letter keeps it text in a spreadsheet."""
    lines = [
        " ".join([slug(name), *("" if number is None else str(round(1000 * number)) for number in numbers)])
        for name, *numbers in segments
    ]
    return "x" + hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()[:7]


def table_state(intervals: list[Interval]) -> State:
    """Each match's rows carry their own checksum."""
    groups: dict[str, list[tuple]] = {}
    for interval in intervals:
        groups.setdefault(interval.row.text(CHECKSUM), []).append(tuple(getattr(interval, name) for name in SEGMENT))
    if set(groups) == {""}:
        return "own"
    return "untouched" if all(checksum(segments) == stated for stated, segments in groups.items()) else "edited"


def _timeline_state(path: Path) -> State:
    instances = read_instances(path)
    stated = {text for instance in instances for text in instance.group(CHECKSUM)}
    found = checksum(
        (" ".join([own.code, *own.group("phase")]), own.row.seconds("start"), own.row.seconds("end"))
        for own in instances
    )
    return "own" if not stated else "untouched" if stated == {found} else "edited"


def state_of(path: Path) -> State:
    """Whether a label file is jaxphase's output, as written or corrected, or the user's own. An unreadable one is."""
    with contextlib.suppress(InputError):
        if is_xml(read_head(path, 256)):
            return _timeline_state(path)
        if any(read_rows(path, {CHECKSUM, "phase"}.issubset, "a checksum")):
            return table_state(read_label_file(path).intervals)
        return "untouched"
    return "own"
