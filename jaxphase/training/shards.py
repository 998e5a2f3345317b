"""Putting graphs on the devices: all on each, a shard on each, or a block of shards after another."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int

from jaxphase.backend.devices import is_cpu, on_every_device, place, row_mesh
from jaxphase.backend.hardware import Hardware
from jaxphase.datasets.corpus import Corpus, Memory, union
from jaxphase.datasets.packing import Spans
from jaxphase.graphs.tensors import Features, Graphs
from jaxphase.runlength import offsets, ranges

DEVICE_SHARE, HOST_SHARE = 1 / 2, 1 / 3
"""Of their memory, for graphs."""
_BLOCKS_HELD = 3
"""The one in use, the next, and the one that is being read."""
_ROUNDED = (1 << 13, 1 << 21)
"""On a CPU, a table's steps are a power of two in this range, so that folds share a compiled program."""


class Room(NamedTuple):
    """The bytes that graphs may take."""

    device: float
    host: float

    @classmethod
    def on(cls, hardware: Hardware, gigabytes: float | None, share: float) -> "Room":
        """`share` of `gigabytes` on each device or, without them, of what the hardware can spare."""
        per_host = hardware.devices // hardware.hosts
        if gigabytes:
            return cls(share * gigabytes * 2**30, share * gigabytes * 2**30 * per_host)
        host = share * HOST_SHARE * hardware.host_bytes
        if hardware.platform == "cpu":  # the devices of a lone process share one copy
            return cls(host if hardware.hosts == 1 else host / per_host, host)
        return cls(share * DEVICE_SHARE * hardware.device_bytes, host)


class Table(NamedTuple):
    """Steps on a device. The last is padding, which `PADDING` finds as an index."""

    graphs: Graphs
    """Each step's values are flat, since a TPU pads an array's last two axes."""
    targets: dict[str, Float[Any, "steps members ..."]]

    def gather(self, step: Int[Any, "*places"], features: Features) -> Graphs:
        like = features.blank()
        return Graphs(*(flat[step].reshape(*step.shape, *own.shape) for flat, own in zip(self.graphs, like)))


class Deal(NamedTuple):
    """Where each sequence is in one epoch."""

    block: Int[np.ndarray, " sequences"]
    shard: Int[np.ndarray, " sequences"]
    first: Int[np.ndarray, " sequences"]
    """Its first step in its shard's table."""


def _parts(
    lengths: Int[np.ndarray, " sequences"], shares: Float[np.ndarray, " parts"]
) -> Int[np.ndarray, " sequences"]:
    """Consecutive sequences for each part, with steps in proportion to its share."""
    return np.searchsorted(np.cumsum(shares) / shares.sum() * lengths.sum(), offsets(lengths), side="right")


