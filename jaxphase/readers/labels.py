"""Labels on a match's frames, from a user's file or from the vendor's."""

from pathlib import Path

import numpy as np
from jaxtyping import Int

from jaxphase.errors import InputError
from jaxphase.readers.intervals import Interval, classes_of, paint, read_intervals
from jaxphase.runlength import find_runs, ranges
from jaxphase.taxonomy import UNLABELLED, Taxonomy, load_taxonomy
from jaxphase.tracking.control import ball_at
from jaxphase.tracking.match import SHOT, Match
from jaxphase.tracking.possession import spells

SLACK_SECONDS = 15.0
"""How far a label may reach past a period's tracked frames."""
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
    rows = periods.get(period or next(iter(periods)))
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


def read_labels(path: Path, match: Match, taxonomy: Taxonomy) -> Int[np.ndarray, " frames"]:
    """A class for each frame of the match, `UNLABELLED` where the file gives none."""
    every = read_intervals(path)
    intervals = [interval for interval in every if interval.row.text("match_id") in ("", match.id)]
    if not intervals:
        raise InputError(f"{path}: has labels of match {every[0].row.text('match_id')}, not of {match.id}")
    periods = {int(match.period[start]): slice(start, stop) for start, stop in zip(*find_runs(match.period))}
    classes = classes_of(intervals, taxonomy)
    return paint(len(match.frame), intervals, classes, [_rows(interval, match, periods) for interval in intervals])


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
