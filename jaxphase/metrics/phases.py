"""All the scores of one labelling against another."""

from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxphase.metrics.overlap import overlap_of
from jaxphase.metrics.pieces import Pieces, find_pieces
from jaxphase.metrics.segments import segment_scores

Labels = Int[np.ndarray, " frames"]
Confusion = Int[np.ndarray, "true predicted+1"]


def confusion(pieces: Pieces, classes: int) -> Confusion:
    """Counts of frames. The last column has those without a prediction."""
    known = pieces.true >= 0
    cell = pieces.true * (classes + 1) + pieces.predicted % (classes + 1)
    return np.bincount(cell[known], pieces.length[known], classes * (classes + 1)).astype(int).reshape(classes, -1)


def _class_f1(counts: Confusion) -> tuple[Float[np.ndarray, " classes"], Bool[np.ndarray, " classes"]]:
    """Each class's frame F1, and whether it is true or predicted anywhere."""
    either = counts.sum(axis=1) + counts.sum(axis=0)[: len(counts)]
    return 2 * np.diag(counts) / np.maximum(either, 1), either > 0


def macro_f1(counts: Int[np.ndarray, "true predicted"]) -> float:
    """The mean frame F1 of the classes that are true or predicted somewhere."""
    f1, present = _class_f1(counts)
    return float(f1.sum() / max(present.sum(), 1))


def label_scores(truth: Labels, predicted: Labels, sequence: Labels, names: list[str]) -> dict[str, Any]:
    """Scores as plain numbers and lists. Means are over the classes that are true or predicted somewhere."""
    pieces = find_pieces(truth, predicted, sequence, len(names))
    counts = confusion(pieces, len(names))
    f1, present = _class_f1(counts)
    dominant, union = (overlap_of(pieces, len(names), union) for union in (False, True))

    def mean(values: np.ndarray) -> float:
        return float(values.sum() / max(present.sum(), 1))

    return {
        "frame_f1": mean(f1),
        "iotd_f1": mean(np.diag(dominant.f1)),
        "iou_f1": mean(np.diag(union.f1)),
        **segment_scores(pieces),
        "accuracy": float(np.trace(counts) / max(counts.sum(), 1)),
        "class_f1": {name: float(value) if seen else None for name, value, seen in zip(names, f1, present)},
        "confusion": counts.tolist(),
        "iotd": {name: np.asarray(matrix, float).round(6).tolist() for name, matrix in dominant._asdict().items()},
    }
