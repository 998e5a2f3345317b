"""jaxphase's side of the model cases: the very step and forward pass that `train` and `annotate` run."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bench.timing import STEPS, measure
from bench.workload import Workload
from jaxphase.analysis.explainer import learn_masks
from jaxphase.backend.devices import place, row_mesh
from jaxphase.datasets.batch import Augmentation, Batch, plain_batch
from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.packing import PADDING
from jaxphase.graphs.build import build_graphs
from jaxphase.graphs.chains import find_chains
from jaxphase.graphs.tensors import Graphs
from jaxphase.models.contract import Outputs
from jaxphase.systems.catalogue import feature_set, system_of, task_of
from jaxphase.systems.config import Config, flattened
from jaxphase.systems.config_files import Written, changed, load_config, parse_overrides
from jaxphase.systems.network import Variables
from jaxphase.systems.prediction import inference
from jaxphase.systems.system import Objective
from jaxphase.taxonomy import load_taxonomy
from jaxphase.tracking.synthetic import synthetic_match
from jaxphase.training.plans import PAGE, Page
from jaxphase.training.shards import Table
from jaxphase.training.step import WARM_UP, Hyperparameters, State, initial_state, make_steps, stacked

NO_DROPOUT = {f"{group}.dropout": 0 for group in ("graph", "temporal", "paper", "network")} | {"graph.edge_dropout": 0}


def _objective(config: Config, minutes: float = 1.0) -> tuple[Objective, Corpus]:
    match, taxonomy = synthetic_match(minutes=minutes), load_taxonomy("paper")
    sequences = build_graphs(match, feature_set(config))
    phases = np.arange(len(sequences.clock)) // 15 % len(taxonomy.phases)
    labels = phases if task_of(config).has_classes else find_chains(match).outcomes
    return system_of(config, sequences.features, taxonomy).objectives[0], Corpus.in_memory(sequences, labels)


def make_workload(name: str, rows: int, steps: int, overrides: tuple[str, ...] = ()) -> Workload:
    """A batch from a simulated match, and weights with no zeros, so that every term counts when losses are compared.

    Overrides that the system does not read are left out.
    """
    config = changed(load_config(name), NO_DROPOUT | {"train.row": max(steps, 8)} | parse_overrides(overrides))
    objective, corpus = _objective(config, minutes=10)
    graphs = Graphs(*(np.concatenate(parts) for parts in zip(*map(corpus.read, range(len(corpus.lengths))))))
    index = np.arange(rows * steps).reshape(rows, steps) % len(graphs.mask)
    batch = graphs.take(index)._asdict() | {key: values[index] for key, values in objective.targets(corpus).items()}
    if "change" in batch:
        batch["change"][:, 0] = 0
    initial = objective.network.initial(0)
    noise = np.random.default_rng(0).normal(0, 0.01, len(initial.weights)).astype(np.float32)
    weights = objective.network.named(initial._replace(weights=initial.weights + noise))
    parent = load_taxonomy("paper").parent.tolist()
    return Workload(config.model_dump(mode="json"), parent, corpus.features.rate, weights, batch)


def _config(workload: Workload) -> Config:
    return Written(flattened(workload.config), {}, "workload").checked()


def unpack(workload: Workload) -> tuple[Objective, Variables, Batch]:
    objective, batch = _objective(_config(workload))[0], dict(workload.batch)
    graphs = Graphs(*(batch.pop(name) for name in Graphs._fields))
    rows = plain_batch(graphs, np.zeros(batch["weight"].shape, np.int32))._replace(targets=batch)
    return objective, objective.network.from_named(workload.weights), rows


def all_logits(outputs: Outputs) -> Any:
    """With the boundary head's as the last, as the twins give them."""
    return (
        outputs.logits
        if outputs.boundary is None
        else jnp.concatenate([outputs.logits, outputs.boundary[..., None]], -1)
    )


def _on_devices(rows: Batch) -> Batch:
    """Rows of no weight fill the batch up to a multiple of the devices."""
    extra = -len(rows.sequence) % jax.device_count()
    return place(
        jax.tree.map(lambda a: np.pad(a, [(0, extra)] + [(0, 0)] * (a.ndim - 1)), rows), row_mesh(), split=True
    )


