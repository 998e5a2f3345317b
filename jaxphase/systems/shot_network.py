"""SoccerAI's shot model: a backbone, a causal neck and a head, with a probability at every step of a chain."""

import inspect
import math
from typing import Literal

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from jaxphase.graphs.tensors import SLOTS, Features
from jaxphase.models.backbone import Backbone
from jaxphase.models.basics import MLP, Linear, numpy_rng
from jaxphase.models.contract import Outputs, RowGraphs
from jaxphase.models.dropout import Dropout, DropoutSource
from jaxphase.models.neighbourhoods import Nodes
from jaxphase.models.pooling import TeamPooling, readout
from jaxphase.models.recurrent import Cell, State
from jaxphase.models.settings import GraphSettings, TemporalSettings
from jaxphase.models.temporal import SequenceIds, Steps, Transformer, distance_bias, openings, visibility
from jaxphase.models.topology import Inputs, connect
from jaxphase.registry import register_model
from jaxphase.systems.shot_geometry import InputSettings, geometry_features, with_geometry


class ShotGraphSettings(GraphSettings):
    def unread(self) -> set[str]:
        has_heads = "heads" in inspect.signature(self.layer.__init__).parameters
        return super().unread() | (set() if has_heads else {"heads"})


class NeckSettings(TemporalSettings):
    neck: Literal["transformer", "gru", "lstm", "gconv_gru", "gconv_lstm", "none"] = "gru"
    readout: Literal["sum", "mean", "max", "attention"] = "mean"

    def unread(self) -> set[str]:
        return super().unread() if self.neck == "transformer" else {"layers", "heads"}


@register_model("shot", task="shots")
class ShotNetwork(nnx.Module):
    """Its logits are those of `OUTCOMES`. No step sees a later one."""

    def __init__(
        self,
        features: Features,
        classes: int,
        *,
        rngs: nnx.Rngs,
        graph: ShotGraphSettings = ShotGraphSettings.model_construct(),
        temporal: NeckSettings = NeckSettings.model_construct(),
        inputs: InputSettings = InputSettings.model_construct(),
    ) -> None:
        self.given, self.input_settings = features, inputs
        self.features = features = geometry_features(features) if inputs.geometry else features
        self.graph_settings, self.settings = graph, temporal
        width, neck, rng = temporal.width, temporal.neck, numpy_rng(rngs)
        self.node_mode = neck.startswith("gconv")
        self.backbone = Backbone(len(features.nodes) + self.node_mode * width, graph, rng)
        self.context = Linear(len(features.context), width, rng)
        attends = temporal.readout == "attention"
        self.pooling = TeamPooling(self.backbone.outputs, 16, math.gcd(4, graph.width), rng) if attends else None
        self.fuse = Linear((1 + attends) * self.backbone.outputs + width, width, rng)
        recurrent = neck.endswith(("gru", "lstm"))
        self.cell = Cell(neck, self.backbone.outputs if self.node_mode else width, width, rng) if recurrent else None
        depth = temporal.layers if neck == "transformer" else 0
        self.layers = nnx.List([Transformer(width, temporal.heads, temporal.dropout, rng) for _ in range(depth)])
        self.head = MLP(width, width, classes, rng, gain=0.3)
        self.dropout = DropoutSource(rng)

    def __call__(self, graphs: RowGraphs, sequence: SequenceIds) -> Float[Array, "steps outcomes"]:
        return self.outputs(graphs, sequence).logits

    def outputs(self, graphs: RowGraphs, sequence: SequenceIds) -> Outputs:
        return self.from_inputs(self.columns(graphs.steps_last()), sequence)

    def columns(self, inputs: Inputs) -> Inputs:
        """Those of `self.features`."""
        settings = self.input_settings
        return with_geometry(inputs, self.given, self.dropout(), settings) if settings.geometry else inputs

    def from_inputs(self, inputs: Inputs, sequence: SequenceIds) -> Outputs:
        """Explanations come in here, with their masks on the inputs."""
        dropout, rate = self.dropout(), self.settings.dropout
        if self.node_mode:
            players, penalty = self._in_turn(inputs, sequence, dropout)
        else:
            players, penalty = self.backbone(inputs, connect(inputs, self.graph_settings, dropout), dropout)
        if self.pooling is None:
            pooled = readout(players, inputs.mask, self.settings.readout)
        else:
            pooled = self.pooling(players, inputs.mask)[0].reshape(-1, len(sequence))
        joined = jnp.concatenate([pooled, jax.nn.relu(self.context(inputs.context))])
        steps = self._neck(self.fuse(dropout(joined, rate)), sequence, dropout)
        logits = self.head(dropout(steps, rate)).T.astype(jnp.float32)
        return Outputs(logits, penalty=penalty, steps=steps.T, players=players.T)

    def _neck(self, x: Steps, sequence: SequenceIds, dropout: Dropout) -> Steps:
        if self.cell is not None and not self.node_mode:
            x = x + self.cell.scan(x, sequence)
        for layer in self.layers:
            bias = distance_bias(len(sequence), self.settings.heads, 1.0)
            x = layer(x, visibility(sequence, causal=True), bias, dropout)
        return x

    def _in_turn(self, inputs: Inputs, sequence: SequenceIds, dropout: Dropout) -> tuple[Nodes, Array]:
        """Node mode: each player has a state, which re-enters the backbone at the next step."""
        cell = self.cell
        assert cell is not None

        def step(state: State, scanned: tuple[Inputs, Array, Array]) -> tuple[State, tuple[Array, Array]]:
            now, opens, index = scanned
            state = tuple(jnp.where(opens, 0, part) * now.mask[None] for part in state)
            own = dropout.at(index)
            graph = connect(now, self.graph_settings, own)
            nodes, penalty = self.backbone(now._replace(nodes=jnp.concatenate([now.nodes, state[0]])), graph, own)
            state = tuple(part * now.mask[None] for part in cell(cell.input(nodes, graph), state, graph))
            return state, (nodes[..., 0], penalty[0])

        steps = jax.tree.map(lambda array: jnp.moveaxis(array, -1, 0)[..., None], inputs)
        scanned = steps, openings(sequence), jnp.arange(len(sequence))
        players, penalty = jax.lax.scan(step, cell.blank(inputs.nodes.dtype, SLOTS, 1), scanned)[1]
        return jnp.moveaxis(players, 0, -1), penalty
