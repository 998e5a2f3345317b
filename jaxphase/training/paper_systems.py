"""The published system and its baselines. All end in the paper's filter and fixer."""

import abc
import functools
import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.packing import Piece, halves
from jaxphase.decoding.filters import filter_runs, filter_steps, fix
from jaxphase.errors import ConfigError
from jaxphase.graphs.paper_features import EVENT, HAS_EVENT, PREVIOUS
from jaxphase.graphs.rules import rule_phases
from jaxphase.graphs.tensors import Graphs
from jaxphase.metrics.phases import macro_f1
from jaxphase.models.baselines import fit_forest, forest_probabilities, summary
from jaxphase.models.paper import PaperNetwork
from jaxphase.runlength import find_runs, owners
from jaxphase.taxonomy import UNLABELLED, load_taxonomy, slug
from jaxphase.tracking.match import SHOT
from jaxphase.training.losses import class_weights, focal_loss
from jaxphase.training.network import Flat, Network, Weights
from jaxphase.training.stage import Stage
from jaxphase.training.system import Phases, PhaseSystem

Labels = Int[np.ndarray, " steps"]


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


def _softmax(logits: np.ndarray) -> np.ndarray:
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


class Filtered(PhaseSystem):
    """Intentions are chosen and filtered first, then the phases within each intention's segments."""

    feature_set = "paper"

    def _filtered_intentions(self, raw: Labels, corpus: Corpus) -> Labels:
        return filter_runs(raw, corpus.sequence, filter_steps(self.taxonomy.intentions, self.features.rate))

    def _answer(
        self, probabilities: Float[np.ndarray, "steps phases"], raw: Labels, within: Labels, corpus: Corpus
    ) -> Phases:
        """`within` are the likeliest phases under the filtered intentions."""
        starts, stops = find_runs(self.taxonomy.parent[within], corpus.sequence)
        filtered = filter_runs(within, owners(stops - starts), filter_steps(self.taxonomy.names, self.features.rate))
        shots = np.zeros(len(raw), dtype=bool)
        if self.config.paper.events and len(raw):
            shots = corpus.collect(
                lambda graphs: (graphs.context[:, EVENT.start] == SHOT) & (graphs.context[:, HAS_EVENT] > 0)
            )
        return Phases(probabilities, raw, fix(filtered, raw, corpus.sequence, shots, self.taxonomy, self.features.rate))


