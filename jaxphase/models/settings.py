"""What can be chosen about a network's shape."""

from typing import Literal, Self

import pydantic
from pydantic import Field

from jaxphase.settings import Settings

BackboneName = Literal["attention", "gcn", "sage", "gat", "gatv2", "gcnii", "gine", "gps", "diffpool", "none"]


class _MultiHead(Settings):
    width: int
    heads: int

    @pydantic.model_validator(mode="after")
    def _divisible(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"a width of {self.width} does not divide into {self.heads} heads")
        return self


class GraphSettings(_MultiHead):
    backbone: BackboneName = "attention"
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
    alpha: float = Field(default=0.5, ge=0, le=1)
    theta: float = Field(default=1.0, gt=0)


class TemporalSettings(_MultiHead):
    width: int = Field(default=64, ge=2, le=4096)
    layers: int = Field(default=2, ge=0, le=32)
    heads: int = Field(default=4, ge=1, le=64)
    convolutions: int = Field(default=3, ge=0, le=8)
    """Blocks before the Transformer, with dilations 1, 2, 4, ..."""
    dropout: float = Field(default=0.1, ge=0, lt=1)
    neck: Literal["transformer", "gru", "lstm", "gconv_gru", "gconv_lstm", "none"] = "gru"
    """Shot models only, as is `readout`."""
    readout: Literal["sum", "mean", "max"] = "mean"


class PaperSettings(Settings):
    """Switching off `graph` or `transformer` gives the paper's two network baselines."""

    events: bool = True
    graph: bool = True
    transformer: bool = True
    width: int = Field(default=128, ge=4, le=2048, multiple_of=4)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    epoch_share: float = Field(default=1.0, gt=0, le=100)
    """Scales the published numbers of epochs."""
