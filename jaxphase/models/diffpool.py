"""DiffPool (Ying et al. 2018): 22 players to 6 groups to 2."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from jaxphase.backend.fusion import fused_sum
from jaxphase.graphs.tensors import SLOTS
from jaxphase.models.basics import Linear
from jaxphase.models.neighbourhoods import Neighbourhood, Nodes
from jaxphase.registry import register_layer

CLUSTERS = (6, 2)
Adjacency = Float[Array, "receivers senders steps"]


def _product(a: Float[Array, "i j steps"], b: Float[Array, "j k steps"]) -> Float[Array, "i k steps"]:
    """A matrix product in every step."""
    return fused_sum(jnp.multiply, 1, a[:, :, None], b[None])


def _transposed(a: Float[Array, "i j steps"]) -> Float[Array, "j i steps"]:
    return jnp.swapaxes(a, 0, 1)


class DenseSAGE(nnx.Module):
    """x_i' = W_1 x_i + b + W_2 Σ_j A_ij x_j / max(1, Σ_j A_ij)."""

    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator) -> None:
        self.own, self.neighbours = Linear(inputs, outputs, rng), Linear(inputs, outputs, rng, bias=False)

    def __call__(
        self, x: Float[Array, "inputs nodes steps"], adjacency: Adjacency
    ) -> Float[Array, "outputs nodes steps"]:
        mean = _transposed(adjacency / jnp.maximum(adjacency.sum(axis=1, keepdims=True), 1))
        return self.own(x) + _product(self.neighbours(x), mean)


class Block(nnx.Module):
    def __init__(self, width: int, outputs: int, layers: int, rng: np.random.Generator) -> None:
        self.layers = nnx.List([DenseSAGE(width, size, rng) for size in [width] * (layers - 1) + [outputs]])

    def __call__(
        self, x: Float[Array, "width nodes steps"], adjacency: Adjacency
    ) -> Float[Array, "outputs nodes steps"]:
        for index, layer in enumerate(self.layers):
            x = layer(jax.nn.relu(x) if index else x, adjacency)
        return x


def pool(
    x: Float[Array, "width nodes steps"],
    adjacency: Adjacency,
    assignment: Float[Array, "clusters nodes steps"],
    mask: Float[Array, "nodes steps"],
) -> tuple[Float[Array, "width clusters steps"], Adjacency, Float[Array, " steps"]]:
    """Sᵀ X, Sᵀ A S, and each step's link loss ‖A - S Sᵀ‖ / n² plus the mean entropy of S, over the n nodes present."""
    members = _transposed(assignment)
    count = jnp.maximum(mask.sum(axis=0), 1)
    link = jnp.sqrt(((adjacency - _product(members, assignment)) ** 2).sum(axis=(0, 1)) + 1e-12) / count**2
    entropy = -(assignment * jnp.log(assignment + 1e-15)).sum(axis=(0, 1)) / count
    return _product(x, members), _product(assignment, _product(adjacency, members)), link + entropy


@register_layer("diffpool")
class DiffPool(nnx.Module):
    """Each player leaves with his own embedding plus those of the clusters that he belongs to."""

    is_whole_stack = has_penalty = True
    ignores = ("norm", "plus", "join_layers", "dropout")

    def __init__(self, width: int, layers: int, rng: np.random.Generator) -> None:
        self.embed = nnx.List([Block(width, width, layers, rng) for _ in range(len(CLUSTERS) + 1)])
        self.assign = nnx.List([Block(width, clusters, layers, rng) for clusters in CLUSTERS])

    def __call__(
        self, x: Nodes, graph: Neighbourhood, mask: Float[Array, "22 steps"]
    ) -> tuple[Nodes, Float[Array, " steps"]]:
        identity = jnp.broadcast_to(jnp.eye(SLOTS, dtype=x.dtype)[..., None], (SLOTS, *mask.shape))
        adjacency = _transposed(graph.aggregate(graph.weight, graph.sender(identity)))
        levels, penalty = [], jnp.zeros(mask.shape[-1], x.dtype)
        for embed, assign in zip(self.embed, self.assign):
            own = jax.nn.relu(embed(x, adjacency))
            assignment = jax.nn.softmax(assign(x, adjacency), axis=0) * mask[None]
            levels.append((own, assignment))
            x, adjacency, loss = pool(own, adjacency, assignment, mask)
            mask, penalty = jnp.ones_like(x[0]), penalty + loss
        x = jax.nn.relu(self.embed[-1](x, adjacency))
        for own, assignment in reversed(levels):
            x = own + _product(x / len(assignment[0]), assignment)
        return x, penalty
