"""The tensors that every model reads."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Complex, Float, Int, Shaped

from jaxphase.tracking.match import SIDE

SLOTS = 2 * SIDE
POSITION_SCALE = 50.0
"""Metres per unit of the first two node features, which are x and y in every feature set."""
EDGE_SCALE = 20.0
EDGE_NAMES = ("offset_x", "offset_y", "distance")


class Graphs(NamedTuple):
    """One graph per step. Slots 0-10 are the team in possession, attacking towards +x; 11-21 are the opponents.

    Values are float16, scaled by fixed constants, and zero for absent players.
    """

    nodes: Float[Any, "*steps 22 node_features"]
    edges: Float[Any, "*steps 11 11 3"]
    """From each attacker to each opponent: `EDGE_NAMES`."""
    context: Float[Any, "*steps context_features"]
    mask: Bool[Any, "*steps 22"]
    role: Int[Any, "*steps 22"]

    def take(self, steps: int | slice | Int[np.ndarray, "*chosen"]) -> "Graphs":
        return Graphs(*(array[steps] for array in self))


class Features(NamedTuple):
    """What the columns of `Graphs` mean, and how many steps there are to the second."""

    name: str
    rate: float
    nodes: tuple[str, ...]
    context: tuple[str, ...]

    @classmethod
    def from_json(cls, values: Mapping) -> "Features":
        return cls(values["name"], values["rate"], tuple(values["nodes"]), tuple(values["context"]))

    def difference(self, other: "Features") -> str | None:
        """How `other` differs, if it does."""
        if self.rate != other.rate:
            return f"{self.rate:g} Hz against {other.rate:g} Hz"
        odd = set(self.nodes + self.context) ^ set(other.nodes + other.context)
        return None if self == other else f"only one of them has {', '.join(sorted(odd)[:5]) or 'this order'}"


class Sequences(NamedTuple):
    """A match's possessions or chains, end to end."""

    features: Features
    graphs: Graphs
    lengths: Int[np.ndarray, " sequences"]
    clock: Float[np.ndarray, " steps"]
    team: Int[np.ndarray, " steps"]


def mirror_signs(names: Iterable[str]) -> Float[np.ndarray, " features"]:
    """What mirroring the pitch in y multiplies each feature by. The ending of its name says so."""
    return np.array([-1 if f"_{name}".endswith(("_y", "_sin", "_angle")) else 1 for name in names], dtype=np.float32)


def assemble(
    name: str,
    rate: float,
    place: Complex[np.ndarray, "steps 22"],
    role: Int[np.ndarray, "steps 22"],
    nodes: Mapping[str, Shaped[np.ndarray, "#steps #22"]],
    context: Mapping[str, Shaped[np.ndarray, " steps"]],
) -> tuple[Features, Graphs]:
    """Named columns as tensors. `place` is x + iy in metres, NaN for absent players."""
    mask = ~np.isnan(place.real)
    nodes = {"x": place.real / POSITION_SCALE, "y": place.imag / POSITION_SCALE, **nodes}
    scaled = np.where(mask, place, 0) / np.float32(EDGE_SCALE)
    offset = (scaled[:, None, SIDE:] - scaled[:, :SIDE, None]) * (mask[:, None, SIDE:] & mask[:, :SIDE, None])

    def stack(columns: Iterable[np.ndarray]) -> np.ndarray:
        return np.stack(list(columns), axis=-1, dtype=np.float32).astype(np.float16)

    graphs = Graphs(
        nodes=stack(np.where(mask, column, 0) for column in nodes.values()),
        edges=stack((offset.real, offset.imag, np.abs(offset))),
        context=stack(context.values()),
        mask=mask,
        role=np.where(mask, role, 0).astype(np.int8),
    )
    return Features(name, float(rate), tuple(nodes), tuple(context)), graphs
