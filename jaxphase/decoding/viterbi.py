"""The best labelling that keeps a taxonomy's minimum durations and forbidden transitions, found on the device."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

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

    A state is a class and the number of steps that it must still last. Only states with none left may be left.
    """
    classes, longest = scores.shape[1], max(minimum)
    owed, debt = np.arange(longest)[:, None], np.array(minimum) - 1
    blocked = jnp.where(allowed, 0, IMPOSSIBLE)

    def forward(best: Array, step: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        score, gain, length = step
        free, opens = best[0], length > 0
        arrivals = free[:, None] + jnp.where(opens, 0, blocked + gain)
        arrival = jnp.where(opens, 0, arrivals.max(axis=0))
        aged = jnp.where(opens, IMPOSSIBLE, jnp.concatenate([best[1:], jnp.full((1, classes), IMPOSSIBLE)]))
        entry = jnp.where(opens, jnp.minimum(debt, length - 1), debt)
        fresh = jnp.where(owed == entry[None], arrival[None], aged)
        stays = ~opens & (free >= fresh[0])
        best = jnp.where((owed == 0) & stays[None], free[None], fresh) + score[None]
        return best, jnp.stack([free, stays.astype(free.dtype)])

    final, trace = jax.lax.scan(
        forward, jnp.zeros((longest, classes)), (scores - scores.max(1, keepdims=True), switch, opening)
    )

    def backward(state: tuple[Array, Array], step: tuple[Array, Array]) -> tuple[tuple[Array, Array], Array]:
        (label, left), ((free, stays), length) = state, step
        stayed = (left == 0) & (stays[label] > 0)
        entered = (length > 0) | (~stayed & (left == jnp.asarray(debt)[label]))
        source = jnp.argmax(free + jnp.where(length > 0, 0, blocked[:, label]))
        return (jnp.where(entered, source, label), jnp.where(entered | stayed, 0, left + 1)), label

    return jax.lax.scan(backward, (jnp.argmax(final[0]), jnp.zeros((), int)), (trace, opening), reverse=True)[1]


def bucket(size: int) -> int:
    """The next size of the form 2ⁿ or 3 · 2ⁿ, so that inputs of many sizes share few compiled programs."""
    power = 1 << max(size - 1, 1023).bit_length()
    return power * 3 // 4 if size <= power * 3 // 4 else power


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
