"""One graph per step of a chain, from what is known at the event's first frame. Nothing is interpolated."""

import numpy as np
from jaxtyping import Int

from jaxphase.graphs.chains import ChainScene
from jaxphase.graphs.scene import ATTACKER, facing, in_box, players_at
from jaxphase.graphs.tensors import POSITION_SCALE, Columns
from jaxphase.registry import register_features
from jaxphase.runlength import offsets, owners
from jaxphase.tracking.match import ABSENT, EVENT_KINDS, ROLES, SHOT, SIDE, Match
from jaxphase.tracking.possession import longest_frame_gap

LOOK_BACK_SECONDS = 2.0
_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.6, 6.0


def _earlier_rows(match: Match, row: Int[np.ndarray, " steps"]) -> Int[np.ndarray, " steps"]:
    """The frame 2 s earlier, or the first after a gap. Of freeze frames, the last that is a few seconds old."""
    if match.freeze_frames:
        before = np.maximum(np.searchsorted(match.clock, match.clock[row] - _SHORTEST_SECONDS, side="right") - 1, 0)
        age = match.clock[row] - match.clock[before]
        return np.where((age >= _SHORTEST_SECONDS) & (age <= _LONGEST_SECONDS), before, row)
    gap = np.diff(match.clock, prepend=0) > longest_frame_gap(match.rate)
    resumed = np.maximum.accumulate(np.where(gap, np.arange(len(gap)), 0))
    return np.maximum(np.searchsorted(match.clock, match.clock[row] - LOOK_BACK_SECONDS - 1e-6), resumed[row])


@register_features("shot", task="shots")
def shot_features(scene: ChainScene) -> Columns:
    match, chains = scene.match, scene.chains
    row, kind, team, player = (column[chains.event] for column in match.events[:4])
    before = _earlier_rows(match, row)
    seconds = np.maximum(match.clock[row] - match.clock[before], 1e-3).astype(np.float32)
    (place, identity), (place_before, identity_before) = scene.players, players_at(match, before, team)
    is_named = np.array([bool(id) for id in match.player_ids])[identity] & (identity != ABSENT)
    if match.freeze_frames:  # a player who was out of view may be back in another slot
        slot = (identity[:, :, None] == identity_before[:, None]).argmax(axis=2)
        place_before, identity_before = (np.take_along_axis(own, slot, 1) for own in (place_before, identity_before))
    velocity = np.where((identity == identity_before) & is_named, place - place_before, 0) * (1 / seconds[:, None])

    last_seen = np.maximum.accumulate(np.where(np.isnan(match.ball[:, 0]), 0, np.arange(len(match.ball))))
    ball_xyz = np.nan_to_num(match.ball[last_seen[row]])
    ball = facing(ball_xyz, team)
    ball_velocity = np.nan_to_num(ball - facing(match.ball[before], team)) / seconds
    goal = match.pitch[0] / 2

    seen, role, from_ball = identity != ABSENT, match.roles[identity], place - ball[:, None]
    distance = np.where(seen, np.abs(from_ball), np.inf)
    nearest = distance == distance[:, :SIDE].min(axis=1, keepdims=True)
    named = (identity == player[:, None]) & seen
    heading, course = (v * (1 / np.maximum(np.abs(v), 0.1)) for v in (velocity, ball_velocity[:, None]))
    relative = velocity - ball_velocity[:, None]
    nodes = {
        "velocity_x": velocity.real / 4,
        "velocity_y": velocity.imag / 4,
        "heading_cos": heading.real,
        "heading_sin": heading.imag,
        "goal_distance": np.abs(goal - place) / POSITION_SCALE,
        "goal_angle": np.angle(goal - place),
        "ball_distance": distance / 25,
        "from_ball_x": from_ball.real / 25,
        "below_ball": np.minimum(ball_xyz[:, 2:], 6) / 3,
        "along_ball": (heading * course.conj()).real,
        "relative_velocity_x": relative.real / 10,
        "relative_velocity_y": relative.imag / 10,
        "carrier": np.where(named.any(axis=1, keepdims=True), named, nearest & ATTACKER),
        "in_possession": ATTACKER,
    }
    nodes |= {f"role_{name}": role == index for index, name in enumerate(ROLES)}
    for name, values in scene.attributes.items():
        nodes[f"attribute({name})"] = np.array([values.get(id, 0.0) for id in match.player_ids])[identity]

    def mean(values: np.ndarray, players: np.ndarray) -> np.ndarray:
        chosen = players & seen & (role != ROLES.index("GK"))
        return np.where(chosen, values, 0).sum(axis=1) / np.maximum(chosen.sum(axis=1), 1)

    clock, first = match.clock[row], offsets(chains.lengths)[owners(chains.lengths)]
    previous = np.maximum(np.arange(len(row)) - 1, first)
    context = {
        "match_time": (match.time[row] / 2700 + match.period[row] - 2) / 4,
        "since_previous": np.log1p(clock - clock[previous]) / 2,
        "since_start": np.log1p(clock - clock[first]) / 2,
        "first_step": np.arange(len(row)) == first,
        "ball_x": ball.real / POSITION_SCALE,
        "ball_y": ball.imag / POSITION_SCALE,
        "ball_width": np.abs(ball.imag) / 25,
        "ball_height": np.minimum(ball_xyz[:, 2], 6) / 3,
        "ball_danger": 3 * np.exp(-np.abs(goal - ball) / 20),
        "ball_velocity_x": np.clip(ball_velocity.real / 10, -3, 3),
        "ball_speed": np.minimum(np.abs(ball_velocity) / 10, 3),
        "pressure": 2 * np.exp(-distance[:, SIDE:].min(axis=1) / 3),
        "crowd": np.exp(-distance[:, SIDE:] / 8).sum(axis=1) / 2,
    }
    for word, side in (("own", ATTACKER), ("opponent", ~ATTACKER)):
        context[f"{word}_ahead_of_ball"] = 2 * mean(from_ball.real > 0, side) - 1
        context[f"{word}_in_box"] = 2 * mean(in_box(place, match.pitch), side)
        context[f"{word}_mean_x"] = mean(place.real, side) / 25
        context[f"{word}_mean_velocity_x"] = mean(velocity.real, side) / 2
    context |= {f"event_{name}": kind == index for index, name in enumerate(EVENT_KINDS) if index != SHOT}
    return Columns(nodes, context)
