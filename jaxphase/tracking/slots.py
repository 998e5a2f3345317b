"""From sightings of any number of players to eleven slots a side."""

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxphase.runlength import find_runs, ranges
from jaxphase.tracking.match import SIDE


def _stints(
    row: Int[np.ndarray, " sightings"], player: Int[np.ndarray, " sightings"]
) -> tuple[Int[np.ndarray, " stints"], Int[np.ndarray, " stints"]]:
    """The stretches of sightings in which one player is tracked without a gap."""
    return find_runs(player, row - np.arange(len(row), dtype=row.dtype))


def likeliest_eleven(
    row: Int[np.ndarray, " sightings"],
    team: Int[np.ndarray, " sightings"],
    player: Int[np.ndarray, " sightings"],
    position: Float[np.ndarray, "sightings 2"],
    pitch: tuple[float, float],
) -> Bool[np.ndarray, " sightings"]:
    """Which sightings to keep where a side has more than eleven, given them sorted by player and row.

    Those on the pitch come first, then those tracked for longest, then those nearest the centre spot.
    """
    (starts, stops), keep = _stints(row, player), np.ones(len(row), dtype=bool)
    arrivals = np.zeros((row.max() + 2, 2), dtype=int)
    np.add.at(arrivals, (row[starts], team[starts]), 1)
    np.add.at(arrivals, (row[stops - 1] + 1, team[starts]), -1)
    if not (is_crowded := arrivals.cumsum(axis=0).ravel() > SIDE).any():
        return keep
    side = row * 2 + team
    crowded = np.flatnonzero(is_crowded[side])
    outside = (np.abs(position[crowded]) > np.array(pitch) / 2).any(axis=1)
    keys = (np.hypot(*position[crowded].T), -np.bincount(player)[player[crowded]], outside, side[crowded])
    ranked = crowded[np.lexsort(keys)]
    starts, stops = find_runs(side[ranked])
    keep[ranked[ranges(starts + SIDE, stops)]] = False
    return keep


def assign_slots(
    row: Int[np.ndarray, " sightings"], team: Int[np.ndarray, " sightings"], player: Int[np.ndarray, " sightings"]
) -> Int[np.ndarray, " sightings"]:
    """A slot for each sighting, given them sorted by player and row, at most eleven a side.

    A player keeps his slot while he is tracked, and gets it back later if it is free. Newcomers take the slot that
    has been free for longest.
    """
    starts, stops = _stints(row, player)
    first, last = row[starts].tolist(), row[stops - 1].tolist()
    sides, players = team[starts].tolist(), player[starts].tolist()
    busy_until = [[-1] * SIDE, [-1] * SIDE]
    held: dict[int, int] = {}
    slots = np.zeros(len(starts), dtype=np.int8)
    for stint in np.argsort(first, kind="stable").tolist():
        busy = busy_until[sides[stint]]
        slot = held.get(players[stint])
        if slot is None or busy[slot] >= first[stint]:
            slot = busy.index(min(busy))
        slots[stint] = held[players[stint]] = slot
        busy[slot] = last[stint]
    return np.repeat(slots, stops - starts)
