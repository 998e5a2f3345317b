"""Features of the default phase model. They need only positions, the ball and the team in possession.

No feature of a player depends on another player, and none of the context on any, so masking a slot is exactly the
same as not having seen that player. The set `live` is the same, without what lies beyond its scene's horizon.
"""

import numpy as np
from jaxtyping import Float

from jaxphase.graphs.scene import ATTACKER, Scene, in_box
from jaxphase.graphs.tensors import Columns
from jaxphase.registry import register_features

BALL_DISTANCE_SCALE = 25.0
BALL_LOST = "ball_lost"
_LOOKS_SECONDS = (0.2, 0.6, 1.5, 3.0, 6.0, 10.0)
_LINES = np.arange(-0.8, 0.81, 0.1)


def _running_max(values: Float[np.ndarray, " steps"], scene: Scene, direction: int) -> Float[np.ndarray, " steps"]:
    """The largest value so far (+1), or still to come (-1), in each step's possession."""
    lift = 10.0 * direction * scene.sequence
    return np.maximum.accumulate((values + lift)[::direction])[::direction] - lift


def _ball_context(scene: Scene) -> dict[str, np.ndarray]:
    """Where the ball is, and how it moves over several spans of time."""
    half_length, half_width = np.array(scene.match.pitch) / 2
    ball = scene.ball()
    x = ball.real / half_length
    context = {
        "ball_x": x,
        "ball_y": ball.imag / half_width,
        "ball_width": np.abs(ball.imag) / half_width,
        "ball_height": np.minimum(scene.ball_xyz()[:, 2], 6) / 3,
        "ball_in_box": in_box(ball, scene.match.pitch),
        "goal_distance": np.abs(ball - half_length) / 50,
        BALL_LOST: scene.ball_lost,
    }
    context |= {f"beyond_{line:+.1f}": np.tanh((x - line) / 0.06) / 2 for line in _LINES.round(1) + 0.0}
    moves = {}
    for seconds in (*_LOOKS_SECONDS, *[scene.horizon] * bool(np.isfinite(scene.horizon))):
        for side, word in ((-1, "last"), (1, "next"))[: 1 + (seconds <= scene.horizon)]:
            move = moves[side * seconds] = side * (scene.ball(side * seconds) - ball) / (12 * seconds**0.6)
            context[f"{word}_{seconds:g}s_gain"] = np.clip(move.real, -3, 3)
            context[f"{word}_{seconds:g}s_travel"] = np.minimum(np.abs(move), 3)
    height, pace = np.minimum(scene.ball_xyz()[:, 2], 12) / 5, np.clip((moves[0.2] + moves[-0.2]).real, -4, 4) * 0.75
    for side, word in ((-1, "last"), (1, "next"))[: 1 + (scene.horizon > 3)]:
        window = np.stack([scene.shifted(side * steps) for steps in range(round(3 * scene.rate) + 1)])
        context |= {f"{word}_3s_highest": height[window].max(axis=0), f"{word}_3s_fastest": pace[window].max(axis=0)}
    return context | {"ball_kick": np.minimum(2 * np.abs(moves[0.2] - moves[-0.2]), 3)}


def _neighbour_context(scene: Scene, side: int, weight: Float[np.ndarray, " steps"]) -> dict[str, np.ndarray]:
    word, (opponent, length, gap) = "previous" if side < 0 else "next", scene.neighbour(side)
    turnover = opponent * np.exp(-gap)
    return {
        f"{word}_turnover": turnover * weight,
        f"{word}_opponent_length": turnover * np.log1p(length) / 2 * weight,
        f"{word}_gap": np.log1p(np.minimum(gap, 60)) / 3 * weight,
    }


