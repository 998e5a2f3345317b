"""SoccerAI's shot model: a backbone, a causal neck and a head, with a probability at every step of a chain."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array

from jaxphase.graphs.chains import OUTCOMES
from jaxphase.graphs.tensors import SLOTS, Features
from jaxphase.models.backbone import Backbone
from jaxphase.models.basics import MLP, Dropout, Linear, Scores
from jaxphase.models.pooling import readout
from jaxphase.models.recurrent import Cell, State
from jaxphase.models.settings import GraphSettings, TemporalSettings
from jaxphase.models.temporal import Sequence, Steps, Transformer, distance_bias, openings, visibility
from jaxphase.models.topology import Inputs, connect


class ShotNetwork(nnx.Module):
    """Its logits are those of `OUTCOMES`. No step sees a later one."""

    def __init__(
        self, features: Features, graph: GraphSettings, temporal: TemporalSettings, rng: np.random.Generator
    ) -> None:
        self.graph_settings, self.settings = graph, temporal
        width, neck = temporal.width, temporal.neck
        self.node_mode = neck.startswith("gconv")
        self.backbone = Backbone(len(features.nodes) + self.node_mode * width, graph, rng)
        self.context = Linear(len(features.context), width, rng)
        self.fuse = Linear(self.backbone.outputs + width, width, rng)
        recurrent = neck.endswith(("gru", "lstm"))
        self.cell = Cell(neck, self.backbone.outputs if self.node_mode else width, width, rng) if recurrent else None
        depth = temporal.layers if neck == "transformer" else 0
        self.layers = nnx.List([Transformer(width, temporal.heads, temporal.dropout, rng) for _ in range(depth)])
        self.head = MLP(width, width, len(OUTCOMES), rng, gain=0.3)

    def __call__(self, inputs: Inputs, sequence: Sequence, dropout: Dropout) -> Scores:
        players, penalty = (
            self._in_turn(inputs, sequence, dropout) if self.node_mode else self._at_once(inputs, dropout)
        )
        joined = jnp.concatenate([players, jax.nn.relu(self.context(inputs.context))])
        x = self.fuse(dropout(joined, self.settings.dropout))
        if self.cell is not None and not self.node_mode:
            x = x + self.cell.scan(x, sequence)
        for layer in self.layers:
            bias = distance_bias(len(sequence), self.settings.heads, 1.0)
            x = layer(x, visibility(sequence, causal=True), bias, dropout)
        logits = self.head(dropout(x, self.settings.dropout))
        return Scores(logits.T.astype(jnp.float32), jnp.zeros_like(inputs.mask).T, penalty)

    def _at_once(self, inputs: Inputs, dropout: Dropout) -> tuple[Steps, Array]:
        nodes, penalty = self.backbone(inputs, connect(inputs, self.graph_settings, dropout), dropout)
        return readout(nodes, inputs.mask, self.settings.readout), penalty

    def _in_turn(self, inputs: Inputs, sequence: Sequence, dropout: Dropout) -> tuple[Steps, Array]:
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
            return state, (readout(nodes, now.mask, self.settings.readout)[:, 0], penalty[0])

        steps = jax.tree.map(lambda array: jnp.moveaxis(array, -1, 0)[..., None], inputs)
        scanned = steps, openings(sequence), jnp.arange(len(sequence))
        players, penalty = jax.lax.scan(step, cell.blank(inputs.nodes.dtype, SLOTS, 1), scanned)[1]
        return players.T, penalty
