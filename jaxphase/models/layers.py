"""Graph layers, each written once against `Neighbourhood`. Nodes are `[width, 22, steps]`; i receives from j."""

import math
from typing import Annotated

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float
from pydantic import Field, PositiveFloat

from jaxphase.backend.products import linear_maps, narrow_map, per_row
from jaxphase.models.basics import MLP, Linear, along, constant, uniform
from jaxphase.models.neighbourhoods import Neighbourhood, Nodes
from jaxphase.registry import register_layer


def _heads(x: Float[Array, "width *rest"], heads: int) -> Float[Array, "heads channels *rest"]:
    return x.reshape(heads, -1, *x.shape[1:])


def _joined(x: Float[Array, "heads channels 22 steps"]) -> Nodes:
    return x.reshape(-1, *x.shape[2:])


def _leaky(x: Array, slope: float) -> Array:
    return jnp.where(x > 0, x, slope * x)


def _inverse_root(degree: Array) -> Array:
    return jnp.where(degree > 0, jax.lax.rsqrt(jnp.where(degree > 0, degree, 1)), 0)


def _propagate(x: Nodes, graph: Neighbourhood, loops: bool) -> Nodes:
    """D^-1/2 A D^-1/2 x for the weighted adjacency A, to which `loops` adds the identity."""
    scale = _inverse_root(graph.total(graph.weight) + loops)[None]
    scaled = x * scale
    return (graph.aggregate(graph.weight, graph.sender(scaled)) + loops * scaled) * scale


@register_layer("attention")
class Attention(nnx.Module):
    """Dot-product graph attention with edge features (Shi et al. 2021; PyG's `TransformerConv`).

        x_i' = W_s x_i + Σ_j α_ij (W_v x_j + W_e e_ij),   α_i = softmax_j(W_q x_i · (W_k x_j + W_e e_ij) / √d)

    W_e never runs per edge: it is folded into the query on the way in, and applied after the sum on the way out.
    """

    ignores = ("decay_metres",)

    def __init__(self, width: int, heads: int, edge_features: int, rng: np.random.Generator) -> None:
        self.heads = heads
        self.query, self.key, self.value, self.skip = (Linear(width, width, rng) for _ in range(4))
        self.edge = uniform(rng, (width, edge_features), (3 / edge_features) ** 0.5)

    def _project(self, x: Nodes, edge: Float[Array, "heads channels edge_features"]) -> list[Array]:
        """By head: the query, the key, W_eᵀ times the query, the value and the skip."""
        query = self.query.matrix / math.sqrt(edge.shape[1])
        edge_query = jnp.einsum("hde,hdi->hei", edge, _heads(query, self.heads)).reshape(-1, query.shape[1])
        for_scores = jnp.concatenate([query, self.key.matrix, edge_query])
        scoring, value, skip = linear_maps(x, [for_scores, self.value.matrix, self.skip.matrix])
        return [_heads(part, self.heads) for part in (*jnp.split(scoring, [len(x), 2 * len(x)]), value, skip)]

    def __call__(self, x: Nodes, graph: Neighbourhood) -> Nodes:
        edge = _heads(self.edge.get_value(), self.heads)
        query, key, edge_query, value, skip = self._project(x, edge)
        by_sender = graph.score(jnp.multiply, graph.receiver(query), graph.sender(key), axis=1)
        by_edge = graph.score(jnp.multiply, graph.receiver(edge_query), graph.edges, axis=1)
        shares = graph.softmax(by_sender + by_edge)[:, None]
        mean_value = graph.aggregate(shares, graph.sender(value))
        mean_edge = graph.aggregate(shares, graph.edges)
        return _joined(skip + (mean_value + narrow_map(per_row(edge, x), mean_edge)))


@register_layer("gcn")
class GCN(nnx.Module):
    """Kipf and Welling 2017, with weighted edges and self-loops: x' = D^-1/2 (A + I) D^-1/2 W x + b."""

    def __init__(self, width: int, rng: np.random.Generator) -> None:
        self.linear = Linear(width, width, rng)

    def __call__(self, x: Nodes, graph: Neighbourhood) -> Nodes:
        return self.linear(_propagate(x, graph, loops=True))


@register_layer("gcnii")
class GCNII(nnx.Module):
    """Chen et al. 2020: x' = ((1 - β) I + β W) ((1 - α) Â x + α x⁰), with β = log(θ / depth + 1)."""

    also_takes = ("initial",)

    def __init__(
        self,
        width: int,
        depth: int,
        rng: np.random.Generator,
        alpha: Annotated[float, Field(ge=0, le=1)] = 0.5,
        theta: PositiveFloat = 1.0,
    ) -> None:
        self.alpha, self.beta = alpha, math.log(theta / depth + 1)
        self.linear = Linear(width, width, rng, bias=False)

    def __call__(self, x: Nodes, graph: Neighbourhood, initial: Nodes) -> Nodes:
        mixed = (1 - self.alpha) * _propagate(x, graph, loops=True) + self.alpha * initial
        return (1 - self.beta) * mixed + self.beta * self.linear(mixed)


class Chebyshev(nnx.Module):
    """Defferrard et al. 2016, of order 2: x' = W_0 x - W_1 D^-1/2 A D^-1/2 x + b."""

    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator) -> None:
        self.own, self.neighbours = Linear(inputs, outputs, rng), Linear(inputs, outputs, rng, bias=False)

    def __call__(self, x: Nodes, graph: Neighbourhood) -> Nodes:
        return self.own(x) - self.neighbours(_propagate(x, graph, loops=False))


