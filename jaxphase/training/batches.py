"""Batches from a data set, for a training loop of your own."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int

from jaxphase.datasets.batch import Augmentation
from jaxphase.datasets.packing import pack, random_cuts
from jaxphase.datasets.store import Dataset
from jaxphase.models.contract import RowGraphs
from jaxphase.runs.run import Run
from jaxphase.taxonomy import UNLABELLED


class LabelledBatch(NamedTuple):
    """Each field has a leading axis of rows: call a model as `jax.vmap(model)(batch.graphs, batch.sequence)`."""

    graphs: RowGraphs
    sequence: Int[np.ndarray, "rows steps"]
    """Which of its row's sequences a step belongs to, or -1 for padding."""
    labels: Any
    """Each step's phase or, for chains, its `OUTCOMES`, of which the first is the shot. -1 where there is none."""


def batches(
    data: str | Path | Dataset,
    matches: Sequence[str] | None = None,
    *,
    features: str = "tgan",
    model: str | Path | Run | None = None,
    rows: int = 4,
    steps: int = 128,
    mirror: bool = False,
    seed: int = 0,
) -> Iterator[LabelledBatch]:
    """One shuffled epoch, in batches of one shape. Every step comes once, and the last batch is padded.

    Args:
        matches: By default all that have labels, except the test matches of the data set's recipe.
        features: A feature set.
        model: A trained model, to get exactly its columns in place of `features`.
        mirror: Mirror half of the rows.
        seed: Give another for each epoch.
    """
    data, run = Dataset.open(data), Run.open(model) if model else None
    features = run.feature_set if run else features
    corpus = data.corpus(features, list(matches or data.distinct(features, besides=data.manifest["split"]["test"])))
    corpus = run.reading(corpus, data.folder)[1] if run else corpus
    rng = np.random.default_rng(seed)
    packed = pack(random_cuts(corpus.starts, corpus.stops, steps, rng), steps, rows, rng)
    mirrored = Augmentation.draw(rng, (len(packed.step),), mirror, 0.0).mirror
    for own in (slice(first, first + rows) for first in range(0, len(mirrored), rows)):
        step, sequence, kept = packed.take(own)
        labels = corpus.targets[step]
        labels[~kept] = UNLABELLED
        yield LabelledBatch(RowGraphs(corpus.take(step), mirrored[own], corpus.features), sequence, labels)
