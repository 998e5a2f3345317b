"""The default model written plainly, with Jraph's attention and Flax's layers. Copy it to start one of your own."""

import jax
import jax.numpy as jnp
import jraph
from flax import nnx
from jaxtyping import Array, Float, Int

import jaxphase


class GraphAttention(nnx.Module):
    """Each player attends to his opponents, by their features and by where they stand."""

    def __init__(self, width: int, heads: int, rngs: nnx.Rngs) -> None:
        self.value = nnx.LinearGeneral(width, (heads, width // heads), rngs=rngs)
        self.edge = nnx.LinearGeneral(3, (heads, width // heads), rngs=rngs)
        self.skip = nnx.Linear(width, width, rngs=rngs)

    def logits(self, sender: Array, receiver: Array, edge: Array) -> Float[Array, "edges heads 1"]:
        return (receiver * (sender + self.edge(edge))).sum(axis=-1, keepdims=True) / sender.shape[-1] ** 0.5

    def __call__(self, graph: jraph.GraphsTuple) -> jraph.GraphsTuple:
        attend = jraph.GAT(self.value, self.logits, lambda heads: heads.reshape(len(heads), -1))
        return graph._replace(nodes=nnx.relu(self.skip(graph.nodes) + attend(graph).nodes))


class TemporalBlock(nnx.Module):
    """A dilated convolution, self-attention and a feed-forward layer, each with a skip."""

    def __init__(self, width: int, dilation: int, dropout: float, rngs: nnx.Rngs) -> None:
        self.dilation, self.dropout = dilation, nnx.Dropout(dropout, rngs=rngs)
        self.norms = nnx.List([nnx.LayerNorm(width, rngs=rngs) for _ in range(3)])
        self.convolution = nnx.Linear(3 * width, width, rngs=rngs)
        self.attention = nnx.MultiHeadAttention(4, width, decode=False, rngs=rngs)
        self.mlp = nnx.Sequential(
            nnx.Linear(width, 2 * width, rngs=rngs), nnx.relu, nnx.Linear(2 * width, width, rngs=rngs)
        )

    def __call__(self, x: Float[Array, "steps width"], sequence: Int[Array, " steps"]) -> Float[Array, "steps width"]:
        # A row holds several possessions, and nothing may cross from one to another.
        same, lag = sequence[:, None] == sequence[None], jnp.arange(len(x))[:, None] - jnp.arange(len(x))[None]
        taps = [(same & (lag == shift)) @ self.norms[0](x) for shift in (-self.dilation, 0, self.dilation)]
        x += self.dropout(nnx.relu(self.convolution(jnp.concatenate(taps, axis=-1))))
        reach = jnp.array([5, 20, 80, 320])[:, None, None]  # steps, for each head
        x += self.dropout(self.attention(self.norms[1](x), mask=same[None] & (abs(lag)[None] <= reach)))
        return x + self.dropout(self.mlp(self.norms[2](x)))


@jaxphase.register_model("tgan-jraph")
class PlainTGAN(nnx.Module):
    """Keyword arguments with defaults become settings, such as `network.width=128`."""

    def __init__(
        self,
        features: jaxphase.Features,
        classes: int,
        *,
        rngs: nnx.Rngs,
        graph_width: int = 32,
        width: int = 64,
        dropout: float = 0.1,
    ) -> None:
        self.embed = nnx.Linear(len(features.nodes), graph_width, rngs=rngs)
        self.graph_layers = nnx.List([GraphAttention(graph_width, 2, rngs) for _ in range(2)])
        self.pooling = nnx.Linear(graph_width, 1, rngs=rngs)
        joined = 2 * graph_width + len(features.context)
        self.fuse = nnx.Sequential(
            nnx.Dropout(dropout, rngs=rngs),
            nnx.Linear(joined, 2 * width, rngs=rngs),
            nnx.relu,
            nnx.Linear(2 * width, width, rngs=rngs),
        )
        self.blocks = nnx.List([TemporalBlock(width, dilation, dropout, rngs) for dilation in (1, 3)])
        self.norm, self.head = nnx.LayerNorm(width, rngs=rngs), nnx.Linear(width, classes + 1, rngs=rngs)

    def __call__(self, graphs: jaxphase.RowGraphs, sequence: Int[Array, " steps"]) -> Float[Array, "steps classes"]:
        return self.outputs(graphs, sequence).logits

    def outputs(self, graphs: jaxphase.RowGraphs, sequence: Int[Array, " steps"]) -> jaxphase.Outputs:
        """This method is optional. It adds the boundary head, the attention and the embeddings to the logits."""
        graph = graphs.to_jraph()
        graph = graph._replace(nodes=nnx.relu(self.embed(graph.nodes)))
        for layer in self.graph_layers:
            graph = layer(graph)
        teams, seen = graph.nodes.reshape(len(sequence), 2, 11, -1), graphs.mask.reshape(-1, 2, 11, 1)
        shares = jax.nn.softmax(jnp.where(seen, self.pooling(teams), -1e9), axis=2) * seen
        x = self.fuse(jnp.concatenate([(shares * teams).sum(axis=2).reshape(len(teams), -1), graphs.context], axis=-1))
        for block in self.blocks:
            x = block(x, sequence)
        steps, players = self.norm(x), teams.reshape(len(teams), 22, -1)
        logits = self.head(steps)
        return jaxphase.Outputs(logits[:, 1:], logits[:, 0], shares.reshape(-1, 22), steps=steps, players=players)
