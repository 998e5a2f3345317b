"""jaxphase's side of the model cases: the very step and forward pass that `train` and `annotate` run."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bench.timing import measure
from bench.workload import Workload
from jaxphase.analysis.explainer import learn_masks
from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.loader import Rows, plain_rows
from jaxphase.graphs.build import build_graphs
from jaxphase.graphs.chains import find_chains
from jaxphase.graphs.tensors import Graphs
from jaxphase.taxonomy import load_taxonomy
from jaxphase.tracking.synthetic import synthetic_match
from jaxphase.training.config import Config, load_config
from jaxphase.training.devices import place, row_mesh
from jaxphase.training.run import SYSTEMS, system_of
from jaxphase.training.stage import Stage
from jaxphase.training.step import initial_state

NO_CHANCE = ("graph.dropout=0", "graph.edge_dropout=0", "temporal.dropout=0", "paper.dropout=0")


def _stage(config: Config, minutes: float = 1.0) -> tuple[Stage, Corpus]:
    match, taxonomy = synthetic_match(minutes=minutes), load_taxonomy("paper")
    sequences = build_graphs(match, SYSTEMS[config.model].feature_set)
    phases = np.arange(len(sequences.clock)) // 15 % len(taxonomy.phases)
    labels = find_chains(match).outcomes if config.model == "shot" else phases
    return system_of(config, sequences.features, taxonomy).stages[0], Corpus.in_memory(sequences, labels)


def make_workload(name: str, rows: int, steps: int, overrides: tuple[str, ...] = ()) -> Workload:
    """A batch from a simulated match, and weights with no zeros, so that every term counts when losses are compared."""
    config = load_config(name, [*NO_CHANCE, f"train.row={max(steps, 8)}", *overrides])
    stage, corpus = _stage(config, minutes=10)
    graphs = Graphs(*(np.concatenate(parts) for parts in zip(*map(corpus.read, range(len(corpus.lengths))))))
    index = np.arange(rows * steps).reshape(rows, steps) % len(graphs.mask)
    batch = graphs.take(index)._asdict() | {key: values[index] for key, values in stage.targets(corpus).items()}
    if "change" in batch:
        batch["change"][:, 0] = 0
    flat = stage.network.initial(0)
    weights = stage.network.named(flat + np.random.default_rng(0).normal(0, 0.01, len(flat)).astype(np.float32))
    return Workload(
        config.model_dump(mode="json"), load_taxonomy("paper").parent.tolist(), corpus.features.rate, weights, batch
    )


def unpack(workload: Workload) -> tuple[Stage, np.ndarray, Rows]:
    stage, batch = _stage(Config.checked(workload.config, "workload"))[0], dict(workload.batch)
    graphs = Graphs(*(batch.pop(name) for name in Graphs._fields))
    rows = plain_rows(graphs, np.zeros(batch["weight"].shape, np.int32))._replace(targets=batch)
    return stage, stage.network.flat(workload.weights), rows


def _on_devices(rows: Rows) -> Rows:
    """Rows of no weight fill the batch up to a multiple of the devices."""
    extra = -len(rows.sequence) % jax.device_count()
    return place(
        jax.tree.map(lambda a: np.pad(a, [(0, extra)] + [(0, 0)] * (a.ndim - 1)), rows), row_mesh(), split=True
    )


def _step_mb(program: Any, *arguments: Any) -> float:
    """The scratch memory that XLA allots to one call, over all devices."""
    return program.lower(*arguments).compile().memory_analysis().temp_size_in_bytes * jax.device_count() / 2**20


def train(workload: Workload) -> dict[str, Any]:
    stage, flat, rows = unpack(workload)
    batches, rates = [_on_devices(rows)], place(np.full(1, 1e-4, np.float32), row_mesh(), split=False)
    states, losses = [place(initial_state(flat), row_mesh(), split=False)], []

    def call() -> None:
        states[:] = stage.step(states, batches, rates)
        losses.append(float(states[0].loss))

    return measure(call, workload.frames) | {
        "check": losses[0],
        "step_mb": _step_mb(stage.step, states, batches, rates),
    }


def infer(workload: Workload) -> dict[str, Any]:
    stage, flat, rows = unpack(workload)
    arguments = place(flat, row_mesh(), split=False), _on_devices(rows)
    result = measure(lambda: jax.block_until_ready(stage.network.infer(*arguments)), workload.frames)
    logits = np.asarray(stage.network.infer(*arguments).logits)[: len(rows.sequence)]
    return result | {"check": float(np.abs(logits).mean()), "step_mb": _step_mb(stage.network.infer, *arguments)}


def explain(workload: Workload) -> dict[str, Any]:
    stage, flat, rows = unpack(workload)
    chains, steps = rows.sequence.shape
    corpus = Corpus(stage.network.features, np.full(chains, steps), lambda index: rows.graphs.take(index))
    system: Any = system_of(
        Config.checked(workload.config, "").updated({"train.row": 64}), corpus.features, load_taxonomy("paper")
    )
    result = measure(lambda: learn_masks(system, [flat], corpus), chains, runs=2)
    logits = stage.network.infer(place(flat, row_mesh(), split=False), _on_devices(rows)).logits
    return result | {"check": float(np.abs(np.asarray(logits)[:chains]).mean())}


def matrix_throughput(precision: str, size: int = 2048) -> dict[str, Any]:
    """FLOP/s of large square products on all devices at once, and what the devices are."""
    blocks = place(np.ones((jax.device_count(), size, size), jnp.dtype(precision)), row_mesh(), split=True)
    square = jax.jit(lambda x: x @ x)
    flops = measure(lambda: square(blocks).block_until_ready(), 2 * size**3 * len(blocks), seconds=1)["throughput"]
    return {
        "flops": flops,
        "platform": jax.default_backend(),
        "device": jax.devices()[0].device_kind,
        "devices": len(blocks),
    }
