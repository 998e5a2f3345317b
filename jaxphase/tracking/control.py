"""Whether the ball is in play and who has it, for feeds that do not say."""

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxphase.runlength import find_runs, ranges

STILL_SPEED = 0.5
STILL_SECONDS = 3.0
OUT_MARGIN_M = 0.5
OUT_SECONDS = 0.6
REACH_M = 1.0
SWITCH_COST = 0.4


def ball_at(
    ball: Float[np.ndarray, "frames 3"], clock: Float[np.ndarray, " frames"], when: Float[np.ndarray, " n"]
) -> Float[np.ndarray, "n 3"]:
    """The ball between its sightings. At the centre spot if there is none."""
    seen = np.isfinite(ball[:, 0])
    if not seen.any():
        return np.zeros((len(when), 3), dtype=np.float32)
    times = clock[seen]
    return np.stack([np.interp(when, times, axis) for axis in ball[seen].T], axis=1, dtype=np.float32)


def lasting(flag: Bool[np.ndarray, " frames"], frames: float) -> Bool[np.ndarray, " frames"]:
    """`flag` without its runs shorter than `frames`."""
    starts, stops = find_runs(flag)
    long = flag[starts] & (stops - starts >= frames)
    kept = np.zeros_like(flag)
    kept[ranges(starts[long], stops[long])] = True
    return kept


def infer_alive(
    ball: Float[np.ndarray, "frames 3"], clock: Float[np.ndarray, " frames"], pitch: tuple[float, float], rate: float
) -> Bool[np.ndarray, " frames"]:
    """The ball is dead while it stays off the pitch, lies still or is not tracked."""
    here, before, after = (ball_at(ball, clock, clock + shift)[:, :2] for shift in (0, -0.5, 0.5))
    out = (np.abs(here) > np.array(pitch) / 2 + OUT_MARGIN_M).any(axis=1)
    idle = (np.hypot(*(after - before).T) < STILL_SPEED) | np.isnan(ball[:, 0])
    return ~(lasting(out, OUT_SECONDS * rate) | lasting(idle, STILL_SECONDS * rate))


def infer_owner(
    ball: Float[np.ndarray, "frames 3"],
    positions: Float[np.ndarray, "frames 2 11 2"],
    clock: Float[np.ndarray, " frames"],
    alive: Bool[np.ndarray, " frames"],
    rate: float,
) -> Int[np.ndarray, " frames"]:
    """The team in possession at every frame.

    A player within reach of a low ball is evidence for his team, the more so as the ball changes its course. The
    path with most evidence, less a cost for each turnover, wins. A ball in flight stays with the team that played it.
    """
    here, before, after = (ball_at(ball, clock, clock + shift) for shift in (0, -0.2, 0.2))
    offset = positions - here[:, None, None, :2]
    distance = np.nan_to_num(np.hypot(offset[..., 0], offset[..., 1]), nan=100).min(axis=2)
    reach = np.exp(-distance / REACH_M)
    turn = np.hypot(*(before + after - 2 * here)[:, :2].T) / 0.2
    weight = (1 + np.minimum(turn, 10) / 2) * (here[:, 2] < 2) * np.isfinite(ball[:, 0]) * alive
    evidence = (reach[:, 1] - reach[:, 0]) * weight / rate

    # Two-state Viterbi needs only the away team's lead over the home team. A stoppage makes a turnover free.
    free = ~alive | (np.diff(clock, prepend=-np.inf) > 1)
    cost = np.where(free, 0, SWITCH_COST).tolist()
    leads, lead = [], 0.0
    for bound, gain in zip(cost, evidence.tolist()):
        lead = min(max(lead, -bound), bound) + gain
        leads.append(lead)
    owner, team = [], 0
    for lead, bound in zip(reversed(leads), [0.0, *reversed(cost[1:])]):
        team = int(lead > 0) if abs(lead) > bound else team
        owner.append(team)
    return np.array(owner[::-1])
