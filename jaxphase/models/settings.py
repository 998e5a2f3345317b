"""What can be chosen about the graph layers and the temporal layers."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import pydantic
from pydantic import Field

from jaxphase.registry import LAYERS
from jaxphase.settings import Settings, with_arguments_of

GIVEN_TO_LAYERS = ("width", "heads", "layers", "depth", "edge_features", "rng", "rngs")
"""The arguments that a graph layer gets if it names them. Any others are its own settings."""


class MultiHead(Settings):
    width: int
    heads: int

    @pydantic.model_validator(mode="after")
    def _divisible(self) -> Self:
        if self.width % self.heads and "heads" not in self.unread():
            raise ValueError(f"a width of {self.width} does not divide into {self.heads} heads")
        return self


class GraphSettings(MultiHead):
    backbone: str = "attention"
    """The name of a registered layer."""
    layers: int = Field(default=2, ge=1, le=32)
    width: int = Field(default=32, ge=2, le=2048)
    heads: int = Field(default=2, ge=1, le=64)
    norm: Literal["none", "layer", "graph"] = "none"
    plus: bool = False
    """Wrap each layer as GNN+ does: normalisation, dropout, a skip connection and a feed-forward block."""
    join_layers: bool = False
    """Hand every layer's nodes to the readout, not only the last."""
    dropout: float = Field(default=0.0, ge=0, lt=1)
    edge_dropout: float = Field(default=0.0, ge=0, lt=1)
    edges: Literal["bipartite", "all", "nearest"] = "bipartite"
    neighbours: int = Field(default=5, ge=1, le=21)
    form: Literal["dense", "edge_list"] = "dense"
    decay_metres: float = Field(default=10.0, gt=0)

    @classmethod
    def schema_for(cls, values: Mapping[str, Any]) -> type[Settings]:
        layer = LAYERS[str(values.get("backbone", cls.model_fields["backbone"].default))]
        return with_arguments_of(layer.code, cls, GIVEN_TO_LAYERS)

    @property
    def layer(self) -> Any:
        return LAYERS[self.backbone].code

    def unread(self) -> set[str]:
        by_edges = {"form"} if self.edges == "nearest" else {"neighbours"}
        return {*getattr(self.layer, "ignores", ()), *by_edges, *["join_layers"] * (self.layers == 1)}


class TemporalSettings(MultiHead):
    width: int = Field(default=64, ge=2, le=4096)
    layers: int = Field(default=2, ge=0, le=32)
    """Transformer layers."""
    heads: int = Field(default=4, ge=1, le=64)
    dropout: float = Field(default=0.1, ge=0, lt=1)

    def unread(self) -> set[str]:
        return set() if self.layers else {"heads"}
