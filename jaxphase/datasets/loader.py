"""One epoch of training batches, through Grain."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt32

from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.packing import PADDING, Piece, fill
from jaxphase.graphs.tensors import Graphs

CAMERA_METRES = (15.0, 45.0)


class Batch(NamedTuple):
    """Packed rows, or one of them. Randomness is drawn for each row, so no result depends on the number of devices."""

    graphs: Graphs
    sequence: Int[Any, "*rows steps"]
    """Which of the row's sequences a step belongs to, or `PADDING`."""
    mirror: Bool[Any, "*rows"]
    radius: Float[Any, "*rows"]
    """Players further than this many metres from the ball are hidden."""
    seed: UInt32[Any, "*rows"]
    targets: dict[str, Any]
    """Per step, and zero on padding."""


def plain_batch(graphs: Graphs, sequence: Int[np.ndarray, "rows steps"], mirror: bool = False) -> Batch:
    """Rows without randomness or targets."""
    count = len(sequence)
    return Batch(
        graphs, sequence, np.full(count, mirror), np.full(count, np.inf, np.float32), np.zeros(count, np.uint32), {}
    )


@dataclasses.dataclass(frozen=True)
class Epoch:
    """Packed rows as a sequence of batches. Any batch can be made without those before it."""

    corpus: Corpus
    targets: dict[str, np.ndarray]
    rows: list[list[Piece]]
    length: int
    batch: int
    seed: tuple[int, ...]
    mirror: bool
    occlusion: float
    local: slice
    """This process's rows of each batch. Those beyond `batch` are padding."""

    def __len__(self) -> int:
        return math.ceil(len(self.rows) / self.batch)

    def __getitem__(self, index: int) -> Batch:
        chosen = self.rows[index * self.batch : (index + 1) * self.batch]
        graphs, sequence, step = fill(self.corpus, (chosen + [[]] * self.local.stop)[self.local], self.length)
        targets = {name: values[step] for name, values in self.targets.items()}
        for values in targets.values():
            values[step == PADDING] = 0
        flip, hide, radius, seed = np.random.default_rng([*self.seed, index]).random((self.local.stop, 4))[self.local].T
        radius = np.where(hide < self.occlusion, np.interp(radius, (0, 1), CAMERA_METRES), np.inf).astype(np.float32)
        return Batch(graphs, sequence, (flip < 0.5) & self.mirror, radius, (seed * 2**32).astype(np.uint32), targets)

    def batches(self, start: int = 0, prefetch: int = 0) -> Iterator[Batch]:
        """The batches from `start` on, made up to `prefetch` ahead in a thread."""
        import grain

        options = grain.ReadOptions(num_threads=min(prefetch, 2), prefetch_buffer_size=prefetch)
        return iter(grain.MapDataset.source(self)[start:].to_iter_dataset(options))
