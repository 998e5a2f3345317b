"""The pieces that jaxphase writes itself, each beside the library's own. Both sides run as the training step does."""

import tempfile
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

import jaxphase
from bench.ours import make_workload, train, unpack
from bench.timing import measure
from jaxphase.backend.compiling import compiled
from jaxphase.datasets.corpus import Memory
from jaxphase.graphs.tensors import Graphs
from jaxphase.metrics.phases import confusion, macro_f1
from jaxphase.metrics.pieces import find_pieces
from jaxphase.metrics.ranking import RESAMPLES, bootstrap_counts, resampled_areas
from jaxphase.models.dropout import Dropout
from jaxphase.models.temporal import Transformer, distance_bias, visibility

ROWS, STEPS, WIDTH, HEADS = 8, 128, 64, 4


class _FlaxTransformer(nnx.Module):
    """The same layer from Flax's parts, channels last."""

    def __init__(self, rngs: nnx.Rngs) -> None:
        self.norm, self.mlp_norm = nnx.LayerNorm(WIDTH, rngs=rngs), nnx.LayerNorm(WIDTH, rngs=rngs)
        self.project, self.out = nnx.Linear(WIDTH, 3 * WIDTH, rngs=rngs), nnx.Linear(WIDTH, WIDTH, rngs=rngs)
        self.first, self.second = nnx.Linear(WIDTH, 2 * WIDTH, rngs=rngs), nnx.Linear(2 * WIDTH, WIDTH, rngs=rngs)

    def __call__(self, x: Any, visible: Any, bias: Any, _: Dropout) -> Any:
        query, key, value = jnp.unstack(self.project(self.norm(x)).reshape(STEPS, 3, HEADS, -1), axis=1)
        attended = jax.nn.dot_product_attention(query, key, value, bias, visible[None])
        x = x + self.out(attended.reshape(x.shape))
        return x + self.second(nnx.relu(self.first(self.mlp_norm(x))))


def transformer(side: str) -> dict[str, Any]:
    """Forwards and backwards through one layer, a row at a time and without dropout."""
    rng = np.random.default_rng(0)
    layer = _FlaxTransformer(nnx.Rngs(0)) if side == "flax" else Transformer(WIDTH, HEADS, 0.0, rng)
    structure, weights = nnx.split(layer)
    rows = rng.normal(size=(ROWS, STEPS, WIDTH) if side == "flax" else (ROWS, WIDTH, STEPS)).astype(np.float32)

    def loss(weights: Any, x: Any, sequence: Any) -> Any:
        y = nnx.merge(structure, weights)(x, visibility(sequence), distance_bias(STEPS, HEADS, 5), Dropout())
        return (y * y).sum()

    program = compiled(lambda weights, *rows: jax.lax.map(lambda row: jax.grad(loss, (0, 1))(weights, *row), rows))
    arguments = jax.device_put((weights, rows, np.tile(np.arange(STEPS) // 50, (ROWS, 1))))
    return measure(lambda: jax.block_until_ready(program(*arguments)), ROWS * STEPS)


class _StockDropout(Dropout):
    """Draws its masks as `nnx.Dropout` does."""

    def keep(self, shape: tuple[int, ...], rate: float) -> Any:
        if self.seed is None or rate == 0:
            return None
        self.calls += 1
        return jax.random.bernoulli(jax.random.fold_in(jax.random.key(self.seed), self.calls), 1 - rate, shape)


def dropout(side: str) -> dict[str, Any]:
    """The whole training step of SoccerAI's GAT, with its dropout."""
    workload = make_workload("soccerai-gat", 8, 64, ("graph.dropout=0.1", "graph.edge_dropout=0.1"))
    with mock.patch("jaxphase.models.dropout.Dropout", Dropout if side == "ours" else _StockDropout):
        return {key: value for key, value in train(workload).items() if key != "check"}


def optimiser(side: str) -> dict[str, Any]:
    """Steps a second of optax's clipped AdamW on the default model's weights, as one vector or as a tree."""
    objective, variables, _ = unpack(make_workload("tgan", 1, 8))
    weights = jax.device_put(variables.weights if side == "ours" else objective.network.leaves(variables).weights)
    chain = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(1e-3))

    def update(weights: Any, state: Any) -> Any:
        updates, state = chain.update(weights, state, weights)
        return optax.apply_updates(weights, updates), state

    program, state = compiled(update, donate_argnums=(0, 1)), [weights, chain.init(weights)]

    def call() -> None:
        state[:] = jax.block_until_ready(program(*state))

    return measure(call, 1, seconds=1)


def frame_f1(side: str, frames: int = 60_000) -> dict[str, Any]:
    from sklearn.metrics import f1_score

    rng = np.random.default_rng(0)
    truth, predicted = (np.repeat(rng.integers(8, size=frames // run), run) for run in (60, 50))

    def call() -> float:
        if side == "ours":
            return macro_f1(confusion(find_pieces(truth, predicted, None, 8), 8))
        return f1_score(truth, predicted, average="macro")

    return measure(call, frames, seconds=1) | {"check": float(call())}


def records(side: str) -> dict[str, Any]:
    """Frames a second from a match's file, which is in the page cache, to one table."""
    import tensorflow_datasets as tfds

    with tempfile.TemporaryDirectory() as scratch:
        data = jaxphase.prepare(jaxphase.synthetic_match(minutes=60), scratch)
        corpus = data.corpus("tgan", data.matches)
        every, memory = np.arange(len(corpus.lengths)), Memory()
        source = tfds.builder_from_directory(data.folder / "tgan" / "1.0.0").as_data_source("match_0")

        def call() -> float:
            if side == "ours":
                return float(corpus.table(every, corpus.starts, len(corpus.sequence), memory).nodes[-1, 0, 0])
            read = [source[index] for index in every.tolist()]
            return float(
                Graphs(*(np.concatenate([own[key] for own in read]) for key in Graphs._fields)).nodes[-1, 0, 0]
            )

        return measure(call, len(corpus.sequence), seconds=1) | {"check": call()}


def bootstrap(side: str, steps: int = 5000) -> dict[str, Any]:
    """Resamples a second of the AUROC's interval."""
    from sklearn.metrics import roc_auc_score

    rng, chain = np.random.default_rng(1), np.arange(steps) // 5
    truth, score = (rng.random(steps) < 0.1)[chain], rng.random(steps)

    def call() -> Any:
        if side == "ours":
            return resampled_areas(truth, score, chain)[0]
        draws = (counts for some in bootstrap_counts(chain.max() + 1) for counts in some)
        return [roc_auc_score(truth, score, sample_weight=counts[chain]) for counts in draws]

    return measure(call, RESAMPLES, seconds=0, runs=2) | {"check": float(np.mean(call()))}
