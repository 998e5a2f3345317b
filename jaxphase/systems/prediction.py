"""Running a network over every step of a corpus."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from jaxphase.backend.devices import is_cpu, one_ahead, over_rows, place, row_mesh
from jaxphase.datasets.batch import Batch, plain_batch
from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.packing import Rows, Spans, pack
from jaxphase.models.contract import Outputs
from jaxphase.systems.network import Leaves, Network, Variables

CPU_STEPS, ACCELERATOR_STEPS = 512, 8192
"""Steps for each device in one dispatch."""
_PORTION_STEPS = 1 << 15
"""So many are read and packed at a time, or a few dispatches' worth if that is more."""


@functools.lru_cache(maxsize=32)
def inference(network: Network, mesh: Any, embed: bool = False) -> Callable[[Variables, Batch], Outputs]:
    """The compiled forward pass over a batch, split over the mesh."""

    def forward(leaves: Leaves, row: Batch) -> Outputs:
        outputs = network.apply(leaves, row)[0]._replace(penalty=None)
        return outputs if embed else outputs._replace(steps=None, players=None)

    return over_rows(forward, network.leaves, mesh, network.matmul_precision)


def _batches(corpus: Corpus, spans: Spans, length: int, size: int) -> Iterator[tuple[Rows, Batch]]:
    """The spans in batches of `size` rows. There is at least one."""
    spans, portion = spans.take(np.argsort(spans.start)), max(_PORTION_STEPS, 4 * size * length)
    cuts = np.flatnonzero(np.diff(np.cumsum(spans.sizes) // portion)) + 1
    for chosen in np.split(np.arange(len(spans.start)), cuts):
        rows = pack(spans.take(chosen), length, multiple=size)
        graphs = corpus.take(rows.step)
        for own in (slice(first, first + size) for first in range(0, len(rows.step), size)):
            yield rows.take(own), plain_batch(graphs.take(own), rows.sequence[own])


def predict_steps(
    network: Network, members: list[Variables], corpus: Corpus, spans: Spans, length: int, mirror: bool, embed: bool
) -> Outputs:
    """Outputs for every step that a span keeps, averaged over members and mirror images. Zero for other steps."""
    mesh = row_mesh(local=True)
    program, members = inference(network, mesh, embed), place(members, mesh, split=False)
    size = mesh.size * max(1, (CPU_STEPS if is_cpu(mesh) else ACCELERATOR_STEPS) // length)
    images = [place(np.full(size, mirrored), mesh, split=True) for mirrored in ((False, True) if mirror else (False,))]

    def dispatched() -> Iterator[tuple[Rows, list[Outputs]]]:
        for rows, batch in _batches(corpus, spans, length, size):
            batch = place(batch, mesh, split=True)
            yield rows, [program(member, batch._replace(mirror=image)) for member in members for image in images]

    whole = None
    for rows, versions in one_ahead(dispatched()):
        means = jax.tree.map(lambda *own: np.mean([np.asarray(version) for version in own], axis=0), *versions)
        whole = whole or jax.tree.map(lambda mean: np.zeros((len(corpus.sequence), *mean.shape[2:]), np.float32), means)
        for into, mean in zip(jax.tree.leaves(whole), jax.tree.leaves(means)):
            into[rows.step[rows.kept]] = mean[rows.kept]
    assert whole
    return whole
