"""The system around any network for shots: its loss, then calibration."""

import dataclasses
import functools
from collections.abc import Mapping

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from pydantic import Field

from jaxphase.datasets.batch import Batch
from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.packing import Spans, random_cuts, windows
from jaxphase.errors import ConfigError
from jaxphase.graphs.chains import OUTCOMES
from jaxphase.models.contract import Outputs
from jaxphase.registry import Part
from jaxphase.runlength import offsets, owners
from jaxphase.settings import Settings
from jaxphase.systems.config import StepLossSettings, TrainSettings
from jaxphase.systems.estimators import fit_logistic
from jaxphase.systems.losses import StepLoss, binary_cross_entropy, model_penalty
from jaxphase.systems.model_settings import NetworkConfig, network_for, network_groups
from jaxphase.systems.network import Network, Variables, Weights
from jaxphase.systems.scorers import Auroc, Validation
from jaxphase.systems.system import Objective, ShotSystem, sigmoid


class ShotLossSettings(StepLossSettings):
    discount: float = Field(default=1.0, gt=0, le=1)
    """A step's weight is this to the power of the steps left in its chain."""
    per_chain: bool = False
    """Whether each chain's weights sum to 1."""
    auxiliary: float = Field(default=0.0, ge=0)
    """The weight of the denser outcomes."""


class ShotConfig(NetworkConfig):
    loss: ShotLossSettings = Field(default_factory=ShotLossSettings)
    train: TrainSettings = Field(default_factory=TrainSettings)


def shot_targets(
    outcomes: Float[np.ndarray, "steps outcomes"], lengths: Int[np.ndarray, " chains"], settings: ShotLossSettings
) -> dict[str, np.ndarray]:
    """SoccerAI's many-to-many weights: the discount to the power of the steps left, optionally normalised per chain."""
    chain = owners(lengths)
    steps_left = (offsets(lengths) + lengths - 1)[chain] - np.arange(len(chain))
    weight = settings.discount ** steps_left.astype(float)
    if settings.per_chain:
        weight /= np.bincount(chain, weight)[chain]
    return {"outcomes": outcomes.astype(np.float32), "weight": weight.astype(np.float32)}


@dataclasses.dataclass(frozen=True)
class ShotLoss:
    """The step loss of "no shot" against "shot", and the cross-entropy of the denser outcomes."""

    step_loss: StepLoss

    def __call__(self, outputs: Outputs, row: Batch, weights: Mapping[str, Array]) -> Float[Array, ""]:
        logits, outcomes = outputs.logits, row.targets["outcomes"]
        shot = self.step_loss(jnp.pad(logits[:, :1], ((0, 0), (1, 0))), outcomes[:, 0] > 0.5)
        denser = binary_cross_entropy(logits[:, 1:], outcomes[:, 1:]).sum(axis=1)
        return (row.targets["weight"] * (shot + weights["auxiliary"] * denser + model_penalty(outputs, weights))).sum()


def training_shots(corpus: Corpus) -> Float[np.ndarray, " steps"]:
    shots = corpus.targets[:, 0]
    if shots.min() == shots.max():
        raise ConfigError("the training matches need chains that end in a shot and chains that do not")
    return shots


class ShotNetworkSystem(ShotSystem):
    config_class = ShotConfig

    @classmethod
    def groups_of(cls, model: Part) -> dict[str, type[Settings]]:
        return network_groups(model)

    @functools.cached_property
    def objectives(self) -> list[Objective]:
        config = self.config
        objective = Objective(
            name="shots",
            network=network_for(self.model, config, self.features, len(OUTCOMES), self.taxonomy),
            settings=config.train,
            loss=ShotLoss(StepLoss.of(config.loss)),
            loss_weights={"auxiliary": config.loss.auxiliary, "penalty": config.loss.penalty},
            targets=lambda corpus: shot_targets(corpus.targets, corpus.lengths, config.loss),
            spans=lambda corpus, rng: random_cuts(corpus.starts, corpus.stops, config.train.row, rng),
            validation=Validation(Auroc(self.blend), self.windows, lambda corpus: corpus.targets[:, 0] > 0.5, {}),
        )
        return [objective]

    @property
    def network(self) -> Network:
        return self.objectives[0].network

    @property
    def blend(self) -> tuple[float, ...]:
        """Each outcome's share in the score. Shots are few, so the mean of all trained heads ranks them best."""
        heads = len(OUTCOMES) if self.config.loss.auxiliary else 1
        return tuple((index < heads) / heads for index in range(len(OUTCOMES)))

    def windows(self, corpus: Corpus) -> Spans:
        return windows(corpus.starts, corpus.stops, self.config.train.row, causal=True)

    def logits(self, members: list[Variables], corpus: Corpus) -> Float[np.ndarray, " steps"]:
        """Before calibration."""
        return self.objectives[0].predict(members, corpus, self.windows(corpus)).logits @ self.blend

    def finish(self, weights: Weights, train: Corpus, validation: Corpus | None) -> Weights:
        """Platt scaling over every step of the training and validation matches, since the loss may weight steps."""
        members = self.objectives[0].members(weights)
        logits, shots = self.logits(members, train), training_shots(train)
        if validation:
            logits, shots = (
                np.append(logits, self.logits(members, validation)),
                np.append(shots, validation.targets[:, 0]),
            )
        calibration = fit_logistic(logits[:, None], shots, 1.0)
        return weights | {f"calibration.{key}": value for key, value in calibration.items()}

    def predict(self, weights: Weights, corpus: Corpus) -> Float[np.ndarray, " steps"]:
        logits = self.logits(self.objectives[0].members(weights), corpus)
        return sigmoid(logits * weights["calibration.coefficients"] + weights["calibration.intercept"])
