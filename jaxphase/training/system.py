"""A system is everything between graphs and answers: its networks, how they are trained, and the decoding."""

import abc
import dataclasses
from typing import ClassVar, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.packing import Piece
from jaxphase.graphs.tensors import Features
from jaxphase.models.basics import Scores
from jaxphase.taxonomy import Taxonomy
from jaxphase.training.config import Config
from jaxphase.training.network import Flat, Weights
from jaxphase.training.stage import Stage


class Phases(NamedTuple):
    """A phase system's answer."""

    probabilities: Float[np.ndarray, "steps phases"]
    raw: Int[np.ndarray, " steps"]
    """Before decoding or post-processing."""
    decoded: Int[np.ndarray, " steps"]
    attention: Float[np.ndarray, "steps 22"] | None = None


@dataclasses.dataclass(frozen=True)
class System(abc.ABC):
    feature_set: ClassVar[str]
    config: Config
    features: Features
    taxonomy: Taxonomy

    @property
    def stages(self) -> list[Stage]:
        """The networks that the training loop trains, in order."""
        return []

    def finish(self, weights: Weights, train: Corpus, validation: Corpus | None, seed: int) -> Weights:
        """The trained networks' weights, plus whatever is fitted without the loop."""
        return weights

    def members(self, stage: Stage, weights: Weights) -> list[Flat]:
        return [stage.network.flat(weights, prefix(stage, member)) for member in range(self.config.train.members)]

    def run(
        self, stage: Stage, members: list[Flat], corpus: Corpus, pieces: list[Piece], mirror: bool = True
    ) -> Scores:
        return stage.network.predict(members, corpus, pieces, stage.settings.row, mirror and stage.settings.mirror)


def prefix(stage: Stage, member: int) -> str:
    """What the names of one network's weights start with."""
    return f"{stage.name}.{member}."


class PhaseSystem(System):
    @abc.abstractmethod
    def predict(self, weights: Weights, corpus: Corpus, intention: Int[np.ndarray, " steps"] | None = None) -> Phases:
        """With `intention`, each step's phase is chosen among those of the given intention, where there is one."""

    def permitted(self, intention: Int[np.ndarray, " steps"] | None, steps: int) -> np.ndarray:
        """Which phases each step may take."""
        given = np.full(steps, -1) if intention is None else intention
        return (self.taxonomy.parent == given[:, None]) | (given[:, None] < 0)


class ShotSystem(System):
    feature_set = "shot"

    @abc.abstractmethod
    def predict(self, weights: Weights, corpus: Corpus) -> Float[np.ndarray, " steps"]:
        """The probability, at each step, that its chain ends in a shot."""
