"""Scores of probabilities against yes-or-no outcomes."""

from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxphase.runlength import find_runs

BINS = 10
RESAMPLES = 1000


def _curve(
    truth: Bool[np.ndarray, " n"], score: Float[np.ndarray, " n"], weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weight of positives and of negatives at each distinct score, highest first."""
    order = np.argsort(-score, kind="stable")
    starts, _ = find_runs(score[order])
    positive, negative = (np.add.reduceat((weight * side)[..., order], starts, axis=-1) for side in (truth, ~truth))
    return positive, negative


def auroc(truth: Bool[np.ndarray, " n"], score: Float[np.ndarray, " n"], weight: np.ndarray | None = None) -> Any:
    """NaN unless both outcomes occur. `weight` may have leading axes."""
    positive, negative = _curve(truth, score, np.ones(len(truth)) if weight is None else weight)
    with np.errstate(invalid="ignore"):
        return (negative * (positive.cumsum(-1) - positive / 2)).sum(-1) / (positive.sum(-1) * negative.sum(-1))


def average_precision(truth: Bool[np.ndarray, " n"], score: Float[np.ndarray, " n"]) -> float:
    positive, negative = _curve(truth, score, np.ones(len(truth)))
    return float((positive * positive.cumsum() / (positive + negative).cumsum()).sum() / max(positive.sum(), 1))


def resampled_auroc(
    truth: Bool[np.ndarray, " n"], score: Float[np.ndarray, " n"], chain: Int[np.ndarray, " n"]
) -> Float[np.ndarray, " resamples"]:
    """AUROC over bootstrap samples of whole chains. The samples are the same for every model, so they pair up."""
    rng, chains = np.random.default_rng(0), chain.max() + 1
    draws = (rng.multinomial(chains, np.full(chains, 1 / chains), RESAMPLES // 20) for _ in range(20))
    return np.concatenate([auroc(truth, score, counts[:, chain]) for counts in draws])


def interval(samples: Float[np.ndarray, " resamples"]) -> list[float] | None:
    """The central 95%."""
    samples = samples[np.isfinite(samples)]
    return np.percentile(samples, (2.5, 97.5)).tolist() if len(samples) else None


def binary_scores(
    truth: Bool[np.ndarray, " n"], probability: Float[np.ndarray, " n"], chain: Int[np.ndarray, " n"]
) -> dict[str, Any]:
    """Accuracy and F1 are at a probability of 0.5. Calibration is over ten bins of equal count."""
    said = probability >= 0.5
    bins = [part for part in np.array_split(np.argsort(probability, kind="stable"), BINS) if len(part)]
    reliability = np.array([(probability[part].mean(), truth[part].mean(), len(part)) for part in bins])
    area = float(auroc(truth, probability))
    return {
        "auroc": None if np.isnan(area) else area,
        "auroc_interval": interval(resampled_auroc(truth, probability, chain)),
        "average_precision": average_precision(truth, probability),
        "accuracy": float((said == truth).mean()),
        "f1": float(2 * (said & truth).sum() / max(said.sum() + truth.sum(), 1)),
        "brier": float(((probability - truth) ** 2).mean()),
        "calibration_error": float(
            np.average(np.abs(reliability[:, 0] - reliability[:, 1]), weights=reliability[:, 2])
        ),
        "reliability": reliability[:, :2].round(5).tolist(),
        "positive_share": float(truth.mean()),
        "steps": len(truth),
    }
