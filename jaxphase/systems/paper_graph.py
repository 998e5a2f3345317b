"""The graph part of Li and Link's network. Its many channels are last, which keeps each step's pairs in the cache."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from jaxphase.backend.arrays import half_turns, in_stretches
from jaxphase.backend.compiling import barrier
from jaxphase.backend.fusion import fused_sum
from jaxphase.backend.softmax import masked_softmax
from jaxphase.graphs.tensors import EDGE_SCALE, POSITION_SCALE, SLOTS
from jaxphase.models.basics import Linear, uniform
from jaxphase.models.contract import RowGraphs
from jaxphase.models.pooling import TeamPooling
from jaxphase.tracking.match import ROLES, SIDE

SMALL = 8
"""The width of the embeddings of roles, teams and events."""
_TEAM = np.eye(2, dtype=np.float32)[np.arange(SLOTS) // SIDE]
Players = Float[Array, "steps 22 channels"]


def _mapped(x: Players, matrix: Float[Array, "outputs channels"]) -> Float[Array, "steps 22 outputs"]:
    return barrier(x.reshape(-1, x.shape[-1]) @ matrix.T).reshape(*x.shape[:-1], -1)


def _message(
    weight: Array, receiver: Array, sender: Array, distance: Array, by: Array, angle: Array, on: Array
) -> Array:
    z = receiver + sender + distance * by + angle * on
    return z * jnp.where(z > 0, weight, 0.01 * weight)


class MeanMessage(nnx.Module):
    """x_i' = mean_j W_2 LeakyReLU(W_1 [x_i, x_j, e_ij] + b_1) + b_2 over all other players j.

    e_ij is whether they are teammates, their distance and their angle. W_1 splits into a product for each node, and
    W_2 commutes with the mean. It is `out`, which is left to the caller.
    """

    def __init__(self, inputs: int, width: int, rng: np.random.Generator) -> None:
        self.to, self.of = Linear(inputs, width, rng, gain=0.6), Linear(inputs, width, rng, bias=False, gain=0.6)
        self.edge = uniform(rng, (width, 3), 0.35)
        self.out = Linear(width, width, rng)

    def __call__(self, x: Players, mask: Float[Array, "steps 22"]) -> tuple[Players, Float[Array, "steps 22"]]:
        """The means before W_2, and whether each player has a sender. Pairs are `[steps, 2, 11, 22]`."""
        steps, (by_team, by_distance, by_angle) = len(x), self.edge.get_value().T
        place = barrier(jnp.moveaxis(jax.lax.stop_gradient(x[..., :2]), -1, 0) * (POSITION_SCALE / EDGE_SCALE))
        dx, dy = barrier(place[:, :, None] - place[:, :, :, None])
        senders = mask * (mask.sum(axis=1, keepdims=True) - 1)
        share = (mask / jnp.maximum(senders, 1))[:, :, None] * mask[:, None] * (1 - jnp.eye(SLOTS, dtype=x.dtype))[None]
        share, distance, angle = (
            barrier(own).reshape(steps, 2, SIDE, SLOTS, 1)
            for own in (share, jnp.sqrt(dx * dx + dy * dy), half_turns(dx, dy))
        )

        receiver = _mapped(jnp.concatenate([x, jnp.ones_like(x[..., :1])], axis=-1), self.to.matrix)
        # Each sender comes twice, as either team sees him, so that being teammates is no feature of a pair.
        teammate = jnp.broadcast_to(_TEAM.T[:, :, None].astype(x.dtype), (steps, 2, SLOTS, 1))
        twice = jnp.concatenate([jnp.stack([x, x], axis=1), teammate], axis=-1)
        sender = _mapped(twice, jnp.column_stack([self.of.kernel.get_value(), by_team]))

        by, on = (jnp.broadcast_to(own, (steps, 1, 1, 1, len(own))) for own in (by_distance, by_angle))
        ends = receiver.reshape(steps, 2, SIDE, 1, -1), sender[:, :, None]
        mean = fused_sum(_message, 3, share, *ends, distance, by, angle, on)
        return mean.reshape(steps, SLOTS, -1), (senders > 0).astype(x.dtype)


class PaperGraph(nnx.Module):
    """One message layer over all pairs, then attention pooling within each team, the two sums added.

    The layer's last linear map is folded into the pooling's scorer, and applied after the sum, so it never runs for
    each player unless their embeddings are asked for.
    """

    def __init__(self, features: int, width: int, rng: np.random.Generator) -> None:
        self.message = MeanMessage(features, width, rng)
        self.role, self.team = Linear(len(ROLES), SMALL, rng, bias=False), Linear(2, SMALL, rng, bias=False)
        self.who = Linear(2 * SMALL, width // 2, rng, bias=False, gain=0.3)
        self.pooling = TeamPooling(width, width // 2, 1, rng)

    def _scores(self, mean: Players, hears: Float[Array, "steps 22"], role: Array) -> Float[Array, "steps 22"]:
        """The scorer sees each player's embedding, and embeddings of his role and his team."""
        hidden = self.pooling.hidden
        folded = hidden.kernel.get_value() @ self.message.out.matrix
        of_role, of_team = jnp.split(self.who.kernel.get_value(), 2, axis=1)
        by_team = of_team @ self.team.kernel.get_value() + hidden.matrix[:, -1:]
        matrix = jnp.column_stack([folded[:, -1], of_role @ self.role.kernel.get_value(), by_team])
        team = jnp.broadcast_to(_TEAM.astype(mean.dtype), (*hears.shape, 2))
        who = jnp.concatenate([hears[..., None], jax.nn.one_hot(role, len(ROLES), dtype=mean.dtype), team], axis=-1)
        activations = jnp.tanh(_mapped(mean, folded[:, :-1]) + _mapped(who, matrix))
        return _mapped(activations, self.pooling.score.kernel.get_value())[..., 0]

    def __call__(self, graphs: RowGraphs) -> tuple[Float[Array, "steps width"], Float[Array, "steps 22"], Players]:
        """The pooled vector, the pooling weights and the players' embeddings."""
        mask = graphs.mask.astype(graphs.dtype)
        mean, hears = in_stretches(self.message, barrier(graphs.nodes), mask)
        by_team = (own.reshape(-1, 2, SIDE) for own in (self._scores(mean, hears, graphs.role), mask))
        shares = masked_softmax(*by_team, axis=2).reshape(mask.shape)
        pooled = jnp.column_stack([fused_sum(jnp.multiply, 1, shares[..., None], mean), (shares * hears).sum(axis=1)])
        out = self.message.out.matrix
        return pooled @ out.T, shares, jnp.concatenate([mean, hears[..., None]], axis=-1) @ out.T
