"""The published system: one network for intentions, and one for the phases of each intention that has several."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Float
from pydantic import Field

from jaxphase.datasets.batch import Batch
from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.packing import Spans, halves
from jaxphase.models.contract import Outputs
from jaxphase.registry import register_model
from jaxphase.runlength import find_runs
from jaxphase.settings import Settings
from jaxphase.systems.config import Config, TrainSettings
from jaxphase.systems.filtered import FilteredSystem, Labels
from jaxphase.systems.losses import StepLoss, class_weights, focal
from jaxphase.systems.network import Network, Weights, shared
from jaxphase.systems.paper_network import PaperNetwork, PaperSettings
from jaxphase.systems.scorers import FrameF1, Validation
from jaxphase.systems.system import Objective, Phases, softmax
from jaxphase.taxonomy import UNLABELLED, load_taxonomy, slug


class Published(NamedTuple):
    """One network's training as published. Sequences are at most 200 or 40 frames at 25 Hz."""

    alpha: tuple[float, ...]
    gamma: float
    learning_rate: float
    epochs: int
    patience: int
    seconds: float


INTENTIONS = Published((0.2, 0.4, 0.6), 1, 2e-4, 30, 10, 8.0)
INVADE = Published((0.1, 0.2, 0.4), 1, 2e-4, 40, 20, 8.0)
SCORING = Published((0.2, 0.8), 2, 1e-4, 40, 20, 1.6)
SEQUENCES_PER_BATCH = 16


class PaperTrainSettings(TrainSettings):
    """Where these four are not given, each network has its published value."""

    epochs: int | None = Field(default=None, ge=1, le=100_000)  # type: ignore[assignment]
    patience: int | None = Field(default=None, ge=1)  # type: ignore[assignment]
    batch: int | None = Field(default=None, ge=1, le=65_536)  # type: ignore[assignment]
    learning_rate: float | None = Field(default=None, gt=0)  # type: ignore[assignment]


class PaperLossSettings(Settings):
    balance: float | None = Field(default=None, ge=0, le=1)
    """α is class frequency to the power of minus this. By default it is as published, or for other phases 0.5."""


class PaperConfig(Config):
    paper: PaperSettings = Field(default_factory=PaperSettings)
    loss: PaperLossSettings = Field(default_factory=PaperLossSettings)
    train: PaperTrainSettings = Field(default_factory=PaperTrainSettings)

    def unread(self) -> set[str]:
        return super().unread() | ({"paper.epoch_share"} if self.train.epochs else set())


@dataclasses.dataclass(frozen=True)
class WeightedLoss:
    step_loss: StepLoss

    def __call__(self, outputs: Outputs, row: Batch, weights: Mapping[str, Array]) -> Float[Array, ""]:
        return (row.targets["weight"] * self.step_loss(outputs.logits, row.targets["label"])).sum()


