"""Li and Link's network. The published system trains three copies: intentions, Invade phases and Scoring phases."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array

from jaxphase.graphs.paper_features import EVENT, FRAME, HAS_EVENT, PREVIOUS
from jaxphase.graphs.tensors import SLOTS, Features
from jaxphase.models.basics import MLP, Dropout, Linear, Norm, Scores, constant
from jaxphase.models.fusion import apart
from jaxphase.models.layers import MeanMessage
from jaxphase.models.pooling import TeamPooling
from jaxphase.models.settings import PaperSettings
from jaxphase.models.temporal import Sequence, Steps, Transformer, sinusoids, visibility
from jaxphase.models.topology import Inputs, all_pairs
from jaxphase.tracking.match import EVENT_KINDS, ROLES, SIDE

SMALL = 8
HEADS = 2


def _one_hot(index: Array, classes: int, like: Array) -> Array:
    return jax.nn.one_hot(index.astype(jnp.int32), classes, axis=0, dtype=like.dtype)


def half_turns(x: Array, y: Array) -> Array:
    """atan2(y, x) / π to within 1e-5 (Abramowitz and Stegun 4.4.47). XLA's own is a scalar call on a CPU."""
    ratio = jnp.minimum(abs(x), abs(y)) / jnp.maximum(jnp.maximum(abs(x), abs(y)), 1e-9)
    square = ratio * ratio
    angle = ratio * (
        0.9998660 + square * (-0.3302995 + square * (0.1801410 + square * (-0.0851330 + square * 0.0208351)))
    )
    angle = jnp.where(abs(y) > abs(x), 0.5 - angle / np.pi, angle / np.pi)
    return apart(jnp.where(x < 0, 1 - angle, angle) * jnp.where(y < 0, -1, 1).astype(y.dtype))


class PaperGraph(nnx.Module):
    """One message layer over all pairs, then attention pooling within each team, the two sums added."""

    def __init__(self, features: int, width: int, rng: np.random.Generator) -> None:
        self.message = MeanMessage(features, 3, width, rng)
        self.role, self.team = Linear(len(ROLES), SMALL, rng, bias=False), Linear(2, SMALL, rng, bias=False)
        self.who = Linear(2 * SMALL, width // 2, rng, bias=False, gain=0.3)
        self.pooling = TeamPooling(width, width // 2, 1, rng)

    def __call__(self, inputs: Inputs) -> tuple[Steps, Array]:
        graph = all_pairs(inputs)
        dx, dy, distance, teammates = graph.edges
        nodes = self.message(inputs.nodes, graph.replace(edges=jnp.stack([teammates, distance, half_turns(dx, dy)])))
        team = jnp.broadcast_to((jnp.arange(SLOTS) // SIDE)[:, None], inputs.role.shape)
        who = jnp.concatenate(
            [self.role(_one_hot(inputs.role, len(ROLES), nodes)), self.team(_one_hot(team, 2, nodes))]
        )
        teams, attention = self.pooling(nodes, inputs.mask, self.who(who))
        return teams.sum(axis=1), attention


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
        self, features: Features, classes: int, previous: bool, settings: PaperSettings, rng: np.random.Generator
    ) -> None:
        self.settings, width = settings, settings.width
        self.graph = PaperGraph(len(features.nodes), width, rng) if settings.graph else None
        self.events = PaperEvents(rng) if settings.events else None
        self.previous = MLP(PREVIOUS.stop - PREVIOUS.start, 2 * SMALL, SMALL, rng) if previous else None
        self.project = Linear(FRAME.stop + settings.graph * width + (settings.events + previous) * SMALL, width, rng)
        self.transformer = Transformer(width, HEADS, settings.dropout, rng) if settings.transformer else None
        self.norm, self.head = Norm(width), MLP(width, width // 2, classes, rng, gain=0.5)

    def __call__(self, inputs: Inputs, sequence: Sequence, dropout: Dropout) -> Scores:
        parts, attention = [inputs.context[FRAME]], jnp.zeros_like(inputs.mask)
        gate, bias = jnp.ones((1, 1), attention.dtype), jnp.zeros((1, 1, 1))
        if self.graph is not None:
            pooled, attention = self.graph(inputs)
            parts.append(pooled)
        if self.events is not None:
            event, gate, bias = self.events(inputs.context)
            parts.append(event)
        if self.previous is not None:
            parts.append(self.previous(inputs.context[PREVIOUS]))
        x = self.project(jnp.concatenate(parts))
        if self.transformer is None:
            x = x * gate
        else:
            x = self.transformer(
                (x + sinusoids(sequence, len(x)).astype(x.dtype)) * gate, visibility(sequence), bias, dropout
            )
        logits = self.head(self.norm(dropout(x, self.settings.dropout)))
        return Scores(logits.T.astype(jnp.float32), attention.T, jnp.zeros(len(sequence)))
