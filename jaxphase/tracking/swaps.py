"""Periods in which each team's positions are filed under the other's players, as in much of PFF's extra time."""

import numpy as np
from jaxtyping import Float, Int

from jaxphase.runlength import find_runs
from jaxphase.tracking.control import nearest_distances
from jaxphase.tracking.feed import Player
from jaxphase.tracking.match import ABSENT

ON_BALL_METRES = 2.0
_MIN_TOUCHES = 20
_SAMPLED_FRAMES = 2000


def swapped_periods(
    period: Int[np.ndarray, " frames"],
    ball: Float[np.ndarray, "frames 3"],
    positions: Float[np.ndarray, "frames 2 11 2"],
    owner: Int[np.ndarray, " frames"],
) -> list[int]:
    """Those in which the player on the ball is mostly an opponent of its stated owner, while in others he is not."""
    shares = {}
    for start, stop in zip(*find_runs(period)):
        rows = start + np.flatnonzero(owner[start:stop] != ABSENT)
        rows = rows[:: len(rows) // _SAMPLED_FRAMES + 1]
        distance = nearest_distances(ball[rows], positions[rows])
        on_ball = distance.min(axis=1) < ON_BALL_METRES
        if len(find_runs(on_ball)[0]) >= 2 * _MIN_TOUCHES:
            shares[int(period[start])] = (distance.argmin(axis=1) != owner[rows])[on_ball].mean()
    return [number for number, share in shares.items() if share > 0.65 and min(shares.values()) < 0.35]


def swap_teams(
    positions: Float[np.ndarray, "frames 2 11 2"], identity: Int[np.ndarray, "frames 2 11"], players: list[Player]
) -> None:
    """In place. A track goes to the other team's player with its shirt number, who is added to `players` if unknown."""
    twins = np.full(len(players) + 1, ABSENT, dtype=identity.dtype)
    for index in np.unique(identity[identity != ABSENT]).tolist():
        side, number = 1 - players[index].team, players[index].number
        wearers = [other for other, own in enumerate(players) if (own.team, own.number) == (side, number)]
        if number == ABSENT or not wearers:
            id = f"{('home', 'away')[side]}_unknown_{index}"
            wearers = [len(players)]
            players.append(Player(id, id, side, ABSENT))
        twins[index] = wearers[0]
    positions[:], identity[:] = positions[:, ::-1].copy(), twins[identity[:, ::-1]]
