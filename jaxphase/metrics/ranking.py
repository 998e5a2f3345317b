"""Scores of probabilities against yes-or-no outcomes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

BINS = 10
RESAMPLES = 1000


def auroc(
    truth: Bool[np.ndarray, " n"], score: Float[np.ndarray, " n"], counts: Int[np.ndarray, " n"] | None = None
) -> float | None:
    """`None` unless both outcomes occur."""
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(truth, score, sample_weight=counts)) if 0 < truth.sum() < len(truth) else None


def resampled_areas(
    truth: Bool[np.ndarray, " n"], score: Float[np.ndarray, " n"], chain: Int[np.ndarray, " n"]
) -> Float[np.ndarray, "2 resamples"]:
    """AUROC and average precision over bootstrap samples of whole chains, which are the same for every model.

    Each equals scikit-learn's score with the steps weighted by their chain's count. Here the scores are sorted once,
    and the negatives are only counted between one positive's score and the next.
    """
    from scipy.sparse import csr_array

    chains, chain = np.unique(chain, return_inverse=True)
    levels = np.unique(-score[truth])
    # Odd groups tie with a positive's score, and even ones lie between two.
    group = np.searchsorted(levels, -score, side="left") + np.searchsorted(levels, -score, side="right")
    shape = 2 * len(levels) + 1, len(chains)
    sides = [csr_array((np.ones(side.sum()), (group[side], chain[side])), shape) for side in (truth, ~truth)]
    areas = []
    for counts in bootstrap_counts(len(chains)):
        positive, negative = (side @ counts.T for side in sides)
        hits, total = positive.cumsum(axis=0), positive.sum(axis=0)
        with np.errstate(invalid="ignore"):
            roc = (negative * (hits - positive / 2)).sum(axis=0) / (total * negative.sum(axis=0))
            areas.append([roc, (positive * hits / np.maximum(hits + negative.cumsum(axis=0), 1)).sum(axis=0) / total])
    return np.concatenate(areas, axis=1)


def bootstrap_counts(chains: int) -> Iterator[Int[np.ndarray, "resamples chains"]]:
    """How often each chain is drawn, for a twentieth of the resamples at a time."""
    rng = np.random.default_rng(0)
    for _ in range(20):
        drawn = rng.integers(chains, size=(RESAMPLES // 20, chains))
        yield np.array([np.bincount(own, minlength=chains) for own in drawn])


def interval(samples: Float[np.ndarray, " resamples"]) -> list[float] | None:
    """The central 95%."""
    samples = samples[np.isfinite(samples)]
    return np.percentile(samples, (2.5, 97.5)).tolist() if len(samples) else None


def calibration(
    truth: Bool[np.ndarray, " n"], probability: Float[np.ndarray, " n"]
) -> tuple[float, Float[np.ndarray, "bins 2"]]:
    """The expected calibration error over ten bins of equal count, and each bin's mean probability and true share."""
    bins = [part for part in np.array_split(np.argsort(probability, kind="stable"), BINS) if len(part)]
    means = np.array([(probability[part].mean(), truth[part].mean()) for part in bins], float)
    return float(np.average(np.abs(means[:, 0] - means[:, 1]), weights=list(map(len, bins)))), means


def binary_scores(
    truth: Bool[np.ndarray, " n"], probability: Float[np.ndarray, " n"], chain: Int[np.ndarray, " n"]
) -> dict[str, Any]:
    """Accuracy and F1 are at a probability of 0.5."""
    from sklearn import metrics

    said = probability >= 0.5
    error, reliability = calibration(truth, probability)
    return {
        "auroc": auroc(truth, probability),
        "auroc_interval": interval(resampled_areas(truth, probability, chain)[0]),
        "average_precision": float(metrics.average_precision_score(truth, probability)) if truth.any() else 0.0,
        "accuracy": float(metrics.accuracy_score(truth, said)),
        "f1": float(metrics.f1_score(truth, said, zero_division=0)),
        "brier": float(metrics.mean_squared_error(truth, probability)),
        "calibration_error": error,
        "reliability": reliability.round(5).tolist(),
        "positive_share": float(truth.mean()),
        "steps": len(truth),
    }
