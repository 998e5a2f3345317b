"""Li and Link's network. The published system trains three copies: intentions, Invade phases and Scoring phases."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float
from pydantic import Field

from jaxphase.backend.arrays import steps_last
from jaxphase.graphs.paper_features import EVENT, FRAME, HAS_EVENT, PREVIOUS
from jaxphase.graphs.tensors import Features
from jaxphase.models.basics import MLP, Linear, Norm, constant, numpy_rng
from jaxphase.models.contract import Outputs, RowGraphs
from jaxphase.models.dropout import DropoutSource
from jaxphase.models.temporal import SequenceIds, Steps, Transformer, sinusoids, visibility
from jaxphase.systems.filtered import EventSettings
from jaxphase.systems.paper_graph import SMALL, PaperGraph
from jaxphase.tracking.match import EVENT_KINDS

HEADS = 2


def _one_hot(index: Array, classes: int, like: Array) -> Array:
    return jax.nn.one_hot(index.astype(jnp.int32), classes, axis=0, dtype=like.dtype)


class PaperSettings(EventSettings):
    """Switching off `graph` or `transformer` gives the paper's two network baselines."""

    graph: bool = True
    transformer: bool = True
    width: int = Field(default=128, ge=4, le=2048, multiple_of=4)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    epoch_share: float = Field(default=1.0, gt=0, le=100)
    """Scales the published numbers of epochs."""


class PaperEvents(nnx.Module):
    """An event's embedding, the gate that scales its step, and its bias as a key. All are neutral without an event."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.kind = Linear(len(EVENT_KINDS), SMALL, rng, bias=False)
        self.embed = MLP(SMALL + EVENT.stop - EVENT.start - 1, 2 * SMALL, SMALL, rng)
        self.gate, self.bias = MLP(SMALL, SMALL, 1, rng), constant((HEADS,))

    def __call__(self, context: Steps) -> tuple[Steps, Steps, Array]:
        values, present = context[EVENT], context[HAS_EVENT][None]
        event = self.embed(jnp.concatenate([self.kind(_one_hot(values[0], len(EVENT_KINDS), values)), values[1:]]))
        gate = 1 + jax.nn.sigmoid(self.gate(event)) * present
        return event * present, gate, (self.bias.get_value()[:, None] * present)[..., None]


class PaperNetwork(nnx.Module):
    def __init__(
        self, features: Features, classes: int, *, rngs: nnx.Rngs, previous: bool, settings: PaperSettings
    ) -> None:
        """`previous` is whether it sees the possession before."""
        self.settings, width, rng = settings, settings.width, numpy_rng(rngs)
        self.graph = PaperGraph(len(features.nodes), width, rng) if settings.graph else None
        self.events = PaperEvents(rng) if settings.events else None
        self.previous = MLP(PREVIOUS.stop - PREVIOUS.start, 2 * SMALL, SMALL, rng) if previous else None
        self.project = Linear(FRAME.stop + settings.graph * width + (settings.events + previous) * SMALL, width, rng)
        self.transformer = Transformer(width, HEADS, settings.dropout, rng) if settings.transformer else None
        self.norm, self.head = Norm(width), MLP(width, width // 2, classes, rng, gain=0.5)
        self.dropout = DropoutSource(rng)

    def __call__(self, graphs: RowGraphs, sequence: SequenceIds) -> Float[Array, "steps classes"]:
        return self.outputs(graphs, sequence).logits

    def outputs(self, graphs: RowGraphs, sequence: SequenceIds) -> Outputs:
        context, dropout = steps_last(graphs.context, graphs.dtype), self.dropout()
        parts, attention, players = [context[FRAME]], None, None
        gate, bias = jnp.ones((1, 1), context.dtype), jnp.zeros((1, 1, 1))
        if self.graph is not None:
            pooled, attention, players = self.graph(graphs)
            parts.append(pooled.T)
        if self.events is not None:
            event, gate, bias = self.events(context)
            parts.append(event)
        if self.previous is not None:
            parts.append(self.previous(context[PREVIOUS]))
        x = self.project(jnp.concatenate(parts))
        if self.transformer is None:
            x = x * gate
        else:
            placed = x + sinusoids(sequence, len(x)).astype(x.dtype)
            x = self.transformer(placed * gate, visibility(sequence), bias, dropout)
        steps = self.norm(dropout(x, self.settings.dropout))
        return Outputs(self.head(steps).T, attention=attention, steps=steps.T, players=players)
