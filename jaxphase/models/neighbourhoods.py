"""The interface that graph layers are written against, in two forms: dense, and a Jraph edge list.

A layer pairs nodes up (`receiver`, `sender`), scores pairs (`score`, `softmax`) and reduces them to nodes again
(`aggregate`, `maximum`). Pair tensors have a form's own trailing axes, so layers address channels from the left.
"""

import abc
import dataclasses
from collections.abc import Callable
from typing import Any, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxphase.backend.arrays import flipped
from jaxphase.backend.compiling import barrier
from jaxphase.backend.fusion import fused_sum
from jaxphase.backend.products import add_bias
from jaxphase.backend.softmax import MASKED, masked_softmax
from jaxphase.graphs.tensors import SLOTS

Nodes = Float[Array, "*channels 22 steps"]
Pairs = Float[Array, "..."]


def _aligned(*operands: Array) -> list[Array]:
    rank = max(operand.ndim for operand in operands)
    return [operand.reshape((1,) * (rank - operand.ndim) + operand.shape) for operand in operands]


@dataclasses.dataclass(frozen=True)
class Neighbourhood(abc.ABC):
    edges: Pairs
    """Features of each pair, channels first."""
    mask: Pairs
    """1 where the edge exists."""
    weight: Pairs
    """Falls with distance, and sums to 1 over each receiver's senders."""
    gate: Pairs | None
    """Multiplies every message. Explanations learn it."""

    @abc.abstractmethod
    def receiver(self, nodes: Nodes) -> Pairs: ...

    @abc.abstractmethod
    def sender(self, nodes: Nodes) -> Pairs: ...

    @abc.abstractmethod
    def softmax(self, logits: Pairs) -> Pairs:
        """Over each receiver's senders."""

    @abc.abstractmethod
    def _sum(self, function: Callable[..., Pairs], *operands: Pairs) -> Nodes: ...

    @abc.abstractmethod
    def _max(self, values: Pairs) -> Nodes: ...

    def constant(self, values: Float[Array, "*channels"]) -> Pairs:
        """Parameters as a pair tensor. It keeps the last axis, so that gradients are summed along it last."""
        spread = add_bias(jnp.zeros((values.size, self.mask.shape[-1]), values.dtype), values.ravel())
        return spread.reshape(*values.shape, *(1,) * (self.mask.ndim - 1), -1)

    def score(self, function: Callable[..., Pairs], *operands: Pairs, axis: int) -> Pairs:
        """An elementwise function of the operands, summed over a channel axis."""
        return fused_sum(function, axis, *_aligned(*operands))

    def aggregate(self, weight: Pairs, *operands: Pairs, message: Callable[..., Pairs] = lambda x: x) -> Nodes:
        """The sum of `weight · message(*operands)` over each receiver's senders."""
        weight = weight if self.gate is None else jnp.multiply(*_aligned(weight, self.gate))
        return self._sum(lambda w, *rest: w * message(*rest), *_aligned(weight, *operands))

    def total(self, values: Pairs) -> Nodes:
        """The plain sum over each receiver's senders, which no gate affects."""
        return self._sum(jnp.multiply, *_aligned(values, self.mask))

    def maximum(self, values: Pairs) -> Nodes:
        """The largest message to each receiver, or 0. Ties share the gradient."""
        gate = jnp.ones_like(self.mask) if self.gate is None else self.gate
        operands = _aligned(values, gate, self.mask)
        fixed = barrier(jax.lax.stop_gradient(operands))
        top = self.receiver(barrier(self._max(jnp.where(fixed[2] > 0, fixed[0] * fixed[1], MASKED))))
        ties = self._sum(lambda x, g, m, top: jnp.where(x * g == top, m, 0), *fixed, top)
        picked = self._sum(lambda x, g, m, top: jnp.where(x * g == top, m * x * g, 0), *operands, top)
        return picked / jnp.maximum(ties, 1)

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)


