"""A scene for live use, whose steps know little of what follows them, and only so much of what came before."""

import dataclasses
import functools
from typing import ClassVar, Self

import numpy as np
from jaxtyping import Bool, Complex, Float, Int

from jaxphase.graphs.scene import Scene, likely_ball, players_at
from jaxphase.runlength import offsets
from jaxphase.tracking.match import ABSENT, Match
from jaxphase.tracking.possession import MAX_BALL_GAP_SECONDS, Spells, spells_so_far

STEP_SLACK = 1e-4
"""A frame this many steps from a step is at it."""


@dataclasses.dataclass(frozen=True)
class CausalScene(Scene):
    """Every spell, however short. A step shows the last frame up to its time, and a frame takes the last step."""

    horizon: ClassVar[float] = 0.8
    memory: ClassVar[float] = 30.0

    @classmethod
    def of(cls, match: Match, rate: float) -> Self:
        return cls.over(match, rate, spells_so_far(match))

    @functools.cached_property
    def spells(self) -> Spells:
        return self.spans

    @functools.cached_property
    def row(self) -> Int[np.ndarray, " steps"]:
        return np.searchsorted(self.match.clock, self.clock + STEP_SLACK / self.rate) - 1

    def step_at(self, rows: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
        span = self.spans.containing(rows)
        elapsed = self.match.clock[rows] - np.append(self.match.clock[self.spans.start], 0)[span]
        step = np.append(offsets(self.lengths), 0)[span] + (elapsed * self.rate + STEP_SLACK).astype(int)
        return np.where(span == ABSENT, ABSENT, step)

    @functools.cached_property
    def players(self) -> tuple[Complex[np.ndarray, "steps 22"], Int[np.ndarray, "steps 22"]]:
        return players_at(self.match, self.row, self.team)

    @functools.cached_property
    def _last_sighting(self) -> Int[np.ndarray, " steps"]:
        steps = np.arange(len(self.row))
        return np.maximum.accumulate(np.where(np.isnan(self.match.ball[self.row, 0]), ABSENT, steps))

    @functools.cached_property
    def ball_lost(self) -> Bool[np.ndarray, " steps"]:
        held = np.arange(len(self.row)) - self._last_sighting
        return (self._last_sighting < self.first) | (held > MAX_BALL_GAP_SECONDS * self.rate)

    @functools.cached_property
    def _ball(self) -> Float[np.ndarray, "steps 3"]:
        ball = self.match.ball[self.row[self._last_sighting]]
        if self.ball_lost.any():
            ball[self.ball_lost] = np.nan_to_num(likely_ball(self.match.positions[self.row[self.ball_lost]]))
        return ball

    def ball_xyz(self, seconds: float = 0.0) -> Float[np.ndarray, "steps 3"]:
        if seconds > self.horizon:
            raise ValueError(f"a live feature may look {self.horizon:g} s ahead, not {seconds:g} s")
        return self._ball[self.shifted(int(seconds * self.rate * (1 + STEP_SLACK)))]
