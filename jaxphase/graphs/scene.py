"""A match seen at chosen moments from the team in possession. Places are complex numbers, x + iy."""

import dataclasses
import functools
from typing import Any, ClassVar, Self

import numpy as np
from jaxtyping import Bool, Complex, Float, Int

from jaxphase.runlength import offsets, owners, ranges
from jaxphase.tracking.control import ball_at
from jaxphase.tracking.match import ABSENT, SIDE, Match
from jaxphase.tracking.possession import MAX_FRAME_GAP_SECONDS, Spells, long_gaps, spells, stable_possessions

ATTACKER = np.arange(2 * SIDE) < SIDE
DERIVATIVE_SECONDS = 0.2
BOX_DEPTH, BOX_HALF_WIDTH = 16.5, 20.16


def in_box(place: Complex[np.ndarray, "*n"], pitch: tuple[float, float]) -> Bool[np.ndarray, "*n"]:
    return (place.real >= pitch[0] / 2 - BOX_DEPTH) & (np.abs(place.imag) <= BOX_HALF_WIDTH)


def facing(xy: Float[np.ndarray, "n 2+"], team: Int[np.ndarray, " n"]) -> Complex[np.ndarray, " n"]:
    """Places as `team` sees them, attacking towards +x."""
    return (xy[:, 0] + 1j * xy[:, 1]) * (1 - 2 * team).astype(np.float32)


def players_at(
    match: Match, row: Int[np.ndarray, " steps"], team: Int[np.ndarray, " steps"]
) -> tuple[Complex[np.ndarray, "steps 22"], Int[np.ndarray, "steps 22"]]:
    """Places and identities in the given frames, `team` first."""
    index = row[:, None], np.stack([team, 1 - team], axis=1)
    place = match.positions[index].astype(np.float32, copy=False).view(np.complex64).reshape(-1, 2 * SIDE)
    return place * (1 - 2 * team[:, None]).astype(np.float32), match.identity[index].reshape(-1, 2 * SIDE)


def likely_ball(positions: Float[np.ndarray, "n 2 11 2"]) -> Float[np.ndarray, "n 3"]:
    """For a ball that is not seen: the middle of the players, or NaN without any."""
    seen = np.isfinite(positions[..., :1]).sum(axis=(1, 2))
    middle = np.nansum(positions, axis=(1, 2), dtype=float) / np.where(seen > 0, seen, np.nan)
    return np.column_stack([middle, np.zeros(len(middle))]).astype(np.float32)


def spell_between(opponent: Any, seconds: Any, gap: Any) -> tuple[Any, Any, Any]:
    """What is said of a neighbouring spell. One that is ten minutes off is none."""
    exists = gap < 600
    return opponent & exists, seconds * exists, np.clip(gap, 0, 600)


