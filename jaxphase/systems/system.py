"""A system is everything between graphs and answers: its settings, its networks, how they learn, and the decoding."""

import abc
import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.packing import Spans
from jaxphase.errors import ConfigError
from jaxphase.graphs.tensors import Features
from jaxphase.models.contract import Outputs
from jaxphase.registry import Part
from jaxphase.settings import Settings
from jaxphase.systems.config import Config, TrainSettings
from jaxphase.systems.losses import RowLoss
from jaxphase.systems.network import Network, Variables, Weights
from jaxphase.systems.prediction import predict_steps
from jaxphase.systems.scorers import Validation
from jaxphase.taxonomy import Taxonomy


class Phases(NamedTuple):
    """A phase system's answer."""

    probabilities: Float[np.ndarray, "steps phases"]
    raw: Int[np.ndarray, " steps"]
    """Before decoding or post-processing."""
    decoded: Int[np.ndarray, " steps"]
    attention: Float[np.ndarray, "steps 22"] | None = None
    confidence: Float[np.ndarray, " steps"] | None = None
    """That the step's segment is right, where the system is calibrated."""

    @property
    def sureness(self) -> Float[np.ndarray, " steps"]:
        """`confidence` or else the decoded phase's probability. Its mean over a segment is what that is given."""
        if self.confidence is not None:
            return self.confidence
        return self.probabilities[np.arange(len(self.decoded)), self.decoded]


@dataclasses.dataclass(frozen=True)
class Objective:
    """One network of a system, and what it is to learn."""

    name: str
    network: Network
    settings: TrainSettings
    loss: RowLoss
    loss_weights: dict[str, float]
    """Passed to the compiled step as values, so that networks which differ only in them can train together."""
    targets: Callable[[Corpus], dict[str, np.ndarray]]
    """Arrays with a value for each step, among them its `weight`."""
    spans: Callable[[Corpus, np.random.Generator], Spans]
    """What one epoch trains on."""
    validation: Validation

    def prefix(self, member: int) -> str:
        """What the names of one member's weights start with."""
        return f"{self.name}.{member}."

    def members(self, weights: Weights) -> list[Variables]:
        return [self.network.from_named(weights, self.prefix(member)) for member in range(self.settings.members)]

    def predict(self, members: list[Variables], corpus: Corpus, spans: Spans, embed: bool = False) -> Outputs:
        return predict_steps(self.network, members, corpus, spans, self.settings.row, self.settings.mirror, embed)


@dataclasses.dataclass(frozen=True)
class System(abc.ABC):
    config_class: ClassVar[type[Config]]
    model: Part
    config: Any
    features: Features
    taxonomy: Taxonomy

    @classmethod
    def groups_of(cls, model: Part) -> dict[str, type[Settings]]:
        """Groups of settings that come with the registered model, beside those of `config_class`."""
        return {}

    @property
    def objectives(self) -> list[Objective]:
        """What the training loop trains."""
        return []

    def finish(self, weights: Weights, train: Corpus, validation: Corpus | None) -> Weights:
        """The trained networks' weights, plus whatever is fitted without the loop."""
        return weights

    def windows(self, corpus: Corpus) -> Spans:
        """The spans in which the first network reads every step of a corpus."""
        raise ConfigError(f"the model '{self.model.name}' has no network")

    def embed(self, weights: Weights, corpus: Corpus) -> tuple[np.ndarray, np.ndarray | None]:
        """The first network's embeddings of steps and of players. Those of an ensemble's members are joined."""
        spans, objective = self.windows(corpus), self.objectives[0]
        found = [objective.predict([member], corpus, spans, embed=True) for member in objective.members(weights)]
        if found[0].steps is None:
            raise ConfigError(f"the model '{self.model.name}' gives no embeddings; return them from a method `outputs`")
        players = None if found[0].players is None else np.concatenate([own.players for own in found], axis=-1)  # type: ignore[arg-type]
        return np.concatenate([own.steps for own in found], axis=-1), players  # type: ignore[arg-type]


class PhaseSystem(System):
    @abc.abstractmethod
    def predict(self, weights: Weights, corpus: Corpus, intention: Int[np.ndarray, " steps"] | None = None) -> Phases:
        """With `intention`, each step's phase is chosen among those of the given intention, where there is one."""

    def permitted(self, intention: Int[np.ndarray, " steps"] | None, steps: int) -> np.ndarray:
        """Which phases each step may take."""
        given = np.full(steps, -1) if intention is None else intention
        return (self.taxonomy.parent == given[:, None]) | (given[:, None] < 0)


class ShotSystem(System):
    @abc.abstractmethod
    def probabilities(self, weights: Weights, corpus: Corpus) -> Float[np.ndarray, "steps answers"]: ...

    def predict(self, weights: Weights, corpus: Corpus) -> Float[np.ndarray, "steps 2"]:
        """At each step, the probabilities of `ANSWERS`. The second is NaN for a model of format 1."""
        given = self.probabilities(weights, corpus)
        soon = np.minimum(given[:, 0], given[:, 1]) if given.shape[1] > 1 else np.full(len(given), np.nan)
        return np.stack([given[:, 0], soon], axis=1)


def softmax(logits: Float[np.ndarray, "steps classes"]) -> Float[np.ndarray, "steps classes"]:
    """On the host. Importing SciPy's would take longer than annotating a match."""
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(logits / 2)) / 2
