"""The best labelling that keeps a taxonomy's minimum durations and forbidden transitions, found on the device."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxphase.backend.compiling import bucket
from jaxphase.runlength import offsets
from jaxphase.taxonomy import Taxonomy

IMPOSSIBLE = -1e30


def minimum_steps(taxonomy: Taxonomy, rate: float) -> tuple[int, ...]:
    return tuple(max(1, round(phase.min_seconds * rate)) for phase in taxonomy.phases)


@jax.jit(static_argnames="minimum")
def viterbi(
    scores: Float[Array, "steps classes"],
    switch: Float[Array, " steps"],
    opening: Int[Array, " steps"],
    allowed: Bool[Array, "classes classes"],
    minimum: tuple[int, ...],
) -> Int[Array, " steps"]:
    """Labels that maximise the sum of their `scores`, plus `switch` at each step where the label changes.

    Sequences lie end to end; `opening` is a sequence's length at its first step and 0 elsewhere. Every segment lasts
    at least its class's `minimum`, unless it is a whole sequence.

    Totals are kept less each class's running sum of scores. Staying in a class then changes nothing, and a segment
    that began `minimum` steps ago is read from a short history: a step costs classes², whatever the durations.
    """
    classes = scores.shape[1]
    every, debt, ring = np.arange(classes), np.array(minimum) - 1, max(minimum)
    blocked = jnp.where(allowed, 0, IMPOSSIBLE)

    def forward(
        carry: tuple[Array, ...], step: tuple[Array, Array, Array]
    ) -> tuple[tuple[Array, ...], tuple[Array, Array]]:
        (free, running, history, place, length), (score, gain, opens) = carry, step
        place, length = jnp.where(opens > 0, 0, place + 1), jnp.where(opens > 0, opens, length)
        before, running = free + running, jnp.where(opens > 0, 0, running)
        arrival = jnp.where(opens > 0, 0, (before[:, None] + blocked).max(axis=0) + gain)
        history = jax.lax.dynamic_update_index_in_dim(history, arrival - running, place % ring, 0)
        began = place - jnp.minimum(debt, length - 1)
        matured = jnp.where(began >= 0, history.at[began % ring, every].get(mode="promise_in_bounds"), IMPOSSIBLE)
        stays = (opens == 0) & (free >= matured)
        return (jnp.where(stays, free, matured), running + score, history, place, length), (before, stays)

    start: tuple[Array, ...] = (
        jnp.zeros(classes),
        jnp.zeros(classes),
        jnp.zeros((ring, classes)),
        jnp.int32(0),
        jnp.int32(0),
    )
    (free, running, *_), trace = jax.lax.scan(forward, start, (scores, switch, opening))

    def backward(state: tuple[Array, Array], step: tuple[Array, Array, Array]) -> tuple[tuple[Array, Array], Array]:
        (label, owed), (before, stays, opens) = state, step
        stayed = (owed == 0) & stays[label]
        entered = (opens > 0) | (~stayed & (owed == jnp.asarray(debt)[label]))
        source = jnp.argmax(before + jnp.where(opens > 0, 0, blocked[:, label]))
        return (jnp.where(entered, source, label), jnp.where(entered | stayed, 0, owed + 1)), label

    return jax.lax.scan(backward, (jnp.argmax(free + running), jnp.zeros((), int)), (*trace, opening), reverse=True)[1]


def decode(
    scores: Float[np.ndarray, "steps classes"],
    switch: Float[np.ndarray, " steps"],
    lengths: Int[np.ndarray, " sequences"],
    taxonomy: Taxonomy,
    rate: float,
) -> Int[np.ndarray, " steps"]:
    """`viterbi` under a taxonomy's rules, for sequences of the given lengths."""
    steps, padding = len(scores), bucket(len(scores)) - len(scores)
    opening = np.zeros(steps + padding, np.int32)
    opening[offsets(lengths)], opening[steps:] = lengths, 1
    padded = np.pad(scores.astype(np.float32), ((0, padding), (0, 0))), np.pad(switch.astype(np.float32), (0, padding))
    return np.asarray(viterbi(*padded, opening, taxonomy.allowed, minimum_steps(taxonomy, rate)))[:steps]
