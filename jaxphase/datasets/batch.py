"""What a network is given: packed rows of graphs, and how each is augmented."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt32

from jaxphase.graphs.tensors import Graphs

CAMERA_METRES = (15.0, 45.0)
BALL_ALONE = 0.1
"""The share of occluded rows that lose all their players."""


class Batch(NamedTuple):
    """Packed rows, or one of them."""

    graphs: Graphs
    sequence: Int[Any, "*rows steps"]
    """Which of the row's sequences a step belongs to, or `PADDING`."""
    mirror: Bool[Any, "*rows"]
    radius: Float[Any, "*rows"]
    """Players further than this many metres from the ball are hidden."""
    seed: UInt32[Any, "*rows"]
    targets: dict[str, Any]
    """Per step, and zero on padding."""


class Augmentation(NamedTuple):
    """As in `Batch`. It is drawn for each row, so no result depends on the number of devices."""

    mirror: Bool[Any, "*rows"]
    radius: Float[Any, "*rows"]
    seed: UInt32[Any, "*rows"]

    @classmethod
    def none(cls, *shape: int) -> "Augmentation":
        return cls(np.zeros(shape, bool), np.full(shape, np.inf, np.float32), np.zeros(shape, np.uint32))

    @classmethod
    def draw(cls, rng: np.random.Generator, shape: tuple[int, ...], mirror: bool, occlusion: float) -> "Augmentation":
        flip, hide, radius, seed = rng.random((4, *shape))
        radius = np.where(radius < BALL_ALONE, -1, np.interp(radius, (BALL_ALONE, 1), CAMERA_METRES))
        radius = np.where(hide < occlusion, radius, np.inf)
        return cls((flip < 0.5) & mirror, radius.astype(np.float32), (seed * 2**32).astype(np.uint32))


def plain_batch(graphs: Graphs, sequence: Int[np.ndarray, "rows steps"]) -> Batch:
    """Rows without randomness or targets."""
    return Batch(graphs, sequence, *Augmentation.none(len(sequence)), {})