def _start_context(scene: Scene) -> dict[str, np.ndarray]:
    """How the possession started, which matters less as it goes on."""
    half_length, half_width = np.array(scene.match.pitch) / 2
    ball = scene.ball()
    x, width = ball.real / half_length, np.abs(ball.imag) / half_width
    elapsed = np.minimum((np.arange(len(x)) - scene.first) / scene.rate, scene.memory)
    furthest, remembered = _running_max(x, scene, 1), elapsed < scene.memory
    fresh = np.exp(-elapsed / 15) * remembered
    context = {
        "elapsed": np.log1p(elapsed) / 2,
        "just_started": np.exp(-elapsed / 2),
        "fresh": fresh,
        "start_x": x[scene.first] * fresh,
        "start_in_own_half": np.tanh(-x[scene.first] / 0.05) * fresh,
        "start_on_touchline": np.exp(-(1 - np.minimum(width[scene.first], 1)) * 20) * fresh,
        "start_on_goal_line": np.exp(-(1 - np.minimum(x[scene.first], 1)) * 20) * fresh,
        "furthest_so_far": furthest * remembered,
        "deepest_so_far": -_running_max(-x, scene, 1) * remembered,
    }
    known = scene.shifted(int(min(scene.horizon, 3600) * scene.rate + 1e-6))
    retreat = _running_max(furthest - x, scene, 1)
    for seconds in (3, 6, 10, 15):
        step = np.minimum(scene.first + round(seconds * scene.rate), known)
        context[f"gain_in_first_{seconds}s"] = 2 * (furthest[step] - x[scene.first]) * fresh
        context[f"retreat_in_first_{seconds}s"] = 4 * retreat[step] * fresh
    for name, is_there in (("half", x > 0), ("last_third", x > 1 / 3), ("box", in_box(ball, scene.match.pitch))):
        context[f"soon_in_{name}"] = 2 * _running_max(is_there * np.exp(-elapsed / 8), scene, 1)[known] * fresh
    return context | _neighbour_context(scene, -1, fresh)


def _around_context(scene: Scene) -> dict[str, np.ndarray]:
    """Across changes of possession: where the ball came from and goes to, and how often it changes hands."""
    spells, clock, ball = scene.spells, scene.match.clock, scene.ball()
    start, end = scene.clock[scene.first], scene.clock[scene.last]
    fresh, ending = np.exp((start - scene.clock) / 15), np.exp((scene.clock - end) / 8)
    context = {"brief": np.exp((start - end) / 6), "length": np.log1p(end - start) / 2}
    for seconds in (2, 5, 10):
        before = ball[scene.first] - scene.ball_when(start - seconds)
        after = scene.ball_when(end + seconds) - ball[scene.last]
        context[f"gain_{seconds}s_before"] = np.clip(before.real / 20, -3, 3) * fresh
        context[f"travel_{seconds}s_before"] = np.minimum(np.abs(before) / 20, 3) * fresh
        context[f"gain_{seconds}s_after"] = np.clip(after.real / 20, -3, 3) * ending
    starts = clock[spells.start[1:]]
    turnovers = starts[(np.diff(spells.team) != 0) & (starts - clock[spells.stop[:-1] - 1] < 1.5)]
    for seconds in (5, 12):
        earlier, now, later = (np.searchsorted(turnovers, scene.clock + side * seconds + 1e-4) for side in (-1, 0, 1))
        context |= {f"turnovers_last_{seconds}s": (now - earlier) / 2, f"turnovers_next_{seconds}s": (later - now) / 2}
    return context


def _end_context(scene: Scene) -> dict[str, np.ndarray]:
    """How the possession ends, and what comes after."""
    x, left = scene.ball().real / (scene.match.pitch[0] / 2), scene.clock[scene.last] - scene.clock
    ending = np.exp(-left / 8)
    context = {
        "left": np.log1p(left) / 2,
        "ending": ending,
        "end_x": x[scene.last] * ending,
        "furthest_to_come": _running_max(x, scene, -1),
    }
    return context | _neighbour_context(scene, 1, ending)


@register_features("live", causal=True)
@register_features("tgan")
def tgan_features(scene: Scene) -> Columns:
    place, _ = scene.players
    velocity = scene.derivative(place)
    offset = place - scene.ball()[:, None]
    distance = np.abs(offset)
    nodes = {
        "velocity_x": np.clip(velocity.real / 4, -3, 3),
        "velocity_y": np.clip(velocity.imag / 4, -3, 3),
        "speed": np.minimum(np.abs(velocity) / 4, 3),
        "from_ball_x": offset.real / BALL_DISTANCE_SCALE,
        "from_ball_y": offset.imag / BALL_DISTANCE_SCALE,
        "ball_distance": distance / BALL_DISTANCE_SCALE,
        "at_ball": 2 * np.exp(-distance / 3),
        "near_ball": np.exp(-distance / 12),
        "ahead_of_ball": np.tanh(offset.real / 3),
        "near_goal_line": np.tanh((place.real - scene.match.pitch[0] / 2 + 24) / 4),
        "in_box": 2 * in_box(place, scene.match.pitch),
        "in_possession": ATTACKER,
    }
    context = _ball_context(scene) | _start_context(scene)
    return Columns(nodes, context | (_end_context(scene) | _around_context(scene) if np.isinf(scene.horizon) else {}))
