"""Label files as lists of named intervals: tables of intervals or of frames, and Sportscode XML."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxphase.errors import InputError, counted
from jaxphase.files import is_xml, read_head
from jaxphase.readers import sportscode
from jaxphase.readers.columns import END, END_FRAME, PERIOD, PHASE, START, START_FRAME, is_labels
from jaxphase.readers.sheets import Row, read_rows
from jaxphase.taxonomy import UNLABELLED, Taxonomy, bundled_taxonomies


class Interval(NamedTuple):
    """A labelled stretch, in frames, in seconds, or in both. Ends are exclusive."""

    row: Row
    phase: str
    period: int | None
    start_frame: int | None = None
    end_frame: int | None = None
    start_s: float | None = None
    end_s: float | None = None

    @property
    def match_id(self) -> str:
        return self.row.id("match_id")


class LabelFile(NamedTuple):
    path: Path
    intervals: list[Interval]
    skipped: list[str]
    """What each row or instance without a phase is."""
    is_timeline: bool = False
    """Whether its times are known to count from kick-off, and one phase may be marked twice."""

    @property
    def summary(self) -> str:
        skipped = f"; without a phase: {counted(self.skipped)}" if self.skipped else ""
        return f"{len(self.intervals):,} labels in {self.path.name}{skipped}"


def _from_row(row: Row, phase: str) -> Interval:
    period = row.integer(*PERIOD)
    if "frame" in row.cells and not row.text(*START_FRAME, *END_FRAME, *END):
        frame = row.integer("frame")
        if frame is None:
            raise row.error("the frame is missing")
        return Interval(row, phase, period, frame, frame + 1)
    frames, seconds = (row.integer(*START_FRAME), row.integer(*END_FRAME)), (row.seconds(*START), row.seconds(*END))
    for edge, frame, second in zip(("start", "end"), frames, seconds):
        if frame is None and second is None:
            raise row.error(f"the {edge} is missing")
    for start, end in (frames, seconds):
        if start is not None and end is not None and end < start:
            raise row.error(f"the end ({end:g}) is before the start ({start:g})")
    return Interval(row, phase, period, *frames, *seconds)


def _from_table(path: Path) -> LabelFile:
    rows = list(read_rows(path, is_labels, "a phase column and frame, start_frame and end_frame, or start_s and end_s"))
    intervals = [_from_row(row, row.text(*PHASE)) for row in rows if row.text(*PHASE)]
    return LabelFile(path, intervals, ["rows"] * (len(rows) - len(intervals)))


def _from_timeline(path: Path, taxonomy: Taxonomy | None, teams: tuple[str, ...]) -> LabelFile:
    """Times are on the video, so instances such as `Period 1` or `2nd Half` mark the kick-offs."""
    instances = sportscode.read_instances(path)
    readings = [
        (sportscode.phases_of(instances, own, teams), own) for own in ([taxonomy] if taxonomy else bundled_taxonomies())
    ]
    phases, taxonomy = max(readings, key=lambda reading: sum(map(bool, reading[0])))

    kick_offs: dict[int, float] = {}
    intervals, skipped = [], []
    for instance, names in zip(instances, phases):
        row = instance.row
        if len(names) > 1:
            raise row.error(f"the instance names two phases, {names[0]!r} and {names[1]!r}; keep one")
        if (period := instance.kicks_off) is not None:
            kick_offs[period] = min(row.seconds("start") or 0.0, kick_offs.get(period, np.inf))
        if names:
            intervals.append(_from_row(row, names[0]))
        elif sportscode.misspelled(instance.code, taxonomy):
            intervals.append(_from_row(row, instance.code))
        elif period is None:
            skipped.append(instance.code or "no code")
    return LabelFile(path, [_from_kick_off(own, kick_offs) for own in intervals], skipped, is_timeline=True)


def _from_kick_off(interval: Interval, kick_offs: dict[int, float]) -> Interval:
    if not kick_offs:
        return interval
    start, end = interval.start_s or 0.0, interval.end_s or 0.0
    begun = [(time, period) for period, time in kick_offs.items() if time <= (start + end) / 2]
    if not begun:
        raise interval.row.error("the instance lies before the first kick-off that the timeline marks")
    time, period = max(begun)
    return interval._replace(period=period, start_s=max(start - time, 0.0), end_s=end - time)


def read_label_file(path: Path, taxonomy: Taxonomy | None = None, teams: tuple[str, ...] = ()) -> LabelFile:
    """The rows that name a phase. A timeline needs the taxonomy, or a bundled one, to tell phases from other codes."""
    file = _from_timeline(path, taxonomy, teams) if is_xml(read_head(path, 256)) else _from_table(path)
    if not file.intervals:
        others = f", only {counted(file.skipped)}; pass --taxonomy if those are phases" * (
            file.is_timeline and bool(file.skipped)
        )
        raise InputError(f"{path}: holds no labels{others}")
    return file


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
    return max(bundled_taxonomies(), key=lambda taxonomy: sum(taxonomy.find(name) is not None for name in names))


def paint(size: int, file: LabelFile, taxonomy: Taxonomy, bounds: list) -> Int[np.ndarray, " size"]:
    """Each interval's class between its bounds, `UNLABELLED` elsewhere.

    A repeated frame may overlap another of the same phase, as may a timeline's instances.
    """
    labels, lines = np.full(size, UNLABELLED, dtype=np.int8), np.zeros(size, dtype=np.int32)
    for interval, label, (start, stop) in zip(file.intervals, classes_of(file.intervals, taxonomy), bounds):
        taken = lines[start:stop]
        if file.is_timeline or stop - start == 1:
            taken = taken[labels[start:stop] != label]
        if taken.any():
            raise interval.row.error(f"overlaps line {taken.max()}; a row must start where the last ends, or later")
        labels[start:stop], lines[start:stop] = label, interval.row.line
    return labels
