"""Validation scores, from counts that each device makes of its own sequences and that add up exactly."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.packing import Spans
from jaxphase.decoding.viterbi import Rules, viterbi
from jaxphase.metrics.phases import macro_f1
from jaxphase.metrics.ranking import auroc

_BINS, _BINS_PER_LOGIT = 1 << 16, 1 << 11


class Scored(NamedTuple):
    """Rows that hold whole sequences."""

    logits: Float[Array, "rows steps classes"]
    boundary: Float[Array, "rows steps"]
    labels: Int[Array, "rows steps"]
    """Negative where there is none."""
    sequence: Int[Array, "rows steps"]


class Scorer(Protocol):
    """Equal scorers share a compiled program."""

    def __hash__(self) -> int: ...

    def counts(self, rows: Scored, settings: Mapping[str, Array]) -> Int[Array, "..."]: ...

    def score(self, counts: Int[np.ndarray, "..."]) -> float:
        """Higher is better."""


class Validation(NamedTuple):
    scorer: Scorer
    spans: Callable[[Corpus], Spans]
    """What the network reads."""
    labels: Callable[[Corpus], Int[np.ndarray, " steps"]]
    settings: dict[str, float]
    """The scorer's, passed as values so that networks which differ only in them can train together."""


def path_scores(logits: Any, boundary: Any, rate: float, settings: Mapping[str, Any]) -> tuple[Any, Any]:
    """For the decoder: what each phase earns at each step, and what a change of phase does."""
    return logits / rate, settings["boundary"] * boundary - settings["switch_cost"]


@dataclasses.dataclass(frozen=True)
class FrameF1:
    """Macro F1 of the decoded labels or, without `rules`, of the likeliest."""

    rate: float
    rules: Rules | None = None

    def counts(self, rows: Scored, settings: Mapping[str, Array]) -> Int[Array, "true predicted"]:
        classes, predicted = rows.logits.shape[-1], rows.logits.argmax(axis=-1)
        if self.rules:
            logits = rows.logits - rows.logits.max(axis=-1, keepdims=True)
            predicted = viterbi(*path_scores(logits, rows.boundary, self.rate, settings), rows.sequence, self.rules)
        cell = jnp.where(rows.labels < 0, -1, rows.labels * classes + predicted).ravel()
        return jax.nn.one_hot(cell, classes**2, dtype=jnp.int32).sum(axis=0).reshape(classes, classes)

    def score(self, counts: Int[np.ndarray, "true predicted"]) -> float:
        return macro_f1(counts)


@dataclasses.dataclass(frozen=True)
class Auroc:
    """Of a blend of the logits, rounded to 0.0005."""

    blend: tuple[float, ...]

    def counts(self, rows: Scored, settings: Mapping[str, Array]) -> Int[Array, "2 bins"]:
        logits = jnp.nan_to_num((rows.logits * np.array(self.blend, np.float32)[None, None]).sum(axis=-1))
        bins = jnp.clip(logits * _BINS_PER_LOGIT + _BINS // 2, 0, _BINS - 1).astype(jnp.int32)
        return jnp.zeros((2, _BINS), jnp.int32).at[rows.labels.clip(0), bins].add(rows.labels >= 0)

    def score(self, counts: Int[np.ndarray, "2 bins"]) -> float:
        labels, bins = np.nonzero(counts)
        area = auroc(labels > 0, bins, counts[labels, bins])
        return 0.5 if area is None else area
