"""Spells and stable possessions."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxphase.runlength import find_runs
from jaxphase.tracking.control import lasting
from jaxphase.tracking.match import ABSENT, SHOT, Match

STABLE_SECONDS = 3.0
MAX_FRAME_GAP_SECONDS = 0.5
MAX_BALL_GAP_SECONDS = 3.0


class Spells(NamedTuple):
    """Stretches of one team's play, as rows of a match."""

    start: Int[np.ndarray, " spans"]
    stop: Int[np.ndarray, " spans"]
    team: Int[np.ndarray, " spans"]

    def seconds(self, match: Match) -> Float[np.ndarray, " spans"]:
        return match.clock[self.stop - 1] - match.clock[self.start] + 1 / match.rate

    def where(self, keep: Bool[np.ndarray, " spans"]) -> "Spells":
        return Spells(*(column[keep] for column in self))

    def stable(self, match: Match) -> "Spells":
        return self.where(self.seconds(match) >= STABLE_SECONDS - 1e-3)

    def has_any(self, flag: Bool[np.ndarray, " frames"]) -> Bool[np.ndarray, " spans"]:
        before = np.append(0, np.cumsum(flag))
        return before[self.stop] > before[self.start]

    def containing(self, rows: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
        """The span that each row lies in, or `ABSENT`."""
        span = np.searchsorted(self.start, rows, side="right") - 1
        return np.where(rows < np.append(self.stop, 0)[span], span, ABSENT)


def longest_frame_gap(rate: float) -> float:
    """Seconds between frames beyond which play is broken off."""
    return max(MAX_FRAME_GAP_SECONDS, 1.5 / rate)


def _spans(match: Match, owner: Int[np.ndarray, " frames"]) -> Spells:
    gaps = np.diff(match.clock, prepend=0) > longest_frame_gap(match.rate)
    starts, stops = find_runs(owner, np.cumsum(gaps))
    return Spells(starts, stops, owner[starts].astype(int)).where((owner[starts] != ABSENT) & (not match.freeze_frames))


def spells(match: Match) -> Spells:
    """Every unbroken stretch of one team in possession, however short. Freeze frames have none."""
    return _spans(match, match.owner)


def _blank(match: Match) -> Bool[np.ndarray, " frames"]:
    return np.isnan(match.ball[:, 0]) & (match.identity == ABSENT).all(axis=(1, 2))


def long_gaps(missing: Bool[np.ndarray, " frames"], match: Match) -> Bool[np.ndarray, " frames"]:
    """Those that are too long to bridge."""
    return lasting(missing, MAX_BALL_GAP_SECONDS * match.rate + 0.5)


def stable_possessions(match: Match) -> Spells:
    """The spells that get phases: those of at least 3 s, cut where neither the ball nor a player is seen for long."""
    blank = _blank(match)
    parts = _spans(match, np.where(long_gaps(blank, match), ABSENT, match.owner))
    is_stable = spells(match).stable(match).containing(parts.start) != ABSENT
    return parts.where(is_stable & parts.has_any(~blank))


def unseen_play(match: Match) -> Spells:
    """Where a team is said to have the ball, and nothing is seen for long."""
    return _spans(match, np.where(long_gaps(_blank(match), match), match.owner, ABSENT))


def spells_so_far(match: Match) -> Spells:
    """The spells that get phases in live use: all of them, each cut once nothing has been seen for long."""
    last_seen = np.maximum.accumulate(np.where(_blank(match), -np.inf, match.clock))
    return _spans(match, np.where(match.clock - last_seen > MAX_BALL_GAP_SECONDS, ABSENT, match.owner))


def account(match: Match) -> list[str]:
    """What was kept of a match, what was dropped and why, and what was inferred."""
    events = f"{len(match.events.row):,} events, of which {(match.events.kind == SHOT).sum()} are shots"
    if match.freeze_frames:
        seen = (match.identity != ABSENT).sum() / len(match.frame)
        return [
            f"{len(match.frame):,} freeze frames of {seen:.0f} players on average, so no phases",
            events,
            *match.notes,
        ]
    every = spells(match)
    possessions = stable_possessions(match)
    total = len(match.frame) / match.rate / 60
    in_play, long_enough, kept = (
        (spans.stop - spans.start).sum() / match.rate / 60 for spans in (every, every.stable(match), possessions)
    )
    return [
        f"{kept:.1f} of {total:.1f} minutes kept, in {len(possessions.start)} stable possessions",
        f"dropped: {total - in_play:.1f} min out of play, {in_play - long_enough:.1f} min in spells under "
        f"{STABLE_SECONDS:g} s, {long_enough - kept:.1f} min in which neither the ball nor a player is seen",
        events,
        *match.notes,
    ]
