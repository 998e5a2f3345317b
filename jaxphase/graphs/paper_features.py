"""Li and Link's features, scaled by fixed constants rather than by each match's own range."""

import numpy as np
from jaxtyping import Complex, Float

from jaxphase.graphs.scene import ATTACKER, Scene, facing, in_box
from jaxphase.graphs.tensors import POSITION_SCALE, Columns
from jaxphase.graphs.voronoi import voronoi_areas
from jaxphase.registry import register_features
from jaxphase.tracking.control import ball_at
from jaxphase.tracking.match import ABSENT, ROLES, SHOT, SIDE

FRAME, EVENT, PREVIOUS = slice(0, 17), slice(17, 28), slice(28, 31)
"""The groups of context columns that the networks read. The rest are for the rules."""
HAS_EVENT = 26
SECONDS_SCALE = 30.0
ON_BALL_METRES = 2.0
FAST_SPEED = 5.5


def _smoothed_angle(direction: Complex[np.ndarray, " steps"], scene: Scene) -> Float[np.ndarray, " steps"]:
    """An exponential mean of directions, with α = 0.3 at 25 Hz, as a fraction of π."""
    unit = direction / np.maximum(np.abs(direction), 1e-6)
    keep = 0.7 ** (25 / scene.rate)
    mean = sum(keep**lag * unit[scene.shifted(-lag)] for lag in range(int(scene.rate * 0.6) + 1))
    return np.angle(np.asarray(mean)) / np.pi


def _events(scene: Scene) -> dict[str, np.ndarray]:
    """Each event on its nearest step. An event ends where the next one starts."""
    match, events = scene.match, scene.match.events
    step = scene.step_at(events.row)
    late = step == ABSENT  # an event often closes its possession, one frame after the last
    step[late] = scene.step_at(np.maximum(events.row[late] - 1, 0))
    kept = np.flatnonzero(step != ABSENT)
    following = np.minimum(kept + 1, len(step) - 1)
    team, when = scene.team[step[kept]], match.clock[events.row]
    start, end = (facing(ball_at(match.ball, match.clock, when[index]), team) for index in (kept, following))
    has_end = (following > kept) & (when[following] - when[kept] < 8)
    values = {
        "event_type": events.kind[kept],
        "event_success": events.success[kept],
        "event_by_team": events.team[kept] == team,
        "event_start_x": start.real / POSITION_SCALE,
        "event_start_y": start.imag / POSITION_SCALE,
        "event_end_x": has_end * end.real / POSITION_SCALE,
        "event_end_y": has_end * end.imag / POSITION_SCALE,
        "event_gain": has_end * (end - start).real / POSITION_SCALE,
        "event_goal_angle": np.angle(match.pitch[0] / 2 - start) / np.pi,
        "has_event": np.ones(len(kept)),
        "event_has_end": has_end,
    }
    columns = np.zeros((len(values), len(scene.clock)), dtype=np.float32)
    order = np.argsort(events.kind[kept] == SHOT, kind="stable")  # a shot outranks others on the same step
    columns[:, step[kept][order]] = np.array(list(values.values()))[:, order]
    return dict(zip(values, columns))


@register_features("paper")
def paper_features(scene: Scene) -> Columns:
    nodes, context = without_areas(scene)
    return Columns(nodes | {"voronoi_area": voronoi_areas(scene.players[0], scene.match.pitch) / 1000}, context)


def without_areas(scene: Scene) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The node and context columns but for the Voronoi areas, which take most of the time."""
    match, (place, identity) = scene.match, scene.players
    seen, role = identity != ABSENT, match.roles[identity]
    ball, velocity = scene.ball(), scene.derivative(place)
    ball_velocity = (scene.ball(0.2) - scene.ball(-0.2)) / 0.4
    to_ball = ball[:, None] - place
    distance, speed = np.where(seen, np.abs(to_ball), np.inf), np.where(seen, np.abs(velocity), 0)
    nodes = {
        "in_possession": ATTACKER,
        "on_ball": (distance == distance.min(axis=1, keepdims=True)) & (distance < ON_BALL_METRES),
        "heading_angle": np.angle(velocity) / np.pi,
        "ball_angle": np.angle(to_ball) / np.pi,
        "speed_relative_to_ball": np.minimum(np.abs(velocity - ball_velocity[:, None]) / 15, 3),
        "speed": np.minimum(speed / 5, 3),
        "acceleration": np.minimum(np.abs(scene.derivative(velocity)) / 5, 3),
        "ball_distance": distance / POSITION_SCALE,
    }

    def furthest(players: np.ndarray, sign: int) -> Float[np.ndarray, " steps"]:
        """The x of the outfield player furthest towards `sign`; the ball's if none is seen."""
        x = np.where(players & seen & (role != ROLES.index("GK")), sign * place.real, -np.inf).max(axis=1)
        return np.where(np.isfinite(x), sign * x, ball.real)

    nearest = np.arange(len(ball)), SIDE + distance[:, SIDE:].argmin(axis=1)
    last_defender = furthest(~ATTACKER, 1)
    context = {
        "ball_x": ball.real / POSITION_SCALE,
        "ball_y": ball.imag / POSITION_SCALE,
        "ball_height": np.minimum(scene.ball_xyz()[:, 2], 6) / 3,
        "ball_heading_angle": _smoothed_angle(ball_velocity, scene),
        "goal_angle": _smoothed_angle(match.pitch[0] / 2 - ball, scene),
        "opponent_speed": np.minimum(speed[nearest] / 5, 3),
        "opponent_angle": _smoothed_angle(np.nan_to_num(-to_ball[nearest]), scene),
        "opponent_distance": np.minimum(distance[nearest], 30) / 10,
        "to_own_hull_front": (furthest(ATTACKER, 1) - ball.real) / POSITION_SCALE,
        "to_opponent_hull_front": (furthest(~ATTACKER, -1) - ball.real) / POSITION_SCALE,
    }
    for word, side in (("own", ATTACKER), ("opponent", ~ATTACKER)):
        context[f"{word}_mean_speed"] = np.minimum(speed[:, side], 15).sum(1) / np.maximum(seen[:, side].sum(1), 1) / 5
        context[f"{word}_fast_players"] = (speed[:, side] > FAST_SPEED).sum(axis=1) / 5
    opponent, length, gap = scene.neighbour(-1)
    context |= {
        "opponents_behind_ball": (to_ball.real[:, SIDE:] < 0).sum(axis=1) / SIDE,
        "last_defender_x": last_defender / POSITION_SCALE,
        "to_last_defender": (last_defender - ball.real) / POSITION_SCALE,
        **_events(scene),
        "previous_opponent": opponent,
        "previous_length": np.minimum(length / SECONDS_SCALE, 3),
        "previous_gap": np.minimum(gap / SECONDS_SCALE, 3),
        "ball_third": np.digitize(ball.real, (-match.pitch[0] / 6, match.pitch[0] / 6)),
        "ball_in_box": in_box(ball, match.pitch),
    }
    return nodes, context
