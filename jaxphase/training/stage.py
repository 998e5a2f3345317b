"""What the training loop needs to know about one network."""

import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.packing import Piece
from jaxphase.training.config import TrainSettings
from jaxphase.training.devices import row_mesh
from jaxphase.training.network import Flat, Network


class Lessons(NamedTuple):
    """What one network is to learn."""

    corpus: Corpus
    targets: dict[str, np.ndarray]
    pieces: Callable[[np.random.Generator], list[Piece]]


@dataclasses.dataclass(frozen=True)
class Stage:
    name: str
    network: Network
    settings: TrainSettings
    loss: Callable
    targets: Callable[[Corpus], dict[str, np.ndarray]]
    """Arrays with a value for each step, among them its `weight`."""
    pieces: Callable[[Corpus, np.random.Generator], list[Piece]]
    """What one epoch trains on."""
    score: Callable[[Flat, Corpus], float]
    """On validation matches; higher is better."""

    @functools.cached_property
    def step(self) -> Callable:
        from jaxphase.training.step import make_step  # optax is slow to import, and prediction does without it

        return make_step(self.network, self.loss, self.settings, row_mesh())
