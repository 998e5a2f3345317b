"""IoT-D and temporal IoU, compiled by XLA.

Both rest on *pieces*: stretches over which truth, prediction and sequence all stay the same. A piece is the whole
overlap of one true segment with one predicted segment.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, UInt32

_WORD = 32
_SPARSE_FROM = 1 << 14


class Overlap(NamedTuple):
    """Matrices indexed `[true, predicted]`."""

    recall: Float[Array, "classes classes"]
    precision: Float[Array, "classes classes"]
    f1: Float[Array, "classes classes"]


def iotd(truth: ArrayLike, predicted: ArrayLike, num_classes: int, sequence: ArrayLike | None = None) -> Overlap:
    """Intersection over target, by the dominant piece (Li and Link).

    `recall[a, b]` is the mean, over true segments of class a, of the longest unbroken piece predicted as b over the
    segment's length. `precision[a, b]` is the same over predicted segments of class b. A class without segments has
    zeros. Works under `jit`, with `num_classes` static, and under `vmap`.

    Segments end where `sequence` changes. Frames with a negative `truth` or `sequence` are padding. A negative
    prediction matches no class.

    >>> round(float(iotd([0] * 10, [0] * 7 + [1, 0, 0], 2).recall[0, 0]), 2)
    0.7
    """
    return _overlap(*_checked(truth, predicted, sequence), num_classes, union=False)


def temporal_iou(
    truth: ArrayLike, predicted: ArrayLike, num_classes: int, sequence: ArrayLike | None = None
) -> Overlap:
    """As `iotd`, with each segment's best intersection over union with a segment of the other class."""
    return _overlap(*_checked(truth, predicted, sequence), num_classes, union=True)


def _checked(*labels: ArrayLike | None) -> list:
    arrays = [given if given is None or hasattr(given, "dtype") else jnp.asarray(given) for given in labels]
    shapes = {jnp.shape(array) for array in arrays if array is not None}
    if len(shapes) > 1 or len(next(iter(shapes))) != 1:
        raise ValueError(
            f"truth, predicted and sequence must be 1-D and equally long, not {sorted(shapes)}; use jax.vmap"
        )
    return arrays


@functools.partial(jax.jit, static_argnames=("classes", "union"))
def _overlap(truth: Array, predicted: Array, sequence: Array | None, classes: int, union: bool) -> Overlap:
    frames = len(truth)
    if not frames:
        return Overlap(*jnp.zeros((3, classes, classes)))
    sequence = jnp.zeros(frames, jnp.int8) if sequence is None else sequence
    changes = (truth[1:] != truth[:-1]) | (predicted[1:] != predicted[:-1]) | (sequence[1:] != sequence[:-1])
    words = _packed(changes)
    counts = jax.lax.population_count(words).astype(jnp.int32)
    before = jnp.cumsum(counts) - counts

    def scored(capacity: int) -> Overlap:
        stops = jnp.minimum(_set_bits(words, before, capacity) + 1, frames)
        starts = jnp.pad(stops[:-1], (1, 0))
        true, guess, group = (
            labels[jnp.minimum(starts, frames - 1)].astype(int) for labels in (truth, predicted, sequence)
        )
        counted = (true >= 0) & (group >= 0) & (stops > starts)
        return _matrices(
            jnp.where(counted, true, -1), jnp.where(counted, guess, -1), group, stops - starts, classes, union
        )

    # Real labels have far fewer pieces than frames. Shapes are fixed, so the smallest capacity that holds them runs.
    capacities = [-(-frames // (share * 256)) * 256 for share in ((32, 8, 2) if frames >= _SPARSE_FROM else ())]
    capacities.append(frames)
    size = sum((counts.sum() >= capacity).astype(int) for capacity in capacities[:-1])
    return jax.lax.switch(size, [functools.partial(scored, capacity) for capacity in capacities])


def _packed(flags: Bool[Array, " n"]) -> UInt32[Array, " words"]:
    """The flags as bits, 32 to a word, with at least one word to spare. A product gathers four bytes' low bits."""

    def quads(values: Array) -> Array:
        return jax.lax.bitcast_convert_type(values.astype(jnp.uint8).reshape(-1, 4), jnp.uint32)

    block = _WORD * 256
    nibbles = (quads(jnp.pad(flags, (0, -(len(flags) + _WORD) % block + _WORD))) * jnp.uint32(0x10204080)) >> 28
    pairs = quads(nibbles)
    pairs = (pairs | (pairs >> 4)) & 0x00FF00FF
    return jax.lax.bitcast_convert_type((pairs | (pairs >> 8)).astype(jnp.uint16).reshape(-1, 2), jnp.uint32)


def _set_bits(words: Array, before: Int[Array, " words"], capacity: int) -> Int[Array, " capacity"]:
    """Where the first `capacity` set bits are, given the count before each word. Past the last bit, the end."""
    word = jnp.cumsum(jnp.zeros(capacity, int).at[before].add(1, mode="drop", indices_are_sorted=True)) - 1
    bits, rank, position = words[word], jnp.arange(capacity) - before[word], word * _WORD
    for width in (16, 8, 4, 2, 1):
        low = jax.lax.population_count(bits & jnp.uint32((1 << width) - 1)).astype(int)
        high = rank >= low
        bits, rank, position = jnp.where(high, bits >> width, bits), rank - high * low, position + high * width
    return position


def _matrices(true: Array, guess: Array, group: Array, length: Array, classes: int, union: bool) -> Overlap:
    """From the classes, sequences and lengths of consecutive pieces."""
    pieces, length = len(true), length.astype(jnp.float32)

    def segments(labels: Array) -> tuple[Array, Array]:
        """Each piece's segment, and that segment's length."""
        segment = jnp.cumsum(jnp.pad((labels[1:] != labels[:-1]) | (group[1:] != group[:-1]), (1, 0)))
        return segment, jax.ops.segment_sum(length, segment, pieces, indices_are_sorted=True)[segment]

    def means(own: Array, other: Array, segment: Array, size: Array) -> Array:
        share = jnp.where(other >= 0, length / jnp.maximum(size, 1), 0)
        best = jnp.zeros(pieces * classes).at[segment * classes + jnp.maximum(other, 0)].max(share)
        kind = jnp.full(pieces, -1).at[segment].set(own, indices_are_sorted=True)
        totals = jax.ops.segment_sum(best.reshape(pieces, classes), kind, classes)
        return totals / jnp.maximum(jax.ops.segment_sum(jnp.ones(pieces), kind, classes), 1)[:, None]

    guess = jnp.where(guess < classes, guess, -1)
    (by_truth, true_size), (by_guess, guess_size) = segments(true), segments(guess)
    if union:
        true_size = guess_size = true_size + guess_size - length
    recall, precision = means(true, guess, by_truth, true_size), means(guess, true, by_guess, guess_size).T
    return Overlap(recall, precision, 2 * recall * precision / jnp.maximum(recall + precision, 1e-30))
