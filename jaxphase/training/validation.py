"""Validation on the devices. Each predicts, decodes and counts its own sequences, and all get the same sums."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxphase.backend.compiling import barrier, bucket
from jaxphase.backend.devices import ROWS, SPLIT, WHOLE, chunked, on_each_device, place, row_mesh
from jaxphase.datasets.batch import Augmentation, Batch
from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.packing import PADDING, Rows, Spans
from jaxphase.decoding.viterbi import row_length
from jaxphase.systems.network import Leaves, Network, Variables
from jaxphase.systems.scorers import Scored, Scorer
from jaxphase.systems.system import Objective
from jaxphase.training.plans import PAGE, Plan, rows_per_device, schedules
from jaxphase.training.shards import Room, Shards, Table
from jaxphase.training.step import over_members, stacked

Predictions = Float[Array, "steps members classes+1"]
"""The logits for each step of a table, and the boundary head's as the last."""


@functools.lru_cache(maxsize=16)
def make_predict(network: Network, mesh: Any) -> Callable:
    """A program that adds the first `count` batches of a page to the predictions."""

    def of_row(leaves: Leaves, row: Batch) -> Float[Array, "steps classes+1"]:
        outputs = network.apply(leaves, row)[0]
        boundary = jnp.zeros(len(outputs.logits)) if outputs.boundary is None else outputs.boundary
        return jnp.column_stack([outputs.logits, boundary])

    def predict(predictions: Predictions, variables: Variables, table: Table, page: Rows, count: Array) -> Predictions:
        def of_member(leaves: Leaves, rows: Rows) -> Float[Array, "rows steps classes+1"]:
            graphs, plain = table.gather(rows.step, network.features), Augmentation.none(len(rows.step))
            of_chunk, chunks = chunked(of_row, Batch(graphs, rows.sequence, *plain, {}))
            return jax.lax.map(lambda chunk: of_chunk(leaves, chunk), chunks).reshape(*rows.step.shape, -1)

        leaves = barrier(jax.vmap(network.leaves)(variables))

        def add(number: Array, so_far: Predictions) -> Predictions:
            rows = jax.tree.map(lambda own: own[:, number].swapaxes(0, 1), page)
            member = np.arange(len(rows.step))[:, None, None]
            return so_far.at[jnp.where(rows.kept, rows.step, PADDING), member].set(
                over_members(of_member)(leaves, rows)
            )

        return jax.lax.fori_loop(0, count, add, predictions)

    inputs = SPLIT, WHOLE, SPLIT, SPLIT, WHOLE
    return on_each_device(predict, mesh, inputs, SPLIT, network.matmul_precision, donate_argnums=0)


@functools.lru_cache(maxsize=16)
def make_count(scorer: Scorer, mesh: Any) -> Callable:
    """A program that gives the scorer's counts for each member, over all devices."""

    def of_member(predictions: Array, labels: Array, rows: Rows, settings: Mapping[str, Array]) -> Array:
        own, truth = predictions[rows.step], jnp.where(rows.kept, labels[rows.step].astype(jnp.int32), -1)
        return scorer.counts(Scored(own[..., :-1], own[..., -1], truth, rows.sequence), settings)

    def count(predictions: Predictions, labels: Int[Array, "steps members"], rows: Rows, settings: Any) -> Array:
        by_member = jax.tree.map(lambda own: own.swapaxes(0, 1), (predictions, labels, rows.take(0)))
        return jax.lax.psum(over_members(of_member)(*by_member, settings), ROWS)

    return on_each_device(count, mesh, (SPLIT, SPLIT, SPLIT, WHOLE), WHOLE)


class Validator:
    """For members that share a network and a scorer. Each has its own matches."""

    def __init__(self, objectives: list[Objective], corpora: list[Corpus], room: Room) -> None:
        self.objective, self.mesh, devices = objectives[0], row_mesh(), jax.device_count()
        train, own = self.objective.settings, [objective.validation for objective in objectives]
        labels = [{"label": each.labels(corpus).astype(np.int8)} for each, corpus in zip(own, corpora)]
        self.shards = shards = Shards(corpora, labels, np.ones(devices, int), room, may_copy=False)
        self.deal = shards.deal(0)
        settings = stacked([each.settings for each in own], np.float32)
        self.settings = place(settings, self.mesh, split=False)

        def plans(spans: list[Spans], batch: int, length: int) -> list[Plan]:
            by_member = [schedules(shards, self.deal, *member, batch, length) for member in enumerate(spans)]
            return [Plan(block, batch, length) for block in zip(*by_member)]

        batch = int(rows_per_device(train.batch)[0]) * devices
        self.windows = plans([each.spans(corpus) for each, corpus in zip(own, corpora)], batch, train.row)
        whole = [Spans.whole(corpus.starts, corpus.stops) for corpus in corpora]
        self.sequences = plans(whole, devices, row_length(shards.corpus.lengths.max()))
        self.rows = bucket(int(max(plan.batches.max() for plan in self.sequences)), 8)

    @functools.cached_property
    def _resident(self) -> list[tuple[Table, list[tuple[Rows, np.int32]], Rows]]:
        return list(self._blocks())

    def _blocks(self) -> Iterator[tuple[Table, list[tuple[Rows, np.int32]], Rows]]:
        """On the devices: each block's table, its pages with their numbers of batches, and its whole sequences."""
        for block, (windows, sequences) in enumerate(zip(self.windows, self.sequences)):
            batches = int(windows.batches.max())
            pages = [
                (place(windows.rows(first), self.mesh, split=True), np.int32(min(batches - first, PAGE)))
                for first in range(0, batches, PAGE)
            ]
            rows = place(sequences.rows(0, self.rows), self.mesh, split=True)
            yield self.shards.table(self.deal, block), pages, rows

    def scores(self, variables: Variables) -> list[float]:
        """Of each member's variables, which are stacked and on the devices."""
        network, scorer = self.objective.network, self.objective.validation.scorer
        shape = (self.shards.steps * jax.local_device_count(), len(variables.weights), network.classes + 1)
        total = np.int64(0)
        for table, pages, rows in self._resident if self.shards.blocks == 1 else self._blocks():
            predictions = place(np.zeros(shape, np.float32), self.mesh, split=True)
            for page, count in pages:
                predictions = make_predict(network, self.mesh)(predictions, variables, table, page, count)
            counts = make_count(scorer, self.mesh)(predictions, table.targets["label"], rows, self.settings)
            total = total + np.asarray(counts.addressable_data(0))
        return [scorer.score(own) for own in np.asarray(total)]
