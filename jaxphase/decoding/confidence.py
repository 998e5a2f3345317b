"""How likely a decoded segment is to be right, which is that most of its labelled steps have its phase."""

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxphase.runlength import find_runs, run_means

Labels = Int[np.ndarray, " steps"]


def cues(
    probabilities: Float[np.ndarray, "steps classes"],
    decoded: Labels,
    sequence: Labels,
    unseen: Bool[np.ndarray, "steps 2"],
    rate: float,
) -> Float[np.ndarray, "segments 4"]:
    """The log odds of a segment's mean probability, its log seconds, and its shares without the ball and players."""
    starts, stops = find_runs(decoded, sequence)
    own = probabilities[np.arange(len(decoded)), decoded]
    mean, *shares = (run_means(values, starts, stops) for values in (own, *unseen.T))
    mean = mean.clip(1e-3, 1 - 1e-3)
    return np.stack([np.log(mean / (1 - mean)), np.log((stops - starts) / rate), *shares], axis=1)


def are_right(
    truth: Labels, decoded: Labels, sequence: Labels
) -> tuple[Bool[np.ndarray, " segments"], Bool[np.ndarray, " segments"]]:
    """For each segment, whether it is right, and whether it has a label at all."""
    starts = find_runs(decoded, sequence)[0]
    agreeing, known = (np.add.reduceat(own, starts, dtype=int) for own in (truth == decoded, truth >= 0))
    return 2 * agreeing > known, known > 0
