"""The system around any network for phases: what it learns from, and its loss."""

import dataclasses
import functools
from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from pydantic import Field

from jaxphase.datasets.batch import Batch
from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.packing import Spans, random_cuts, windows
from jaxphase.errors import ConfigError
from jaxphase.models.contract import Outputs
from jaxphase.registry import Part
from jaxphase.settings import Settings
from jaxphase.systems.config import StepLossSettings, TrainSettings
from jaxphase.systems.decoded import DecodedSystem, DecodeSettings
from jaxphase.systems.losses import StepLoss, binary_cross_entropy, class_weights, model_penalty
from jaxphase.systems.model_settings import NetworkConfig, network_for, network_groups
from jaxphase.systems.network import OCCLUDED_BY, Weights
from jaxphase.systems.scorers import FrameF1, Validation
from jaxphase.systems.system import Objective
from jaxphase.taxonomy import UNLABELLED

SMOOTHNESS_CAP = 16.0
UNKNOWN, GOES_ON, STARTS = 0, 1, 2
"""The target `change`: what the phase does at a step."""


class PhaseLossSettings(StepLossSettings):
    balance: float = Field(default=0.5, ge=0, le=1)
    """A class's steps are weighted by its frequency to the power of minus this."""
    smoothness: float = Field(default=0.15, ge=0)
    boundary: float = Field(default=1.0, ge=0)
    corrections: float = Field(default=3.0, gt=0)
    """Fine-tuning: the weight of a corrected step, where one that is to stay as it was has 1."""


class PhaseTrainSettings(TrainSettings):
    occlusion: float = Field(default=0.3, ge=0, le=1)
    """The share of rows in which players far from the ball are hidden, as by a broadcast camera."""


class PhaseConfig(NetworkConfig):
    loss: PhaseLossSettings = Field(default_factory=PhaseLossSettings)
    train: PhaseTrainSettings = Field(default_factory=PhaseTrainSettings)
    decode: DecodeSettings = Field(default_factory=DecodeSettings)

    def unread(self) -> set[str]:
        return super().unread() | (set() if self.train.init else {"loss.corrections"})


def phase_targets(
    labels: Int[np.ndarray, " steps"], sequence: Int[np.ndarray, " steps"], classes: int, balance: float
) -> dict[str, np.ndarray]:
    known = labels != UNLABELLED
    follows = known & np.append(False, known[:-1] & (sequence[1:] == sequence[:-1]))
    change = np.where(follows, np.where(labels == np.roll(labels, 1), GOES_ON, STARTS), UNKNOWN)
    weight = known * class_weights(labels, classes, balance)[labels]
    return {"label": labels.astype(np.int8), "weight": weight.astype(np.float32), "change": change.astype(np.int8)}


@dataclasses.dataclass(frozen=True)
class PhaseLoss:
    """Each step's weighted loss, MS-TCN's truncated smoothness penalty, and the boundary head's cross-entropy."""

    step_loss: StepLoss

    def __call__(self, outputs: Outputs, row: Batch, weights: Mapping[str, Array]) -> Float[Array, ""]:
        per_step = self.step_loss(outputs.logits, row.targets["label"]) + model_penalty(outputs, weights)
        total, change = (row.targets["weight"] * per_step).sum(), row.targets["change"]

        log_p = jax.nn.log_softmax(outputs.logits)
        jumps = jnp.minimum((log_p[1:] - jax.lax.stop_gradient(log_p[:-1])) ** 2, SMOOTHNESS_CAP).mean(axis=1)
        goes_on = (change[1:] == GOES_ON) & (row.sequence[1:] == row.sequence[:-1])
        total += weights["smoothness"] * (jumps * goes_on).sum()
        if outputs.boundary is not None:
            errors = binary_cross_entropy(outputs.boundary, change == STARTS)
            total += weights["boundary"] * (errors * (change != UNKNOWN)).sum()
        return total


class PhaseNetworkSystem(DecodedSystem):
    config_class = PhaseConfig

    @classmethod
    def groups_of(cls, model: Part) -> dict[str, type[Settings]]:
        return network_groups(model)

    @functools.cached_property
    def objectives(self) -> list[Objective]:
        config, classes = self.config, len(self.taxonomy.phases)
        if OCCLUDED_BY not in self.features.nodes and config.train.occlusion:
            raise ConfigError(f"train.occlusion needs the node feature '{OCCLUDED_BY}'; set train.occlusion=0")

        def spans(corpus: Corpus, rng: np.random.Generator) -> Spans:
            labelled = np.maximum.reduceat(corpus.targets, corpus.starts) != UNLABELLED
            return random_cuts(corpus.starts[labelled], corpus.stops[labelled], config.train.row, rng)

        scorer = FrameF1(self.features.rate, None if self.features.causal else self.rules)
        objective = Objective(
            name="phases",
            network=network_for(self.model, config, self.features, classes, self.taxonomy),
            settings=config.train,
            loss=PhaseLoss(StepLoss.of(config.loss)),
            loss_weights={name: getattr(config.loss, name) for name in ("smoothness", "boundary", "penalty")},
            targets=lambda corpus: phase_targets(corpus.targets, corpus.sequence, classes, config.loss.balance),
            spans=spans,
            validation=Validation(scorer, self.windows, lambda corpus: corpus.targets, dict(config.decode)),
        )
        return [objective]

    def windows(self, corpus: Corpus) -> Spans:
        return windows(corpus.starts, corpus.stops, self.config.train.row, self.features.causal)

    def outputs(self, weights: Weights, corpus: Corpus) -> Outputs:
        return self.objectives[0].predict(self.objectives[0].members(weights), corpus, self.windows(corpus))
