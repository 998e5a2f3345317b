"""The best labelling that keeps a taxonomy's minimum durations and forbidden transitions, found on the device."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxphase.backend.compiling import bucket, on_cpu
from jaxphase.datasets.packing import Spans, best_fit, lay_out
from jaxphase.runlength import offsets
from jaxphase.taxonomy import Taxonomy

IMPOSSIBLE = -1e30
SHORTEST_ROW = 512


class Rules(NamedTuple):
    minimum: tuple[int, ...]
    """The steps that a segment of each class lasts at least, unless it is a whole sequence."""
    allowed: tuple[tuple[bool, ...], ...]
    """Whether each class may be followed by each other."""

    @classmethod
    def of(cls, taxonomy: Taxonomy, rate: float) -> Self:
        minimum = tuple(max(1, round(phase.min_seconds * rate)) for phase in taxonomy.phases)
        return cls(minimum, tuple(map(tuple, taxonomy.allowed.tolist())))


def row_length(longest: int) -> int:
    """Rows for the decoder hold whole sequences, and have few different lengths."""
    return max(SHORTEST_ROW, 1 << (int(longest) - 1).bit_length())


Lanes = Float[Array, "classes rows"]


def _forward(
    scores: Float[Array, "steps classes rows"], switch: Float[Array, "steps rows"], opens: Array, rules: Rules
) -> tuple[Lanes, Float[Array, "steps classes rows"], Bool[Array, "steps classes rows"]]:
    """The best total of a path that may leave each class: at the end, and before each step. Also whether it stays.

    Totals are kept less each class's running sum of scores. Staying in a class then changes nothing, and a segment
    that began `minimum` steps ago is read from a short history: a step costs classes², whatever the durations.
    """
    debt, ring = np.array(rules.minimum) - 1, max(rules.minimum)
    blocked = np.where(rules.allowed, 0, IMPOSSIBLE).astype(np.float32)[:, :, None]

    def step(carry: Any, inputs: Any) -> tuple[Any, tuple[Array, Array]]:
        (free, running, history, place), (now, score, gain, first, last) = carry, inputs
        before, running, place = free + running, jnp.where(first, 0, running), jnp.where(first, 0, place + 1)
        arrival = jnp.where(first, 0, (before[:, None] + blocked).max(axis=0) + gain)
        history = jax.lax.dynamic_update_index_in_dim(history, arrival - running, now % ring, 0)
        began = history.at[(now - debt) % ring, np.arange(len(debt))].get(mode="promise_in_bounds")
        matured = jnp.where(place >= debt[:, None], began, jnp.where(last, 0, IMPOSSIBLE))
        stays = ~first & (free >= matured)
        return (jnp.where(stays, free, matured), running + score, history, place), (before, stays)

    zeros = jnp.zeros(scores.shape[1:])
    start = zeros, zeros, jnp.zeros((ring, *zeros.shape)), jnp.zeros(opens.shape[1:], int)
    inputs = jnp.arange(len(scores)), scores, switch[:, None], opens, jnp.roll(opens, -1, axis=0)
    (free, running, *_), (before, stays) = jax.lax.scan(step, start, inputs, unroll=_unrolled())
    return free + running, before, stays


def _backward(end: Lanes, before: Array, stays: Array, opens: Array, rules: Rules) -> Int[Array, "steps rows"]:
    """`owed` counts the steps of a segment's minimum that have been passed."""
    every, debt = np.arange(len(end))[:, None], np.array(rules.minimum)[:, None] - 1
    barred = ~np.array(rules.allowed).T[:, :, None]

    def best(totals: Lanes) -> Int[Array, "1 rows"]:
        """Equals `argmax`, which a CPU does not vectorise."""
        return jnp.where(totals == totals.max(axis=0, keepdims=True), every, len(end) - 1).min(axis=0, keepdims=True)

    def step(state: Any, inputs: Any) -> tuple[Any, Array]:
        (label, owed), (before, stays, first) = state, inputs
        is_own = label == every
        stayed = (owed == 0) & (stays & is_own).any(axis=0, keepdims=True)
        entered = first | (~stayed & ((owed == debt) & is_own).any(axis=0, keepdims=True))
        source = best(jnp.where((barred & is_own[:, None]).any(axis=0) & ~first, IMPOSSIBLE, before))
        return (jnp.where(entered, source, label), jnp.where(entered | stayed, 0, owed + 1)), label[0]

    start = best(end), jnp.zeros(opens.shape[1:], int)
    return jax.lax.scan(step, start, (before, stays, opens), reverse=True, unroll=_unrolled())[1]


def _unrolled() -> int:
    """On an accelerator, each turn of a loop costs more than the work in it."""
    return 1 if on_cpu() else 8


def viterbi(
    scores: Float[Array, "rows steps classes"],
    switch: Float[Array, "rows steps"],
    sequence: Int[Array, "rows steps"],
    rules: Rules,
) -> Int[Array, "rows steps"]:
    """For each sequence, the labels that maximise the sum of their `scores`, plus `switch` wherever they change.

    All rows go through their steps at once, side by side in the last axis.
    """
    opens = jnp.pad(sequence[:, 1:] != sequence[:, :-1], ((0, 0), (1, 0)), constant_values=True).T[:, None]
    return _backward(*_forward(jnp.moveaxis(scores, 0, -1), switch.T, opens, rules), opens, rules).T


_compiled_viterbi = jax.jit(viterbi, static_argnums=3)


def decode(
    scores: Float[np.ndarray, "steps classes"],
    switch: Float[np.ndarray, " steps"],
    lengths: Int[np.ndarray, " sequences"],
    rules: Rules,
) -> Int[np.ndarray, " steps"]:
    """`viterbi` for sequences of the given lengths that lie end to end."""
    labels, length = np.zeros(len(scores), np.int32), row_length(lengths.max(initial=1))
    if len(scores):
        row, count = best_fit(lengths, length)
        rows = lay_out(Spans.whole(offsets(lengths), np.cumsum(lengths)), row, bucket(count, 8), length)
        packed = (np.take(own.astype(np.float32, copy=False), rows.step, axis=0) for own in (scores, switch))
        labels[rows.step[rows.kept]] = np.asarray(_compiled_viterbi(*packed, rows.sequence, rules))[rows.kept]
    return labels
