"""Sequences of graphs with their labels, whether in memory or streamed from disk."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Self

import numpy as np
from jaxtyping import Int

from jaxphase.graphs.tensors import Features, Graphs, Sequences
from jaxphase.runlength import offsets, owners


@dataclasses.dataclass(frozen=True)
class Corpus:
    """Steps are numbered through all sequences. Only `read` touches the graphs."""

    features: Features
    lengths: Int[np.ndarray, " sequences"]
    read: Callable[[int], Graphs]
    labels: np.ndarray | None = None
    """For each step its phase, or for chains its `OUTCOMES`."""

    @classmethod
    def in_memory(cls, sequences: Sequences, labels: np.ndarray | None = None) -> Self:
        starts, lengths = offsets(sequences.lengths), sequences.lengths

        def read(index: int) -> Graphs:
            return sequences.graphs.take(slice(starts[index], starts[index] + lengths[index]))

        return cls(sequences.features, lengths, read, labels)

    @functools.cached_property
    def starts(self) -> Int[np.ndarray, " sequences"]:
        return offsets(self.lengths)

    @property
    def stops(self) -> Int[np.ndarray, " sequences"]:
        return self.starts + self.lengths

    @functools.cached_property
    def sequence(self) -> Int[np.ndarray, " steps"]:
        return owners(self.lengths).astype(np.int32)

    @property
    def targets(self) -> np.ndarray:
        assert self.labels is not None, "this corpus has no labels"
        return self.labels

    def with_features(self, features: Features) -> Self:
        """With just those columns, in that order."""
        if features == self.features:
            return self
        return dataclasses.replace(
            self, features=features, read=lambda index: features.pick(self.read(index), self.features)
        )

    def collect(self, columns: Callable[[Graphs], np.ndarray]) -> np.ndarray:
        """Something small from every step, reading one sequence at a time."""
        return np.concatenate([columns(self.read(index)) for index in range(len(self.lengths))])
