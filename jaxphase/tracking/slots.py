"""From sightings of any number of players to eleven slots a side."""

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxphase.runlength import find_runs, ranges
from jaxphase.tracking.match import SIDE


def likeliest_eleven(
    row: Int[np.ndarray, " sightings"],
    team: Int[np.ndarray, " sightings"],
    player: Int[np.ndarray, " sightings"],
    position: Float[np.ndarray, "sightings 2"],
    pitch: tuple[float, float],
) -> Bool[np.ndarray, " sightings"]:
    """Which sightings to keep where a side has more than eleven.

    Those on the pitch come first, then those tracked for longest, then those nearest the centre spot.
    """
    side = row * 2 + team
    keep = np.ones(len(row), dtype=bool)
    crowded = np.flatnonzero(np.bincount(side)[side] > SIDE)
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
    starts, stops = find_runs(player, row - np.arange(len(row)))
    first, last = row[starts].tolist(), row[stops - 1].tolist()
    sides, players = team[starts].tolist(), player[starts].tolist()
    busy_until = [[-1] * SIDE, [-1] * SIDE]
    held: dict[int, int] = {}
    slots = np.zeros(len(starts), dtype=int)
    for stint in np.argsort(first, kind="stable").tolist():
        busy = busy_until[sides[stint]]
        slot = held.get(players[stint])
        if slot is None or busy[slot] >= first[stint]:
            slot = busy.index(min(busy))
        slots[stint] = held[players[stint]] = slot
        busy[slot] = last[stint]
    return np.repeat(slots, stops - starts)