class Shards:
    """The sequences of several members' corpora, each held once. A host reads a run of consecutive matches."""

    def __init__(
        self,
        corpora: Sequence[Corpus],
        targets: Sequence[dict[str, np.ndarray]],
        rows: Int[np.ndarray, " devices"],
        room: Room,
        may_copy: bool,
    ) -> None:
        """A device's shard is in proportion to its `rows` of a batch. With `may_copy`, each has all, if that fits."""
        self.corpora, self.targets, self.mesh, self.memory = corpora, targets, row_mesh(), Memory()
        self.corpus, self.numbers = union(corpora)
        lengths, hosts = self.corpus.lengths, jax.process_count()
        step_bytes = sum(own.nbytes for own in self.corpus.features.blank())
        step_bytes += len(targets) * sum(own[:1].nbytes for own in targets[0].values())
        size = step_bytes * int(lengths.sum())

        self.is_copied = may_copy and size <= room.device and size / hosts <= room.host
        self.shares = np.ones(1) if self.is_copied else rows / rows.sum()
        self.by_host = self.shares.reshape(1 if self.is_copied else hosts, -1)
        load = max(size * self.shares.max() / room.device, size * self.by_host.sum(axis=1).max() / room.host)
        self.blocks = 1 if self.is_copied or load <= 1 else min(math.ceil(_BLOCKS_HELD * load), len(lengths))

        steps = math.ceil(lengths.sum() * self.shares.max() / self.blocks) + 2 * int(lengths.max()) + 1
        if is_cpu(self.mesh) and steps < _ROUNDED[1]:
            steps = max(_ROUNDED[0], 1 << steps.bit_length())
        self.steps = steps + -steps % self.mesh.size

    def deal(self, epoch: int) -> Deal:
        """Blocks are drawn afresh in each epoch. A single one stays as it is."""
        return self._dealt_once if self.blocks == 1 else self._dealt(epoch)

    @functools.cached_property
    def _dealt_once(self) -> Deal:
        return self._dealt(0)

    def _dealt(self, seed: int) -> Deal:
        lengths, rng, per_host = self.corpus.lengths, np.random.default_rng(seed), self.by_host.shape[1]
        host, (block, shard, first) = _parts(lengths, self.by_host.sum(axis=1)), np.zeros((3, len(lengths)), int)
        for number in np.unique(host).tolist():
            own = np.flatnonzero(host == number)
            own = own if self.is_copied else rng.permutation(own)
            part = _parts(lengths[own], np.tile(self.by_host[number], self.blocks))
            block[own], shard[own] = part // per_host, number * per_host + part % per_host
        order = np.lexsort((shard, block))
        part, before = (block * len(self.shares) + shard)[order], offsets(lengths[order])
        first[order] = before - before[np.searchsorted(part, part)]
        return Deal(block, shard, first)

    def locate(self, member: int, spans: Spans, deal: Deal) -> tuple[Spans, np.ndarray, np.ndarray]:
        """Spans of a member's corpus as spans of their tables, with the block and the shard of each."""
        corpus = self.corpora[member]
        own = np.searchsorted(corpus.starts, spans.start, side="right") - 1
        number = self.numbers[member][own]
        return spans.moved(deal.first[number] - corpus.starts[own]), deal.block[number], deal.shard[number]

    def table(self, deal: Deal, block: int) -> Table:
        """A block on the devices. One that never changes is put there once."""
        return self._resident if self.blocks == 1 else self._table(deal, block)

    @functools.cached_property
    def _resident(self) -> Table:
        return self._table(self._dealt_once, 0)

    def _table(self, deal: Deal, block: int) -> Table:
        """The shards' tables lie end to end, and each host fills its stretch of them."""
        lengths, size = self.corpus.lengths, self.steps * len(self.shares) // jax.process_count()
        first = deal.shard * self.steps + deal.first - size * jax.process_index()
        is_here = (deal.block == block) & (first < size) & (first + lengths > 0)
        graphs = self.corpus.table(np.flatnonzero(is_here), first[is_here], size, self.memory)
        ends = self.steps * np.arange(1, len(self.shares) + 1) - 1 - size * jax.process_index()
        for array in graphs:
            array[ends[(ends >= 0) & (ends < size)]] = 0

        members = len(self.targets)
        targets = {key: np.zeros((size, members, *own.shape[1:]), own.dtype) for key, own in self.targets[0].items()}
        for member, (corpus, numbers) in enumerate(zip(self.corpora, self.numbers)):
            own = np.flatnonzero(is_here[numbers])
            step = ranges(corpus.starts[own], corpus.stops[own])
            at = step + np.repeat(first[numbers[own]] - corpus.starts[own], corpus.lengths[own])
            inside = (at >= 0) & (at < size)
            for key, values in self.targets[member].items():
                targets[key][at[inside], member] = values[step[inside]]

        table = Table(Graphs(*(own.reshape(size, -1) for own in graphs)), targets)
        return on_every_device(table, self.mesh) if self.is_copied else place(table, self.mesh, split=True)
