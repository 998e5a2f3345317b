"""Scores of probabilities against yes-or-no outcomes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxphase.runlength import find_runs

BINS = 10
RESAMPLES = 1000


def auroc(
    truth: Bool[np.ndarray, " n"], score: Float[np.ndarray, " n"], counts: Int[np.ndarray, " n"] | None = None
) -> float | None:
    """`None` unless both outcomes occur."""
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(truth, score, sample_weight=counts)) if 0 < truth.sum() < len(truth) else None


def resampled_auroc(
    truth: Bool[np.ndarray, " n"], score: Float[np.ndarray, " n"], chain: Int[np.ndarray, " n"]
) -> Float[np.ndarray, " resamples"]:
    """AUROC over bootstrap samples of whole chains. The samples are the same for every model, so they pair up.

    Each equals scikit-learn's score with the steps weighted by their chain's count. Here the scores are sorted once.
    """
    order = np.argsort(-score, kind="stable")
    truth, chain, (ties, _) = truth[order], chain[order], find_runs(score[order])
    areas = []
    for counts in bootstrap_counts(chain.max() + 1):
        positive, negative = (np.add.reduceat(counts[:, chain] * side, ties, axis=1) for side in (truth, ~truth))
        ranked_higher = positive.cumsum(axis=1) - positive / 2
        with np.errstate(invalid="ignore"):
            areas.append((negative * ranked_higher).sum(axis=1) / (positive.sum(axis=1) * negative.sum(axis=1)))
    return np.concatenate(areas)


def bootstrap_counts(chains: int) -> Iterator[Int[np.ndarray, "resamples chains"]]:
    """How often each chain is drawn, for a twentieth of the resamples at a time."""
    rng = np.random.default_rng(0)
    return (rng.multinomial(chains, np.full(chains, 1 / chains), RESAMPLES // 20) for _ in range(20))


def interval(samples: Float[np.ndarray, " resamples"]) -> list[float] | None:
    """The central 95%."""
    samples = samples[np.isfinite(samples)]
    return np.percentile(samples, (2.5, 97.5)).tolist() if len(samples) else None


def binary_scores(
    truth: Bool[np.ndarray, " n"], probability: Float[np.ndarray, " n"], chain: Int[np.ndarray, " n"]
) -> dict[str, Any]:
    """Accuracy and F1 are at a probability of 0.5. Calibration is over ten bins of equal count."""
    from sklearn import metrics

    said = probability >= 0.5
    bins = [part for part in np.array_split(np.argsort(probability, kind="stable"), BINS) if len(part)]
    reliability = np.array([(probability[part].mean(), truth[part].mean(), len(part)) for part in bins])
    return {
        "auroc": auroc(truth, probability),
        "auroc_interval": interval(resampled_auroc(truth, probability, chain)),
        "average_precision": float(metrics.average_precision_score(truth, probability)) if truth.any() else 0.0,
        "accuracy": float(metrics.accuracy_score(truth, said)),
        "f1": float(metrics.f1_score(truth, said, zero_division=0)),
        "brier": float(metrics.mean_squared_error(truth, probability)),
        "calibration_error": float(
            np.average(np.abs(reliability[:, 0] - reliability[:, 1]), weights=reliability[:, 2])
        ),
        "reliability": reliability[:, :2].round(5).tolist(),
        "positive_share": float(truth.mean()),
        "steps": len(truth),
    }
