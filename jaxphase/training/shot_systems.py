"""The shot model with its calibration, and its baselines."""

import functools

import numpy as np
from jaxtyping import Float

from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.packing import random_cuts, windows
from jaxphase.errors import ConfigError
from jaxphase.graphs.chains import OUTCOMES
from jaxphase.graphs.tensors import Graphs
from jaxphase.metrics.ranking import auroc
from jaxphase.models.baselines import fit_logistic, summary
from jaxphase.models.shot import ShotNetwork
from jaxphase.training.losses import shot_loss, shot_targets
from jaxphase.training.network import Flat, Network, Weights
from jaxphase.training.stage import Stage
from jaxphase.training.system import ShotSystem


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(logits / 2)) / 2


def _shots(corpus: Corpus) -> np.ndarray:
    shots = corpus.targets[:, 0]
    if shots.min() == shots.max():
        raise ConfigError("the training matches need chains that end in a shot and chains that do not")
    return shots


class ShotNetworkSystem(ShotSystem):
    @functools.cached_property
    def stages(self) -> list[Stage]:
        config = self.config

        def score(weights: Flat, corpus: Corpus) -> float:
            return float(np.nan_to_num(auroc(corpus.targets[:, 0] > 0.5, self.logits([weights], corpus)), nan=0.5))

        stage = Stage(
            name="shots",
            network=Network(
                functools.partial(ShotNetwork, self.features, config.graph, config.temporal),
                self.features,
                config.train.precision,
            ),
            settings=config.train,
            loss=functools.partial(shot_loss, settings=config.loss),
            targets=lambda corpus: shot_targets(corpus.targets, corpus.lengths, config.loss),
            pieces=lambda corpus, rng: random_cuts(
                corpus.starts, corpus.starts + corpus.lengths, config.train.row, rng
            ),
            score=score,
        )
        return [stage]

    @property
    def network(self) -> Network:
        return self.stages[0].network

    @property
    def blend(self) -> tuple[float, ...]:
        """Each outcome's share in the score. Shots are few, so the mean of all trained heads ranks them best."""
        heads = len(OUTCOMES) if self.config.loss.auxiliary else 1
        return tuple((index < heads) / heads for index in range(len(OUTCOMES)))

    def logits(self, members: list[Flat], corpus: Corpus) -> Float[np.ndarray, " steps"]:
        """Before calibration."""
        pieces = windows(corpus.starts, corpus.starts + corpus.lengths, self.config.train.row, causal=True)
        return np.asarray(self.run(self.stages[0], members, corpus, pieces).logits) @ self.blend

    def finish(self, weights: Weights, train: Corpus, validation: Corpus | None, seed: int) -> Weights:
        """Platt scaling over every step of the training and validation matches, since the loss may weight steps."""
        corpora, members = [train, *([validation] if validation else [])], self.members(self.stages[0], weights)
        logits = np.concatenate([self.logits(members, corpus) for corpus in corpora])
        shots = np.concatenate([_shots(train), *(corpus.targets[:, 0] for corpus in corpora[1:])])
        return weights | {
            f"calibration.{key}": value for key, value in fit_logistic(logits[:, None], shots, 1.0).items()
        }

    def predict(self, weights: Weights, corpus: Corpus) -> Float[np.ndarray, " steps"]:
        logits = self.logits(self.members(self.stages[0], weights), corpus)
        return sigmoid(logits * weights["calibration.coefficients"] + weights["calibration.intercept"])


class LogisticSystem(ShotSystem):
    """Logistic regression on one step's context and team summaries or, as `ball-x`, on the ball's x alone."""

    def _columns(self, graphs: Graphs) -> np.ndarray:
        if self.config.model == "ball-x":
            return graphs.context[:, [self.features.context.index("ball_x")]].astype(np.float32)
        return summary(graphs)

    def finish(self, weights: Weights, train: Corpus, validation: Corpus | None, seed: int) -> Weights:
        return fit_logistic(train.collect(self._columns), _shots(train), self.config.loss.ridge)

    def predict(self, weights: Weights, corpus: Corpus) -> Float[np.ndarray, " steps"]:
        return sigmoid(corpus.collect(self._columns) @ weights["coefficients"] + weights["intercept"])
