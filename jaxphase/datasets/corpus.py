"""Sequences of graphs with their labels, whether in memory or on disk."""

import abc
import collections
import dataclasses
import functools
import math
import weakref
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from jaxtyping import Int

from jaxphase.datasets.packing import PADDING
from jaxphase.graphs.tensors import Features, Graphs, Sequences
from jaxphase.runlength import offsets, owners

_ALIGNMENT = 64


class Memory:
    """Arrays that JAX's CPU devices use in place, instead of each making a copy.

    An array's memory serves again once nothing refers to it, since fresh memory takes longer to get than to fill.
    """

    def __init__(self) -> None:
        self.spare: dict[int, list[np.ndarray]] = collections.defaultdict(list)

    def array(self, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        """Its values are arbitrary."""
        spare = self.spare[size := math.prod(shape) * dtype.itemsize]
        memory = spare.pop() if spare else np.zeros(size + _ALIGNMENT, np.uint8)
        flat = np.frombuffer(memory.data, dtype, math.prod(shape), -memory.ctypes.data % _ALIGNMENT)
        weakref.finalize(flat, spare.append, memory)
        return flat.reshape(shape)


class Stored(abc.ABC):
    """A source of sequences that has their bytes, which are quicker to copy than arrays are to make."""

    features: Features

    @abc.abstractmethod
    def fields(self, id: int) -> list[memoryview]:
        """The bytes of each field of `Graphs`."""

    def __call__(self, id: int) -> Graphs:
        parts = zip(self.fields(id), self.features.blank())
        return Graphs(*(np.frombuffer(data, like.dtype).reshape(-1, *like.shape) for data, like in parts))


def _bytes(array: np.ndarray) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


@dataclasses.dataclass(frozen=True)
class _Picked:
    source: Callable[[int], Graphs]
    stored: Features
    wanted: Features

    def __call__(self, id: int) -> Graphs:
        return self.wanted.pick(self.source(id), self.stored)


@dataclasses.dataclass(frozen=True)
class Corpus:
    """Steps are numbered through all sequences. Only `source` touches the graphs."""

    features: Features
    lengths: Int[np.ndarray, " sequences"]
    source: Callable[[int], Graphs]
    labels: np.ndarray | None = None
    """For each step its phase, or for chains its `OUTCOMES`."""
    ids: Int[np.ndarray, " sequences"] | None = None
    """What `source` calls each sequence, if not by its number here."""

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

    def read(self, index: int) -> Graphs:
        return self.source(index if self.ids is None else int(self.ids[index]))

    def with_features(self, features: Features) -> Self:
        """With just those columns, in that order."""
        if features == self.features:
            return self
        return dataclasses.replace(self, features=features, source=_Picked(self.source, self.features, features))

    def collect(self, columns: Callable[[Graphs], np.ndarray]) -> np.ndarray:
        """Something small from every step, reading one sequence at a time."""
        return np.concatenate([columns(self.read(index)) for index in range(len(self.lengths))])

    def table(
        self, sequences: Int[np.ndarray, " chosen"], firsts: Int[np.ndarray, " chosen"], steps: int, memory: Memory
    ) -> Graphs:
        """So many steps, in which each of the sequences lies from its first step on, as far as it fits."""
        blank, source, ids = self.features.blank(), self.source, sequences if self.ids is None else self.ids[sequences]
        table = Graphs(*(memory.array((steps, *own.shape), own.dtype) for own in blank))
        columns = [(_bytes(into), like.nbytes) for into, like in zip(table, blank)]

        def converted(id: int) -> list[memoryview]:
            return [_bytes(own.astype(like.dtype, copy=False)) for own, like in zip(source(id), blank)]

        read = source.fields if isinstance(source, Stored) else converted
        starts, stops = np.maximum(firsts, 0), np.minimum(firsts + self.lengths[sequences], steps)
        for id, first, start, stop in zip(ids.tolist(), firsts.tolist(), starts.tolist(), stops.tolist()):
            for (into, size), own in zip(columns, read(id)):
                into[start * size : stop * size] = own[(start - first) * size : (stop - first) * size]
        return table

    def take(self, step: Int[np.ndarray, "*places"]) -> Graphs:
        """The graphs of any steps, and zeros for `PADDING`. Each sequence is read once."""
        steps, places = step[step != PADDING], np.full(step.shape, PADDING)
        chosen = np.unique(self.sequence[steps])
        moved = np.zeros(len(self.lengths), int)
        moved[chosen] = offsets(self.lengths[chosen]) - self.starts[chosen]
        table = self.table(chosen, offsets(self.lengths[chosen]), self.lengths[chosen].sum() + 1, Memory())
        for own in table:
            own[PADDING] = 0
        places[step != PADDING] = steps + moved[self.sequence[steps]]
        return table.take(places)


def union(corpora: Sequence[Corpus]) -> tuple[Corpus, list[Int[np.ndarray, " sequences"]]]:
    """One corpus in which sequences that several have come once, and where each corpus's sequences are in it."""
    if len(corpora) == 1:
        return corpora[0], [np.arange(len(corpora[0].lengths))]
    sources = list(dict.fromkeys(corpus.source for corpus in corpora))

    def any_source(id: int) -> Graphs:
        return sources[id % len(sources)](id // len(sources))

    keys = [
        (np.arange(len(corpus.lengths)) if corpus.ids is None else corpus.ids) * len(sources)
        + sources.index(corpus.source)
        for corpus in corpora
    ]
    ids, first, numbers = np.unique(np.concatenate(keys), return_index=True, return_inverse=True)
    lengths = np.concatenate([corpus.lengths for corpus in corpora])[first]
    whole = Corpus(corpora[0].features, lengths, any_source if len(sources) > 1 else sources[0], ids=ids)
    return whole, np.split(numbers, np.cumsum([len(own) for own in keys])[:-1])
