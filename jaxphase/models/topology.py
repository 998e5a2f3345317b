"""Who is connected to whom, in a row of graphs."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxphase.backend.arrays import from_half_precision, steps_last
from jaxphase.backend.compiling import barrier
from jaxphase.graphs.tensors import EDGE_SCALE, POSITION_SCALE, SLOTS, Graphs
from jaxphase.models.dropout import Dropout
from jaxphase.models.neighbourhoods import Dense, EdgeList, Neighbourhood
from jaxphase.models.settings import GraphSettings
from jaxphase.tracking.match import SIDE

TEAMMATES = np.kron(np.eye(2), np.ones((SIDE, SIDE)))[None, :, :, None]


class Inputs(NamedTuple):
    """`Graphs` for one row, with channels first and steps last. Absent players and padding are zero."""

    nodes: Float[Array, "features 22 steps"]
    edges: Float[Array, "3 11 11 steps"]
    context: Float[Array, "features steps"]
    mask: Float[Array, "22 steps"]
    role: Array
    gate: Float[Array, "22 22 steps"] | None = None
    """Multiplies the message to each receiver from each sender."""

    @classmethod
    def of(cls, graphs: Graphs, dtype: jax.typing.DTypeLike = jnp.float32) -> Self:
        nodes, edges, context, mask = (steps_last(values, dtype) for values in graphs[:4])
        nodes, edges = jnp.moveaxis(nodes, -2, 0), jnp.moveaxis(edges, -2, 0)
        both = mask[None, :SIDE, None] * mask[None, None, SIDE:]
        return barrier(cls(nodes * mask[None], edges * both, context, mask, graphs.role.T))


def edge_features(settings: GraphSettings) -> int:
    """The sender's offset in x and y and his distance; beyond bipartite graphs, also whether he is a teammate."""
    return 3 if settings.edges == "bipartite" else 4


def bipartite(inputs: Inputs) -> Dense:
    def both_ways(forward: Array, backward: Array) -> Array:
        return jnp.stack([forward, jnp.swapaxes(backward, -2, -3)], axis=-4)

    flip = jnp.array([-1, -1, 1], inputs.edges.dtype)[:, None, None, None]
    present = inputs.mask[:SIDE, None] * inputs.mask[None, SIDE:]
    mask = both_ways(present, present)
    gate = None if inputs.gate is None else jnp.stack([inputs.gate[:SIDE, SIDE:], inputs.gate[SIDE:, :SIDE]])
    edges, mask = from_half_precision(both_ways(inputs.edges, inputs.edges * flip)), barrier(mask)
    return Dense(edges, mask, mask, gate)


def all_pairs(inputs: Inputs, loops: bool = False) -> Dense:
    xy = jax.lax.stop_gradient(inputs.nodes[:2]) * (POSITION_SCALE / EDGE_SCALE)
    dx, dy = xy[:, None, None, :] - xy[:, None, :, None]
    mask = (inputs.mask[:, None] * inputs.mask[None])[None]
    mask = mask if loops else mask * (1 - jnp.eye(SLOTS, dtype=mask.dtype))[None, :, :, None]
    edges = jnp.stack([dx, dy, jnp.sqrt(dx * dx + dy * dy), jnp.broadcast_to(TEAMMATES.astype(dx.dtype), dx.shape)])
    edges, mask = barrier((edges, mask))
    return Dense(edges, mask, mask, None if inputs.gate is None else inputs.gate[None])


def _nearest(graph: Dense, count: int) -> EdgeList:
    """Each player receives from the `count` nearest."""
    distance = jnp.where(graph.mask > 0, graph.edges[2], jnp.inf)[0].transpose(2, 0, 1).reshape(-1, SLOTS)
    chosen = (jax.lax.top_k(-distance, count)[1] + SLOTS * jnp.arange(len(distance))[:, None]).ravel()
    full = graph.edge_list()
    columns = ("edges", "mask", "weight", "gate", "receivers", "senders")
    return full.replace(**{name: pairs[..., chosen] for name in columns if (pairs := getattr(full, name)) is not None})


def connect(inputs: Inputs, settings: GraphSettings, dropout: Dropout) -> Neighbourhood:
    """The graphs that `settings` ask for, with weights exp(-distance / `decay_metres`) normalised per receiver."""
    dense = bipartite(inputs) if settings.edges == "bipartite" else all_pairs(inputs)
    if (keep := dropout.keep(dense.mask.shape, settings.edge_dropout)) is not None:
        dense = dense.replace(mask=dense.mask * keep)
    graph: Neighbourhood = dense
    if settings.edges == "nearest":
        graph = _nearest(dense, settings.neighbours)
    elif settings.form == "edge_list":
        graph = dense.edge_list()
    return graph.replace(weight=graph.softmax(-graph.edges[2] * (EDGE_SCALE / settings.decay_metres)))
