"""What the rest of jaxphase may ask of a task."""

import abc
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import numpy as np

from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.store import Dataset
from jaxphase.graphs.attributes import Attributes
from jaxphase.taxonomy import Taxonomy

Weights = Mapping[str, np.ndarray]
Outcome = dict[str, np.ndarray]
"""Truth and predictions, by frame or by step of a chain. `sequence` numbers the spells or chains."""
Scores = dict[str, Any]
"""Plain numbers, lists and names."""


class Task(abc.ABC):
    name: ClassVar[str]
    default_features: ClassVar[str]
    default_model: ClassVar[str]
    """The shipped one."""
    has_classes: ClassVar[bool]
    """Whether its labels are a taxonomy's, which a user can correct."""
    needs_events: ClassVar[bool]
    headlines: ClassVar[dict[str, str]]
    """The keys of `headline`, with their titles."""

    @abc.abstractmethod
    def origins(self, data: Dataset, matches: Iterable[str]) -> str:
        """Where these matches' targets come from."""

    def attributes(self, data: Dataset) -> Attributes:
        """The player attributes that its features hold."""
        return {}

    @abc.abstractmethod
    def mismatch(self, taxonomy: Taxonomy, attributes: Attributes, data: Dataset) -> str | None:
        """Why a model that was trained with these cannot be scored on a data set, if it cannot."""

    @abc.abstractmethod
    def outcome(self, system: Any, weights: Weights, corpus: Corpus, data: Dataset, matches: list[str]) -> Outcome: ...

    @abc.abstractmethod
    def scores(self, outcome: Outcome, taxonomy: Taxonomy) -> Scores: ...

    @abc.abstractmethod
    def headline(self, outcome: Outcome, taxonomy: Taxonomy) -> dict[str, float | None]:
        """The few scores by which folds and models are compared."""

    @abc.abstractmethod
    def main_scores(self, scores: Scores) -> Scores:
        """The part of `scores` that has the headline ones."""

    def compare(self, models: dict[str, Scores], outcomes: dict[str, list[list[Outcome]]]) -> None:  # noqa: B027
        """Add to each model's scores whatever takes all the models. Outcomes are by seed, then by match."""

    @abc.abstractmethod
    def tables(self, scores: Scores) -> list[str]:
        """One model's scores as Markdown."""

    @abc.abstractmethod
    def comparison(self, models: dict[str, Scores]) -> list[str]:
        """Several models' scores as Markdown. The first table has a row for each."""


def pooled(outcomes: list[Outcome]) -> Outcome:
    firsts = np.cumsum([0] + [own["sequence"].max(initial=-1) + 1 for own in outcomes])
    shifted = [own | {"sequence": own["sequence"] + first} for own, first in zip(outcomes, firsts)]
    return {key: np.concatenate([own[key] for own in shifted]) for key in outcomes[0]}
