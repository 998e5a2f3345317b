"""Features of the default phase model. They need only positions, the ball and the team in possession.

No feature of a player depends on another player, and none of the context on any, so masking a slot is exactly the
same as not having seen that player.
"""

import numpy as np
from jaxtyping import Float

from jaxphase.graphs.scene import ATTACKER, Scene, in_box
from jaxphase.graphs.tensors import Columns
from jaxphase.registry import register_features

BALL_DISTANCE_SCALE = 25.0
_LOOKS_SECONDS = (0.2, 0.6, 1.5, 3.0, 6.0)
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
    }
    context |= {f"beyond_{line:+.1f}": np.tanh((x - line) / 0.06) / 2 for line in _LINES.round(1) + 0.0}
    moves = {}
    for seconds in _LOOKS_SECONDS:
        for side, word in ((-1, "last"), (1, "next")):
            move = moves[side * seconds] = side * (scene.ball(side * seconds) - ball) / (12 * seconds**0.6)
            context[f"{word}_{seconds:g}s_gain"] = np.clip(move.real, -3, 3)
            context[f"{word}_{seconds:g}s_travel"] = np.minimum(np.abs(move), 3)
    return context | {"ball_kick": np.minimum(2 * np.abs(moves[0.2] - moves[-0.2]), 3)}


def _possession_context(scene: Scene) -> dict[str, np.ndarray]:
    """The possession as a whole: how it starts and ends, and what comes before and after."""
    half_length, half_width = np.array(scene.match.pitch) / 2
    ball = scene.ball()
    x, width = ball.real / half_length, np.abs(ball.imag) / half_width
    elapsed, left = scene.clock - scene.clock[scene.first], scene.clock[scene.last] - scene.clock
    furthest = _running_max(x, scene, 1)
    # What is known of a possession's start matters less as it goes on.
    fresh, ending = np.exp(-elapsed / 15), np.exp(-left / 8)
    context = {
        "elapsed": np.log1p(elapsed) / 2,
        "left": np.log1p(left) / 2,
        "just_started": np.exp(-elapsed / 2),
        "fresh": fresh,
        "ending": ending,
        "start_x": x[scene.first] * fresh,
        "start_on_touchline": np.exp(-(1 - np.minimum(width[scene.first], 1)) * 20) * fresh,
        "start_on_goal_line": np.exp(-(1 - np.minimum(x[scene.first], 1)) * 20) * fresh,
        "end_x": x[scene.last] * ending,
        "furthest_so_far": furthest,
        "furthest_to_come": _running_max(x, scene, -1),
        "deepest_so_far": -_running_max(-x, scene, 1),
    }
    for seconds in (3, 6, 10, 15):
        step = np.minimum(scene.first + round(seconds * scene.rate), scene.last)
        context[f"gain_in_first_{seconds}s"] = 2 * (furthest[step] - x[scene.first]) * fresh
    for side, word, weight in ((-1, "previous", fresh), (1, "next", ending)):
        opponent, length, gap = scene.neighbour(side)
        turnover = opponent * np.exp(-gap)
        context[f"{word}_turnover"] = turnover * weight
        context[f"{word}_opponent_length"] = turnover * np.log1p(length) / 2 * weight
        context[f"{word}_gap"] = np.log1p(np.minimum(gap, 60)) / 3 * weight
    return context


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
        "in_possession": ATTACKER,
    }
    context = _ball_context(scene) | _possession_context(scene)
    return Columns(nodes, context)