@dataclasses.dataclass(frozen=True)
class Scene:
    """The stable possessions of a match, resampled to `rate` steps a second."""

    match: Match
    rate: float
    spans: Spells
    lengths: Int[np.ndarray, " possessions"]
    horizon: ClassVar[float] = np.inf
    """How many seconds ahead a feature may look."""
    memory: ClassVar[float] = np.inf
    """For how many seconds a feature may tell of its possession's start."""

    @classmethod
    def of(cls, match: Match, rate: float) -> Self:
        return cls.over(match, rate, stable_possessions(match))

    @classmethod
    def over(cls, match: Match, rate: float, spans: Spells) -> Self:
        seconds = match.clock[spans.stop - 1] - match.clock[spans.start]
        return cls(match, rate, spans, (seconds * rate + 1e-4).astype(int) + 1)

    @functools.cached_property
    def spells(self) -> Spells:
        return spells(self.match)

    @functools.cached_property
    def sequence(self) -> Int[np.ndarray, " steps"]:
        return owners(self.lengths)

    @functools.cached_property
    def team(self) -> Int[np.ndarray, " steps"]:
        return self.spans.team[self.sequence]

    @functools.cached_property
    def first(self) -> Int[np.ndarray, " steps"]:
        """The first step of each step's possession."""
        return offsets(self.lengths)[self.sequence]

    @functools.cached_property
    def last(self) -> Int[np.ndarray, " steps"]:
        return self.first + self.lengths[self.sequence] - 1

    @functools.cached_property
    def clock(self) -> Float[np.ndarray, " steps"]:
        return self.match.clock[self.spans.start][self.sequence] + (np.arange(len(self.first)) - self.first) / self.rate

    def shifted(self, steps: int) -> Int[np.ndarray, " steps"]:
        """The step so many later, held at the possession's ends."""
        return np.clip(np.arange(len(self.first)) + steps, self.first, self.last)

    def step_at(self, rows: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
        """The step nearest each of the match's frames, or `ABSENT` outside possessions."""
        span = self.spans.containing(rows)
        inside = span != ABSENT
        span, steps = span[inside], np.full(len(rows), ABSENT)
        elapsed = self.match.clock[rows[inside]] - self.match.clock[self.spans.start[span]]
        nearest = np.minimum((elapsed * self.rate + 0.499).astype(int), self.lengths[span] - 1)
        steps[inside] = offsets(self.lengths)[span] + nearest
        return steps

    @functools.cached_property
    def _lost_frames(self) -> Bool[np.ndarray, " frames"]:
        """Where the ball is missing for long, or for the whole of a possession."""
        missing = np.isnan(self.match.ball[:, 0])
        never = self.spans.where(~self.spans.has_any(~missing))
        lost = long_gaps(missing, self.match)
        lost[ranges(never.start, never.stop)] = True
        return lost

    @functools.cached_property
    def ball_lost(self) -> Bool[np.ndarray, " steps"]:
        """Where `ball` is only a guess from the players."""
        return self._lost_frames[self.match.nearest_row(self.clock)]

    @functools.cached_property
    def _track(self) -> Float[np.ndarray, "frames 3"]:
        ball, guessed = self.match.ball.copy(), self._lost_frames & (self.match.owner != ABSENT)
        ball[guessed] = likely_ball(self.match.positions[guessed])
        return ball

    @functools.cached_property
    def _ball_bounds(self) -> tuple[Float[np.ndarray, " steps"], Float[np.ndarray, " steps"]]:
        """The first and last sighting in each step's possession, beyond which the ball is held."""
        seen = np.flatnonzero(np.isfinite(self._track[:, 0]))
        if not len(seen):
            return self.clock, self.clock
        first, last = np.searchsorted(seen, self.spans.start), np.searchsorted(seen, self.spans.stop) - 1
        low, high = (self.match.clock[seen.take(index, mode="clip")][self.sequence] for index in (first, last))
        return low, high

    def ball_xyz(self, seconds: float = 0.0) -> Float[np.ndarray, "steps 3"]:
        return ball_at(self._track, self.match.clock, np.clip(self.clock + seconds, *self._ball_bounds))

    def ball(self, seconds: float = 0.0) -> Complex[np.ndarray, " steps"]:
        """The ball so many seconds after each step."""
        return facing(self.ball_xyz(seconds), self.team)

    def ball_when(self, clock: Float[np.ndarray, " steps"]) -> Complex[np.ndarray, " steps"]:
        """The ball at any times, also outside each step's possession."""
        return facing(ball_at(self._track, self.match.clock, clock), self.team)

    @functools.cached_property
    def players(self) -> tuple[Complex[np.ndarray, "steps 22"], Int[np.ndarray, "steps 22"]]:
        """Places and identities. A place is interpolated only between frames that show the same player."""
        times = self.match.clock
        row = np.searchsorted(times, self.clock + 1e-6) - 1
        following = np.minimum(row + 1, len(times) - 1)
        (place, identity), (later, same) = (players_at(self.match, rows, self.team) for rows in (row, following))
        gap = times[following] - times[row]
        share = ((self.clock - times[row]) / np.maximum(gap, 1e-6) * (gap <= MAX_FRAME_GAP_SECONDS)).astype(np.float32)
        return np.where(identity == same, place + share[:, None] * (later - place), place), identity

    def derivative(self, values: Complex[np.ndarray, "steps 22"]) -> Complex[np.ndarray, "steps 22"]:
        """Change per second. It crosses no gap, possession or change of identity."""
        identity, own = self.players[1], np.arange(len(values))
        lag = max(1, round(DERIVATIVE_SECONDS * self.rate))
        change, seconds = np.zeros_like(values), np.zeros(values.shape, dtype=np.float32)
        for side in (-1, 1):
            other = self.shifted(side * lag)
            same = identity[other] == identity
            change += side * np.where(same, values[other] - values, 0)
            seconds += same * (np.abs(other - own) / self.rate).astype(np.float32)[:, None]
        return change * (1 / np.maximum(seconds, 1e-3))

    def neighbour(self, side: int) -> tuple[Bool[np.ndarray, " steps"], Float[np.ndarray, " steps"], np.ndarray]:
        """The spell before (-1) or after (+1) each step's possession: was it the opponent's, its length, the gap."""
        every, clock = self.spells, self.match.clock
        index = every.containing(self.spans.start) + side
        other = Spells(*(column.take(index, mode="clip") for column in every)) if len(index) else self.spans
        earlier, later = (other, self.spans) if side < 0 else (self.spans, other)
        gap = clock[later.start] - clock[earlier.stop - 1] - 1 / self.match.rate
        gap = np.where((index >= 0) & (index < len(every.start)), gap, np.inf)
        opponent, seconds, gap = spell_between(other.team != self.spans.team, other.seconds(self.match), gap)
        return opponent[self.sequence], seconds[self.sequence], gap[self.sequence]
