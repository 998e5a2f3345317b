"""The batches of epoch after epoch, ready on the devices before they are needed."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxphase.backend.devices import place, row_mesh
from jaxphase.datasets.batch import Augmentation
from jaxphase.training.plans import PAGE, Page, Plan, rows_per_device, schedules
from jaxphase.training.shards import Deal, Room, Shards, Table
from jaxphase.training.trainer import Trainer


class Epoch(NamedTuple):
    number: int
    deal: Deal
    plans: list[Plan]
    """One for each block."""
    batches: Int[np.ndarray, "blocks members"]
    steps: list[int]
    """Each member's, without padding."""


class Ready(NamedTuple):
    """A page of one block's batches, on the devices."""

    epoch: Epoch
    block: int
    first: int
    table: Table
    page: Page
    ends_epoch: bool


class Feed:
    """Every batch follows from a member's seed and its place in the run, so training resumes exactly, at any step."""

    def __init__(self, trainers: list[Trainer], room: Room) -> None:
        self.trainers, self.settings = trainers, trainers[0].objective.settings
        targets = [trainer.objective.targets(trainer.train) for trainer in trainers]
        rows = rows_per_device(self.settings.batch)
        self.shards = Shards([trainer.train for trainer in trainers], targets, rows, room, may_copy=True)

    def _epoch(self, number: int) -> Epoch:
        deal, batch, length = self.shards.deal(number), self.settings.batch, self.settings.row
        planned, drawn, steps = [], [], []
        for index, trainer in enumerate(self.trainers):
            own = trainer.objective.settings
            rng = np.random.default_rng((own.seed, trainer.member, number))
            spans = trainer.objective.spans(trainer.train, rng)
            planned.append(schedules(self.shards, deal, index, spans, batch, length, rng))
            choices = own.mirror, getattr(own, "occlusion", 0.0)
            drawn.append([Augmentation.draw(rng, (block.batches, batch), *choices) for block in planned[-1]])
            steps.append(int(spans.sizes.sum()))
        plans = [Plan(own, batch, length, more) for own, more in zip(zip(*planned), zip(*drawn))]
        return Epoch(number, deal, plans, np.array([plan.batches for plan in plans]), steps)

    def _blocks(self) -> Iterator[tuple[Epoch, int, Table]]:
        """From where the member that is furthest behind has got to. Grain reads the next while one is in use."""
        count, epoch = self.shards.blocks, functools.lru_cache(1)(self._epoch)
        waiting = {index: own.progress for index, own in enumerate(self.trainers) if not own.progress.done}

        def block(index: int) -> tuple[Epoch, int, Table]:
            own = epoch(index // count)
            return own, index % count, self.shards.table(own.deal, index % count)

        first = min(progress.epoch for progress in waiting.values())
        ends = epoch(first).batches.cumsum(axis=0)[:-1]
        done = min(int((ends[:, index] <= own.batch).sum()) for index, own in waiting.items() if own.epoch == first)
        indices = range(first * count + done, count * max(own.objective.settings.epochs for own in self.trainers))
        if count == 1:
            return map(block, indices)

        import grain

        options = grain.ReadOptions(num_threads=1, prefetch_buffer_size=1)
        return iter(grain.MapDataset.range(indices.start, indices.stop).map(block).to_iter_dataset(options))

    def pages(self) -> Iterator[Ready]:
        for epoch, block, table in self._blocks():
            firsts = range(0, max(int(epoch.batches[block].max()), 1), PAGE)
            for first in firsts:
                page = place(epoch.plans[block].page(first), row_mesh(), split=True)
                yield Ready(epoch, block, first, table, page, (block + 1, first) == (len(epoch.plans), firsts[-1]))
