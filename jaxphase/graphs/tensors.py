"""The tensors that every model reads."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Complex, Float, Int, Shaped

from jaxphase.registry import FEATURES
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
    outcomes: tuple[str, ...] = ()
    """What is known of how each step of a chain turned out."""

    @classmethod
    def from_json(cls, values: Mapping) -> "Features":
        columns = (tuple(values.get(key, ())) for key in ("nodes", "context", "outcomes"))
        return cls(values["name"], values["rate"], *columns)

    @property
    def causal(self) -> bool:
        """Whether they are for live use. A model of them must let no step see a later one."""
        return bool((part := FEATURES.find(self.name)) and part.causal)

    def blank(self) -> Graphs:
        """One step of padding. It shows the shapes and types of every step."""
        return Graphs(
            nodes=np.zeros((SLOTS, len(self.nodes)), np.float16),
            edges=np.zeros((SIDE, SIDE, len(EDGE_NAMES)), np.float16),
            context=np.zeros(len(self.context), np.float16),
            mask=np.zeros(SLOTS, bool),
            role=np.zeros(SLOTS, np.int8),
        )

    def lacking_in(self, other: "Features") -> str | None:
        """Why graphs with the `other` features cannot serve a model of these, if they cannot."""
        if self.rate != other.rate:
            return f"{self.rate:g} Hz against {other.rate:g} Hz"
        missing = [name for name in self.nodes if name not in other.nodes]
        missing += [name for name in self.context if name not in other.context]
        return f"only the model has {', '.join(missing[:5])}" if missing else None

    def pick(self, graphs: Graphs, source: "Features") -> Graphs:
        """These features, by name, from graphs that have those of `source`."""
        nodes = [source.nodes.index(name) for name in self.nodes]
        context = [source.context.index(name) for name in self.context]
        return graphs._replace(nodes=graphs.nodes[..., nodes], context=graphs.context[..., context])


@dataclasses.dataclass(frozen=True)
class Columns:
    """What a feature set gives for a scene's steps: named arrays, of about unit size.

    If mirroring the pitch changes a column's sign, its name ends in `_y`, `_sin` or `_angle`.
    """

    nodes: Mapping[str, Shaped[np.ndarray, "#steps #22"]] = dataclasses.field(default_factory=dict)
    """Each player's x and y are added. Values of absent players are ignored."""
    context: Mapping[str, Shaped[np.ndarray, " steps"]] = dataclasses.field(default_factory=dict)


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
    columns: Columns,
) -> tuple[Features, Graphs]:
    """Named columns as tensors. `place` is x + iy in metres, NaN for absent players."""
    mask = ~np.isnan(place.real)
    nodes = {"x": place.real / POSITION_SCALE, "y": place.imag / POSITION_SCALE, **columns.nodes}
    context = columns.context or {"constant": np.zeros(len(place))}
    scaled = np.where(mask, place, 0) / np.float32(EDGE_SCALE)
    offset = (scaled[:, None, SIDE:] - scaled[:, :SIDE, None]) * (mask[:, None, SIDE:] & mask[:, :SIDE, None])

    def stack(columns: Iterable[np.ndarray]) -> np.ndarray:
        return np.stack(list(columns), axis=-1, dtype=np.float32).astype(np.float16)

    graphs = Graphs(
        nodes=stack(np.where(mask, column, 0) for column in nodes.values()),
        edges=stack((offset.real, offset.imag, np.abs(offset))),
        context=stack(
            own if np.shape(own) == place.shape[:1] else np.broadcast_to(own, len(place)) for own in context.values()
        ),
        mask=mask,
        role=np.where(mask, role, 0).astype(np.int8),
    )
    return Features(name, float(rate), tuple(nodes), tuple(context)), graphs
