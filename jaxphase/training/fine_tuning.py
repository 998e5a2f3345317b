"""Fine-tuning: following the user's corrections, and keeping the starting model's answer everywhere else."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.ndimage
import scipy.special
from jaxtyping import Array, Bool, Float, Int

from jaxphase.datasets.batch import Batch
from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.packing import Spans, random_cuts
from jaxphase.datasets.store import Dataset
from jaxphase.graphs.tensors import Graphs
from jaxphase.models.contract import Outputs
from jaxphase.runlength import find_runs, owners, run_means
from jaxphase.systems.losses import binary_cross_entropy, model_penalty
from jaxphase.systems.network import Variables
from jaxphase.systems.phase_system import PhaseNetworkSystem
from jaxphase.systems.system import Objective, System, sigmoid, softmax
from jaxphase.taxonomy import UNLABELLED, Taxonomy

Labels = Int[np.ndarray, " steps"]
REHEARSED_SHARE, MOST_REPEATS = 0.3, 32
"""Possessions with corrections are repeated until they are about this share of an epoch."""
FEW, MANY = 10, 70
"""A few corrections are exceptions. Many are another way of labelling, which is learned as in ordinary training."""
SURE = 0.8
"""The probability that a few corrections are pushed towards. Certainty would move far more than they do."""
ANCHOR_STEPS, MOST_BLENDS = 45_000, 16
"""With fewer steps than about three matches have, up to so many blends of each possession make up the rest."""
ANCHOR_WEIGHT = 0.5
FREE_STEPS = 5
"""So near a correction, the logits may move."""


def anchored_loss(outputs: Outputs, row: Batch, weights: Mapping[str, Array]) -> Float[Array, ""]:
    """Cross-entropy with probabilities as targets, and the distance from the logits that are to be kept."""
    targets, log_p = row.targets, jax.nn.log_softmax(outputs.logits)
    losses = model_penalty(outputs, weights) - (targets["phases"] * log_p).sum(axis=1)
    if outputs.boundary is not None:
        losses += weights["boundary"] * binary_cross_entropy(outputs.boundary, targets["change"])
    boundary = jnp.zeros(len(log_p)) if outputs.boundary is None else outputs.boundary
    distance = jnp.sqrt((jnp.column_stack([log_p, boundary]) - targets["logits"]) ** 2 + 0.01).mean(axis=1)
    return (targets["weight"] * (losses + ANCHOR_WEIGHT * targets["anchor"] * distance)).sum()


@dataclasses.dataclass(frozen=True)
class Corrections:
    """The training matches' labels beside the starting model's phases."""

    corpus: Corpus
    labels: Labels
    """The labels that are to be followed."""
    before: Labels
    by_user: bool

    @classmethod
    def of(cls, data: Dataset, matches: list[str], corpus: Corpus, before: Labels) -> "Corrections":
        """Where some matches have the user's labels, the others only hold the model to what it said before."""
        origins = [data.manifest["matches"][id]["labels"] for id in matches]
        followed = np.array([origin == "user" or "user" not in origins for origin in origins])
        labels = np.where(followed[owners(data.steps(matches, corpus.features.name))], corpus.targets, UNLABELLED)
        return cls(corpus, labels, before, "user" in origins)

    @functools.cached_property
    def corrected(self) -> Bool[np.ndarray, " steps"]:
        return (self.labels != UNLABELLED) & (self.labels != self.before)

    @functools.cached_property
    def wanted(self) -> Labels:
        return np.where(self.corrected, self.labels, self.before).astype(np.int8)

    @functools.cached_property
    def trust(self) -> float:
        """From 0 for `FEW` corrections to 1 for `MANY`."""
        starts, _ = find_runs(self.corrected, self.corpus.sequence)
        return float(np.interp(self.corrected[starts].sum(), (FEW, MANY), (0, 1)))

    def with_blends(self) -> "Corrections":
        """One match pins the model down too little, so blends of two uncorrected possessions are added to it."""
        corpus, rng = self.corpus, np.random.default_rng(0)
        plain = np.flatnonzero(np.bincount(corpus.sequence, self.corrected) == 0)
        lacking = max(ANCHOR_STEPS - len(corpus.sequence), 0) / corpus.lengths.mean()
        count = int((1 - self.trust) * min(lacking, MOST_BLENDS * len(plain)))
        if not count:
            return self
        first, second = rng.choice(plain, (2, count))
        shares, lengths = rng.uniform(0.1, 0.5, count).tolist(), corpus.lengths[first]

        @functools.cache
        def blend(index: int) -> Graphs:
            own, other = corpus.read(first[index]), corpus.read(second[index])
            other = other.take(np.linspace(0, len(other.mask) - 1, len(own.mask)).round().astype(int))
            context = own.context + shares[index] * (other.context - own.context)
            return (other if index % 2 else own)._replace(context=context)

        def read(index: int) -> Graphs:
            return corpus.read(index) if index < len(corpus.lengths) else blend(index - len(corpus.lengths))

        blank = np.full(lengths.sum(), UNLABELLED, np.int8)
        larger = Corpus(corpus.features, np.append(corpus.lengths, lengths), read)
        return Corrections(larger, np.append(self.labels, blank), np.append(self.before, blank), self.by_user)

    def targets(self, start: Outputs, weight: float) -> dict[str, np.ndarray]:
        """For `anchored_loss`, from one starting network's outputs."""
        boundary = np.zeros(len(start.logits)) if start.boundary is None else start.boundary
        sequence, trust = self.corpus.sequence, self.trust
        by_label = np.where(self.corrected, SURE + trust * (1 - SURE), trust * (self.labels != UNLABELLED))
        phases = softmax(start.logits)
        phases += by_label[:, None] * (np.eye(phases.shape[1])[self.wanted] - phases)

        follows = np.append(False, sequence[1:] == sequence[:-1])
        changes = follows & (self.wanted != np.roll(self.wanted, 1))
        change = sigmoid(boundary)
        change += np.maximum(by_label, np.roll(by_label, 1) * follows) * (changes - change)

        is_far = ~scipy.ndimage.binary_dilation(self.corrected, iterations=FREE_STEPS)
        targets = {
            "phases": phases,
            "change": change,
            "logits": np.column_stack([scipy.special.log_softmax(start.logits, axis=1), boundary]),
            "anchor": (1 - by_label) * is_far,
            "weight": np.where(self.corrected, weight + trust * (1 - weight), 1),
        }
        return {name: values.astype(np.float32) for name, values in targets.items()}

    def spans(self, row: int, rng: np.random.Generator) -> Spans:
        corpus = self.corpus
        has_correction = np.bincount(corpus.sequence, self.corrected) > 0
        own, others = corpus.lengths[has_correction].sum(), corpus.lengths[~has_correction].sum()
        repeats = np.clip(round(REHEARSED_SHARE / (1 - REHEARSED_SHARE) * others / max(own, 1)), 1, MOST_REPEATS)
        chosen = np.repeat(np.arange(len(corpus.lengths)), np.where(has_correction, repeats, 1))
        return random_cuts(corpus.starts[chosen], corpus.stops[chosen], row, rng)

    def lesson(self, system: System, objective: Objective, start: Variables) -> tuple[Objective, Corpus]:
        """What one network learns. Those of the published system just take the model's own phases for labels."""
        if not isinstance(system, PhaseNetworkSystem):
            return objective, dataclasses.replace(self.corpus, labels=self.wanted)
        larger = self.with_blends()
        outputs = objective.predict([start], larger.corpus, system.windows(larger.corpus))
        targets = larger.targets(outputs, system.config.loss.corrections)
        anchored = dataclasses.replace(
            objective,
            loss=anchored_loss,
            targets=lambda _: targets,
            spans=lambda _, rng: larger.spans(objective.settings.row, rng),
        )
        return anchored, larger.corpus

    def permitting(self, taxonomy: Taxonomy) -> Taxonomy:
        """The taxonomy without those rules that would keep the decoder from giving the user's corrections."""
        starts, stops = find_runs(self.wanted, self.corpus.sequence)
        phase, sequence = self.wanted[starts], self.corpus.sequence[starts]
        is_correction = self.by_user & (np.add.reduceat(self.corrected, starts, dtype=int) > (stops - starts) / 2)
        follows = np.append(False, sequence[1:] == sequence[:-1])
        needed = np.flatnonzero(follows & (is_correction | np.roll(is_correction, 1)))
        allowed, relaxed = taxonomy.allowed, []
        allowed[phase[needed - 1], phase[needed]] = True
        for index, own in enumerate(taxonomy.phases):
            if (allowed[:, index] != taxonomy.allowed[:, index]).any():
                barred = [name for name, may in zip(taxonomy.names, allowed[:, index]) if not may and name != own.name]
                own = own.model_copy(update={"never_after": tuple(barred), "opens_only": False})
            seconds = (stops - starts)[is_correction & (phase == index)] / self.corpus.features.rate
            relaxed.append(own.model_copy(update={"min_seconds": float(seconds.min(initial=own.min_seconds))}))
        return taxonomy.model_copy(update={"phases": tuple(relaxed)})

    def outcome(self, after: Labels, names: list[str]) -> dict[str, Any]:
        """A correction is a labelled segment that the starting model had mostly otherwise."""
        starts, stops = find_runs(self.labels, self.corpus.sequence)
        agreed_before, agreed_after = (run_means(own == self.labels, starts, stops) for own in (self.before, after))
        is_correction = (self.labels[starts] != UNLABELLED) & (agreed_before <= 0.5)
        shares = [np.bincount(own, minlength=len(names)) / len(own) for own in (self.before, after)]
        return {
            "corrections": int(is_correction.sum()),
            "followed": int((agreed_after[is_correction] > 0.5).sum()),
            "others_changed": float((after != self.before)[~self.corrected].sum() / max((~self.corrected).sum(), 1)),
            "shares": {name: [float(before), float(now)] for name, before, now in zip(names, *shares)},
        }
