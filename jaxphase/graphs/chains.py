"""Chains of on-ball events, and what became of them."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Float, Int

from jaxphase.graphs.attributes import Attributes
from jaxphase.graphs.scene import facing, in_box, players_at
from jaxphase.runlength import find_runs, owners
from jaxphase.tracking.match import ABSENT, SHOT, Match
from jaxphase.tracking.possession import spells

MIN_EVENTS = 2
OUTCOMES = ("shot", "box_entry", "danger", "danger_soon")
"""What a shot model learns. All but the first are denser stand-ins for it."""
DANGER_METRES = 20.0
SOON_SECONDS = 10.0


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
        return players_at(self.match, self.row, self.team)


def find_chains(match: Match) -> Chains:
    """One team's events that start in one spell of 3 s or more, at least two, whether or not a shot follows.

    The step that ends in the first shot, and those after it, are dropped.
    """
    events, spans = match.events, spells(match).stable(match)
    steps = np.flatnonzero(events.opens)
    shoots = np.zeros(len(events.row), dtype=bool)
    for team in (0, 1):
        own = steps[events.team[steps] == team]
        shooter = np.searchsorted(own, np.flatnonzero((events.kind == SHOT) & (events.team == team)), side="right") - 1
        shoots[own[shooter[shooter >= 0]]] = True
    spell = spans.containing(events.row[steps])
    inside = (spell != ABSENT) & (events.team[steps] == np.append(spans.team, ABSENT)[spell])
    steps, spell = steps[inside], spell[inside]

    kept, outcomes = [], []
    for start, stop in zip(*find_runs(spell)):
        chain = steps[start:stop]
        shot = shoots[chain].any()
        chain = chain[: shoots[chain].argmax()] if shot else chain
        if stop - start >= MIN_EVENTS and len(chain):
            kept.append(chain)
            outcomes.append(_outcomes(match, events.row[chain], spans.stop[spell[start]], events.team[chain[0]], shot))
    lengths = np.array([len(chain) for chain in kept], dtype=int)
    if not kept:
        return Chains(owners(lengths), lengths, np.zeros((0, len(OUTCOMES)), dtype=np.float32))
    return Chains(np.concatenate(kept), lengths, np.concatenate(outcomes))


def _outcomes(
    match: Match, rows: Int[np.ndarray, " steps"], stop: int, team: int, shot: bool
) -> Float[np.ndarray, "steps outcomes"]:
    ball = facing(match.ball[rows[0] : stop], np.full(stop - rows[0], team))
    danger = np.nan_to_num(np.exp(-np.abs(ball - match.pitch[0] / 2) / DANGER_METRES))
    boxed, soon = in_box(ball, match.pitch), round(SOON_SECONDS * match.rate)
    future = [(shot, boxed[at:].any(), danger[at:].max(), danger[at : at + soon].max()) for at in rows - rows[0]]
    return np.array(future, dtype=np.float32)
