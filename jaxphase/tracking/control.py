"""Who has the ball, for feeds that do not say."""

import functools

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxphase.runlength import find_runs, ranges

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


def nearest_distances(
    ball: Float[np.ndarray, "frames 3"], positions: Float[np.ndarray, "frames 2 11 2"]
) -> Float[np.ndarray, "frames 2"]:
    """From the ball to each team's nearest player, up to 30 m."""
    x, y = (positions[..., axis] - ball[:, axis, None, None] for axis in (0, 1))
    return np.sqrt(functools.reduce(np.fmin, (x * x + y * y).transpose(2, 0, 1), np.float32(900)))


def _fading_mean(values: Float[np.ndarray, " frames"], frames: float, way: int) -> Float[np.ndarray, " frames"]:
    """An exponential mean over what came before (1) or comes after (-1)."""
    keep = np.exp(-1 / frames)
    weights = (1 - keep) * keep ** np.arange(int(8 * frames) + 1)
    return np.convolve(values[::way], weights)[: len(values)][::way]


def steady(flag: Bool[np.ndarray, " frames"], frames: float) -> Bool[np.ndarray, " frames"]:
    """`flag` with each run shorter than `frames` given the value before it."""
    settled = lasting(flag, frames) | lasting(~flag, frames)
    return flag[np.maximum.accumulate(np.where(settled, np.arange(len(flag)), settled.argmax()))]


def infer_owner(
    ball: Float[np.ndarray, "frames 3"],
    positions: Float[np.ndarray, "frames 2 11 2"],
    clock: Float[np.ndarray, " frames"],
    rate: float,
) -> Int[np.ndarray, " frames"]:
    """The team in possession at every frame: the one that is on the ball, moves it forwards and spreads out wider."""
    every = max(1, round(rate / 8))
    here, before, after = (ball_at(ball, clock, clock[::every] + shift) for shift in (0, -0.2, 0.2))
    distance, y = nearest_distances(here, positions[::every]), positions[::every, ..., 1]
    ones, known = np.ones(y.shape[2], np.float32), np.where(np.isnan(y), 0, y)
    count = np.maximum(np.isfinite(y).astype(np.float32) @ ones, 1)
    width = np.sqrt(np.maximum(known**2 @ ones / count - (known @ ones / count) ** 2, 0))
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
    mixed = (
        np.array([_WEIGHTS[name] for name in cues]).T @ np.array(list(cues.values())) * np.isfinite(ball[::every, 0])
    )
    away = (
        np.sum([_fading_mean(own, seconds * rate / every, way) for own, (seconds, way) in zip(mixed, _SPANS)], axis=0)
        > 0
    )
    return steady(away, FLICKER_SECONDS * rate / every).repeat(every)[: len(clock)].astype(int)
