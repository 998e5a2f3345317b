"""The recent steps of one spell, as the scene that the same features are worked out from."""

import collections
import dataclasses
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxphase.graphs.causal_scene import CausalScene
from jaxphase.tracking.match import ABSENT, SIDE, Match
from jaxphase.tracking.possession import Spells

Players = Mapping[Hashable, Sequence[float]]


class Frame(NamedTuple):
    """In metres from the centre spot, with the home team attacking towards +x."""

    ball: Float[np.ndarray, " 3"]
    teams: tuple[Players, Players]


@dataclasses.dataclass(frozen=True)
class _RecentScene(CausalScene):
    before: tuple[bool, float, float] = (False, 0.0, 0.0)

    def neighbour(self, side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        opponent, seconds, gap = (np.full(len(self.first), value) for value in self.before)
        return opponent, seconds, gap


class RecentSteps:
    def __init__(self, team: int, before: tuple[bool, float, float], pitch: tuple[float, float], rate: float) -> None:
        """`before` is what `Scene.neighbour` says of the spell before."""
        self.team, self.before, self.pitch, self.rate = team, before, pitch, rate
        size = int((CausalScene.memory + CausalScene.horizon) * rate) + 3
        self.steps: collections.deque[tuple[np.ndarray, ...]] = collections.deque(maxlen=size)
        self.slots: list[dict[Hashable, int]] = [{}, {}]
        self.identity: Int[np.ndarray, "2 11"] = np.full((2, SIDE), ABSENT)
        self.count = 0

    def add(self, frame: Frame) -> None:
        """A player keeps his slot and his number for as long as he is seen."""
        positions, identity = np.full((2, SIDE, 2), np.nan, np.float32), np.full((2, SIDE), ABSENT)
        for side, players in enumerate(frame.teams):
            slots = {id: slot for id, slot in self.slots[side].items() if id in players}
            identity[side, list(slots.values())] = self.identity[side, list(slots.values())]
            free = [slot for slot in range(SIDE) if identity[side, slot] == ABSENT]
            for id, slot in zip([id for id in players if id not in slots], free):
                slots[id], identity[side, slot] = slot, (self.identity[side, slot] + 1) % 4
            if slots:
                positions[side, list(slots.values())] = [players[id] for id in slots]
            self.slots[side] = slots
        self.identity, self.count = identity, self.count + 1
        self.steps.append((frame.ball, positions, identity))

    def scene(self) -> CausalScene:
        """Its match has a frame for each step. A slot's number tells only whether its player has just changed."""
        ball, positions, identity = map(np.array, zip(*self.steps))
        frame, one = np.arange(len(ball)), np.ones(len(ball), int)
        nobody = ("",) * 4, ("",) * 4, np.zeros(4, np.int8), np.full(4, ABSENT)
        frames = frame, one, frame / self.rate, ball, self.team * one, positions, identity
        match = Match("live", "live", ("home", "away"), self.pitch, self.rate, *frames, *nobody)
        spans = Spells(np.array([0]), np.array([len(ball)]), np.array([self.team]))
        return _RecentScene(match, self.rate, spans, spans.stop, self.before)
