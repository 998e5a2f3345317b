"""Action segmentation's scores: F1@k and the edit score (Lea et al. 2017)."""

import numpy as np
from jaxtyping import Int

from jaxphase.runlength import find_runs

Labels = Int[np.ndarray, " frames"]
THRESHOLDS = (0.1, 0.25, 0.5)


def _segments(labels: Labels) -> list[tuple[int, int, int]]:
    starts, stops = find_runs(labels)
    return [run for run in zip(labels[starts].tolist(), starts.tolist(), stops.tolist()) if run[0] >= 0]


def _levenshtein(first: list[int], second: list[int]) -> int:
    row = np.arange(len(second) + 1)
    for label in first:
        candidates = np.append(row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (np.array(second) != label)))
        row = np.minimum.accumulate(candidates - np.arange(len(row))) + np.arange(len(row))
    return int(row[-1])


def segment_scores(truth: Labels, predicted: Labels, sequence: Labels) -> dict[str, float]:
    """F1@k pooled over all segments, and the edit score averaged over sequences. Unlabelled frames are left out."""
    hits, segments, edits = dict.fromkeys(THRESHOLDS, 0), 0, []
    for first, last in zip(*find_runs(sequence)):
        true = _segments(truth[first:last])
        guessed = _segments(np.where(truth[first:last] >= 0, predicted[first:last], -1))
        if not true:
            continue
        segments += len(true) + len(guessed)
        edits.append(1 - _levenshtein([s[0] for s in true], [s[0] for s in guessed]) / max(len(true), len(guessed)))
        label, start, stop = np.array(true).T
        unused = {threshold: np.ones(len(true), dtype=bool) for threshold in THRESHOLDS}
        for kind, begin, end in guessed:
            iou = (
                (label == kind)
                * (np.minimum(stop, end) - np.maximum(start, begin))
                / (np.maximum(stop, end) - np.minimum(start, begin))
            )
            for threshold, free in unused.items():
                best = (iou * free).argmax()
                if free[best] and iou[best] >= threshold:
                    hits[threshold], free[best] = hits[threshold] + 1, False
    scores = {f"f1@{round(100 * threshold)}": 2 * count / max(segments, 1) for threshold, count in hits.items()}
    return scores | {"edit": float(np.mean(edits)) if edits else 0.0}
