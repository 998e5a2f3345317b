"""The training step: one compiled program, with no transfer to the host."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import PartitionSpec
from jaxtyping import Array, Float

from jaxphase.backend.compiling import barrier, compiled
from jaxphase.backend.devices import ROWS, chunked
from jaxphase.datasets.loader import Batch
from jaxphase.datasets.packing import PADDING
from jaxphase.systems.losses import RowLoss
from jaxphase.systems.network import Leaves, Network, Variables
from jaxphase.systems.system import Objective

WARM_UP = 0.05
"""The share of one cycle over which the learning rate rises to its peak."""
_CYCLE = 10_000
_one_cycle = optax.warmup_cosine_decay_schedule(0.0, 1.0, round(WARM_UP * _CYCLE), _CYCLE)


class State(NamedTuple):
    variables: Variables
    average: Float[Any, " weights"]
    optimiser: optax.OptState
    loss: Float[Any, ""]
    """Summed over the epoch's steps so far."""


class Hyperparameters(NamedTuple):
    """The settings that are values of the compiled step, and so may differ between networks that train together."""

    learning_rate: Any
    progress: Any
    """How far through the cycle this step is, from 0 to 1."""
    weight_decay: Any
    clip: Any
    average: Any
    loss_weights: dict[str, Any]

    @classmethod
    def of(cls, objective: Objective, progress: float) -> "Hyperparameters":
        own = objective.settings
        progress = progress if own.schedule == "one_cycle" else WARM_UP
        return cls(own.learning_rate, progress, own.weight_decay, own.clip, own.average, objective.loss_weights)


def stacked(members: list[Hyperparameters]) -> tuple[Float[np.ndarray, "members values"], Any]:
    """As one array, since each argument of a compiled program costs time in every call."""
    return np.array([jax.tree.leaves(own) for own in members], np.float32), jax.tree.structure(members[0])


def _optimiser(learning_rate: Any = 0.0, weight_decay: Any = 0.0, clip: Any = 1.0) -> optax.GradientTransformation:
    return optax.chain(optax.clip_by_global_norm(clip), optax.adamw(learning_rate, weight_decay=weight_decay))


def initial_state(variables: Variables) -> State:
    """On the host."""
    optimiser = jax.tree.map(
        lambda like: np.zeros(like.shape, like.dtype), jax.eval_shape(_optimiser().init, variables.weights)
    )
    return State(variables, variables.weights.copy(), optimiser, np.float32(0))


class _Sums(NamedTuple):
    loss: Float[Array, ""]
    gradient: Any
    state: tuple[Array, ...]
    """The module's state after each row that is not padding."""


def _summed_over_rows(
    network: Network, loss: RowLoss, variables: Variables, rows: Batch, weights: Mapping[str, Array]
) -> _Sums:
    """Over a device's rows. Each chunk goes forwards and backwards in turn, so nothing is computed twice."""

    def of_row(leaves: list[Array], row: Batch) -> tuple[Array, tuple[Array, ...]]:
        outputs, state = network.apply(Leaves(leaves, variables.state), row, training=True)
        is_real = row.sequence[0] != PADDING
        return loss(outputs, row, weights), tuple(jnp.where(is_real, own, 0).astype(jnp.float32) for own in state)

    of_chunk, chunks = chunked(of_row, rows)
    leaves = barrier(network.leaves(variables).weights)

    def add(total: _Sums, chunk: Batch) -> tuple[_Sums, None]:
        def summed(own: list[Array]) -> Any:
            return jax.tree.map(lambda rows: rows.sum(axis=0), of_chunk(own, chunk))

        (value, state), gradient = jax.value_and_grad(summed, has_aux=True)(leaves)
        return jax.tree.map(jnp.add, total, _Sums(value, gradient, state)), None

    zeros = jax.tree.map(lambda like: jnp.zeros(jnp.shape(like)), _Sums(jnp.zeros(()), leaves, variables.state))
    total = jax.lax.scan(add, zeros, chunks)[0]
    return total._replace(gradient=jnp.concatenate([own.ravel() for own in total.gradient]))


def _mean_state(old: Array, total: Array, rows: Array) -> Array:
    mean = jnp.where(rows > 0, total / jnp.maximum(rows, 1), old)
    return (mean if jnp.issubdtype(old.dtype, jnp.floating) else mean.round()).astype(old.dtype)


@functools.lru_cache(maxsize=16)
def make_step(network: Network, loss: RowLoss, mesh: Any) -> Callable:
    """AdamW with clipping, a one-cycle schedule and a moving average of the weights.

    The step takes a list of states, a batch for each, and their `stacked` hyperparameters. More than one, such as the
    folds of a cross-validation, train together under `vmap`.
    """

    def update(state: State, rows: Batch, settings: Hyperparameters) -> State:
        sums = _summed_over_rows(network, loss, state.variables, rows, settings.loss_weights)
        counts = rows.targets["weight"].sum(), (rows.sequence[:, 0] != PADDING).sum() if sums.state else 0
        sums, (weight, real_rows) = jax.lax.psum((sums, counts), ROWS)
        weight = jnp.maximum(weight, 1e-6)

        learning_rate = settings.learning_rate * _one_cycle(settings.progress * _CYCLE)
        optimiser = _optimiser(learning_rate, settings.weight_decay * network.decayed, settings.clip)
        updates, optimiser_state = optimiser.update(sums.gradient / weight, state.optimiser, state.variables.weights)
        weights = optax.apply_updates(state.variables.weights, updates)

        steps = optax.tree_utils.tree_get(optimiser_state, "count")
        decay = jnp.minimum(settings.average, steps / (steps + 9))
        average = optax.incremental_update(weights, state.average, 1 - decay)
        module_state = tuple(_mean_state(old, new, real_rows) for old, new in zip(state.variables.state, sums.state))
        return State(Variables(weights, module_state), average, optimiser_state, state.loss + sums.loss / weight)

    def on_device(states: list[State], batches: list[Batch], settings: Hyperparameters) -> list[State]:
        if len(states) == 1:
            return [update(states[0], batches[0], jax.tree.map(lambda values: values[0], settings))]
        state, rows = jax.tree.map(lambda *parts: jnp.stack(parts), *zip(states, batches))
        together = jax.vmap(update)(state, rows, settings)
        return [jax.tree.map(lambda array, member=member: array[member], together) for member in range(len(states))]

    def train_step(states: list[State], batches: list[Batch], values: Array, structure: Any) -> list[State]:
        whole, split = PartitionSpec(), PartitionSpec(ROWS)
        sharded = jax.shard_map(on_device, mesh=mesh, in_specs=(whole, split, whole), out_specs=whole, check_vma=False)
        return sharded(states, batches, jax.tree.unflatten(structure, list(values.T)))

    return compiled(train_step, mesh, donate_argnums=0, static_argnums=3)
