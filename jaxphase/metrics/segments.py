"""Action segmentation's scores: F1@k and the edit score (Lea et al. 2017)."""

import functools
import itertools
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxphase.metrics.pieces import Pieces
from jaxphase.runlength import find_runs, owners

THRESHOLDS = (0.1, 0.25, 0.5)


class _Segments(NamedTuple):
    of_piece: Int[np.ndarray, " pieces"]
    length: Int[np.ndarray, " segments"]
    labels: dict[int, tuple[int, ...]]
    """The classes of each sequence's segments, in order."""


def _segments(
    labels: Int[np.ndarray, " pieces"], sequence: Int[np.ndarray, " pieces"], length: Int[np.ndarray, " pieces"]
) -> _Segments:
    starts, stops = find_runs(labels, sequence)
    of_piece, real = owners(stops - starts), starts[labels[starts] >= 0]
    grouped = itertools.groupby(zip(sequence[real].tolist(), labels[real].tolist()), key=lambda pair: pair[0])
    return _Segments(
        of_piece, np.bincount(of_piece, length), {key: tuple(label for _, label in own) for key, own in grouped}
    )


@functools.lru_cache(maxsize=1 << 14)  # most possessions have one of a few short lists of phases
def _levenshtein(first: tuple[int, ...], second: tuple[int, ...]) -> int:
    places, others = np.arange(len(second) + 1), np.array(second)
    row = places
    for label in first:
        without_insertions = np.append(row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (others != label)))
        row = np.minimum.accumulate(without_insertions - places) + places
    return int(row[-1])


def _hits(overlaps: list[tuple[int, float, int]], threshold: float) -> int:
    """Each predicted segment in turn takes the best true one that is left. `overlaps` are in that order."""
    hit, used = set(), set()
    for predicted, iou, true in overlaps:
        if iou >= threshold and predicted not in hit and true not in used:
            hit.add(predicted)
            used.add(true)
    return len(hit)


def segment_scores(pieces: Pieces) -> dict[str, float]:
    """F1@k pooled over all segments, and the edit score averaged over sequences. Unlabelled frames are left out."""
    starts, stops = find_runs(pieces.sequence)
    true, predicted = (_segments(labels, owners(stops - starts), pieces.length) for labels in pieces[:2])
    agree = (pieces.true == pieces.predicted) & (pieces.true >= 0)
    own, other, length = predicted.of_piece[agree], true.of_piece[agree], pieces.length[agree]
    iou = length / (predicted.length[own] + true.length[other] - length)
    best_first = np.lexsort((-iou, own))
    overlaps = list(zip(*(column[best_first].tolist() for column in (own, iou, other))))

    segments = sum(len(labels) for side in (true, predicted) for labels in side.labels.values())
    scores = {f"f1@{round(100 * k)}": 2 * _hits(overlaps, k) / max(segments, 1) for k in THRESHOLDS}
    pairs = [(labels, predicted.labels.get(sequence, ())) for sequence, labels in true.labels.items()]
    edits = [1 - _levenshtein(*pair) / max(map(len, pair)) for pair in pairs]
    return scores | {"edit": float(np.mean(edits)) if edits else 0.0}
