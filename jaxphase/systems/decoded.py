"""From a score for each phase at each step to segments, and how sure each is."""

import abc

import numpy as np
from jaxtyping import Float, Int
from pydantic import Field

from jaxphase.datasets.corpus import Corpus
from jaxphase.decoding.confidence import are_right, cues
from jaxphase.decoding.fixed_lag import decode_with_lag
from jaxphase.decoding.viterbi import Rules, decode
from jaxphase.graphs.tensors import Graphs
from jaxphase.graphs.tgan_features import BALL_LOST
from jaxphase.models.contract import Outputs
from jaxphase.runlength import find_runs
from jaxphase.settings import Settings
from jaxphase.systems.estimators import fit_logistic
from jaxphase.systems.network import Weights
from jaxphase.systems.scorers import path_scores
from jaxphase.systems.system import Phases, PhaseSystem, sigmoid, softmax
from jaxphase.taxonomy import UNLABELLED

Logits = Float[np.ndarray, "steps phases"]
_RULED_OUT = -200.0
_FEWEST_SEGMENTS = 200
USUAL_CONFIDENCE = {False: (0.57, 0.23, -1.79, -0.28, -0.06), True: (1.01, 0.17, -0.79, -0.23, -0.61)}
"""The weights of `cues` and the intercept, for a run without validation matches, by whether it is for live use.

`scripts/check_confidence.py` fits them on the A-League's five training matches, each left out in turn.
"""


class DecodeSettings(Settings):
    switch_cost: float = 0.0
    """What a change of phase costs, in seconds of log-probability."""
    boundary: float = Field(default=0.3, ge=0)
    """The weight of the boundary head's logit in that cost."""
    prior: float = Field(default=0.0, ge=0, le=1)
    """Probabilities are multiplied by class frequency to this power. At `loss.balance` it undoes the balancing."""


class DecodedSystem(PhaseSystem):
    """Its config has `DecodeSettings` as the group `decode`."""

    @abc.abstractmethod
    def outputs(self, weights: Weights, corpus: Corpus) -> Outputs: ...

    @property
    def rules(self) -> Rules:
        return Rules.of(self.taxonomy, self.features.rate)

    def with_prior(self, logits: Logits, weights: Weights) -> Logits:
        prior = self.config.decode.prior
        return (logits + prior * np.log(weights["frequency"])).astype(np.float32) if prior else logits

    def path_scores(self, logits: Logits, boundary: Float[np.ndarray, " steps"]) -> tuple[Logits, np.ndarray]:
        relative = logits - logits.max(axis=1, keepdims=True)
        return path_scores(relative, boundary, self.features.rate, dict(self.config.decode))

    def decoded(self, outputs: Outputs, corpus: Corpus, intention: Int[np.ndarray, " steps"] | None = None) -> Phases:
        logits = outputs.logits - outputs.logits.max(axis=1, keepdims=True)
        logits = np.where(self.permitted(intention, len(logits)), logits, _RULED_OUT)
        scores = self.path_scores(logits, np.zeros(len(logits)) if outputs.boundary is None else outputs.boundary)
        if self.features.causal:
            decoded = decode_with_lag(*scores, corpus.lengths, self.features.rate)
        else:
            decoded = decode(*scores, corpus.lengths, self.rules)
        return Phases(softmax(logits), logits.argmax(axis=1), decoded, outputs.attention)

    def cues(self, phases: Phases, corpus: Corpus) -> Float[np.ndarray, "segments 4"]:
        lost = np.array([name == BALL_LOST for name in self.features.context])

        def unseen(graphs: Graphs) -> np.ndarray:
            return np.stack([graphs.context[:, lost].any(axis=1), ~graphs.mask.any(axis=1)], axis=1)

        return cues(phases.probabilities, phases.decoded, corpus.sequence, corpus.collect(unseen), self.features.rate)

    def finish(self, weights: Weights, train: Corpus, validation: Corpus | None) -> Weights:
        """The classes' frequencies and, from the validation matches, what makes a segment likely to be right."""
        counts = 1 + np.bincount(train.targets[train.targets != UNLABELLED], minlength=len(self.taxonomy.phases))
        weights = {"frequency": counts / counts.sum()} | weights
        confidence = np.array(USUAL_CONFIDENCE[self.features.causal])
        if validation is not None and len(validation.lengths) >= _FEWEST_SEGMENTS / 2:
            phases = self.predict(weights, validation)
            right, known = are_right(validation.targets, phases.decoded, validation.sequence)
            if known.sum() >= _FEWEST_SEGMENTS and 0 < right[known].mean() < 1:
                fit = fit_logistic(self.cues(phases, validation)[known, :2], right[known], 1.0)
                confidence[[0, 1, -1]] = *fit["coefficients"], *fit["intercept"]
        return weights | {"confidence": confidence}

    def predict(self, weights: Weights, corpus: Corpus, intention: Int[np.ndarray, " steps"] | None = None) -> Phases:
        outputs = self.outputs(weights, corpus)
        phases = self.decoded(outputs._replace(logits=self.with_prior(outputs.logits, weights)), corpus, intention)
        if "confidence" not in weights or intention is not None:
            return phases
        confidence = sigmoid(self.cues(phases, corpus) @ weights["confidence"][:-1] + weights["confidence"][-1])
        starts, stops = find_runs(phases.decoded, corpus.sequence)
        return phases._replace(confidence=np.repeat(confidence, stops - starts))
