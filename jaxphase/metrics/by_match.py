"""Differences between models, with matches as the unit."""

from typing import Any

import numpy as np


def difference_interval(own: list[dict[str, Any]], other: list[dict[str, Any]], key: str) -> list[float] | None:
    """Student's 95% interval for the mean difference over matches, from two models' `folds`. Seeds are averaged."""
    from scipy.stats import t

    def mean(folds: list[dict[str, Any]], match: str) -> float:
        return float(np.mean([fold[key] for fold in folds if fold["match"] == match]))

    differences = np.array([mean(own, id) - mean(other, id) for id in dict.fromkeys(fold["match"] for fold in own)])
    if len(differences) < 2:
        return None
    reach = t.ppf(0.975, len(differences) - 1) * differences.std(ddof=1) / np.sqrt(len(differences))
    return [float(differences.mean() - reach), float(differences.mean() + reach)]
