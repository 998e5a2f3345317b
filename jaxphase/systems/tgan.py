"""The default phase model: one network for intentions and phases, from tracking alone."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float
from pydantic import Field

from jaxphase.backend.softmax import MASKED
from jaxphase.graphs.tensors import Features
from jaxphase.models.backbone import Backbone
from jaxphase.models.basics import MLP, Linear, Norm, numpy_rng
from jaxphase.models.contract import Outputs, RowGraphs
from jaxphase.models.dropout import Dropout, DropoutSource
from jaxphase.models.neighbourhoods import Neighbourhood
from jaxphase.models.pooling import TeamPooling
from jaxphase.models.settings import GraphSettings, TemporalSettings
from jaxphase.models.temporal import Convolution, SequenceIds, Steps, Transformer, distance_bias, visibility
from jaxphase.models.topology import connect
from jaxphase.registry import register_model
from jaxphase.taxonomy import Taxonomy


class TganTemporalSettings(TemporalSettings):
    convolutions: int = Field(default=3, ge=0, le=8)
    """Blocks before the Transformer, with dilations 1, 2, 4, ..."""


@register_model("tgan")
class TGAN(nnx.Module):
    """Graph attention, pooling per team, convolutions, a Transformer, and P(intention) · P(phase | intention)."""

    can_be_causal = True

    def __init__(
        self,
        features: Features,
        classes: int,
        *,
        rngs: nnx.Rngs,
        taxonomy: Taxonomy | None = None,
        graph: GraphSettings = GraphSettings.model_construct(),
        temporal: TganTemporalSettings = TganTemporalSettings.model_construct(),
    ) -> None:
        """Without a taxonomy, each phase is its own intention."""
        self.parent = tuple(taxonomy.parent.tolist() if taxonomy else range(classes))
        self.rate, self.causal, self.graph_settings, self.settings = features.rate, features.causal, graph, temporal
        width, rate, rng = temporal.width, temporal.dropout, numpy_rng(rngs)
        self.backbone = Backbone(len(features.nodes), graph, rng)
        self.pooling = TeamPooling(self.backbone.outputs, graph.width // 2, graph.heads, rng)
        self.fuse = MLP(2 * self.backbone.outputs + len(features.context), 2 * width, width, rng)
        self.convolutions = nnx.List([Convolution(width, 2**n, rate, rng) for n in range(temporal.convolutions)])
        self.layers = nnx.List([Transformer(width, temporal.heads, rate, rng) for _ in range(temporal.layers)])
        self.norm = Norm(width)
        self.head = Linear(width, max(self.parent) + 1 + classes + 1, rng, gain=0.3)
        self.dropout = DropoutSource(rng)

    def __call__(
        self, graphs: RowGraphs, sequence: SequenceIds, graph: Neighbourhood | None = None
    ) -> Float[Array, "steps classes"]:
        """Log-probabilities. `graph` replaces the topology that the settings name."""
        return self.outputs(graphs, sequence, graph).logits

    def outputs(self, graphs: RowGraphs, sequence: SequenceIds, graph: Neighbourhood | None = None) -> Outputs:
        dropout = self.dropout()
        encoded, attention, penalty, players = self.encode(graphs, graph, dropout)
        log_p, boundary = self.heads(steps := self.over_time(encoded, sequence, dropout))
        return Outputs(log_p.T, boundary, attention.T, penalty, steps.T, players.T)

    def encode(
        self, graphs: RowGraphs, graph: Neighbourhood | None = None, dropout: Dropout | None = None
    ) -> tuple[Steps, Array, Array, Array]:
        """Each step from its own graph alone. Also the pooling's attention, the penalty and the players."""
        inputs, dropout = graphs.steps_last(), dropout or self.dropout()
        players, penalty = self.backbone(inputs, graph or connect(inputs, self.graph_settings, dropout), dropout)
        teams, attention = self.pooling(players, inputs.mask)
        joined = jnp.concatenate([teams.reshape(-1, inputs.mask.shape[-1]), inputs.context])
        return self.fuse(dropout(joined, self.settings.dropout)), attention, penalty, players

    def over_time(self, x: Steps, sequence: SequenceIds, dropout: Dropout | None = None) -> Steps:
        dropout = dropout or self.dropout()
        for convolution in self.convolutions:
            x = convolution(x, sequence, dropout, self.causal)
        visible, bias = visibility(sequence, self.causal), distance_bias(len(sequence), self.settings.heads, self.rate)
        for layer in self.layers:
            x = layer(x, visible, bias, dropout)
        return self.norm(x)

    def heads(self, steps: Steps) -> tuple[Float[Array, "classes steps"], Float[Array, " steps"]]:
        """Each phase's log-probability, and the logit that a new phase starts."""
        logits, parent = self.head(steps).astype(jnp.float32), np.array(self.parent)
        intention, phase, boundary = jnp.split(logits, [parent.max() + 1, len(logits) - 1])
        siblings = (parent[:, None] == parent)[..., None]
        given_intention = phase - jax.nn.logsumexp(jnp.where(siblings, phase[None], MASKED), axis=1)
        return jax.nn.log_softmax(intention, axis=0)[parent] + given_intention, boundary[0]
