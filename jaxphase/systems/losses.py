"""The registered losses, and what a system's loss of one row looks like."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from pydantic import NonNegativeFloat

from jaxphase.datasets.batch import Batch
from jaxphase.errors import ConfigError
from jaxphase.models.contract import Outputs
from jaxphase.registry import LOSSES, register_loss
from jaxphase.settings import own_arguments
from jaxphase.systems.config import StepLossSettings
from jaxphase.taxonomy import UNLABELLED

RowLoss = Callable[[Outputs, Batch, Mapping[str, Array]], Float[Array, ""]]
"""Of a row's outputs, its targets and the loss weights. The step divides it by the batch's total `weight`."""


@register_loss("cross-entropy")
def cross_entropy(logits: Float[Array, "steps classes"], labels: Int[Array, " steps"]) -> Float[Array, " steps"]:
    return -(jax.nn.log_softmax(logits) * jax.nn.one_hot(labels, logits.shape[1])).sum(axis=1)


@register_loss("focal")
def focal(
    logits: Float[Array, "steps classes"], labels: Int[Array, " steps"], gamma: NonNegativeFloat = 2.0
) -> Float[Array, " steps"]:
    """(1 - p)^γ (-log p) (Lin et al. 2017). Its α is in the step's weight."""
    surprise = cross_entropy(logits, labels)
    return jnp.maximum(-jnp.expm1(-surprise), 1e-12) ** gamma * surprise


@dataclasses.dataclass(frozen=True)
class StepLoss:
    """A registered loss with its settings."""

    function: Callable[..., Array]
    arguments: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def of(cls, settings: StepLossSettings) -> "StepLoss":
        function = LOSSES[settings.name].code
        return cls(function, tuple((name, value) for name, value in settings if name in own_arguments(function)))

    def __call__(self, logits: Float[Array, "steps classes"], labels: Int[Array, " steps"]) -> Float[Array, " steps"]:
        """Steps without a label get the first class. Their weight is zero."""
        losses = self.function(logits, jnp.maximum(labels, 0).astype(jnp.int32), **dict(self.arguments))
        if losses.shape != labels.shape:
            raise ConfigError(f"the loss {self.function.__name__} must give a value for each step, not {losses.shape}")
        return losses


def binary_cross_entropy(logits: Array, targets: Array) -> Array:
    return jax.nn.softplus(logits) - logits * targets


def model_penalty(outputs: Outputs, weights: Mapping[str, Array]) -> Float[Array, " steps"] | float:
    return 0.0 if outputs.penalty is None else weights["penalty"] * outputs.penalty


def class_weights(labels: Int[np.ndarray, " steps"], classes: int, power: float) -> Float[np.ndarray, " classes"]:
    """Frequency to the power of `-power`, scaled to average 1 over the labelled steps."""
    counts = np.bincount(labels[labels != UNLABELLED], minlength=classes)
    weights = np.maximum(counts, 1.0) ** -power
    return weights * max(counts.sum(), 1) / max(weights @ counts, 1e-9)
