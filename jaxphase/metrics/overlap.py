"""IoT-D and temporal IoU, compiled by XLA."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from jaxphase.backend.compiling import bucket
from jaxphase.metrics.pieces import Pieces, find_pieces, traced_pieces

_FEWEST_PIECES, _FEWEST_CLASSES = 4096, 8
"""Smaller inputs are padded to these, so that one compiled program serves any one match and either level."""


class Overlap(NamedTuple):
    """Matrices indexed `[true, predicted]`."""

    recall: Float[Any, "classes classes"]
    precision: Float[Any, "classes classes"]
    f1: Float[Any, "classes classes"]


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
    return _overlap([truth, predicted, sequence], num_classes, union=False)


def temporal_iou(
    truth: ArrayLike, predicted: ArrayLike, num_classes: int, sequence: ArrayLike | None = None
) -> Overlap:
    """As `iotd`, with each segment's best intersection over union with a segment of the other class."""
    return _overlap([truth, predicted, sequence], num_classes, union=True)


def _overlap(labels: list[Any], classes: int, union: bool) -> Overlap:
    is_traced = any(isinstance(own, jax.core.Tracer) for own in labels)
    as_array: Any = jnp.asarray if is_traced else np.asarray
    truth, predicted, sequence = as_array(labels[0]), as_array(labels[1]), labels[2]
    sequence = None if sequence is None else as_array(sequence)
    shapes = {own.shape for own in (truth, predicted, sequence) if own is not None}
    if len(shapes) > 1 or truth.ndim != 1:
        raise ValueError(
            f"truth, predicted and sequence must be 1-D and equally long, not {sorted(shapes)}; use jax.vmap"
        )
    if not len(truth):
        return Overlap(*jnp.zeros((3, classes, classes)))
    if is_traced:
        return _matrices(traced_pieces(truth, predicted, sequence, classes), union, classes)
    return _matrices(_padded(find_pieces(truth, predicted, sequence, classes)), union, classes)


def overlap_of(pieces: Pieces, classes: int, union: bool) -> Overlap:
    """As NumPy arrays, from a program that several numbers of classes share."""
    size = max(classes, _FEWEST_CLASSES)
    return Overlap(*(np.asarray(own)[:classes, :classes] for own in _matrices(_padded(pieces), union, size)))


def _padded(pieces: Pieces) -> Pieces:
    extra = bucket(len(pieces.length), _FEWEST_PIECES) - len(pieces.length)
    return Pieces(*(np.append(own, np.full(extra, fill, np.int32)) for own, fill in zip(pieces, (-1, -1, -1, 0))))


def _segments(labels: Int[Array, " pieces"], pieces: Pieces) -> tuple[Int[Array, " pieces"], Float[Array, " pieces"]]:
    """Each piece's segment in one of the two labellings, and that segment's length."""
    opens = (labels[1:] != labels[:-1]) | (pieces.sequence[1:] != pieces.sequence[:-1])
    segment = jnp.cumsum(jnp.pad(opens, (1, 0)))
    return segment, jax.ops.segment_sum(pieces.length, segment, len(labels), indices_are_sorted=True)[segment]


def _mean_best_share(
    own: Int[Array, " pieces"],
    other: Int[Array, " pieces"],
    segment: Int[Array, " pieces"],
    share: Float[Array, " pieces"],
    classes: int,
) -> Float[Array, "own other"]:
    """Over each class's segments, the mean of the largest share that one piece of the other class has."""
    count = len(own)
    best = jnp.zeros(count * classes).at[segment * classes + jnp.maximum(other, 0)].max(share * (other >= 0))
    class_of_segment = jnp.full(count, -1).at[segment].set(own, indices_are_sorted=True)
    is_of_class = jax.nn.one_hot(class_of_segment, classes)
    totals = jnp.matmul(is_of_class.T, best.reshape(count, classes), precision="highest")
    return totals / jnp.maximum(is_of_class.sum(axis=0), 1)[:, None]


@functools.partial(jax.jit, static_argnames="classes")
def _matrices(pieces: Pieces, union: Bool[Array, ""], classes: int) -> Overlap:
    true_segment, true_length = _segments(pieces.true, pieces)
    predicted_segment, predicted_length = _segments(pieces.predicted, pieces)
    both = true_length + predicted_length - pieces.length
    of_true, of_predicted = (
        pieces.length / jnp.maximum(jnp.where(union, both, own), 1) for own in (true_length, predicted_length)
    )
    recall = _mean_best_share(pieces.true, pieces.predicted, true_segment, of_true, classes)
    precision = _mean_best_share(pieces.predicted, pieces.true, predicted_segment, of_predicted, classes).T
    return Overlap(recall, precision, 2 * recall * precision / jnp.maximum(recall + precision, 1e-30))
