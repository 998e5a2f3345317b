"""The one rule for time, in tracking, events and labels: periods count from 1, and seconds from their kick-off.

Files may count otherwise. A reading is taken when it alone fits, and otherwise the user is asked to state it.
"""

import dataclasses
import re
from collections.abc import Iterable
from typing import Literal

import numpy as np
from jaxtyping import Float, Int

from jaxphase.errors import ConfigError
from jaxphase.tracking.match import EVENT_KINDS, PERIOD_SPACING, Match

Clock = Literal["period", "match", "tracking"]
MATCH_CLOCK = {1: 0.0, 2: 2700.0, 3: 5400.0, 4: 6300.0}
"""What the stadium's clock shows at each kick-off."""
PERIOD_NAMES = {1: "First half", 2: "Second half", 3: "Extra time, first half", 4: "Extra time, second half"}
LONGEST_PERIOD_SECONDS = 4200.0
SLACK_SECONDS = 15.0
"""How far a label or an event may lie past a period's tracked frames."""
_LATEST_KICK_OFF_SECONDS = 300.0
_WAIT_SECONDS = 5.0
_SPOT_METRES = 1.0


def match_minute(period: int, seconds: float) -> str:
    """The time as the stadium shows it.

    >>> match_minute(2, 1092.4), match_minute(1, 2790)
    ('63:12', '45+1:30')
    """
    length = 2700 if period <= 2 else 900
    if seconds < length:
        return "{}:{:02}".format(*divmod(int(MATCH_CLOCK[period] + seconds), 60))
    return "{}+{}:{:02}".format(int(MATCH_CLOCK[period] + length) // 60, *divmod(int(seconds - length), 60))


def moment_of(minute: str, periods: Iterable[int]) -> tuple[int, float]:
    """The period and the seconds from its kick-off, for a time as `match_minute` writes it.

    >>> moment_of("63:12", [1, 2]), moment_of("45+2", [1, 2])
    ((2, 1092.0), (1, 2820.0))
    """
    found = re.fullmatch(r"(?:(45|90|105|120)\+)?(\d{1,3})(?::([0-5]\d(?:\.\d+)?))?", re.sub(r"[\s'′]", "", minute))
    if not found:
        raise ConfigError(f"'{minute}' is no time on the match's clock, such as 63:12, or 45+1:30 in added time")
    seconds = 60 * (int(found[1] or 0) + int(found[2])) + float(found[3] or 0)
    if found[1]:
        period = (45, 90, 105, 120).index(int(found[1])) + 1
    else:
        period = max((own for own in periods if MATCH_CLOCK[own] <= seconds), default=1)
    return period, seconds - MATCH_CLOCK[period]


def minute_at(clock: float) -> str:
    """`match_minute` of a time on `Match.clock`."""
    return match_minute(int(clock // PERIOD_SPACING), round(clock % PERIOD_SPACING, 3))


def tracking_kick_off(period: int, first: float, last: float) -> float:
    """The kick-off on a feed's own clock, given a period's first and last time: the match clock's, or 0."""
    nominal = MATCH_CLOCK[period]
    # A clip from stoppage time also starts late, but no period lasts 70 minutes.
    starts_there = nominal - 1 <= first < nominal + _LATEST_KICK_OFF_SECONDS
    too_long = first >= nominal - _LATEST_KICK_OFF_SECONDS and last > LONGEST_PERIOD_SECONDS
    return nominal if starts_there or too_long else 0.0


def kick_off_among(match: Match, period: int, seconds: Float[np.ndarray, " n"], stated: Clock | None) -> float:
    """What to subtract from the times that a file gives for one period. Raises `ValueError` if that is ambiguous."""
    if period not in match.period or not len(seconds):
        return 0.0
    readings = {"period": 0.0, "match": MATCH_CLOCK[period], "tracking": match.kick_offs[period - 1]}
    possible = sorted({offset for offset in readings.values() if seconds.min() - offset >= -SLACK_SECONDS})
    end = match.time[match.period == period][-1]
    fitting = [offset for offset in possible if seconds.max() - offset <= end + SLACK_SECONDS]
    if len(fitting) < 2 or fitting[-1] - fitting[0] < 0.5 / match.rate:
        return (fitting or possible[-1:] or [0.0])[0]
    if stated:
        return readings[stated]
    other = "match" if readings["match"] == fitting[-1] else "tracking"
    shown = f"{seconds.min() // 60:.0f}:{seconds.min() % 60:02.0f}"
    raise ValueError(
        f"{shown} in period {period} could count from that kick-off, or be on the {other} clock; "
        f"state `clock: period` or `clock: {other}` in match.yaml"
    )


def period_shift(
    match: Match, period: Int[np.ndarray, " n"], frame: Float[np.ndarray, " n"], stated: int | None
) -> int:
    """What to add to a file's periods: 1 if it counts from 0. `frame` is NaN where a row has none."""
    if not len(period) or period.min() < 0 or (period.min() > 0 and match.first_period == 1):
        return 0
    if period.min() == 0:
        if period.max() >= max(match.period.max(), 2):
            raise ValueError(f"the periods run from 0 to {period.max()}, which is one too many; count them from 1")
        return 1
    if period.max() >= match.period.max():
        return 0
    fits = [np.isfinite(frame_clock(match, frame, period + shift)).sum() for shift in (0, 1)]
    if fits[0] != fits[1]:
        return int(np.argmax(fits))
    if stated is None:
        raise ValueError(
            f"the tracking counts periods from 0, so period {period.min()} could be either half; "
            "state `first_period: 0` in match.yaml if this file does too, or add frame numbers"
        )
    return 1 - stated


def frame_clock(match: Match, frame: Float[np.ndarray, " n"], period: Int[np.ndarray, " n"]) -> Float[np.ndarray, " n"]:
    """`Match.clock` at the provider's frame numbers, or NaN outside the match. Period 0 stands for any."""
    clock = np.full(len(frame), np.nan)
    for number in np.unique(match.period)[::-1]:
        frames, times = match.frame[match.period == number], match.clock[match.period == number]
        inside = np.isin(period, (0, number)) & (frame >= frames[0]) & (frame <= frames[-1])
        clock[inside] = np.interp(frame[inside], frames, times)
    return clock


def _recorded_kick_off(match: Match, rows: Int[np.ndarray, " frames"]) -> int | None:
    """The row of a period's kick-off, by its first event or else by the ball's wait on the centre spot."""
    from_spot = np.hypot(*match.ball[rows, :2].T)
    events = np.flatnonzero(match.period[match.events.row] == match.period[rows[0]])
    if len(events) and match.events.kind[events[0]] == EVENT_KINDS.index("kick_off"):
        row = int(match.events.row[events[0]])
        # A kick-off after a goal has play before it, and one on a wrong clock is not at the centre spot.
        waited = not (from_spot[: row - rows[0]] > 10 * _SPOT_METRES).any() or (match.owner[rows[0] : row] < 0).all()
        if match.time[row] >= 1 and waited and not from_spot[row - rows[0]] > 10 * _SPOT_METRES:
            return row
    waiting = np.flatnonzero(np.isfinite(from_spot[: (from_spot > _SPOT_METRES).argmax()]))
    if not len(waiting):
        return None
    moved = np.hypot(*(match.ball[rows[waiting], :2] - match.ball[rows[waiting[0]], :2]).T)
    row = int(rows[waiting[moved < 0.1][-1]])
    return row if match.time[row] >= _WAIT_SECONDS else None


def cut_at_kick_offs(match: Match) -> Match:
    """A recording whose clock starts with its first frame, cut to start at each kick-off and timed from there."""
    time, kick_offs, notes = match.time.copy(), list(match.kick_offs), list(match.notes)
    for period in np.unique(match.period).tolist():
        rows = np.flatnonzero(match.period == period)
        row = _recorded_kick_off(match, rows) if match.time[rows[0]] < 1 else None
        if row is not None and (early := float(match.time[row] - match.time[rows[0]])) <= _LATEST_KICK_OFF_SECONDS:
            time[rows] = (time[rows] - early).round(6)
            time[rows[0] : row] = -np.inf
            # Only a table's own clock is one that its labels might share.
            kick_offs[period - 1] += early * (match.provider == "table")
            notes.append(
                f"period {period}: kicks off at frame {match.frame[row]}; the {early:.1f} s before are dropped"
            )
    if len(notes) == len(match.notes):
        return match
    return dataclasses.replace(match, time=time, kick_offs=tuple(kick_offs), notes=tuple(notes)).select(time > -np.inf)
