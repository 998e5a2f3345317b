"""All the scores of one labelling against another."""

from typing import Any

import numpy as np
from jaxtyping import Int

from jaxphase.decoding.viterbi import bucket
from jaxphase.metrics.frames import frame_f1
from jaxphase.metrics.overlap import iotd, temporal_iou
from jaxphase.metrics.segments import segment_scores

Labels = Int[np.ndarray, " frames"]


def _padded(labels: Labels) -> Labels:
    return np.pad(labels.astype(np.int32), (0, bucket(len(labels)) - len(labels)), constant_values=-1)


def macro_f1(truth: Labels, predicted: Labels, classes: int) -> float:
    """The mean frame F1 of the classes that are true or predicted somewhere."""
    f1, counts = map(np.asarray, frame_f1(_padded(truth), _padded(predicted), classes))
    return float(f1.sum() / max(_present(counts).sum(), 1))


def _present(counts: Int[np.ndarray, "classes classes+1"]) -> np.ndarray:
    return counts.sum(axis=1) + counts.sum(axis=0)[:-1] > 0


def label_scores(truth: Labels, predicted: Labels, sequence: Labels, names: list[str]) -> dict[str, Any]:
    """Scores as plain numbers and lists. Means are over the classes that are true or predicted somewhere."""
    padded = _padded(truth), _padded(predicted), len(names)
    f1, counts = map(np.asarray, frame_f1(*padded))
    present = _present(counts)

    def mean(values: np.ndarray) -> float:
        return float(values.sum() / max(present.sum(), 1))

    dominant, union = (measure(*padded, _padded(sequence)) for measure in (iotd, temporal_iou))
    return {
        "frame_f1": mean(f1),
        "iotd_f1": mean(np.diag(dominant.f1)),
        "iou_f1": mean(np.diag(union.f1)),
        **segment_scores(truth, predicted, sequence),
        "accuracy": float(np.trace(counts) / max(counts.sum(), 1)),
        "class_f1": {name: float(value) if seen else None for name, value, seen in zip(names, f1, present)},
        "confusion": counts.tolist(),
        "iotd": {name: np.asarray(matrix, float).round(6).tolist() for name, matrix in dominant._asdict().items()},
    }
