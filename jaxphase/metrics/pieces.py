"""*Pieces*: stretches over which the truth, the prediction and the sequence all stay the same.

A piece is the whole overlap of one true segment with one predicted segment, so every score of two labellings follows
from them. Real labels have a few pieces to the hundred frames.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from jaxphase.runlength import find_runs


class Pieces(NamedTuple):
    """In order. Both classes are -1 where there is no label, and on padding."""

    true: Int[Any, " pieces"]
    predicted: Int[Any, " pieces"]
    """Also -1 where the prediction is no class."""
    sequence: Int[Any, " pieces"]
    length: Int[Any, " pieces"]


def _masked(pieces: Pieces, classes: int, where: Any) -> Pieces:
    counts = (pieces.true >= 0) & (pieces.sequence >= 0) & (pieces.length > 0)
    is_class = counts & (pieces.predicted >= 0) & (pieces.predicted < classes)
    return pieces._replace(true=where(counts, pieces.true, -1), predicted=where(is_class, pieces.predicted, -1))


def find_pieces(truth: np.ndarray, predicted: np.ndarray, sequence: np.ndarray | None, classes: int) -> Pieces:
    """On the host, where their number need not be known beforehand."""
    starts, stops = find_runs(truth, predicted, *([] if sequence is None else [sequence]))
    groups = np.zeros(len(starts)) if sequence is None else sequence[starts]
    columns = (own.astype(np.int32) for own in (truth[starts], predicted[starts], groups, stops - starts))
    return _masked(Pieces(*columns), classes, np.where)


def traced_pieces(truth: Array, predicted: Array, sequence: Array | None, classes: int) -> Pieces:
    """Under `jit` or `vmap`, where shapes are fixed: a place for every frame, of which the last are padding."""
    labels = jnp.stack([truth, predicted, jnp.zeros_like(truth) if sequence is None else sequence], dtype=jnp.int32)
    piece = jnp.cumsum(jnp.pad((labels[:, 1:] != labels[:, :-1]).any(axis=0), (1, 0)))
    length = jax.ops.segment_sum(jnp.ones(len(piece), jnp.int32), piece, len(piece), indices_are_sorted=True)
    first_frame = jnp.minimum(jnp.cumsum(length) - length, len(piece) - 1)
    return _masked(Pieces(*labels[:, first_frame], length), classes, jnp.where)  # type: ignore[call-arg]