class PaperSystem(Filtered):
    """One network for intentions, and one for the phases of each intention that has several."""

    @functools.cached_property
    def _branches(self) -> list[int]:
        return np.flatnonzero(np.bincount(self.taxonomy.parent) > 1).tolist()

    def _published(self, branch: int | None) -> Published:
        return INTENTIONS if branch is None else SCORING if self.taxonomy.intentions[branch] == "Scoring" else INVADE

    def _pieces(self, branch: int | None, corpus: Corpus, intention: Labels, only_own: bool = True) -> list[Piece]:
        """Possessions for the intention network, and segments of one intention for the others."""
        starts, stops = find_runs(corpus.sequence) if branch is None else find_runs(intention, corpus.sequence)
        keep = (intention[starts] == branch) | (branch is None or not only_own)
        longest = min(round(self._published(branch).seconds * self.features.rate), self.config.train.row)
        return halves(starts[keep], stops[keep], longest)

    def _labels(self, branch: int | None, corpus: Corpus) -> Labels:
        if branch is None:
            return self.taxonomy.intention_of(corpus.targets)
        own = self.taxonomy.parent == branch
        return np.append(np.where(own, np.cumsum(own) - 1, UNLABELLED), UNLABELLED)[corpus.targets]

    def _stage(self, branch: int | None) -> Stage:
        config, taxonomy, published = self.config, self.taxonomy, self._published(branch)
        classes = len(taxonomy.intentions) if branch is None else int((taxonomy.parent == branch).sum())
        build = functools.partial(PaperNetwork, self.features, classes, published is INVADE, config.paper)
        # Halving leaves sequences about three quarters of the limit long.
        rows = SEQUENCES_PER_BATCH * 0.75 * published.seconds * self.features.rate / config.train.row
        changes = {
            "learning_rate": published.learning_rate,
            "epochs": math.ceil(published.epochs * config.paper.epoch_share),
            "patience": published.patience,
            "batch": 2 * math.ceil(rows / 2),
        }

        def targets(corpus: Corpus) -> dict[str, np.ndarray]:
            labels = self._labels(branch, corpus)
            as_published = taxonomy.same_classes(load_taxonomy("paper"))
            alpha = np.array(published.alpha) if as_published else class_weights(labels, classes, config.loss.balance)
            return {
                "label": labels.astype(np.int8),
                "weight": ((labels != UNLABELLED) * alpha[labels]).astype(np.float32),
            }

        def pieces(corpus: Corpus, _: object = None) -> list[Piece]:
            return self._pieces(branch, corpus, taxonomy.intention_of(corpus.targets))

        def score(weights: Flat, corpus: Corpus) -> float:
            logits = np.asarray(self.run(stage, [weights], corpus, pieces(corpus), mirror=False).logits)
            return macro_f1(self._labels(branch, corpus), logits.argmax(axis=1), classes)

        stage = Stage(
            name="intentions" if branch is None else f"phases_of_{slug(taxonomy.intentions[branch])}",
            network=Network(build, self.features, config.train.precision),
            settings=config.train.model_copy(update=changes),
            loss=functools.partial(focal_loss, gamma=published.gamma),
            targets=targets,
            pieces=pieces,
            score=score,
        )
        return stage

    @functools.cached_property
    def stages(self) -> list[Stage]:
        return [self._stage(branch) for branch in (None, *self._branches)]

    def predict(self, weights: Weights, corpus: Corpus, intention: Labels | None = None) -> Phases:
        first, parent = self.stages[0], self.taxonomy.parent
        scores = self.run(first, self.members(first, weights), corpus, self._pieces(None, corpus, corpus.sequence))
        chances = _softmax(np.asarray(scores.logits))
        raw = chances.argmax(axis=1)
        chosen = self._filtered_intentions(raw, corpus)
        if intention is not None:
            raw, chosen = (np.where(intention < 0, own, intention) for own in (raw, chosen))
        given = np.ones((len(raw), len(parent)), dtype=np.float32)
        for branch, stage in zip(self._branches, self.stages[1:]):
            pieces = self._pieces(branch, corpus, chosen, only_own=False)
            given[:, parent == branch] = _softmax(
                np.asarray(self.run(stage, self.members(stage, weights), corpus, pieces).logits)
            )
        raw, within = ((given * (parent == own[:, None])).argmax(axis=1) for own in (raw, chosen))
        attention = np.asarray(scores.attention) if self.config.paper.graph else None
        return self._answer(chances[:, parent] * given, raw, within, corpus)._replace(attention=attention)


class FrameByFrame(Filtered):
    """A baseline that gives all phases' probabilities from each step alone."""

    @abc.abstractmethod
    def probabilities(self, weights: Weights, corpus: Corpus) -> Float[np.ndarray, "steps phases"]: ...

    def predict(self, weights: Weights, corpus: Corpus, intention: Labels | None = None) -> Phases:
        probabilities, parent = self.probabilities(weights, corpus), self.taxonomy.parent
        raw = ((probabilities + 1e-6) * self.permitted(intention, len(probabilities))).argmax(axis=1)
        chosen = self._filtered_intentions(parent[raw], corpus)
        chosen = chosen if intention is None else np.where(intention < 0, chosen, intention)
        within = ((probabilities + 1e-6) * (parent == chosen[:, None])).argmax(axis=1)
        return self._answer(probabilities, raw, within, corpus)


class ForestSystem(FrameByFrame):
    def _columns(self, graphs: Graphs) -> np.ndarray:
        context = graphs.context[:, : PREVIOUS.stop]
        return summary(
            graphs._replace(context=context if self.config.paper.events else np.delete(context, EVENT, axis=1))
        )

    def finish(self, weights: Weights, train: Corpus, validation: Corpus | None, seed: int) -> Weights:
        known = train.targets != UNLABELLED
        return fit_forest(train.collect(self._columns)[known], train.targets[known], len(self.taxonomy.phases), seed)

    def probabilities(self, weights: Weights, corpus: Corpus) -> Float[np.ndarray, "steps phases"]:
        return forest_probabilities(weights, corpus.collect(self._columns))


class RulesSystem(FrameByFrame):
    def finish(self, weights: Weights, train: Corpus, validation: Corpus | None, seed: int) -> Weights:
        if not self.taxonomy.same_classes(load_taxonomy("paper")):
            raise ConfigError(f"the rules give the paper's six phases, not those of '{self.taxonomy.name}'")
        return weights

    def probabilities(self, weights: Weights, corpus: Corpus) -> Float[np.ndarray, "steps phases"]:
        phases = rule_phases(corpus.collect(lambda graphs: graphs.context), self.features)
        return np.eye(len(self.taxonomy.phases), dtype=np.float32)[phases]