@register_model("tgan-paper", features="paper")
class PaperSystem(FilteredSystem):
    """A `branch` is the intention whose phases a network tells apart, or `None` for the network of intentions."""

    config_class = PaperConfig

    @functools.cached_property
    def _branches(self) -> list[int]:
        return np.flatnonzero(np.bincount(self.taxonomy.parent) > 1).tolist()

    def _published(self, branch: int | None) -> Published:
        if branch is None:
            return INTENTIONS
        return SCORING if self.taxonomy.intentions[branch] == "Scoring" else INVADE

    def _spans(self, branch: int | None, corpus: Corpus, intention: Labels, only_own: bool = True) -> Spans:
        """Possessions for the intention network, and segments of one intention for the others."""
        starts, stops = find_runs(corpus.sequence) if branch is None else find_runs(intention, corpus.sequence)
        keep = (intention[starts] == branch) | (branch is None or not only_own)
        longest = min(round(self._published(branch).seconds * self.features.rate), self.config.train.row)
        return halves(starts[keep], stops[keep], longest)

    def _labels(self, branch: int | None, corpus: Corpus) -> Labels:
        if branch is None:
            return self.taxonomy.intention_of(corpus.targets)
        is_own = self.taxonomy.parent == branch
        within_branch = np.where(is_own, np.cumsum(is_own) - 1, UNLABELLED)
        return np.where(corpus.targets == UNLABELLED, UNLABELLED, within_branch[corpus.targets])

    def _train_settings(self, published: Published) -> TrainSettings:
        # Halving leaves sequences about three quarters of the limit long.
        rows = SEQUENCES_PER_BATCH * 0.75 * published.seconds * self.features.rate / self.config.train.row
        as_published = {
            "learning_rate": published.learning_rate,
            "epochs": math.ceil(published.epochs * self.config.paper.epoch_share),
            "patience": published.patience,
            "batch": math.ceil(rows),
        }
        return TrainSettings.model_construct(**as_published | self.config.train.model_dump(exclude_none=True))

    def _objective(self, branch: int | None) -> Objective:
        config, taxonomy, published = self.config, self.taxonomy, self._published(branch)
        classes = len(taxonomy.intentions) if branch is None else int((taxonomy.parent == branch).sum())
        arguments = ("previous", published is INVADE), ("settings", config.paper.model_copy(update={"epoch_share": 1}))

        def targets(corpus: Corpus) -> dict[str, np.ndarray]:
            labels, balance = self._labels(branch, corpus), config.loss.balance
            if balance is None and taxonomy.same_classes(load_taxonomy("paper")):
                alpha = np.array(published.alpha)
            else:
                alpha = class_weights(labels, classes, 0.5 if balance is None else balance)
            weight = (labels != UNLABELLED) * alpha[labels]
            return {"label": labels.astype(np.int8), "weight": weight.astype(np.float32)}

        def spans(corpus: Corpus, _: object = None) -> Spans:
            return self._spans(branch, corpus, taxonomy.intention_of(corpus.targets))

        precisions = config.train.precision, config.train.matmul_precision
        return Objective(
            name="intentions" if branch is None else f"phases_of_{slug(taxonomy.intentions[branch])}",
            network=shared(Network(PaperNetwork, self.features, classes, arguments, *precisions)),
            settings=self._train_settings(published),
            loss=WeightedLoss(StepLoss(focal, (("gamma", published.gamma),))),
            loss_weights={},
            targets=targets,
            spans=spans,
            validation=Validation(FrameF1(self.features.rate), spans, functools.partial(self._labels, branch), {}),
        )

    @functools.cached_property
    def objectives(self) -> list[Objective]:
        return [self._objective(branch) for branch in (None, *self._branches)]

    def windows(self, corpus: Corpus) -> Spans:
        return self._spans(None, corpus, corpus.sequence)

    def _given_intention(
        self, weights: Weights, corpus: Corpus, intention: Labels
    ) -> Float[np.ndarray, "steps phases"]:
        """P(phase | its intention). Each network reads the segments of `intention`."""
        given = np.ones((len(intention), len(self.taxonomy.phases)), dtype=np.float32)
        for branch, objective in zip(self._branches, self.objectives[1:]):
            spans = self._spans(branch, corpus, intention, only_own=False)
            logits = objective.predict(objective.members(weights), corpus, spans).logits
            given[:, self.taxonomy.parent == branch] = softmax(logits)
        return given

    def predict(self, weights: Weights, corpus: Corpus, intention: Labels | None = None) -> Phases:
        first, parent = self.objectives[0], self.taxonomy.parent
        outputs = first.predict(first.members(weights), corpus, self.windows(corpus))
        p_intention = softmax(outputs.logits)
        likeliest = p_intention.argmax(axis=1)
        filtered = self.filtered_intentions(likeliest, corpus)
        if intention is not None:
            likeliest, filtered = (np.where(intention < 0, own, intention) for own in (likeliest, filtered))
        given = self._given_intention(weights, corpus, filtered)
        raw, within = ((given * (parent == own[:, None])).argmax(axis=1) for own in (likeliest, filtered))
        return self.answer(p_intention[:, parent] * given, raw, within, corpus)._replace(attention=outputs.attention)