@dataclasses.dataclass(frozen=True)
class Dense(Neighbourhood):
    """Pairs are `[*channels, groups, receivers, senders, steps]`.

    Two groups of 11 × 11, each team receiving from the other, or one group of 22 × 22.
    """

    def _grouped(self, nodes: Nodes) -> Array:
        return nodes.reshape(*nodes.shape[:-2], *self.mask.shape[:2], nodes.shape[-1])

    def _flat(self, grouped: Array) -> Nodes:
        return grouped.reshape(*grouped.shape[:-3], SLOTS, grouped.shape[-1])

    def receiver(self, nodes: Nodes) -> Pairs:
        return self._grouped(nodes)[..., None, :]

    def sender(self, nodes: Nodes) -> Pairs:
        return flipped(self._grouped(nodes), axis=-3)[..., None, :, :]

    def softmax(self, logits: Pairs) -> Pairs:
        return masked_softmax(*_aligned(logits, self.mask), axis=-2)

    def _sum(self, function: Callable[..., Pairs], *operands: Pairs) -> Nodes:
        return self._flat(fused_sum(function, operands[0].ndim - 2, *operands))

    def _max(self, values: Pairs) -> Nodes:
        return self._flat(barrier(values.max(axis=-2)))

    def edge_list(self) -> "EdgeList":
        """The same graphs as an edge list. Absent edges are listed, and masked."""
        steps = self.mask.shape[-1]
        number = jnp.arange(steps)[None] * SLOTS + jnp.arange(SLOTS)[:, None]

        def listed(pairs: Pairs) -> Pairs:
            channels = pairs.shape[:-4]
            return jnp.moveaxis(jnp.broadcast_to(pairs, channels + self.mask.shape), -1, -4).reshape(*channels, -1)

        gate = None if self.gate is None else listed(self.gate)
        ends = listed(self.receiver(number)), listed(self.sender(number))
        return EdgeList(listed(self.edges), listed(self.mask), listed(self.weight), gate, *ends, steps)


@dataclasses.dataclass(frozen=True)
class EdgeList(Neighbourhood):
    """Pairs are `[*channels, edges]`. Nodes are numbered `22 · step + slot`, as in a batched `GraphsTuple`."""

    receivers: Int[Array, " edges"]
    senders: Int[Array, " edges"]
    steps: int

    @classmethod
    def from_jraph(cls, graph: Any) -> Self:
        """From a `GraphsTuple` of 22-node graphs whose `edges` has `features`, and optionally `mask` and `weight`."""
        mask = graph.edges.get("mask", jnp.ones(len(graph.senders)))
        weight = graph.edges.get("weight", mask)
        return cls(graph.edges["features"].T, mask, weight, None, graph.receivers, graph.senders, len(graph.n_node))

    def to_jraph(self, nodes: Float[Array, "steps 22 features"]) -> Any:
        import jraph

        return jraph.GraphsTuple(
            nodes=nodes.reshape(self.steps * SLOTS, -1),
            edges={"features": self.edges.T, "mask": self.mask, "weight": self.weight},
            receivers=self.receivers,
            senders=self.senders,
            globals=None,
            n_node=jnp.full(self.steps, SLOTS),
            n_edge=jnp.bincount(self.receivers // SLOTS, length=self.steps),
        )

    def _pick(self, nodes: Nodes, ends: Int[Array, " edges"]) -> Pairs:
        return jnp.swapaxes(nodes, -1, -2).reshape(*nodes.shape[:-2], -1)[..., ends]

    def _segments(self, operation: str, values: Pairs) -> Array:
        import jraph

        reduced = getattr(jraph, operation)(jnp.moveaxis(values, -1, 0), self.receivers, self.steps * SLOTS)
        return jnp.moveaxis(reduced, 0, -1)

    def _slots(self, values: Array) -> Nodes:
        return jnp.swapaxes(values.reshape(*values.shape[:-1], self.steps, SLOTS), -1, -2)

    def receiver(self, nodes: Nodes) -> Pairs:
        return self._pick(nodes, self.receivers)

    def sender(self, nodes: Nodes) -> Pairs:
        return self._pick(nodes, self.senders)

    def softmax(self, logits: Pairs) -> Pairs:
        logits, mask = _aligned(logits, self.mask)
        shares = self._segments("segment_softmax", jnp.where(mask > 0, logits.astype(jnp.float32), MASKED))
        return shares.astype(logits.dtype) * mask

    def _sum(self, function: Callable[..., Pairs], *operands: Pairs) -> Nodes:
        return self._slots(self._segments("segment_sum", function(*operands)))

    def _max(self, values: Pairs) -> Nodes:
        return self._slots(self._segments("segment_max", values))
