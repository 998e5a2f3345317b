"""Label files as lists of named intervals: tables of intervals or of frames, and Sportscode XML."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Int
from lxml import etree

from jaxphase.errors import InputError
from jaxphase.files import MAX_TABLE_BYTES, read_bytes, read_head
from jaxphase.readers.sheets import Row, read_rows
from jaxphase.taxonomy import UNLABELLED, Taxonomy, load_taxonomy, slug

_PHASE = ("phase", "label", "team_in_possession_phase_type", "matchphases_new")
_START_FRAME, _END_FRAME = ("start_frame", "frame_start"), ("end_frame", "frame_end")
_START, _END = ("start_s", "start", "start_time"), ("end_s", "end", "end_time")
_PERIOD_MARK = re.compile(r"(?:period|half)_?([1-4])|([1-4])(?:st|nd|rd|th)?_(?:period|half)|(first|second)_half")


class Interval(NamedTuple):
    """A labelled stretch, in frames, in seconds from its period's kick-off, or in both. Ends are exclusive."""

    row: Row
    phase: str
    period: int | None
    start_frame: int | None = None
    end_frame: int | None = None
    start_s: float | None = None
    end_s: float | None = None


def _is_header(names: set[str]) -> bool:
    return bool(names & set(_PHASE)) and bool(names & {*_START_FRAME, *_START, "frame"})


def _from_row(row: Row) -> Interval:
    phase, period = row.text(*_PHASE), row.integer("period", "half")
    if "frame" in row.cells:
        frame = row.integer("frame")
        if frame is None:
            raise row.error("the frame is missing")
        return Interval(row, phase, period, frame, frame + 1)
    frames, seconds = (row.integer(*_START_FRAME), row.integer(*_END_FRAME)), (row.seconds(*_START), row.seconds(*_END))
    for edge, frame, second in zip(("start", "end"), frames, seconds):
        if frame is None and second is None:
            raise row.error(f"the {edge} is missing")
    for start, end in (frames, seconds):
        if start is not None and end is not None and end < start:
            raise row.error(f"the end ({end:g}) is before the start ({start:g})")
    return Interval(row, phase, period, *frames, *seconds)


def _from_sportscode(path: Path) -> list[Interval]:
    """Times are on the video, so instances coded `Period 1`, `2nd Half` and so on mark the kick-offs."""
    try:
        root = etree.fromstring(read_bytes(path, MAX_TABLE_BYTES).strip(), etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError as error:
        raise InputError(f"{path}: truncated or malformed ({error})") from error
    kick_offs, intervals = {}, []
    for instance in root.iter("instance"):
        cells = {name: (instance.findtext(name) or "").strip() for name in ("start", "end", "code")}
        labels = {slug(label.findtext("group") or ""): label.findtext("text") for label in instance.iter("label")}
        row = Row(path, instance.sourceline, cells | {"phase": labels.get("phase") or cells["code"]})
        interval = _from_row(row)
        if mark := _PERIOD_MARK.fullmatch(slug(cells["code"])):
            kick_offs[int(mark[1] or mark[2] or 1 + (mark[3] == "second"))] = interval.start_s or 0.0
        else:
            intervals.append(interval)
    for index, interval in enumerate(intervals):
        start, end = interval.start_s or 0.0, interval.end_s or 0.0
        if begun := [(time, period) for period, time in kick_offs.items() if time <= start]:
            time, period = max(begun)
            intervals[index] = interval._replace(period=period, start_s=start - time, end_s=end - time)
    return intervals


def read_intervals(path: Path) -> list[Interval]:
    """The rows that name a phase."""
    if read_head(path, 256).lstrip().startswith(b"<"):
        intervals = _from_sportscode(path)
    else:
        wanted = "a phase column and frame, start_frame and end_frame, or start_s and end_s"
        intervals = [_from_row(row) for row in read_rows(path, _is_header, wanted) if row.text(*_PHASE)]
    if not intervals:
        raise InputError(f"{path}: holds no labels")
    return intervals


def classes_of(intervals: list[Interval], taxonomy: Taxonomy) -> list[int]:
    names = {interval.phase for interval in intervals}
    found = {name: label for name in names if (label := taxonomy.find(name)) is not None}
    for interval in intervals:
        if interval.phase not in found:
            choices = f"{', '.join(taxonomy.names)} (taxonomy '{taxonomy.name}'; pass --taxonomy for another)"
            raise interval.row.error(f"unknown phase {interval.phase!r}; choose from {choices}")
    return [found[interval.phase] for interval in intervals]


def likeliest_taxonomy(intervals: list[Interval]) -> Taxonomy:
    """The bundled taxonomy that knows most of the names."""
    names = {interval.phase for interval in intervals}
    choices = [load_taxonomy(name) for name in ("paper", "skillcorner")]
    return max(choices, key=lambda taxonomy: sum(taxonomy.find(name) is not None for name in names))


def paint(size: int, intervals: list[Interval], classes: list[int], bounds: list) -> Int[np.ndarray, " size"]:
    """Each interval's class between its bounds, `UNLABELLED` elsewhere. Only a repeated frame may overlap."""
    labels, lines = np.full(size, UNLABELLED, dtype=np.int8), np.zeros(size, dtype=np.int32)
    for interval, label, (start, stop) in zip(intervals, classes, bounds):
        if lines[start:stop].any() and not ("frame" in interval.row.cells and labels[start] == label):
            raise interval.row.error(
                f"overlaps line {lines[start:stop].max()}; a row must start where the last ends, or later"
            )
        labels[start:stop], lines[start:stop] = label, interval.row.line
    return labels
