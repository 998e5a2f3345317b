"""Chains of on-ball events, and what became of them. Whether a step is in one depends on nothing after its end."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Complex, Float, Int

from jaxphase.graphs.attributes import Attributes
from jaxphase.graphs.scene import facing, in_box, players_at
from jaxphase.runlength import find_runs, offsets, owners, ranges
from jaxphase.tracking.match import ABSENT, SHOT, Match
from jaxphase.tracking.possession import spells

OUTCOMES: tuple[str, ...] = (
    "shot",
    "box_entry",
    "danger",
    "danger_soon",
    "shot_soon",
    "team_shoots",
    "goes_on",
    "gain",
    "last_third",
    "danger_next",
    "box_soon",
    "shot_at_once",
)
"""What a shot model learns."""
ANSWERS = ("shot", "shot_soon")
"""That the chain ends in a shot, and that it does within 10 s. The other outcomes are denser stand-ins for these."""
FORMAT_1_OUTCOMES = OUTCOMES[:4]
DANGER_METRES = 20.0
SOON_SECONDS = 10.0
LATER_SECONDS = 30.0


class Chains(NamedTuple):
    """The steps of all chains, end to end."""

    event: Int[np.ndarray, " steps"]
    """Index into the match's events."""
    lengths: Int[np.ndarray, " chains"]
    outcomes: Float[np.ndarray, "steps outcomes"]


@dataclasses.dataclass(frozen=True)
class ChainScene:
    """The chains of a match, at each step's own frame and from its team's side. Places are complex numbers, x + iy."""

    match: Match
    chains: Chains
    attributes: Attributes
    rate: float = 0.0
    """Steps are events, and have no rate."""
    hidden: Bool[np.ndarray, "steps 22"] | None = None
    """Slots that are treated as empty, to see what a player adds."""

    @property
    def lengths(self) -> Int[np.ndarray, " chains"]:
        return self.chains.lengths

    @property
    def row(self) -> Int[np.ndarray, " steps"]:
        return self.match.events.row[self.chains.event]

    @property
    def clock(self) -> Float[np.ndarray, " steps"]:
        return self.match.clock[self.row]

    @property
    def team(self) -> Int[np.ndarray, " steps"]:
        return self.match.events.team[self.chains.event]

    @functools.cached_property
    def players(self) -> tuple[Complex[np.ndarray, "steps 22"], Int[np.ndarray, "steps 22"]]:
        """Places and identities."""
        place, identity = players_at(self.match, self.row, self.team)
        if self.hidden is None:
            return place, identity
        return np.where(self.hidden, np.complex64(np.nan), place), np.where(self.hidden, ABSENT, identity)


def _shot_rows(match: Match) -> Int[np.ndarray, " events"]:
    """For each step that is a shot or ends in one, the shot's frame. Otherwise `ABSENT`."""
    events, rows = match.events, np.full(len(match.events.row), ABSENT)
    for team in (0, 1):
        own = np.flatnonzero(events.opens & (events.team == team))
        shots = np.flatnonzero((events.kind == SHOT) & (events.team == team))[::-1]
        step = np.searchsorted(own, shots, side="right") - 1
        rows[own[step[step >= 0]]] = events.row[shots[step >= 0]]
    return rows


def _candidates(match: Match) -> tuple[Int[np.ndarray, " steps"], Int[np.ndarray, " steps"], Int[np.ndarray, " steps"]]:
    """The events that may be steps, a number for the chain of each, and the frame before which that chain ends."""
    events, steps = match.events, np.flatnonzero(match.events.opens)
    if match.freeze_frames:
        rows = events.row[steps]
        starts, stops = find_runs(events.team[steps], match.period[rows], np.cumsum(events.restarts)[steps])
        chain = owners(stops - starts)
        return steps, chain, rows[stops - 1][chain] + 1
    spans = spells(match)
    spell = spans.containing(events.row[steps])
    inside = (spell != ABSENT) & (events.team[steps] == np.append(spans.team, ABSENT)[spell])
    return steps[inside], spell[inside], spans.stop[spell[inside]]


def find_chains(match: Match) -> Chains:
    """One team's events in one spell of possession or, for freeze frames, until a restart or an opponent's event.

    The step that is or ends in the chain's first shot, and those after it, are dropped. There is no minimum length.
    """
    steps, chain, stop = _candidates(match)
    (starts, stops), shot_row = find_runs(chain), _shot_rows(match)[steps]
    shooting = np.append(np.flatnonzero(shot_row != ABSENT), len(steps))
    ends = np.minimum(shooting[np.searchsorted(shooting, starts)], stops)
    shot_at = np.where(ends < stops, match.clock[shot_row[np.minimum(ends, stops - 1)]], np.inf)
    kept, has_steps = ranges(starts, ends), ends > starts
    lengths = (ends - starts)[has_steps]
    return Chains(steps[kept], lengths, _outcomes(match, steps[kept], lengths, stop[kept], shot_at[has_steps]))


def _outcomes(
    match: Match,
    event: Int[np.ndarray, " steps"],
    lengths: Int[np.ndarray, " chains"],
    stop: Int[np.ndarray, " steps"],
    shot_at: Float[np.ndarray, " chains"],
) -> Float[np.ndarray, "steps outcomes"]:
    """`shot_at` is on the match's clock, and infinite for a chain without a shot."""
    events, chain, goal = match.events, owners(lengths), match.pitch[0] / 2
    row, team = events.row[event], events.team[event]
    now, soon = match.clock[row], np.searchsorted(match.clock, match.clock[row] + SOON_SECONDS - 1e-6)
    # The rest of the ball's way in its chain, from each step.
    ahead, step = ranges(row, stop), owners(stop - row)
    ball = facing(match.ball[ahead], team[step])
    danger = np.nan_to_num(np.exp(-np.abs(ball - goal) / DANGER_METRES))

    def highest(values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, offsets(stop - row)) if len(row) else values

    next_shot = np.zeros(len(row))
    for side in (0, 1):
        shots = np.append(match.clock[events.row[(events.kind == SHOT) & (events.team == side)]], np.inf)
        next_shot[team == side] = shots[np.searchsorted(shots, now[team == side])]
    is_last = np.arange(len(row)) == (offsets(lengths) + lengths - 1)[chain]
    following = np.where(is_last, stop - 1, np.roll(row, -1))
    gain = np.nan_to_num((facing(match.ball[following], team) - facing(match.ball[row], team)).real)
    outcomes = {
        "shot": np.isfinite(shot_at)[chain],
        "box_entry": highest(in_box(ball, match.pitch)),
        "danger": highest(danger),
        "danger_soon": highest(danger * (ahead < soon[step])),
        "shot_soon": shot_at[chain] - now <= SOON_SECONDS,
        "team_shoots": next_shot - now <= LATER_SECONDS,
        "goes_on": ~is_last | np.isfinite(shot_at)[chain],
        "gain": (1 + np.tanh(gain / 15)) / 2,
        "last_third": highest(ball.real > goal / 3),
        "danger_next": np.nan_to_num(np.exp(-np.abs(facing(match.ball[following], team) - goal) / DANGER_METRES)),
        "box_soon": highest(in_box(ball, match.pitch) & (ahead < soon[step])),
        "shot_at_once": shot_at[chain] - now <= SOON_SECONDS / 3,
    }
    return np.stack([outcomes[name] for name in OUTCOMES], axis=1, dtype=np.float32)
