"""Running a network over every step of a corpus."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jaxtyping import Int

from jaxphase.backend.devices import is_cpu, over_rows, place, row_mesh
from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.loader import Batch, plain_batch
from jaxphase.datasets.packing import Piece, fill, pack
from jaxphase.models.contract import Outputs
from jaxphase.systems.network import Leaves, Network, Variables

CPU_STEPS, ACCELERATOR_STEPS = 512, 8192
"""Steps for each device in one dispatch."""


@functools.lru_cache(maxsize=32)
def inference(network: Network, mesh: Any, embed: bool = False) -> Callable[[Variables, Batch], Outputs]:
    """The compiled forward pass over a batch, split over the mesh."""

    def forward(leaves: Leaves, row: Batch) -> Outputs:
        outputs = network.apply(leaves, row)[0]._replace(penalty=None)
        return outputs if embed else outputs._replace(steps=None, players=None)

    return over_rows(forward, network.leaves, mesh)


def _kept_steps(rows: list[list[Piece]], length: int) -> tuple[Int[np.ndarray, " kept"], Int[np.ndarray, " kept"]]:
    """The steps that count: where each lies in the rows laid end to end, and in the corpus."""
    here: list[int] = []
    there: list[int] = []
    for number, pieces in enumerate(rows):
        at = number * length
        for start, stop, keep in pieces:
            here += range(at + keep.start - start, at + keep.stop - start)
            there += keep
            at += stop - start
    return np.array(here, dtype=int), np.array(there, dtype=int)


def _one_ahead(results: Iterator[Any]) -> Iterator[Any]:
    """Each result only once the next has been dispatched, so that the devices work while the host does."""
    waiting = next(results)
    for following in results:
        yield waiting
        waiting = following
    yield waiting


def predict_steps(
    network: Network,
    members: list[Variables],
    corpus: Corpus,
    pieces: list[Piece],
    length: int,
    mirror: bool,
    embed: bool,
) -> Outputs:
    """Outputs for every step that a piece keeps, averaged over members and mirror images. Zero for other steps."""
    mesh = row_mesh(local=True)
    program, members = inference(network, mesh, embed), place(members, mesh, split=False)
    size = mesh.size * max(1, (CPU_STEPS if is_cpu(mesh) else ACCELERATOR_STEPS) // length)
    images = [place(np.full(size, mirrored), mesh, split=True) for mirrored in ((False, True) if mirror else (False,))]

    def dispatch(rows: list[list[Piece]]) -> list[Outputs]:
        graphs, sequence, _ = fill(corpus, rows + [[]] * (size - len(rows)), length)
        batch = place(plain_batch(graphs, sequence), mesh, split=True)
        return [program(member, batch._replace(mirror=image)) for member in members for image in images]

    def averaged(*versions: Any) -> np.ndarray:
        mean = np.mean([np.asarray(version) for version in versions], axis=0)
        return mean.reshape(size * length, *mean.shape[2:])

    packed = pack(pieces, length)
    batches = [packed[start : start + size] for start in range(0, len(packed), size)] or [[]]
    whole = None
    for rows, versions in zip(batches, _one_ahead(map(dispatch, batches))):
        means = jax.tree.map(averaged, *versions)
        whole = whole or jax.tree.map(lambda mean: np.zeros((len(corpus.sequence), *mean.shape[1:]), np.float32), means)
        here, there = _kept_steps(rows, length)
        for into, mean in zip(jax.tree.leaves(whole), jax.tree.leaves(means)):
            into[there] = mean[here]
    assert whole
    return whole
