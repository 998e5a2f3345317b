"""From players to one vector per step."""

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from jaxphase.backend.fusion import fused_sum
from jaxphase.backend.softmax import MASKED, masked_softmax
from jaxphase.models.basics import Linear
from jaxphase.models.neighbourhoods import Nodes
from jaxphase.tracking.match import SIDE


def _teams(x: Float[Array, "*channels 22 steps"]) -> Float[Array, "*channels 2 11 steps"]:
    return x.reshape(*x.shape[:-2], 2, SIDE, x.shape[-1])


class TeamPooling(nnx.Module):
    """Attention pooling with a tanh scorer and a softmax within each team. Each head pools its own channels."""

    def __init__(self, inputs: int, hidden: int, heads: int, rng: np.random.Generator) -> None:
        self.hidden, self.score = Linear(inputs, hidden, rng), Linear(hidden, heads, rng, bias=False)

    def __call__(
        self, x: Nodes, mask: Float[Array, "22 steps"]
    ) -> tuple[Float[Array, "width 2 steps"], Float[Array, "22 steps"]]:
        """Each team's vector, and each player's mean weight."""
        shares = masked_softmax(_teams(self.score(jnp.tanh(self.hidden(x)))), _teams(mask)[None], axis=2)
        pooled = fused_sum(jnp.multiply, 3, shares[:, None], _teams(x.reshape(len(shares), -1, *x.shape[1:])))
        return pooled.reshape(len(x), 2, -1), shares.mean(axis=0).reshape(mask.shape)


def readout(x: Nodes, mask: Float[Array, "22 steps"], kind: str) -> Float[Array, "width steps"]:
    """The sum (in units of 22 players), mean or maximum over the players present."""
    if kind == "max":
        return jnp.where(mask[None] > 0, x, MASKED).max(axis=1) * mask.max(axis=0)[None]
    count = jnp.maximum(mask.sum(axis=0, keepdims=True), 1) if kind == "mean" else 2 * SIDE
    return fused_sum(jnp.multiply, 1, x, (mask / count)[None])
