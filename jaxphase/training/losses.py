"""Losses of one row. Each is a sum over steps, which the training step divides by the batch's total weight."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxphase.datasets.loader import Rows
from jaxphase.models.basics import Scores
from jaxphase.runlength import offsets, owners
from jaxphase.taxonomy import UNLABELLED
from jaxphase.training.config import LossSettings

SMOOTHNESS_CAP = 16.0
ANCHOR_WEIGHT = 0.5
Targets = dict[str, np.ndarray]


def _binary(logits: Array, targets: Array) -> Array:
    return jax.nn.softplus(logits) - logits * targets


def _picked(log_probabilities: Float[Array, "steps classes"], labels: Int[Array, " steps"]) -> Float[Array, " steps"]:
    return (log_probabilities * jax.nn.one_hot(labels, log_probabilities.shape[1])).sum(axis=1)


def class_weights(labels: Int[np.ndarray, " steps"], classes: int, power: float) -> Float[np.ndarray, " classes"]:
    """Frequency to the power of `-power`, scaled to average 1 over the labelled steps."""
    counts = np.bincount(labels[labels != UNLABELLED], minlength=classes)
    weights = np.maximum(counts, 1.0) ** -power
    return weights * max(counts.sum(), 1) / max(weights @ counts, 1e-9)


def phase_targets(
    labels: Int[np.ndarray, " steps"], sequence: Int[np.ndarray, " steps"], classes: int, settings: LossSettings
) -> Targets:
    known = labels != UNLABELLED
    weight = known * class_weights(labels, classes, settings.balance)[labels]
    follows = known & np.append(False, known[:-1] & (sequence[1:] == sequence[:-1]))
    return {
        "label": labels.astype(np.int8),
        "weight": weight.astype(np.float32),
        "change": (follows * (1 + (labels != np.roll(labels, 1)))).astype(np.int8),
    }


def phase_loss(scores: Scores, row: Rows, settings: LossSettings) -> Float[Array, ""]:
    """Weighted cross-entropy, MS-TCN's truncated smoothness penalty, and the boundary head's cross-entropy.

    The target `change` is 2 where a new phase starts, 1 where one goes on, and 0 where that is not known.
    """
    phases, boundary = scores.logits[:, :-1], scores.logits[:, -1]
    weight, change = row.targets["weight"], row.targets["change"]
    jumps = jnp.minimum((phases[1:] - jax.lax.stop_gradient(phases[:-1])) ** 2, SMOOTHNESS_CAP).mean(axis=1)
    continues = (change[1:] == 1) & (row.sequence[1:] == row.sequence[:-1])
    return (
        (weight * (settings.penalty * scores.penalty - _picked(phases, row.targets["label"]))).sum()
        + settings.smoothness * (jumps * continues).sum()
        + settings.boundary * (_binary(boundary, change == 2) * (change > 0)).sum()
    )


def anchored_loss(scores: Scores, row: Rows, settings: LossSettings) -> Float[Array, ""]:
    """Cross-entropy with probabilities as targets, and the distance from the logits that are to be kept."""
    targets = row.targets
    phases = -(targets["phases"] * scores.logits[:, :-1]).sum(axis=1)
    boundary = settings.boundary * _binary(scores.logits[:, -1], targets["change"])
    drift = ANCHOR_WEIGHT * targets["anchor"] * jnp.sqrt((scores.logits - targets["logits"]) ** 2 + 0.01).mean(axis=1)
    return (targets["weight"] * (phases + boundary + drift + settings.penalty * scores.penalty)).sum()


def focal_loss(scores: Scores, row: Rows, gamma: float) -> Float[Array, ""]:
    """α (1 - p)^γ (-log p), where α is in the step's weight (Lin et al. 2017)."""
    log_p = _picked(jax.nn.log_softmax(scores.logits), row.targets["label"])
    return -(row.targets["weight"] * (1 - jnp.exp(log_p)) ** gamma * log_p).sum()


def shot_targets(
    outcomes: Float[np.ndarray, "steps outcomes"], lengths: Int[np.ndarray, " chains"], settings: LossSettings
) -> Targets:
    """SoccerAI's many-to-many weights: the discount to the power of the steps left, optionally normalised per chain."""
    chain = owners(lengths)
    weight = settings.discount ** ((offsets(lengths) + lengths - 1)[chain] - np.arange(len(chain))).astype(float)
    if settings.per_chain:
        weight /= np.bincount(chain, weight)[chain]
    return {"outcomes": outcomes.astype(np.float32), "weight": weight.astype(np.float32)}


def shot_loss(scores: Scores, row: Rows, settings: LossSettings) -> Float[Array, ""]:
    errors = _binary(scores.logits, row.targets["outcomes"])
    per_step = errors[:, 0] + settings.auxiliary * errors[:, 1:].sum(axis=1) + settings.penalty * scores.penalty
    return (row.targets["weight"] * per_step).sum()
