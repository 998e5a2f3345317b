"""Fit `jaxphase/tracking/in_play.npz` to matches that state their ball state: python scripts/fit_in_play.py MATCH...

The threshold is that at which, leaving out each match in turn, 2.8% of the live frames are taken for dead.
"""

import sys
import warnings

import numpy as np
from jaxtyping import Bool, Float
from sklearn.neural_network import MLPClassifier

import jaxphase
from jaxphase.outputs import write_arrays
from jaxphase.tracking import in_play
from jaxphase.tracking.match import ABSENT, Match

LIVE_TAKEN_FOR_DEAD = 0.028
WALKING_SPEED = 1.1
"""The median of the players' mean speed in real stoppages, in the sample and in Hawk-Eye's."""
Examples = tuple[Float[np.ndarray, "steps inputs"], Bool[np.ndarray, " steps"]]


def examples(match: Match, walking: float = 0.0) -> Examples:
    """Interpolated players hardly move in a stoppage. `walking` adds a stroll of about that speed to each."""
    every, rng = round(match.rate / in_play.STEPS_A_SECOND), np.random.default_rng(0)
    pace, phase = rng.uniform(0.2, 0.7, (2, 11, 2)), rng.uniform(0, 7, (2, 11, 2))
    stroll = walking / pace * np.sin(pace * match.time[:, None, None, None] + phase)
    positions = (match.positions + stroll).astype(np.float32)
    cues = in_play.play_cues(match.ball, positions, match.identity, match.clock, match.pitch, every)
    return in_play.network_inputs(cues, match.rate / every).T, match.owner[::every] != ABSENT


def fit(parts: list[Examples]) -> dict[str, np.ndarray]:
    """Three networks side by side, as one."""
    inputs, live = map(np.concatenate, zip(*parts))
    options = {"alpha": 0.05, "max_iter": 12, "batch_size": 256, "learning_rate_init": 2e-3}
    nets = [MLPClassifier((16,), random_state=seed, **options).fit(2 * inputs - 0.6, live) for seed in range(3)]
    hidden = np.concatenate([net.coefs_[0].T for net in nets])
    bias = np.concatenate([net.intercepts_[0] for net in nets]) - 0.6 * hidden.sum(axis=1)
    output = np.concatenate([net.coefs_[1][:, 0] for net in nets]) / len(nets)
    return {
        "hidden": 2 * hidden,
        "bias": bias,
        "output": output,
        "offset": np.mean([net.intercepts_[1] for net in nets]),
    }


def log_odds(weights: dict[str, np.ndarray], inputs: Float[np.ndarray, "steps inputs"]) -> Float[np.ndarray, " steps"]:
    return np.maximum(inputs @ weights["hidden"].T + weights["bias"], 0) @ weights["output"] + weights["offset"]


def main(folders: list[str]) -> None:
    warnings.simplefilter("ignore")  # the few passes are meant
    matches = [jaxphase.load_match(folder) for folder in folders]
    plain = [examples(match) for match in matches]
    walking = [examples(match, WALKING_SPEED * 0.8) for match in matches]
    training = [(np.r_[own[0], other[0][::3]], np.r_[own[1], other[1][::3]]) for own, other in zip(plain, walking)]
    folds = [fit(training[:left] + training[left + 1 :]) for left in range(len(matches))]
    live = np.concatenate([own for _, own in plain])
    odds = [np.concatenate([log_odds(fold, own) for fold, (own, _) in zip(folds, kind)]) for kind in (plain, walking)]
    threshold = np.quantile(odds[0][live], LIVE_TAKEN_FOR_DEAD)
    for name, own in zip(("as they are", "with walking added"), odds):
        wrong = (own > threshold) != live
        print(
            f"Left out, {name}: {wrong[~live].mean():.1%} of dead frames wrong, {wrong[live].mean():.1%} of live ones"
        )
    weights = fit(training)
    weights["threshold"] = threshold - weights.pop("offset")
    write_arrays(in_play.WEIGHTS, {name: np.float32(own) for name, own in weights.items()}, compress=True)


if __name__ == "__main__":
    main(sys.argv[1:])
