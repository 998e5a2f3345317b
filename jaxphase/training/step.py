"""The training step: one compiled program, with no transfer to the host."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array, Float

from jaxphase.datasets.loader import Rows
from jaxphase.models.basics import Scores
from jaxphase.models.fusion import apart, fast_jit
from jaxphase.training.config import TrainSettings
from jaxphase.training.devices import ROWS, chunked
from jaxphase.training.network import Flat, Network

Loss = Callable[[Scores, Rows], Float[Array, ""]]


class State(NamedTuple):
    weights: Flat
    average: Flat
    moments: Any
    """Adam's state, which also counts the steps."""
    loss: Float[Any, ""]
    """Summed over the epoch's steps so far."""


def initial_state(weights: Flat) -> State:
    zeros = np.zeros_like(weights)
    return State(weights, weights.copy(), optax.ScaleByAdamState(np.int32(0), zeros, zeros.copy()), np.float32(0))


def loss_and_gradient(network: Network, loss: Loss, weights: Flat, rows: Rows) -> tuple[Float[Array, ""], Flat]:
    """Summed over a device's rows. Each chunk goes forwards and backwards in turn, so nothing is recomputed."""
    function, chunks = chunked(lambda leaves, row: loss(network.apply(leaves, row, training=True), row), rows)
    leaves = apart(network.leaves(weights))

    def add(total: Any, chunk: Rows) -> tuple[Any, None]:
        return jax.tree.map(jnp.add, total, jax.value_and_grad(lambda own: function(own, chunk).sum())(leaves)), None

    value, gradients = jax.lax.scan(add, (jnp.zeros(()), jax.tree.map(jnp.zeros_like, leaves)), chunks)[0]
    return value, jnp.concatenate([gradient.ravel() for gradient in gradients])


def make_step(network: Network, loss: Loss, settings: TrainSettings, mesh: Mesh) -> Callable:
    """AdamW with clipping and a moving average of the weights.

    The step takes a list of states, a batch for each and their learning rates. More than one, such as the folds of a
    cross-validation, train together under `vmap`.
    """
    adam, clip = optax.scale_by_adam(), optax.clip_by_global_norm(settings.clip)

    def update(state: State, rows: Rows, learning_rate: Float[Array, ""]) -> State:
        value, gradient = loss_and_gradient(network, loss, state.weights, rows)
        value, gradient, weight = jax.lax.psum((value, gradient, rows.targets["weight"].sum()), ROWS)
        weight = jnp.maximum(weight, 1e-6)
        direction, moments = adam.update(clip.update(gradient / weight, optax.EmptyState())[0], state.moments)
        weights = state.weights - learning_rate * (direction + settings.weight_decay * state.weights)
        decay = jnp.minimum(settings.average, moments.count / (moments.count + 9))
        return State(
            weights, optax.incremental_update(weights, state.average, 1 - decay), moments, state.loss + value / weight
        )

    def train_step(states: list[State], batches: list[Rows], learning_rates: Float[Array, " members"]) -> list[State]:
        if len(states) == 1:
            return [update(states[0], batches[0], learning_rates[0])]
        state, rows = jax.tree.map(lambda *parts: jnp.stack(parts), *zip(states, batches))
        stacked = jax.vmap(update)(state, rows, learning_rates)
        return [jax.tree.map(lambda array, member=member: array[member], stacked) for member in range(len(states))]

    whole, split = PartitionSpec(), PartitionSpec(ROWS)
    sharded = jax.shard_map(train_step, mesh=mesh, in_specs=(whole, split, whole), out_specs=whole, check_vma=False)
    return fast_jit(sharded, donate_argnums=0)
