"""Checking that positions are football, once their units, origin, axes and clock have been settled."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxphase.tracking.feed import PITCH_SETTINGS, Feed
from jaxphase.tracking.match import ABSENT, Match

SHORTEST_SECONDS = 20.0
"""Less play than this shows too little to judge."""
LONG_SECONDS = 600.0
"""In this much play, someone goes near every line."""
OUTSIDE_SHARE = 0.12
"""In real matches someone is over 1 m off the pitch in 2% of the play, and in 48% if yards are taken for metres."""
_SAMPLED_FRAMES = 4000


class Spread(NamedTuple):
    """Where the players go while the ball is in play."""

    seconds: float
    low: Float[np.ndarray, " 2"]
    high: Float[np.ndarray, " 2"]
    """How far the outermost players, at the ends the goalkeepers, get in x and y."""
    outside: float
    """The share of frames in which someone is over 1 m off the pitch."""
    reversed: float
    """The share of frames in which the teams stand clearly the wrong way round."""
    speed: float
    """What a quarter of the players exceed, in metres a second."""


def _speed(match: Match, rows: Int[np.ndarray, " frames"]) -> float:
    later = np.minimum(rows + max(1, round(match.rate)), len(match.frame) - 1)
    gap = (match.clock[later] - match.clock[rows])[:, None, None]
    same_player = (match.identity[later] == match.identity[rows]) & (match.identity[rows] != ABSENT)
    speeds = np.linalg.norm(match.positions[later] - match.positions[rows], axis=3) / np.maximum(gap, 1e-6)
    followed = same_player & (gap > 0) & (gap < 3)
    return float(np.percentile(speeds[followed], 75)) if followed.any() else 0.0


def spread(match: Match, direction: Int[np.ndarray, " frames"]) -> Spread | None:
    """On the feed's own axes. `direction` is what its positions were multiplied by."""
    playing = np.flatnonzero(
        ((match.owner != ABSENT) | match.freeze_frames) & (match.identity != ABSENT).any(axis=2).all(axis=1)
    )
    if len(playing) < SHORTEST_SECONDS * match.rate:
        return None
    rows = playing[:: -(-len(playing) // _SAMPLED_FRAMES)]
    players = match.positions[rows].reshape(len(rows), -1, 2) * direction[rows, None, None]
    who = match.identity[rows].reshape(len(rows), -1) + 1
    off_pitch = (np.abs(players) > np.array(match.pitch) / 2 + 1).any(axis=2)
    warms_up = np.bincount(who.ravel(), off_pitch.ravel()) > 0.9 * np.bincount(who.ravel())
    home, away = np.nanmean(match.positions[rows, ..., 0], axis=2).T
    return Spread(
        seconds=len(playing) / match.rate,
        low=np.percentile(np.nanmin(players, axis=1), 2, axis=0),
        high=np.percentile(np.nanmax(players, axis=1), 98, axis=0),
        outside=float((off_pitch & ~warms_up[who]).any(axis=1).mean()),
        reversed=float((home > away + 2).mean()),
        speed=_speed(match, rows),
    )


def _misfit(found: Spread, feed: Feed, guessed: list[str]) -> str | None:
    """How the positions fail to fit the pitch. What the user has stated is doubted only on gross evidence."""
    half, is_long = np.array(feed.pitch) / 2, found.seconds >= LONG_SECONDS
    fill = np.array([-found.low, found.high]) / half
    if guessed and found.outside > OUTSIDE_SHARE:
        return f"someone is off the pitch in {found.outside:.0%} of the play"
    too_small = fill.mean(axis=0).max() < 0.5
    if guessed:
        too_small |= fill.min() < 0.85 if is_long else fill.max() < 0.85
    if feed.from_corner and PITCH_SETTINGS[0] in guessed:
        # The centre spot is then put where it may not be, so the far lines have to be reached.
        too_small |= (half - found.high > ((5.5, 2.5) if is_long else (11, 6))).any()
    length, width = found.high - found.low
    return f"the players cover only {length:.0f} x {width:.0f} m" if too_small and found.speed > 0 else None


def require_football(match: Match, feed: Feed, direction: Int[np.ndarray, " frames"]) -> None:
    """Raises `ValueError` with the settings that would put it right."""
    if (found := spread(match, direction)) is None:
        return
    # Freeze frames may show only those near the ball, and say nothing of speeds.
    guessed = () if feed.freeze_frames else feed.guessed
    if misfit := _misfit(
        found._replace(speed=1) if feed.freeze_frames else found,
        feed,
        [name for name in guessed if name != "time_units"],
    ):
        raise ValueError(f"{misfit}, which does not fit {feed.pitch[0]:g} x {feed.pitch[1]:g} m; {advice(feed)}")
    if found.reversed > 0.25 and not feed.known_direction:
        raise ValueError(
            "the teams change ends within a period; check the periods, and that positions do not turn with possession"
        )
    if "time_units" in guessed and (found.speed > 12 or (0 < found.speed < 1.2 and found.seconds > 120)):
        raise ValueError(
            f"players would typically move at {found.speed:.2g} m/s; check that time_s is seconds and that ids stay "
            "with their players, and state `time_units` in match.yaml"
        )


def advice(feed: Feed) -> str:
    """What to do about positions that do not fit the pitch."""
    guessed = [name for name in feed.guessed if name != "time_units"]
    settings = ", ".join(f"`{name}`" for name in guessed or ("units", "origin", *PITCH_SETTINGS))
    return f"{'state' if guessed else 'check'} {settings} in match.yaml"
