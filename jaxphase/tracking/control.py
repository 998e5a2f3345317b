"""Whether the ball is in play and who has it, for feeds that do not say."""

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxphase.runlength import find_runs, ranges

STILL_SPEED = 0.5
STILL_SECONDS = 3.0
OUT_MARGIN_M = 0.5
OUT_SECONDS = 0.6
FLICKER_SECONDS = 0.8
# Each cue's weight when averaged over the last 0.5 s, the next 0.5 s, the last 3 s and the next 3 s: a logistic
# regression for "the away team has the ball", fitted on the five training matches of the A-League benchmark.
_SPANS = ((0.5, 1), (0.5, -1), (3.0, 1), (3.0, -1))
_WEIGHTS = {
    "within_reach": (1.8, 0.5, 3.9, 3.3),
    "kicks": (2.7, 0.3, 2.0, 1.4),
    "nearer": (-0.9, -0.7, 3.9, 0.8),
    "ball_direction": (-0.5, 0.5, 1.2, 0.1),
    "ball_velocity": (-2.4, -2.2, 0.2, -2.9),
    "ball_x": (0.2, -0.1, -0.2, -0.8),
    "wider": (-0.5, 0.2, -0.8, 2.9),
}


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
    rate: float,
) -> Int[np.ndarray, " frames"]:
    """The team in possession at every frame: the one that is on the ball, moves it forwards and spreads out wider."""
    from scipy.signal import lfilter

    here, before, after = (ball_at(ball, clock, clock + shift) for shift in (0, -0.2, 0.2))
    offset = positions - here[:, None, None, :2]
    distance = np.fmin.reduce(np.hypot(offset[..., 0], offset[..., 1]), axis=2, initial=30)
    width = np.ma.masked_invalid(positions[..., 1]).std(axis=2).filled(0)
    reach = np.diff(np.exp(-distance / 1.5))[:, 0] * (here[:, 2] < 2)
    velocity = (after - before)[:, 0] / 0.4
    cues = {
        "within_reach": reach,
        "kicks": reach * np.minimum(np.hypot(*(before + after - 2 * here)[:, :2].T) / 2, 1),
        "nearer": np.diff(np.exp(-distance / 5))[:, 0],
        "ball_direction": np.clip(velocity / 8, -1, 1),
        "ball_velocity": np.clip(velocity / 25, -1, 1),
        "ball_x": here[:, 0] / 50,
        "wider": np.tanh(np.diff(width)[:, 0] / 4),
    }
    evidence = np.zeros(len(clock))
    for index, (seconds, way) in enumerate(_SPANS):
        mixed = sum(_WEIGHTS[name][index] * cue for name, cue in cues.items()) * np.isfinite(ball[:, 0])
        keep = np.exp(-1 / (seconds * rate))
        evidence += lfilter([1 - keep], [1, -keep], mixed[::way])[::way]
    away = evidence > 0
    settled = lasting(away, FLICKER_SECONDS * rate) | lasting(~away, FLICKER_SECONDS * rate)
    return away[np.maximum.accumulate(np.where(settled, np.arange(len(away)), settled.argmax()))].astype(int)
