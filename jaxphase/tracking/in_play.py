"""Whether the ball is in play, for feeds that do not say: a small network on how the ball and the players move.

`scripts/fit_in_play.py` fits it to the five training matches of the A-League benchmark.
"""

from pathlib import Path

import numpy as np
from jaxtyping import Bool, Complex, Float, Int

from jaxphase.runlength import find_runs
from jaxphase.tracking.control import FLICKER_SECONDS, ball_at, lasting, steady
from jaxphase.tracking.match import ABSENT, SIDE

WEIGHTS = Path(__file__).with_suffix(".npz")
STEPS_A_SECOND = 5
LONGEST_WAIT_SECONDS = 8.0
"""A ball that lies still for longer is dead, as is one that goes at a walk while the players do."""
_WINDOW_SECONDS = (0.4, 1.2, 3.5, 10.0)
"""Each cue is averaged over these times before a step, and after it."""
_AT_GAP_ENDS = ("out", "at_line", "played", "running")


def _ramp(values: Float[np.ndarray, "*n"], low: float, high: float) -> Float[np.ndarray, "*n"]:
    return np.clip((values - low) / (high - low), 0, 1)


def _player_cues(
    place: Complex[np.ndarray, "steps 22"],
    who: Int[np.ndarray, "steps 22"],
    ball: Complex[np.ndarray, " steps"],
    clock: Float[np.ndarray, " steps"],
) -> dict[str, Float[np.ndarray, " steps"]]:
    """All walking is alike to these, however slow: the A-League's players are interpolated through stoppages."""
    early, late = (np.clip(np.arange(len(clock)) + shift, 0, len(clock) - 1) for shift in (-2, 2))
    followed = (who[early] == who[late]) & (who[late] != ABSENT)
    seconds = np.maximum(clock[late] - clock[early], 0.1).astype(np.float32)
    # Players come first, so that sums over them run along the long axis.
    speed = np.ascontiguousarray((np.fmax(np.abs(place[late] - place[early]), 0) * followed).T) / seconds
    distance = np.ascontiguousarray(np.fmin(np.abs(place - ball[:, None]), 99).T)
    closeness, count = np.exp(distance / -6), np.maximum(followed.sum(axis=1), 1)
    nearest = distance.reshape(2, SIDE, -1).min(axis=1)
    return {
        "jogging": _ramp(speed.sum(axis=0) / count, 1, 2),
        "running": np.sqrt(_ramp(speed, 2, 4).sum(axis=0) / count),
        "sprinting": _ramp(speed.max(axis=0), 3, 7),
        "running_near": _ramp((closeness * speed).sum(axis=0) / (closeness.sum(axis=0) + 1e-3), 1.2, 4),
        "crowded": _ramp(closeness.sum(axis=0), 0, 4),
        "within_reach": np.exp(nearest.min(axis=0) / -3),
        "contested": np.exp(nearest.max(axis=0) / -5),
    }


def play_cues(
    ball: Float[np.ndarray, "frames 3"],
    positions: Float[np.ndarray, "frames 2 11 2"],
    identity: Int[np.ndarray, "frames 2 11"],
    clock: Float[np.ndarray, " frames"],
    pitch: tuple[float, float],
    every: int,
) -> dict[str, Float[np.ndarray, " steps"]]:
    """From 0 to 1, at every so many frames. All but `tracked` are 0 where the ball is lost."""
    here, before, after = (ball_at(ball, clock, clock[::every] + shift)[:, :2] for shift in (0, -0.4, 0.4))
    speed, (past_end, past_side) = np.hypot(*(after - before).T) / 0.8, (np.abs(here) - np.array(pitch) / 2).T
    beyond = np.maximum(past_end, past_side)
    place, who = positions.reshape(-1, 4 * SIDE).view(np.complex64)[::every], identity.reshape(-1, 2 * SIDE)[::every]
    cues = {
        "tracked": np.ones(len(here)),
        "near_goal_line": _ramp(past_end, -8, 0),
        "at_line": _ramp(beyond, -3, -0.5),
        "out": _ramp(beyond, -0.5, 0.5),
        "far_out": _ramp(beyond, 0, 2),
        "rolling": _ramp(speed, 0.3, 2),
        "played": _ramp(speed, 2, 8),
        "driven": _ramp(speed, 8, 16),
        "kicked": _ramp(np.hypot(*(before + after - 2 * here).T), 0.3, 2),
        **_player_cues(place, who, (here[:, 0] + 1j * here[:, 1]).astype(np.complex64), clock[::every]),
    }
    return {name: cue * np.isfinite(ball[::every, 0]) for name, cue in cues.items()}


def network_inputs(cues: dict[str, Float[np.ndarray, " steps"]], rate: float) -> Float[np.ndarray, "inputs steps"]:
    """The cues' means on either side of each step, and what is known of a gap in the ball's track."""
    lost, values = cues["tracked"] == 0, np.array(list(cues.values()))
    steps, reach = len(lost), max(1, round(_WINDOW_SECONDS[-1] * rate))
    sums = np.pad(values, ((0, 0), (reach + 1, reach)), "reflect").cumsum(axis=1)
    means = []
    for width in (max(1, round(seconds * rate)) for seconds in _WINDOW_SECONDS):
        mean = ((sums[:, width:] - sums[:, :-width]) / width).astype(np.float32)
        means += [mean[:, first : first + steps] for first in (reach + 1 - width, reach)]

    starts, stops = find_runs(lost)
    start, stop, step = np.repeat(starts, stops - starts), np.repeat(stops, stops - starts), np.arange(steps)
    since, until, whole = (
        np.log1p(np.minimum(own / rate, 60)) / 3 for own in (step - start, stop - step, stop - start)
    )
    ends = [cues[name].take(end, mode="clip") for name in _AT_GAP_ENDS for end in (start - 1, stop)]
    gaps = np.array([since, until, whole, *ends], np.float32) * lost
    return np.concatenate([*means, gaps])


def infer_alive(
    ball: Float[np.ndarray, "frames 3"],
    positions: Float[np.ndarray, "frames 2 11 2"],
    identity: Int[np.ndarray, "frames 2 11"],
    clock: Float[np.ndarray, " frames"],
    pitch: tuple[float, float],
    rate: float,
) -> Bool[np.ndarray, " frames"]:
    every, alive = max(1, round(rate / STEPS_A_SECOND)), []
    with np.load(WEIGHTS) as file:
        hidden, hidden_bias, output, threshold = (file[name] for name in ("hidden", "bias", "output", "threshold"))
    for rows in map(slice, *find_runs(np.cumsum(np.diff(clock, prepend=0) > 600))):  # each period by itself
        cues = play_cues(ball[rows], positions[rows], identity[rows], clock[rows], pitch, every)
        evidence = output @ np.maximum(hidden @ network_inputs(cues, rate / every) + hidden_bias[:, None], 0)
        idle = (cues["rolling"] == 0) | ((cues["played"] < 0.1) & (cues["jogging"] < 0.6))
        waits = lasting(idle & (cues["tracked"] > 0), LONGEST_WAIT_SECONDS * rate / every)
        playing = steady((evidence > threshold) & ~waits, FLICKER_SECONDS * rate / every)
        alive.append(playing[np.minimum((np.arange(rows.stop - rows.start) + every // 2) // every, len(playing) - 1)])
    return np.concatenate(alive)
