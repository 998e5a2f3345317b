"""Labels on a match's frames, from a user's file or from the vendor's."""

from pathlib import Path

import numpy as np
from jaxtyping import Int

from jaxphase.errors import InputError
from jaxphase.readers.intervals import Interval, LabelFile, paint, read_label_file
from jaxphase.readers.match_settings import MatchSettings
from jaxphase.runlength import find_runs, ranges
from jaxphase.taxonomy import UNLABELLED, Taxonomy, load_taxonomy
from jaxphase.tracking.clock import MATCH_CLOCK, SLACK_SECONDS, frame_clock, kick_off_among, period_shift
from jaxphase.tracking.control import ball_at
from jaxphase.tracking.match import SHOT, Match, match_clock
from jaxphase.tracking.possession import spells

GAIN_WINDOW_SECONDS = 4.0
GAIN_METRES = 4.0
FINISHING_SECONDS = 1.0
_VENDOR_TO_PAPER = {
    "build_up": "Maintenance",
    "create": "Build Up",
    "direct": "Progression",
    "transition": "Counter Attack",
    "quick_break": "Counter Attack",
    "finish": "Sustained Threat",
    "set_play": "Sustained Threat",
}


def _rows(interval: Interval, match: Match, periods: dict[int, slice]) -> tuple[int, int]:
    """The first row of an interval and the one after its last."""
    period = interval.period
    if period is None and interval.start_frame is not None:
        bounds = {number: (match.frame[rows.start], match.frame[rows.stop - 1]) for number, rows in periods.items()}
        away = {n: max(low - interval.start_frame, interval.start_frame - high, 0) for n, (low, high) in bounds.items()}
        if list(away.values()).count(0) > 1:
            raise interval.row.error("this feed's frame numbers restart, so the period is needed")
        period = min(away, key=away.__getitem__)
    elif period is None and len(periods) > 1:
        raise interval.row.error(
            "times need their period: add a period column or, in XML, instances coded 'Period 1' and 'Period 2'"
        )
    rows = periods.get(next(iter(periods)) if period is None else period)
    if rows is None:
        raise interval.row.error(f"period {period} is not in the match, which has {', '.join(map(str, periods))}")

    def find(value: float | None, axis: np.ndarray, per_second: float, unit: str) -> int | None:
        if value is None:
            return None
        slack = SLACK_SECONDS * per_second
        if not min(axis[0] - slack, 0 if unit == "second" else np.inf) <= value <= axis[-1] + slack:
            raise interval.row.error(f"{unit} {value:g} is outside period {period} ({axis[0]:g} to {axis[-1]:g})")
        return rows.start + int(np.searchsorted(axis, value - (0.25 / match.rate if unit == "second" else 0)))

    def edge(name: str, frame: int | None, seconds: float | None) -> int:
        by_frame = find(frame, match.frame[rows], match.rate * match.frame_step, "frame")
        by_time = find(seconds, match.time[rows], 1, "second")
        if by_frame is not None and by_time is not None and abs(by_frame - by_time) > max(1, 0.1 * match.rate):
            raise interval.row.error(f"{name}_frame and {name}_s disagree; correct both, or empty one of them")
        return by_frame if by_frame is not None else by_time or 0

    return edge("start", interval.start_frame, interval.start_s), edge("end", interval.end_frame, interval.end_s)


def _from_kick_offs(file: LabelFile, match: Match, settings: MatchSettings) -> list[Interval]:
    """The intervals with periods that count from 1 and seconds that count from kick-off."""
    numbered = [interval for interval in file.intervals if interval.period is not None]
    periods, frames = np.array([i.period for i in numbered], int), np.array([i.start_frame for i in numbered], float)
    shift = period_shift(match, periods, frames, settings.first_period)
    only = int(match.period[0]) if match.period[0] == match.period[-1] else None
    by_period: dict[int | None, list[Interval]] = {}
    for interval in file.intervals:
        period = only if interval.period is None else interval.period + shift
        by_period.setdefault(period, []).append(interval._replace(period=period))
    moved = []
    for period, own in by_period.items():
        offset = 0.0 if period is None else _kick_off(own, period, match, settings)
        for interval in own:
            start, end = (None if time is None else time - offset for time in (interval.start_s, interval.end_s))
            moved.append(interval._replace(start_s=start, end_s=end))
    return sorted(moved, key=lambda interval: (str(interval.row.place), interval.row.line))


