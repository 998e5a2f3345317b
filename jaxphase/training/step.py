"""The training steps: many in one compiled program, with no transfer to the host."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from jaxphase.backend.compiling import barrier
from jaxphase.backend.devices import ROWS, SPLIT, WHOLE, chunked, on_each_device
from jaxphase.datasets.batch import Batch
from jaxphase.datasets.packing import PADDING
from jaxphase.systems.losses import RowLoss
from jaxphase.systems.network import Leaves, Network, Variables
from jaxphase.systems.system import Objective
from jaxphase.training.plans import Page
from jaxphase.training.shards import Table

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
    """The values of a dispatch, which may differ between networks that train together."""

    first: Any
    stop: Any
    """The batches of the page that this network learns from."""
    progress: Any
    pace: Any
    """How far through the cycle, from 0 to 1, the page's first batch is, and how much further each next one."""
    learning_rate: Any
    weight_decay: Any
    clip: Any
    average: Any
    loss_weights: dict[str, Any]

    @classmethod
    def of(cls, objective: Objective, batches: range, progress: float, pace: float) -> "Hyperparameters":
        own = objective.settings
        cycle = (progress, pace) if own.schedule == "one_cycle" else (WARM_UP, 0.0)
        optimiser = own.learning_rate, own.weight_decay, own.clip, own.average
        return cls(batches.start, batches.stop, *cycle, *optimiser, objective.loss_weights)


def stacked(members: Sequence[Any], dtype: Any = None) -> Any:
    """Trees of one structure as one, on the host, whose arrays have a first axis of members."""
    return jax.tree.map(lambda *values: np.array(values, dtype), *members)


def over_members(function: Callable) -> Callable:
    """`jax.vmap`, except that a single member is computed as if it were alone."""

    def mapped(*arguments: Any) -> Any:
        if len(jax.tree.leaves(arguments)[0]) > 1:
            return jax.vmap(function)(*arguments)
        return jax.tree.map(lambda own: own[None], function(*jax.tree.map(lambda own: own[0], arguments)))

    return mapped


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


def _update(network: Network, loss: RowLoss, state: State, rows: Batch, settings: Hyperparameters) -> State:
    """AdamW with clipping, a one-cycle schedule and a moving average of the weights."""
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


@functools.lru_cache(maxsize=16)
def make_steps(network: Network, loss: RowLoss, mesh: Any, is_copied: bool) -> Callable:
    """A program that trains on batches of a page, gathering each from the table, which is on each device or split.

    States and hyperparameters are `stacked`. Several, such as the folds of a cross-validation, train under `vmap`.
    """

    def train_steps(states: State, table: Table, page: Page, settings: Hyperparameters) -> State:
        members = len(states.loss)

        def step(number: Array, states: State) -> State:
            def of_member(state: State, member: Array, own: Page, settings: Hyperparameters) -> State:
                targets = {name: values[own.step, member] for name, values in table.targets.items()}
                rows = Batch(table.gather(own.step, network.features), own.sequence, *own.augmentation, targets)
                now = settings._replace(progress=settings.progress + number * settings.pace)
                new = _update(network, loss, state, rows, now)
                takes_part = (settings.first <= number) & (number < settings.stop)
                return new if members == 1 else optax.tree_utils.tree_where(takes_part, new, state)

            batch = jax.tree.map(lambda own: own[:, number].swapaxes(0, 1), page)
            return over_members(of_member)(states, np.arange(members), batch, settings)

        first, stop = settings.first.min().astype(jnp.int32), settings.stop.max().astype(jnp.int32)
        return jax.lax.fori_loop(first, stop, step, states)

    inputs = WHOLE, WHOLE if is_copied else SPLIT, SPLIT, WHOLE
    return on_each_device(train_steps, mesh, inputs, WHOLE, network.matmul_precision, donate_argnums=0)
