"""Placing a provider's events on a match's frames."""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxphase.errors import counted
from jaxphase.taxonomy import slug
from jaxphase.tracking.clock import Clock, frame_clock, kick_off_among
from jaxphase.tracking.control import ball_at
from jaxphase.tracking.event_names import IGNORE, event_kind, shot_outcome
from jaxphase.tracking.match import ABSENT, EVENT_KINDS, Events, Match, match_clock

MAX_SHIFT_SECONDS = 30.0
SHOT_SLIP_SECONDS = 8.0
"""How far a shot's recorded time may lie from its team's possession. The DFL's are up to 6 s late."""
UNREAD = "events not read"
_MIN_LOCATED = 20
_SAME_PLACE_METRES = 4.0
_SET_PIECES = ("throw_in", "corner", "free_kick", "goal_kick", "kick_off")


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
    outcome: str = ""
    """Of a shot, in any words."""
    number: int | None = None
    """Its position in its file, if that is not its position among those found."""
    restarts: bool = False


def _clock_shift(match: Match, clock: Float[np.ndarray, " n"], place: Float[np.ndarray, "n 2"]) -> float:
    """Seconds to add so that events lie where the ball is. Absolute coordinates make any flip harmless."""
    if len(clock) < _MIN_LOCATED:
        return 0.0
    shifts = np.arange(-MAX_SHIFT_SECONDS, MAX_SHIFT_SECONDS + 0.05, 0.1).round(1)
    ball = ball_at(match.ball, match.clock, (shifts[:, None] + clock).ravel())[:, :2].reshape(len(shifts), -1, 2)
    error = np.median(np.linalg.norm(np.abs(ball) - np.abs(place), axis=2), axis=1)
    return float(shifts[error.argmin()]) if error.min() < 0.7 * error[len(shifts) // 2] - 0.5 else 0.0


def _placed(match: Match, found: list[Event], stated: Clock | None, notes: list[str]) -> Float[np.ndarray, " events"]:
    """Each event on `Match.clock`, by its frame or else by its time. NaN for a frame outside the match."""
    frame, seconds, x, y = np.array([(e.frame, e.seconds, e.x, e.y) for e in found], dtype=float).reshape(-1, 4).T
    period, place = np.array([event.period for event in found], dtype=int), np.stack([x, y], axis=1)
    clock = frame_clock(match, frame, period)
    if (np.isfinite(frame) & (period == 0)).any() and (np.diff(match.frame)[np.diff(match.period) > 0] < 0).any():
        raise ValueError("this feed's frame numbers restart, so each event needs its period")
    for number in np.unique(match.period).tolist():
        timed = np.isnan(frame) & (period == number)
        clock[timed] = match_clock(
            period[timed], seconds[timed] - kick_off_among(match, number, seconds[timed], stated)
        )
        located = timed & np.isfinite(place).all(axis=1)
        if shift := _clock_shift(match, clock[located], place[located]):
            clock[timed] += shift
            notes.append(f"period {number}: events moved by {shift:+.1f} s to meet the ball")
    return clock


def _shot_row(match: Match, shot: Event, row: int) -> int:
    """The frame of its team's possession at which a shot was taken: where the ball passes its place, or the nearest."""
    first, stop = np.searchsorted(match.clock, match.clock[row] + np.array([-1, 1]) * SHOT_SLIP_SECONDS)
    rows = first + np.flatnonzero(match.owner[first:stop] == shot.team)
    if not len(rows):
        return row
    later = match.clock[rows] - match.clock[row]
    seconds = np.maximum(2 * later, -later)  # shots are recorded late more often than early
    metres = np.hypot(*(np.abs(match.ball[rows, :2]) - np.abs([shot.x, shot.y])).T)
    if shot.frame is None and not metres[seconds.argmin()] < _SAME_PLACE_METRES and (metres < _SAME_PLACE_METRES).any():
        return rows[np.nanargmin(np.where(metres < _SAME_PLACE_METRES, metres + seconds / 2, np.nan))]
    return rows[seconds.argmin()]


def _on_the_ball(found: list[Event], kinds: Mapping[str, str | None]) -> Iterator[Event]:
    """Numbered, and marked where they restart play. Most events that are not on the ball are stoppages."""
    stopped = False
    for number, event in enumerate(found):
        if kinds[event.name] == IGNORE:
            stopped |= not re.search("pressure|remark", event.name, re.IGNORECASE)
        else:
            restarts = stopped or event.restarts or kinds[event.name] in _SET_PIECES or "penalty" in slug(event.name)
            yield event._replace(number=number if event.number is None else event.number, restarts=restarts)
            stopped = False


def _with_actors(match: Match) -> Match:
    """In a freeze frame, the acting team has the ball. If that is not seen, it is at the acting player."""
    row, team, player = match.events.row, match.events.team, match.events.player
    owner, ball = match.owner.copy(), match.ball.copy()
    owner[row] = team
    event, slot = np.nonzero((match.identity[row, team] == player[:, None]) & np.isnan(ball[row, :1]))
    ball[row[event]] = np.column_stack([match.positions[row[event], team[event], slot], np.zeros(len(slot))])
    return dataclasses.replace(match, owner=owner, ball=ball)


def with_events(
    match: Match, found: list[Event], meanings: Mapping[str, str] | None = None, clock: Clock | None = None
) -> Match:
    """The match with the on-ball events that fall on its frames. Its notes account for the others.

    Args:
        meanings: The user's own kinds for event names.
        clock: What the times count from, should more than one reading fit.
    """
    notes, stated = list(match.notes), {slug(name): kind for name, kind in (meanings or {}).items()}
    kinds = {name: stated.get(slug(name)) or event_kind(name) for name in {event.name for event in found}}
    if ignored := [event.name for event in found if kinds[event.name] == IGNORE]:
        notes.append(f"events that are not on the ball, left out: {counted(ignored)}")
    if unknown := [event.name for event in found if kinds[event.name] is None]:
        notes.append(f"event types not known, kept as 'other': {counted(unknown)}; `events` in match.yaml maps them")
    found = list(_on_the_ball(found, kinds))

    when = _placed(match, found, clock, notes)
    row = match.nearest_row(np.nan_to_num(when))
    inside = np.flatnonzero(np.abs(match.clock[row] - when) < 0.5)
    if dropped := len(found) - len(inside):
        notes.append(f"{dropped:,} events outside the tracked frames dropped")
    shots = [index for index in inside if kinds[found[index].name] == "shot" and found[index].opens]
    shots = [] if match.freeze_frames else shots
    row[shots] = [_shot_row(match, found[index], row[index]) for index in shots]
    if moved := int((np.abs(match.clock[row[shots]] - when[shots]) > 1).sum()):
        notes.append(f"{moved} shots moved by over 1 s, to where their team had the ball")
    order = inside[np.argsort(row[inside], kind="stable")]
    kept = [found[index] for index in order]
    # Shirt numbers may serve as ids, so a player is looked up within his team.
    squads = [{match.player_ids[p]: p for p in match.squad(side) if match.player_ids[p]} for side in (0, 1)]
    if untracked := sum(bool(event.player) and event.player not in squads[event.team] for event in kept):
        notes.append(f"{untracked:,} events name a player who is not tracked in that team")
    events = Events(
        row=row[order],
        kind=np.array([EVENT_KINDS.index(kinds[event.name] or "other") for event in kept], dtype=int),
        team=np.array([event.team for event in kept], dtype=int),
        player=np.array([squads[event.team].get(event.player, ABSENT) for event in kept], dtype=int),
        success=np.array([event.success for event in kept], dtype=bool),
        opens=np.array([event.opens for event in kept], dtype=bool),
        outcome=np.array(
            [shot_outcome(own.outcome, own.name) if kinds[own.name] == "shot" else 0 for own in kept], dtype=int
        ),
        number=np.array([event.number for event in kept], dtype=int),
        restarts=np.array([event.restarts for event in kept], dtype=bool),
    )
    match = dataclasses.replace(match, events=events, notes=tuple(notes))
    return _with_actors(match) if match.freeze_frames else match
