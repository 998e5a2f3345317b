"""The default phase model: one network for intentions and phases, from tracking alone."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from jaxphase.graphs.tensors import Features
from jaxphase.models.backbone import Backbone
from jaxphase.models.basics import MASKED, MLP, Dropout, Linear, Norm, Scores
from jaxphase.models.fusion import apart
from jaxphase.models.neighbourhoods import Neighbourhood
from jaxphase.models.pooling import TeamPooling
from jaxphase.models.settings import GraphSettings, TemporalSettings
from jaxphase.models.temporal import Convolution, Sequence, Transformer, distance_bias, visibility
from jaxphase.models.topology import Inputs, connect


class TGAN(nnx.Module):
    """Graph attention, pooling per team, convolutions, a Transformer, and P(intention) · P(phase | intention).

    Its logits are the log-probability of each phase, then the logit that a new phase starts at the step.
    """

    def __init__(
        self,
        features: Features,
        parent: tuple[int, ...],
        graph: GraphSettings,
        temporal: TemporalSettings,
        rng: np.random.Generator,
    ) -> None:
        self.rate, self.parent, self.graph_settings, self.settings = features.rate, parent, graph, temporal
        width = temporal.width
        self.backbone = Backbone(len(features.nodes), graph, rng)
        self.pooling = TeamPooling(self.backbone.outputs, graph.width // 2, graph.heads, rng)
        self.fuse = MLP(2 * self.backbone.outputs + len(features.context), 2 * width, width, rng)
        self.convolutions = nnx.List(
            [Convolution(width, 2**n, temporal.dropout, rng) for n in range(temporal.convolutions)]
        )
        self.layers = nnx.List(
            [Transformer(width, temporal.heads, temporal.dropout, rng) for _ in range(temporal.layers)]
        )
        self.norm = Norm(width)
        self.head = Linear(width, max(parent) + 1 + len(parent) + 1, rng, gain=0.3)

    def __call__(
        self, inputs: Inputs, sequence: Sequence, dropout: Dropout, graph: Neighbourhood | None = None
    ) -> Scores:
        """`graph` replaces the topology that the settings name."""
        nodes, penalty = self.backbone(inputs, graph or connect(inputs, self.graph_settings, dropout), dropout)
        teams, attention = self.pooling(nodes, inputs.mask)
        joined = jnp.concatenate([teams.reshape(-1, len(sequence)), inputs.context])
        x = self.fuse(dropout(joined, self.settings.dropout))
        for convolution in self.convolutions:
            x = convolution(x, sequence, dropout)
        visible, bias = visibility(sequence), distance_bias(len(sequence), self.settings.heads, self.rate)
        bias = apart(bias)
        for layer in self.layers:
            x = layer(x, visible, bias, dropout)
        return Scores(self._hierarchy(self.head(self.norm(x)).astype(jnp.float32)).T, attention.T, penalty)

    def _hierarchy(self, logits: Float[Array, "outputs steps"]) -> Float[Array, "phases+1 steps"]:
        parent = np.array(self.parent)
        intention, phase, boundary = jnp.split(logits, [parent.max() + 1, len(logits) - 1])
        siblings = (parent[:, None] == parent)[..., None]
        given = phase - jax.nn.logsumexp(jnp.where(siblings, phase[None], MASKED), axis=1)
        return jnp.concatenate([jax.nn.log_softmax(intention, axis=0)[parent] + given, boundary])
