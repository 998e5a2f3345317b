"""Fine-tuning: following the user's corrections, and keeping the starting model's answer everywhere else."""

import dataclasses
import functools
from typing import Any

import numpy as np
import scipy.ndimage
from jaxtyping import Bool, Float, Int

from jaxphase.bundled import bundled
from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.packing import Piece, random_cuts
from jaxphase.datasets.store import Dataset
from jaxphase.errors import ConfigError
from jaxphase.graphs.tensors import Graphs
from jaxphase.runlength import find_runs, owners
from jaxphase.taxonomy import UNLABELLED
from jaxphase.training.config import Config
from jaxphase.training.run import Run

Labels = Int[np.ndarray, " steps"]
REHEARSED_SHARE, MOST_REPEATS = 0.3, 32
"""Possessions with corrections are repeated until they are about this share of an epoch."""
FEW, MANY = 10, 70
"""A few corrections are exceptions. Many are another way of labelling, which is learned as in ordinary training."""
SURE = 0.8
"""The probability that a few corrections are pushed towards. Certainty would move far more than they do."""
ANCHOR_STEPS, MOST_BLENDS = 45_000, 16
"""With fewer steps than about three matches have, up to so many blends of each possession make up the rest."""
FREE_STEPS = 5
"""So near a correction, the logits may move."""


def starting_run(config: Config, data: Dataset) -> Run | None:
    """The run that `train.init` names. `auto` is the shipped one with the data's taxonomy, or else the default."""
    if config.train.init != "auto":
        return Run.open(config.train.init) if config.train.init else None
    shipped = {name: Run.open(folder) for name, folder in bundled("shipped").items()}
    alike = [run for run in shipped.values() if run.config.model == config.model]
    fitting = [run for run in alike if run.taxonomy.same_classes(data.taxonomy)]
    return (fitting or [run for run in alike if run.name == config.model] or [shipped["tgan"]])[0]


def continuing(start: Run, config: Config, data: Dataset) -> Config:
    """The config with the starting model's shape and, unless they are given, its members and its decoding."""
    if start.config.model != config.model or not start.weights:
        raise ConfigError(f"train.init: '{start.name}' is a {start.config.model} model, not a {config.model} model")
    changes = {part: getattr(start.config, part).model_dump() for part in ("graph", "temporal", "paper")}
    for part in ("graph", "temporal", "paper"):
        changes[part] |= getattr(config, part).model_dump(include={"dropout", "edge_dropout"}, exclude_unset=True)
    changes["train"] = {"init": start.name} if config.train.init == "auto" else {}
    if start.taxonomy.same_classes(data.taxonomy):
        changes["decode"] = start.config.decode.model_dump() | config.decode.model_dump(exclude_unset=True)
        if "members" not in config.train.model_fields_set:
            changes["train"]["members"] = start.config.train.members
    return config.updated(changes)


@dataclasses.dataclass(frozen=True)
class Corrections:
    """The training matches' labels beside the starting model's phases."""

    corpus: Corpus
    labels: Labels
    """The labels that are to be followed."""
    before: Labels

    @classmethod
    def of(cls, data: Dataset, matches: list[str], corpus: Corpus, before: Labels) -> "Corrections":
        """Where some matches have the user's labels, the others only hold the model to what it said before."""
        origins = [data.manifest["matches"][id]["labels"] for id in matches]
        followed = np.array([origin == "user" or "user" not in origins for origin in origins])
        labels = np.where(followed[owners(data.steps(matches))], corpus.targets, UNLABELLED)
        return cls(corpus, labels, before)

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
        return Corrections(larger, np.append(self.labels, blank), np.append(self.before, blank))

    def targets(self, logits: Float[np.ndarray, "steps phases+1"], weight: float) -> dict[str, np.ndarray]:
        """For `anchored_loss`, from one starting network's log-probabilities and boundary logit."""
        sequence, trust = self.corpus.sequence, self.trust
        by_label = np.where(self.corrected, SURE + trust * (1 - SURE), trust * (self.labels != UNLABELLED))
        phases = np.exp(logits[:, :-1]) / np.exp(logits[:, :-1]).sum(axis=1, keepdims=True)
        phases += by_label[:, None] * (np.eye(phases.shape[1])[self.wanted] - phases)

        follows = np.append(False, sequence[1:] == sequence[:-1])
        changes = follows & (self.wanted != np.roll(self.wanted, 1))
        change = (1 + np.tanh(logits[:, -1] / 2)) / 2
        change += np.maximum(by_label, np.roll(by_label, 1) * follows) * (changes - change)

        is_far = ~scipy.ndimage.binary_dilation(self.corrected, iterations=FREE_STEPS)
        targets = {
            "phases": phases,
            "change": change,
            "logits": logits,
            "anchor": (1 - by_label) * is_far,
            "weight": np.where(self.corrected, weight + trust * (1 - weight), 1),
        }
        return {name: values.astype(np.float32) for name, values in targets.items()}

    def pieces(self, row: int, rng: np.random.Generator) -> list[Piece]:
        corpus = self.corpus
        has_correction = np.bincount(corpus.sequence, self.corrected) > 0
        own, others = corpus.lengths[has_correction].sum(), corpus.lengths[~has_correction].sum()
        repeats = np.clip(round(REHEARSED_SHARE / (1 - REHEARSED_SHARE) * others / max(own, 1)), 1, MOST_REPEATS)
        chosen = np.repeat(np.arange(len(corpus.lengths)), np.where(has_correction, repeats, 1))
        return random_cuts(corpus.starts[chosen], (corpus.starts + corpus.lengths)[chosen], row, rng)

    def outcome(self, after: Labels, names: list[str]) -> dict[str, Any]:
        """A correction is a labelled segment that the starting model had mostly otherwise."""
        starts, stops = find_runs(self.labels, self.corpus.sequence)
        segment = owners(stops - starts)
        agreed_before, agreed_after = (
            np.bincount(segment, own == self.labels) / (stops - starts) for own in (self.before, after)
        )
        is_correction = (self.labels[starts] != UNLABELLED) & (agreed_before <= 0.5)
        shares = [np.bincount(own, minlength=len(names)) / len(own) for own in (self.before, after)]
        return {
            "corrections": int(is_correction.sum()),
            "followed": int((agreed_after[is_correction] > 0.5).sum()),
            "others_changed": float((after != self.before)[~self.corrected].sum() / max((~self.corrected).sum(), 1)),
            "shares": {name: [float(before), float(now)] for name, before, now in zip(names, *shares)},
        }
