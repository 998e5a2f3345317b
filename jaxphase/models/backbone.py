"""A stack of graph layers of one kind, for phase and shot models alike.

A layer's class may say more about itself with these attributes:

    also_takes       further arguments of its call: `initial`, the first embedding, or `everyone`, all pairs
    needs_skip       it forgets the receiver, so its input is added to its output
    is_whole_stack   it is built once, and called as `layer(x, graph, mask)` to give embeddings and a penalty
    has_penalty      that penalty is not zero
    ignores          settings of `graph` that make no difference to it
"""

import inspect

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from jaxphase.models.basics import MLP, Linear, Norm, random_key
from jaxphase.models.dropout import Dropout
from jaxphase.models.neighbourhoods import Neighbourhood, Nodes
from jaxphase.models.settings import GraphSettings
from jaxphase.models.topology import Inputs, all_pairs, edge_features


def _layer(settings: GraphSettings, depth: int, rng: np.random.Generator) -> nnx.Module:
    """The registered layer, given those of the settings and of `GIVEN_TO_LAYERS` that it names."""
    offered = dict(settings) | {"depth": depth, "edge_features": edge_features(settings), "rng": rng}
    names = list(inspect.signature(settings.layer.__init__).parameters)[2:]
    if "rngs" in names:
        offered["rngs"] = nnx.Rngs(random_key(rng.integers(2**32)))
    return settings.layer(settings.width, **{name: offered[name] for name in names if name in offered})


class Block(nnx.Module):
    """Layer, normalisation, ReLU and dropout. GNN+ (Luo et al. 2025) adds a skip and a feed-forward block."""

    def __init__(self, settings: GraphSettings, depth: int, rng: np.random.Generator) -> None:
        self.settings = settings
        self.layer = _layer(settings, depth, rng)
        norms = 0 if settings.norm == "none" else 2 if settings.plus else 1
        self.norms = nnx.List([Norm(settings.width) for _ in range(norms)])
        self.mlp = MLP(settings.width, 2 * settings.width, settings.width, rng, gain=0.5) if settings.plus else None

    def __call__(self, x: Nodes, mask: Float[Array, "22 steps"], dropout: Dropout, *arguments: object) -> Nodes:
        def normed(y: Nodes, index: int) -> Nodes:
            return self.norms[index](y, mask if self.settings.norm == "graph" else None) if len(self.norms) else y

        y = dropout(jax.nn.relu(normed(self.layer(x, *arguments), 0)), self.settings.dropout)
        if self.settings.plus or getattr(self.layer, "needs_skip", False):
            y = x + y
        return y if self.mlp is None else normed(y + self.mlp(y), 1)


class Backbone(nnx.Module):
    """Node features to node embeddings of `outputs` channels."""

    def __init__(self, features: int, settings: GraphSettings, rng: np.random.Generator) -> None:
        self.settings = settings
        self.embed = Linear(features, settings.width, rng, gain=1.4)
        is_whole_stack = getattr(settings.layer, "is_whole_stack", False)
        depths = () if is_whole_stack else range(1, settings.layers + 1)
        self.blocks = nnx.List([Block(settings, depth, rng) for depth in depths])
        self.custom = _layer(settings, 1, rng) if is_whole_stack else None
        self.outputs = settings.width * (max(len(depths), 1) if settings.join_layers else 1)

    def __call__(self, inputs: Inputs, graph: Neighbourhood, dropout: Dropout) -> tuple[Nodes, Float[Array, " steps"]]:
        """Embeddings, which are arbitrary for absent players, and the backbone's own loss in each step."""
        x = jax.nn.relu(self.embed(inputs.nodes))
        if self.custom is not None:
            return self.custom(x, graph, inputs.mask)
        further = {"initial": lambda: x, "everyone": lambda: all_pairs(inputs._replace(gate=None), loops=True)}
        arguments = [graph, *(further[name]() for name in getattr(self.blocks[0].layer, "also_takes", ()))]
        outputs = []
        for block in self.blocks:
            x = block(x, inputs.mask, dropout, *arguments)
            outputs.append(x)
        return jnp.concatenate(outputs) if self.settings.join_layers else x, jnp.zeros(x.shape[-1])
