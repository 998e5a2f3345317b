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
from jaxphase.graphs.chains import ANSWERS, FORMAT_1_OUTCOMES, OUTCOMES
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

_STAND_INS = {"shot": ("box_entry", "danger", "team_shoots"), "shot_soon": ("danger_soon", "team_shoots")}


class ShotLossSettings(StepLossSettings):
    discount: float = Field(default=1.0, gt=0, le=1)
    """A step's weight is this to the power of the steps left in its chain."""
    per_chain: bool = False
    """Whether each chain's weights sum to 1."""
    auxiliary: float = Field(default=0.0, ge=0)
    """The weight of the denser outcomes."""
    blend: float = Field(default=0.0, ge=0, le=1)
    """Their share in the scores."""

    def unread(self) -> set[str]:
        return set() if self.auxiliary else {"blend"}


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
    """The step loss of "no shot" against "shot", and the cross-entropy of the other outcomes."""

    step_loss: StepLoss

    def __call__(self, outputs: Outputs, row: Batch, weights: Mapping[str, Array]) -> Float[Array, ""]:
        logits, outcomes = outputs.logits, row.targets["outcomes"]
        shot = self.step_loss(jnp.pad(logits[:, :1], ((0, 0), (1, 0))), outcomes[:, 0] > 0.5)
        others = binary_cross_entropy(logits, outcomes)
        is_soon = np.array([name == ANSWERS[1] for name in OUTCOMES[: logits.shape[1]]])
        soon, denser = ((others * chosen[None])[:, 1:].sum(axis=1) for chosen in (is_soon, ~is_soon))
        each = shot + soon + weights["auxiliary"] * denser + model_penalty(outputs, weights)
        return (row.targets["weight"] * each).sum()


def answers_of(corpus: Corpus) -> Float[np.ndarray, "steps answers"]:
    """What became of each step. Data sets of format 1 know only the first of `ANSWERS`."""
    return corpus.targets[:, [index for index in map(OUTCOMES.index, ANSWERS) if index < corpus.targets.shape[1]]]


def training_shots(corpus: Corpus) -> Float[np.ndarray, "steps answers"]:
    shots = answers_of(corpus)
    if (shots.min(axis=0) == shots.max(axis=0)).any():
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
            network=network_for(self.model, config, self.features, len(self.outcomes), self.taxonomy),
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
    def outcomes(self) -> tuple[str, ...]:
        return self.features.outcomes or FORMAT_1_OUTCOMES

    @property
    def blends(self) -> Float[np.ndarray, "outcomes answers"]:
        """Each outcome's share in the score of each of `ANSWERS`. Where shots are few, denser outcomes rank better."""
        if self.outcomes == FORMAT_1_OUTCOMES and self.config.loss.auxiliary:
            return np.full((len(self.outcomes), 1), 1 / len(self.outcomes))
        share = self.config.loss.blend if self.config.loss.auxiliary else 0.0
        mixes = [
            {answer: 1 - share} | {name: share / len(_STAND_INS[answer]) for name in _STAND_INS[answer]}
            for answer in ANSWERS
            if answer in self.outcomes
        ]
        return np.array([[mix.get(name, 0.0) for mix in mixes] for name in self.outcomes])

    @property
    def blend(self) -> tuple[float, ...]:
        """That of the first answer, which is validated and explained."""
        return tuple(self.blends[:, 0].tolist())

    def windows(self, corpus: Corpus) -> Spans:
        return windows(corpus.starts, corpus.stops, self.config.train.row, causal=True)

    def logits(self, members: list[Variables], corpus: Corpus) -> Float[np.ndarray, "steps answers"]:
        """Before calibration."""
        return self.objectives[0].predict(members, corpus, self.windows(corpus)).logits @ self.blends

    def finish(self, weights: Weights, train: Corpus, validation: Corpus | None) -> Weights:
        """Platt scaling over every step of the training and validation matches, since the loss may weight steps."""
        members, corpora = self.objectives[0].members(weights), [train, *filter(None, [validation])]
        logits = np.concatenate([self.logits(members, own) for own in corpora])
        truths = np.concatenate([training_shots(train), *(answers_of(own) for own in corpora[1:])])
        fits = [fit_logistic(own[:, None], truth, 1.0) for own, truth in zip(logits.T, truths.T)]
        return weights | {f"calibration.{key}": np.concatenate([fit[key] for fit in fits]) for key in fits[0]}

    def probabilities(self, weights: Weights, corpus: Corpus) -> Float[np.ndarray, "steps answers"]:
        logits = self.logits(self.objectives[0].members(weights), corpus)
        return sigmoid(logits * weights["calibration.coefficients"] + weights["calibration.intercept"])
