"""The default phase system: `TGAN`, then Viterbi decoding."""

import dataclasses
import functools

import numpy as np
from jaxtyping import Int

from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.packing import Piece, random_cuts, windows
from jaxphase.decoding.viterbi import decode
from jaxphase.metrics.phases import macro_f1
from jaxphase.models.basics import Scores
from jaxphase.models.tgan import TGAN
from jaxphase.taxonomy import UNLABELLED
from jaxphase.training.losses import anchored_loss, phase_loss, phase_targets
from jaxphase.training.network import Flat, Network, Weights
from jaxphase.training.stage import Stage
from jaxphase.training.system import Phases, PhaseSystem

_RULED_OUT = -200.0


class TganSystem(PhaseSystem):
    feature_set = "tgan"

    @functools.cached_property
    def stages(self) -> list[Stage]:
        config, classes = self.config, len(self.taxonomy.phases)
        build = functools.partial(
            TGAN, self.features, tuple(self.taxonomy.parent.tolist()), config.graph, config.temporal
        )

        def pieces(corpus: Corpus, rng: np.random.Generator) -> list[Piece]:
            labelled = np.bincount(corpus.sequence, corpus.targets != UNLABELLED) > 0
            return random_cuts(
                corpus.starts[labelled], (corpus.starts + corpus.lengths)[labelled], config.train.row, rng
            )

        def score(weights: Flat, corpus: Corpus) -> float:
            decoded = self.decoded(self.scores([weights], corpus, mirror=False), corpus).decoded
            return macro_f1(corpus.targets, decoded, classes)

        stage = Stage(
            name="phases",
            network=Network(build, self.features, config.train.precision),
            settings=config.train,
            loss=functools.partial(phase_loss, settings=config.loss),
            targets=lambda corpus: phase_targets(corpus.targets, corpus.sequence, classes, config.loss),
            pieces=pieces,
            score=score,
        )
        return [stage]

    @functools.cached_property
    def anchored_stage(self) -> Stage:
        """The same network, held to what it said before."""
        return dataclasses.replace(self.stages[0], loss=functools.partial(anchored_loss, settings=self.config.loss))

    def scores(self, members: list[Flat], corpus: Corpus, mirror: bool = True) -> Scores:
        pieces = windows(corpus.starts, corpus.starts + corpus.lengths, self.config.train.row)
        return self.run(self.stages[0], members, corpus, pieces, mirror)

    def decoded(self, scores: Scores, corpus: Corpus, intention: Int[np.ndarray, " steps"] | None = None) -> Phases:
        logits, settings, rate = np.asarray(scores.logits), self.config.decode, self.features.rate
        log_p = np.where(self.permitted(intention, len(logits)), logits[:, :-1], _RULED_OUT)
        probabilities = np.exp(log_p - log_p.max(axis=1, keepdims=True))
        switch = settings.boundary * logits[:, -1] - settings.switch_cost
        decoded = decode(log_p / rate, switch, corpus.lengths, self.taxonomy, rate)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return Phases(probabilities, log_p.argmax(axis=1), decoded, np.asarray(scores.attention))

    def finish(self, weights: Weights, train: Corpus, validation: Corpus | None, seed: int) -> Weights:
        counts = 1 + np.bincount(train.targets[train.targets != UNLABELLED], minlength=len(self.taxonomy.phases))
        return {"frequency": counts / counts.sum()} | weights

    def predict(self, weights: Weights, corpus: Corpus, intention: Int[np.ndarray, " steps"] | None = None) -> Phases:
        scores = self.scores(self.members(self.stages[0], weights), corpus)
        if self.config.decode.prior:
            scores.logits[:, :-1] += self.config.decode.prior * np.log(weights["frequency"])
        return self.decoded(scores, corpus, intention)
