"""Whether segments' confidence can be trusted, and what a reviewer gains by following it."""

import numpy as np
from jaxtyping import Float

from jaxphase.decoding.confidence import are_right
from jaxphase.metrics.phases import Labels, confusion, macro_f1
from jaxphase.metrics.pieces import find_pieces
from jaxphase.metrics.ranking import calibration
from jaxphase.runlength import find_runs, run_means

REVIEWED = 0.1
_DRAWS = 10


def review_scores(
    truth: Labels, predicted: Labels, sequence: Labels, confidence: Float[np.ndarray, " frames"], classes: int
) -> dict[str, float]:
    """The calibration error by segment, and frame F1 once a tenth of the segments have been given their true labels."""
    starts, stops = find_runs(predicted, sequence)
    right, known = are_right(truth, predicted, sequence)
    if not len(scored := np.flatnonzero(known & (predicted[starts] >= 0))):
        return {}
    sure = run_means(confidence, starts, stops)

    def after_correcting(order: np.ndarray) -> float:
        chosen = np.isin(np.arange(len(starts)), order[: round(REVIEWED * len(order))])
        corrected = np.where(np.repeat(chosen, stops - starts) & (truth >= 0), truth, predicted)
        return macro_f1(confusion(find_pieces(truth, corrected, sequence, classes), classes))

    rng = np.random.default_rng(0)
    return {
        "calibration_error": calibration(right[scored], sure[scored])[0],
        "least_sure": after_correcting(scored[np.argsort(sure[scored], kind="stable")]),
        "random": float(np.mean([after_correcting(rng.permutation(scored)) for _ in range(_DRAWS)])),
        "segments": len(scored),
        "right": float(right[scored].mean()),
    }
