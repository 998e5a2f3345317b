"""A stack of graph layers of one kind, for phase and shot models alike."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from jaxphase.models import layers
from jaxphase.models.basics import MLP, Dropout, Linear, Norm
from jaxphase.models.diffpool import DiffPool
from jaxphase.models.neighbourhoods import Neighbourhood, Nodes
from jaxphase.models.settings import GraphSettings
from jaxphase.models.topology import Inputs, all_pairs, edge_features

LAYERS: dict[str, Callable[[GraphSettings, int, np.random.Generator], nnx.Module]] = {
    "attention": lambda s, _, rng: layers.Attention(s.width, s.heads, edge_features(s), rng),
    "gcn": lambda s, _, rng: layers.GCN(s.width, rng),
    "sage": lambda s, _, rng: layers.SAGE(s.width, rng),
    "gat": lambda s, _, rng: layers.GAT(s.width, s.heads, rng),
    "gatv2": lambda s, _, rng: layers.GATv2(s.width, s.heads, rng),
    "gcnii": lambda s, depth, rng: layers.GCNII(s.width, s.alpha, s.theta, depth, rng),
    "gine": lambda s, _, rng: layers.GINE(s.width, rng),
    "gps": lambda s, _, rng: layers.GPS(s.width, s.heads, rng),
}
_NEED_SKIP = ("gat", "gatv2")
"""Without self-loops, these would forget the receiver."""


class Block(nnx.Module):
    """Layer, normalisation, ReLU and dropout. GNN+ (Luo et al. 2025) adds a skip and a feed-forward block."""

    def __init__(self, settings: GraphSettings, depth: int, rng: np.random.Generator) -> None:
        self.settings = settings
        self.layer = LAYERS[settings.backbone](settings, depth, rng)
        self.norms = nnx.List([Norm(settings.width) for _ in range((settings.norm != "none") * (1 + settings.plus))])
        self.mlp = MLP(settings.width, 2 * settings.width, settings.width, rng, gain=0.5) if settings.plus else None

    def __call__(self, x: Nodes, mask: Float[Array, "22 steps"], dropout: Dropout, *arguments: object) -> Nodes:
        def normed(y: Nodes, index: int) -> Nodes:
            return self.norms[index](y, mask if self.settings.norm == "graph" else None) if len(self.norms) else y

        y = dropout(jax.nn.relu(normed(self.layer(x, *arguments), 0)), self.settings.dropout)
        y = x + y if self.settings.plus or self.settings.backbone in _NEED_SKIP else y
        return y if self.mlp is None else normed(y + self.mlp(y), 1)


class Backbone(nnx.Module):
    """Node features to node embeddings of `outputs` channels. With the backbone `none`, players exchange nothing."""

    def __init__(self, features: int, settings: GraphSettings, rng: np.random.Generator) -> None:
        self.settings = settings
        self.embed = Linear(features, settings.width, rng, gain=1.4)
        depths = range(1, settings.layers + 1) if settings.backbone in LAYERS else ()
        self.blocks = nnx.List([Block(settings, depth, rng) for depth in depths])
        self.diffpool = DiffPool(settings.width, settings.layers, rng) if settings.backbone == "diffpool" else None
        self.outputs = settings.width * (max(len(depths), 1) if settings.join_layers else 1)

    def __call__(self, inputs: Inputs, graph: Neighbourhood, dropout: Dropout) -> tuple[Nodes, Float[Array, " steps"]]:
        """Embeddings, which are arbitrary for absent players, and the backbone's own loss in each step."""
        x = jax.nn.relu(self.embed(inputs.nodes))
        if self.diffpool is not None:
            return self.diffpool(x, graph, inputs.mask)
        arguments: list[object] = [graph]
        if self.settings.backbone == "gcnii":
            arguments.append(x)
        if self.settings.backbone == "gps":
            arguments.append(all_pairs(inputs._replace(gate=None), loops=True))
        outputs = []
        for block in self.blocks:
            x = block(x, inputs.mask, dropout, *arguments)
            outputs.append(x)
        return jnp.concatenate(outputs) if self.settings.join_layers and outputs else x, jnp.zeros(x.shape[-1])
