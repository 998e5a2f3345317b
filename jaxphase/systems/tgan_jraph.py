"""The default model written plainly, with Jraph's attention and Flax's layers. Copy it to start one of your own."""

import jax
import jax.numpy as jnp
import jraph
from flax import nnx
from jaxtyping import Array, Float, Int

import jaxphase

SMALL = nnx.initializers.variance_scaling(0.25, "fan_in", "uniform")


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


def mlp(inputs: int, hidden: int, outputs: int, dropout: float, rngs: nnx.Rngs) -> nnx.Sequential:
    first, second = nnx.Linear(inputs, hidden, rngs=rngs), nnx.Linear(hidden, outputs, kernel_init=SMALL, rngs=rngs)
    return nnx.Sequential(first, nnx.relu, second, nnx.Dropout(dropout, rngs=rngs))


def fading_attention(query: Array, key: Array, value: Array, mask: Array, **_: object) -> Array:
    """Each of the four heads fades over its own number of steps."""
    lag = abs(jnp.arange(len(query))[:, None] - jnp.arange(len(query))[None])
    return jax.nn.dot_product_attention(query, key, value, -lag / jnp.array([5, 20, 80, 320])[:, None, None], mask)


@jaxphase.register_model("tgan-jraph")
class PlainTGAN(nnx.Module):
    """Keyword arguments with defaults become settings, such as `network.width=128`."""

    def __init__(
        self, features: jaxphase.Features, classes: int, *, rngs: nnx.Rngs, width: int = 64, dropout: float = 0.1
    ) -> None:
        self.embed = nnx.Linear(len(features.nodes), width // 2, rngs=rngs)
        self.graph_layers = nnx.List([GraphAttention(width // 2, 2, rngs) for _ in range(2)])
        self.pooling, self.dropout = mlp(width // 2, width // 4, 1, 0, rngs), nnx.Dropout(dropout, rngs=rngs)
        self.fuse = mlp(width + len(features.context), 2 * width, width, 0, rngs)
        self.convolutions = nnx.List([mlp(3 * width, width, width, dropout, rngs) for _ in range(3)])
        options: dict = {"attention_fn": fading_attention, "out_kernel_init": SMALL, "decode": False, "rngs": rngs}
        self.attentions = nnx.List([nnx.MultiHeadAttention(4, width, **options) for _ in range(2)])
        self.mlps = nnx.List([mlp(width, 2 * width, width, dropout, rngs) for _ in range(2)])
        self.norms = nnx.List([nnx.LayerNorm(width, rngs=rngs) for _ in range(8)])
        self.head = nnx.Linear(width, classes + 1, kernel_init=SMALL, rngs=rngs)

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
        pooled = (shares * teams).sum(axis=2).reshape(len(sequence), -1)
        steps = self.over_time(self.fuse(self.dropout(jnp.concatenate([pooled, graphs.context], axis=1))), sequence)
        logits, players = self.head(steps), teams.reshape(len(sequence), 22, -1)
        return jaxphase.Outputs(logits[:, 1:], logits[:, 0], shares.reshape(-1, 22), steps=steps, players=players)

    def over_time(self, x: Float[Array, "steps width"], sequence: Int[Array, " steps"]) -> Float[Array, "steps width"]:
        """A row holds several possessions, and nothing may cross from one to another."""
        same, norms = sequence[:, None] == sequence[None], iter(self.norms)
        for dilation, convolution in zip((1, 2, 4), self.convolutions):
            normed = next(norms)(x)
            taps = [(same * jnp.eye(len(x), k=shift, dtype=x.dtype)) @ normed for shift in (-dilation, 0, dilation)]
            x += convolution(jnp.concatenate(taps, axis=1))
        for attention, feed_forward in zip(self.attentions, self.mlps):
            x += self.dropout(attention(next(norms)(x), mask=same[None]))
            x += feed_forward(next(norms)(x))
        return next(norms)(x)
