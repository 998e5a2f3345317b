"""What a shot network works out from the positions that it is given: space, passing lanes and the offside line.

Nothing here sums up players who are hidden, so a network that reads only this also works where few are seen.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float
from pydantic import Field

from jaxphase.backend.compiling import barrier
from jaxphase.errors import ConfigError
from jaxphase.graphs.scene import ATTACKER
from jaxphase.graphs.tensors import POSITION_SCALE, Features
from jaxphase.models.dropout import Dropout
from jaxphase.models.topology import Inputs
from jaxphase.settings import Settings
from jaxphase.tracking.match import SIDE

DERIVED: tuple[str, ...] = ("near_ball", "close_to_ball", "from_ball_y", "width", "near_goal", "marked", "crowded")
DERIVED += ("lane_blocked", "way_to_goal_blocked", "past_last_defender", "free_near_goal")
_NEED_IDENTITY = ("velocity_", "heading_", "along_ball", "role_", "attribute(")
_LEFT_OUT = ("relative_velocity_", "below_ball", "own_", "opponent_", "pressure", "crowd", "match_time")
_NEEDED = ("x", "y", "goal_distance", "goal_angle")
_IN_VIEW_METRES = 25.0


class InputSettings(Settings):
    geometry: bool = False
    """Read `with_geometry`'s columns, rather than the feature set as it is."""
    hiding: float = Field(default=0.0, ge=0, lt=1)
    """The share of training rows without velocities and roles, and also that without the players far from the ball."""

    def unread(self) -> set[str]:
        return set() if self.geometry else {"hiding"}


def kept(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if not name.startswith(_LEFT_OUT)]


def geometry_features(features: Features) -> Features:
    """The columns of `with_geometry`."""
    if lacking := {*_NEEDED, "ball_x", "ball_y"} - {*features.nodes, *features.context}:
        raise ConfigError(f"inputs.geometry needs the column '{min(lacking)}' of the features 'shot'")
    return features._replace(nodes=(*kept(features.nodes), *DERIVED), context=tuple(kept(features.context)))


def _blocked(
    way: Float[Array, "2 ... steps"], other: Float[Array, "2 ... steps"], metres: float
) -> Float[Array, "... steps"]:
    """How nearly a player at `other` stands on a line from the origin to `way`. Further along, he has time to move."""
    length = jnp.sqrt((way * way).sum(axis=0) + 0.1)
    along, across = (way * other).sum(axis=0) / length, (way[0] * other[1] - way[1] * other[0]) / length
    reach = metres + 0.12 * jnp.abs(along)
    return jnp.where((along > 0) & (along < length + 1), 1 / (1 + (across / reach) ** 4), 0)


def with_geometry(inputs: Inputs, features: Features, dropout: Dropout, settings: InputSettings) -> Inputs:
    nodes, context = dict(zip(features.nodes, inputs.nodes)), dict(zip(features.context, inputs.context))
    mask, attacks = inputs.mask.astype(jnp.float32), jnp.asarray(ATTACKER[:, None], jnp.float32)
    place = jnp.stack([nodes["x"], nodes["y"]]).astype(jnp.float32) * POSITION_SCALE
    ball = jnp.stack([context["ball_x"], context["ball_y"]]).astype(jnp.float32)[:, None] * POSITION_SCALE
    goal_distance = nodes["goal_distance"].astype(jnp.float32) * POSITION_SCALE
    to_goal = goal_distance[None] * jnp.stack([jnp.cos(nodes["goal_angle"]), jnp.sin(nodes["goal_angle"])])
    distance = jnp.sqrt(((from_ball := place - ball) ** 2).sum(axis=0))
    if (wide := dropout.keep((1, 1), settings.hiding)) is not None:
        mask *= wide | (distance < _IN_VIEW_METRES)
    pairs = mask[:SIDE, None] * mask[None, SIDE:]

    offset = place[:, None, SIDE:] - place[:, :SIDE, None]
    apart = (offset * offset).sum(axis=0)
    marks, crowds = pairs / (1 + apart / 9), pairs / (1 + apart / 64) ** 2
    in_lane = pairs * _blocked(from_ball[:, :SIDE, None], from_ball[:, None, SIDE:], 1.0)
    in_way = pairs * _blocked(to_goal[:, :SIDE, None], offset, 1.5)

    def both_teams(values: Array, reduce: str) -> Array:
        """For an attacker, over the defenders. For a defender, over the attackers."""
        return jnp.concatenate([getattr(values, reduce)(axis=axis) for axis in (1, 0)])

    # The goalkeeper may be out of view, so the line is that of the last player who is not near the goal's centre.
    outfield = mask[SIDE:] * (goal_distance[SIDE:] > jnp.clip(0.45 * (distance + goal_distance)[SIDE:] / 2, 3, 18))
    line = jnp.where(outfield > 0, place[0, SIDE:], ball[0]).max(axis=0, keepdims=True)
    near_goal, marked, lane = jnp.exp(-goal_distance / 15), both_teams(marks, "max"), both_teams(in_lane, "max")
    derived = [
        2 * jnp.exp(-distance / 15),
        2 * jnp.exp(-distance / 4),
        from_ball[1] / 25,
        jnp.abs(place[1]) / 20,
        3 * near_goal,
        2 * marked,
        both_teams(crowds, "sum"),
        lane,
        both_teams(in_way, "sum") / 2,
        jnp.tanh((place[0] - line) / 8),
        5 * attacks * near_goal * (1 - marked) * (1 - lane / 2),
    ]
    known = dropout.keep((1, 1), settings.hiding)
    own = [
        nodes[name] * known if known is not None and name.startswith(_NEED_IDENTITY) else nodes[name]
        for name in kept(features.nodes)
    ]
    columns = (jnp.stack([*own, *derived]) * mask[None]).astype(inputs.nodes.dtype)
    context_columns = jnp.stack([context[name] for name in kept(features.context)])
    return barrier(
        jax.lax.stop_gradient(inputs._replace(nodes=columns, context=context_columns, mask=mask.astype(columns.dtype)))
    )
