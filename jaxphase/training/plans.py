"""Which steps of the tables go into which rows of which batches. This is all that the host sends during an epoch."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Int

from jaxphase.datasets.batch import Augmentation
from jaxphase.datasets.packing import Rows, Spans, best_fit, lay_out
from jaxphase.runlength import find_runs, offsets
from jaxphase.training.shards import Deal, Shards

PAGE = 64
"""The batches whose indices are sent together. A dispatch works through up to a page."""


def rows_per_device(batch: int) -> Int[np.ndarray, " devices"]:
    """Every device computes as many as the first. Those beyond its own are padding."""
    most = -(-batch // jax.device_count())
    return np.clip(batch - most * np.arange(jax.device_count()), 0, most)


class Page(NamedTuple):
    """The indices of `PAGE` training batches, as in `Rows`."""

    step: Int[Any, "rows batches members length"]
    sequence: Int[Any, "rows batches members length"]
    augmentation: Augmentation


class Schedule(NamedTuple):
    """One member's spans in one block, in the order of their batches."""

    spans: Spans
    batch: Int[np.ndarray, " spans"]
    row: Int[np.ndarray, " spans"]
    """Within its batch."""
    batches: int


def schedules(
    shards: Shards,
    deal: Deal,
    member: int,
    spans: Spans,
    batch: int,
    length: int,
    rng: np.random.Generator | None = None,
) -> list[Schedule]:
    """One for each block. Its rows are dealt to its batches in turn, so that none is much smaller than another."""
    spans, block, shard = shards.locate(member, spans, deal)
    slots = np.array([batch]) if shards.is_copied else rows_per_device(batch)
    order = np.lexsort((shard, block))
    row, batches = np.zeros(len(order), int), np.zeros(shards.blocks, int)
    sizes = spans.sizes
    for first, last in zip(*find_runs(block[order], shard[order])):
        own = order[first:last]
        row[own], count = best_fit(sizes[own], length, rng)
        batches[block[own[0]]] = max(batches[block[own[0]]], -(-count // slots[shard[own[0]]]))
    slot, number = np.divmod(row, batches[block])
    order = np.argsort(offsets(batches)[block] + number)
    parts = np.split(order, np.cumsum(np.bincount(block, minlength=shards.blocks))[:-1])
    slot += offsets(slots)[shard]
    return [Schedule(spans.take(own), number[own], slot[own], int(count)) for own, count in zip(parts, batches)]


@dataclasses.dataclass(frozen=True)
class Plan:
    """The batches of one block, for members that go through them together."""

    schedules: Sequence[Schedule]
    batch: int
    length: int
    augmentations: Sequence[Augmentation] = ()
    """For each member, `[batches, batch]`."""

    @property
    def batches(self) -> Int[np.ndarray, " members"]:
        return np.array([own.batches for own in self.schedules])

    @property
    def _local(self) -> range:
        """This host's rows of a batch."""
        count = int(rows_per_device(self.batch)[0]) * jax.local_device_count()
        return range(count * jax.process_index(), count * (jax.process_index() + 1))

    def rows(self, first: int, count: int = PAGE) -> Rows:
        """This host's part of `count` batches from `first` on, as `[rows, batches, members, length]`."""
        local, members, spans, places = self._local, len(self.schedules), [], []
        for member, own in enumerate(self.schedules):
            chosen = np.arange(*np.searchsorted(own.batch, (first, first + count)))
            chosen = chosen[(own.row[chosen] >= local.start) & (own.row[chosen] < local.stop)]
            spans.append(own.spans.take(chosen))
            places.append(((own.row[chosen] - local.start) * count + own.batch[chosen] - first) * members + member)
        rows = lay_out(Spans.joined(spans), np.concatenate(places), len(local) * count * members, self.length)
        return Rows(*(own.reshape(len(local), count, members, self.length) for own in rows))

    def page(self, first: int) -> Page:
        local, (step, sequence, _) = self._local, self.rows(first)
        augmentation = Augmentation.none(len(local), PAGE, len(self.schedules))
        for member, drawn in enumerate(self.augmentations):
            for into, values in zip(augmentation, drawn):
                own = values[first : first + PAGE, local.start : local.stop].T
                into[: own.shape[0], : own.shape[1], member] = own
        return Page(step, sequence, augmentation)