def _step_mb(program: Any, *arguments: Any) -> float:
    """The scratch memory that XLA allots to one call, over all devices."""
    return program.lower(*arguments).compile().memory_analysis().temp_size_in_bytes * jax.device_count() / 2**20


def step_arguments(
    objective: Objective, variables: Variables, rows: Batch, devices: int, steps: int = 1
) -> tuple[State, Table, Page, Hyperparameters]:
    """On the host, for so many training steps on the same batch. Rows of padding fill it up to the devices."""
    count, length = rows.sequence.shape
    graphs = Graphs(*(np.pad(own.reshape(count * length, -1), ((0, 1), (0, 0))) for own in rows.graphs))
    flat = {name: own.reshape(count * length, 1, *own.shape[2:]) for name, own in rows.targets.items()}
    table = Table(graphs, {name: np.concatenate([own, 0 * own[:1]]) for name, own in flat.items()})
    step, sequence = np.full((2, count + -count % devices, PAGE, 1, length), PADDING, np.int32)
    step[:count], sequence[:count] = np.arange(count * length).reshape(count, 1, 1, -1), rows.sequence[:, None, None]
    page = Page(step, sequence, Augmentation.none(*step.shape[:3]))
    settings = Hyperparameters.of(objective, range(steps), WARM_UP, 0.0)._replace(learning_rate=1e-4)
    return stacked([initial_state(variables)]), table, page, stacked([settings], np.float32)


def stepping(workload: Workload) -> tuple[Callable[[], None], Callable[[], dict[str, Any]]]:
    """A call that dispatches `STEPS` training steps, or at first one, and a call that gives the other facts."""
    objective, variables, rows = unpack(workload)
    mesh, program = row_mesh(), make_steps(objective.network, objective.loss, row_mesh(), True)
    state, table, page, settings = step_arguments(objective, variables, rows, mesh.size, STEPS)
    state, table = place((state, table), mesh, split=False)
    page = place(page, mesh, split=True)
    losses = list[float]()

    def call() -> None:
        nonlocal state
        state = program(state, table, page, settings if losses else settings._replace(stop=np.ones(1, np.float32)))
        losses.append(float(np.asarray(state.loss)[0]))

    return call, lambda: {"check": losses[0], "step_mb": _step_mb(program, state, table, page, settings)}


def train(workload: Workload) -> dict[str, Any]:
    call, facts = stepping(workload)
    return measure(call, STEPS * workload.frames) | facts()


def train_config(name: str) -> dict[str, Any]:
    """The step of a config that has no twin, so that there is no loss to compare."""
    return {key: value for key, value in train(make_workload(name, 8, 128)).items() if key != "check"}


def _mean_logit(workload: Workload) -> float:
    objective, variables, rows = unpack(workload)
    outputs = inference(objective.network, row_mesh())(place(variables, row_mesh(), split=False), _on_devices(rows))
    return float(np.abs(np.asarray(all_logits(outputs))[: len(rows.sequence)]).mean())


def infer(workload: Workload) -> dict[str, Any]:
    objective, variables, rows = unpack(workload)
    program = inference(objective.network, row_mesh())
    arguments = place(variables, row_mesh(), split=False), _on_devices(rows)
    result = measure(lambda: jax.block_until_ready(program(*arguments)), workload.frames)
    return result | {"check": _mean_logit(workload), "step_mb": _step_mb(program, *arguments)}


def explain(workload: Workload) -> dict[str, Any]:
    objective, variables, rows = unpack(workload)
    chains, steps = rows.sequence.shape
    corpus = Corpus(objective.network.features, np.full(chains, steps), lambda index: rows.graphs.take(index))
    system = system_of(changed(_config(workload), {"train.row": 64}), corpus.features, load_taxonomy("paper"))
    return measure(lambda: learn_masks(system, [variables], corpus), chains, runs=2) | {"check": _mean_logit(workload)}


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