@register_layer("sage")
class SAGE(nnx.Module):
    """Hamilton et al. 2017, with max aggregation: x_i' = W_1 x_i + W_2 max_j x_j + b."""

    ignores = ("decay_metres",)

    def __init__(self, width: int, rng: np.random.Generator) -> None:
        self.own, self.neighbours = Linear(width, width, rng, bias=False), Linear(width, width, rng)

    def __call__(self, x: Nodes, graph: Neighbourhood) -> Nodes:
        return self.own(x) + self.neighbours(graph.maximum(graph.sender(x)))


@register_layer("gat")
class GAT(nnx.Module):
    """Veličković et al. 2018, the edge weight being the edge feature.

    x_i' = Σ_j α_ij W x_j + b,   α_i = softmax_j LeakyReLU(a_r · W x_i + a_s · W x_j + a_e · W_e w_ij)
    """

    needs_skip = True

    def __init__(self, width: int, heads: int, rng: np.random.Generator) -> None:
        self.linear, self.bias = Linear(width, width, rng, bias=False), constant((width,))
        shape = (heads, width // heads)
        self.to, self.of, self.by, self.edge = (uniform(rng, shape, (3 / shape[1]) ** 0.5) for _ in range(4))

    def __call__(self, x: Nodes, graph: Neighbourhood) -> Nodes:
        value = _heads(self.linear(x), len(self.to))
        to, of = ((along(a.get_value(), value) * value).sum(axis=1) for a in (self.to, self.of))
        by = graph.constant((self.by.get_value() * self.edge.get_value()).sum(axis=1))
        shares = graph.softmax(_leaky(graph.receiver(to) + graph.sender(of) + by * graph.weight[None], 0.2))
        return _joined(graph.aggregate(shares[:, None], graph.sender(value))) + along(self.bias.get_value(), x)


@register_layer("gatv2")
class GATv2(nnx.Module):
    """Brody et al. 2022: x_i' = Σ_j α_ij W_s x_j + b,  α_i = softmax_j a · LeakyReLU(W_r x_i + W_s x_j + W_e w_ij)."""

    needs_skip = True

    def __init__(self, width: int, heads: int, rng: np.random.Generator) -> None:
        self.to, self.of, self.bias = Linear(width, width, rng), Linear(width, width, rng), constant((width,))
        shape = (heads, width // heads)
        self.by, self.edge = (uniform(rng, shape, (3 / shape[1]) ** 0.5) for _ in range(2))

    def __call__(self, x: Nodes, graph: Neighbourhood) -> Nodes:
        to, of = (_heads(linear(x), len(self.by)) for linear in (self.to, self.of))
        by, edge = graph.constant(self.by.get_value()), graph.constant(self.edge.get_value())
        operands = by, graph.receiver(to), graph.sender(of), edge, graph.weight
        logits = graph.score(lambda a, i, j, e, w: a * _leaky(i + j + e * w, 0.2), *operands, axis=1)
        received = graph.aggregate(graph.softmax(logits)[:, None], graph.sender(of))
        return _joined(received) + along(self.bias.get_value(), x)


@register_layer("gine")
class GINE(nnx.Module):
    """Hu et al. 2020, with a learned ε: x_i' = MLP((1 + ε) x_i + Σ_j ReLU(x_j + W_e w_ij + b_e))."""

    def __init__(self, width: int, rng: np.random.Generator) -> None:
        self.edge, self.edge_bias, self.epsilon = uniform(rng, (width,), 1.0), constant((width,)), constant((1,))
        self.mlp = MLP(width, width, width, rng, gain=0.2)

    def __call__(self, x: Nodes, graph: Neighbourhood) -> Nodes:
        operands = (
            graph.sender(x + along(self.edge_bias.get_value(), x)),
            graph.constant(self.edge.get_value()),
            graph.weight,
        )
        received = graph.aggregate(graph.mask, *operands, message=lambda j, e, w: _leaky(j + e * w, 0))
        return self.mlp((1 + along(self.epsilon.get_value(), x)) * x + received)


@register_layer("gps")
class GPS(nnx.Module):
    """Rampášek et al. 2022: GINE beside attention among all players, each with a skip, then a feed-forward block."""

    also_takes = ("everyone",)

    def __init__(self, width: int, heads: int, rng: np.random.Generator) -> None:
        self.heads, self.local = heads, GINE(width, rng)
        self.query, self.key, self.value, self.out = (Linear(width, width, rng) for _ in range(4))
        self.mlp = MLP(width, 2 * width, width, rng, gain=0.5)

    def __call__(self, x: Nodes, graph: Neighbourhood, everyone: Neighbourhood) -> Nodes:
        query, key, value = (_heads(linear(x), self.heads) for linear in (self.query, self.key, self.value))
        logits = everyone.score(jnp.multiply, everyone.receiver(query), everyone.sender(key), axis=1)
        shares = everyone.softmax(logits / math.sqrt(query.shape[1]))[:, None]
        x = 2 * x + self.local(x, graph) + self.out(_joined(everyone.aggregate(shares, everyone.sender(value))))
        return x + self.mlp(x)


@register_layer("none")
class NoMessages(nnx.Module):
    """Players are embedded one by one, and exchange nothing."""

    is_whole_stack = True
    ignores = (
        "layers",
        "norm",
        "plus",
        "join_layers",
        "dropout",
        "edge_dropout",
        "edges",
        "neighbours",
        "form",
        "decay_metres",
    )

    def __init__(self, width: int) -> None:
        pass

    def __call__(self, x: Nodes, graph: Neighbourhood, mask: Float[Array, "22 steps"]) -> tuple[Nodes, Array]:
        return x, jnp.zeros(x.shape[-1])