def _kick_off(intervals: list[Interval], period: int, match: Match, settings: MatchSettings) -> float:
    """What to subtract from one period's times. Rows that have frames as well settle it."""
    edges = [edge for i in intervals for edge in ((i.start_frame, i.start_s), (i.end_frame, i.end_s))]
    frame, seconds = np.array(edges, dtype=float).T
    periods = np.full(len(frame), period)
    ahead = match_clock(periods, seconds) - frame_clock(match, frame, periods)
    if np.isfinite(ahead).any():
        offsets = np.array([0, MATCH_CLOCK[period], match.kick_offs[period - 1]])
        return float(offsets[np.abs(offsets - np.nanmedian(ahead)).argmin()])
    try:
        return kick_off_among(match, period, seconds[np.isfinite(seconds)], settings.clock)
    except ValueError as error:
        raise min(intervals, key=lambda interval: interval.start_s or np.inf).row.error(str(error)) from error


def labels_on_frames(
    file: LabelFile, match: Match, taxonomy: Taxonomy, settings: MatchSettings | None = None
) -> Int[np.ndarray, " frames"]:
    """A class for each frame of the match, `UNLABELLED` where the file gives none."""
    for interval in file.intervals:
        if interval.match_id not in ("", match.id):
            raise interval.row.error(
                f"has labels of match {interval.match_id}, not of {match.id}; correct the match_id"
            )
    if not file.is_timeline:
        try:
            file = file._replace(intervals=_from_kick_offs(file, match, settings or MatchSettings()))
        except ValueError as error:
            raise InputError(f"{file.path}: {error}") from error
    periods = {int(match.period[start]): slice(start, stop) for start, stop in zip(*find_runs(match.period))}
    return paint(len(match.frame), file, taxonomy, [_rows(interval, match, periods) for interval in file.intervals])


def read_labels(path: Path, match: Match, taxonomy: Taxonomy) -> Int[np.ndarray, " frames"]:
    return labels_on_frames(read_label_file(path, taxonomy, match.teams), match, taxonomy)


def vendor_derived(vendor: Int[np.ndarray, " frames"], match: Match) -> Int[np.ndarray, " frames"]:
    """The paper's six phases from SkillCorner's eight, the ball's progress and the shots."""
    paper, eight = load_taxonomy("paper"), load_taxonomy("skillcorner")
    table = [
        paper.names.index(_VENDOR_TO_PAPER[name]) if name in _VENDOR_TO_PAPER else UNLABELLED for name in eight.names
    ]
    labels = np.array([*table, UNLABELLED], dtype=np.int8)[vendor]

    spans = spells(match)
    rows = ranges(spans.start, spans.stop)
    spell = spans.containing(rows)
    first, last = match.clock[spans.start][spell], match.clock[spans.stop - 1][spell]
    before, after = (np.clip(match.clock[rows] + side * GAIN_WINDOW_SECONDS / 2, first, last) for side in (-1, 1))
    gain = (ball_at(match.ball, match.clock, after) - ball_at(match.ball, match.clock, before))[:, 0]
    gains = gain * (1 - 2 * spans.team[spell]) > GAIN_METRES / GAIN_WINDOW_SECONDS * (after - before)
    labels[rows[gains & (vendor[rows] == eight.find("create"))]] = paper.names.index("Progression")

    shots = match.events.kind == SHOT
    for row, team in zip(match.events.row[shots], match.events.team[shots]):
        lead_up = np.arange(np.searchsorted(match.clock, match.clock[row] - FINISHING_SECONDS - 1e-6), row)
        labels[lead_up[match.owner[lead_up] == team]] = paper.names.index("Finishing")
    return labels
