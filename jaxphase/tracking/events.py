"""Placing a provider's events on a match's frames."""

import dataclasses
import re
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxphase.taxonomy import slug
from jaxphase.tracking.clean import NOMINAL_KICK_OFF
from jaxphase.tracking.control import ball_at
from jaxphase.tracking.match import ABSENT, EVENT_KINDS, Events, Match, match_clock

MAX_SHIFT_SECONDS = 30.0
_MIN_LOCATED = 20

# The first pattern that occurs in an event's name decides.
_KIND_PATTERNS = {
    "shot": r"shot|^goal$",
    "throw_in": r"throw",
    "corner": r"corner",
    "free_kick": r"free_?kick|penalty",
    "goal_kick": r"goal_?kick",
    "kick_off": r"kick_?off",
    "interception": r"intercept",
    "reception": r"recep|receipt",
    "recovery": r"recover|rebound|goalkeeper",
    "cross": r"cross",
    "pass": r"pass|^play$",
    "carry": r"carry|keep_possession|touch",
    "take_on": r"take_on|dribbl",
    "duel": r"duel|challenge|tackl",
    "clearance": r"clear",
    "loss": r"loss|lost|miscontrol",
    "foul": r"foul",
}


def event_kind(name: str) -> int:
    found = (kind for kind, pattern in _KIND_PATTERNS.items() if re.search(pattern, slug(name)))
    return EVENT_KINDS.index(next(found, "other"))


class Event(NamedTuple):
    """An event as a reader finds it, timed by `frame` or else by `period` and `seconds`."""

    name: str
    team: int
    player: str = ""
    frame: int | None = None
    period: int = 0
    seconds: float = np.nan
    success: bool = True
    opens: bool = True
    x: float = np.nan
    y: float = np.nan
    """Metres from the centre spot, in any orientation. They only serve to check the clock."""


def frame_clock(match: Match, frame: Int[np.ndarray, " n"], period: Int[np.ndarray, " n"]) -> Float[np.ndarray, " n"]:
    """The clock at the provider's frame numbers, or NaN outside the match. Period 0 stands for any."""
    clock = np.full(len(frame), np.nan)
    for number in np.unique(match.period)[::-1]:
        frames, times = match.frame[match.period == number], match.clock[match.period == number]
        inside = np.isin(period, (0, number)) & (frame >= frames[0]) & (frame <= frames[-1])
        clock[inside] = np.interp(frame[inside], frames, times)
    return clock


def _clock_shift(match: Match, clock: Float[np.ndarray, " n"], place: Float[np.ndarray, "n 2"]) -> float:
    """Seconds to add so that events lie where the ball is. Absolute coordinates make any flip harmless."""
    if len(clock) < _MIN_LOCATED:
        return 0.0
    shifts = np.arange(-MAX_SHIFT_SECONDS, MAX_SHIFT_SECONDS + 0.05, 0.1).round(1)
    ball = ball_at(match.ball, match.clock, (shifts[:, None] + clock).ravel())[:, :2].reshape(len(shifts), -1, 2)
    error = np.median(np.linalg.norm(np.abs(ball) - np.abs(place), axis=2), axis=1)
    return float(shifts[error.argmin()]) if error.min() < 0.7 * error[len(shifts) // 2] - 0.5 else 0.0


def with_events(match: Match, found: list[Event]) -> Match:
    """The match with those events that fall on its frames."""
    notes = list(match.notes)
    numbered = np.array([event.frame is not None for event in found], dtype=bool)
    period = np.array([event.period for event in found], dtype=int)
    place = np.array([(event.x, event.y) for event in found], dtype=float).reshape(-1, 2)
    by_frame = frame_clock(match, np.array([event.frame or 0 for event in found], dtype=np.int64), period)
    clock = np.where(numbered, by_frame, match_clock(period, np.array([event.seconds for event in found])))
    for number in np.unique(match.period).tolist():
        timed = ~numbered & (period == number)
        if not timed.any():
            continue
        if (
            number > 1
            and (clock[timed] - match_clock(period[timed], np.zeros(1))).min() >= NOMINAL_KICK_OFF[number] - 1
        ):
            clock[timed] -= NOMINAL_KICK_OFF[number]
        located = timed & np.isfinite(place).all(axis=1)
        if shift := _clock_shift(match, clock[located], place[located]):
            clock[timed] += shift
            notes.append(f"period {number}: events moved by {shift:+.1f} s to meet the ball")

    row = match.nearest_row(np.nan_to_num(clock))
    inside = np.flatnonzero(np.abs(match.clock[row] - clock) < 0.5)
    if dropped := len(found) - len(inside):
        notes.append(f"{dropped:,} events outside the tracked frames dropped")
    order = inside[np.argsort(row[inside], kind="stable")]
    kept = [found[index] for index in order]
    kinds = {name: event_kind(name) for name in {event.name for event in kept}}
    # Shirt numbers may serve as ids, so a player is looked up within his team.
    squads = [{match.player_ids[p]: p for p in np.unique(match.identity[:, side]) if p != ABSENT} for side in (0, 1)]
    events = Events(
        row=row[order],
        kind=np.array([kinds[event.name] for event in kept], dtype=int),
        team=np.array([event.team for event in kept], dtype=int),
        player=np.array([squads[event.team].get(event.player, ABSENT) for event in kept], dtype=int),
        success=np.array([event.success for event in kept], dtype=bool),
        opens=np.array([event.opens for event in kept], dtype=bool),
    )
    return dataclasses.replace(match, events=events, notes=tuple(notes))
