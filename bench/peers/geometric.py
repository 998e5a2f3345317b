"""The twins in PyTorch Geometric, with its own layers, and all frames of a batch as one disjoint graph."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
import torch_geometric.nn as gnn
from torch import Tensor, nn
from torch_geometric.utils import softmax, to_dense_adj

from bench.peers.common import (
    Batch,
    Paper,
    Pooled,
    Tgan,
    Weights,
    affine,
    linear,
    loaded,
    mlp,
    norm,
    numbered,
    tensors,
    under,
)
from bench.workload import Workload


def edge_lists(workload: Workload) -> Batch:
    """The batch with `edge_index`, sorted by receiver, and its edges' features and distance-decayed weights."""
    batch = tensors(workload)
    pairs = batch.pop("pairs").flatten(0, 1)
    edges = batch.pop("edges").flatten(0, 1)[pairs]
    if pairs.dim() == 3:
        frame, receiver, sender = pairs.nonzero().T
    else:
        frame, side, receiver, sender = pairs.nonzero().T
        receiver, sender = receiver + 11 * side, sender + 11 * (1 - side)
    index, node = torch.stack([sender, receiver]) + 22 * frame, torch.arange(22 * len(pairs))
    decay_metres = workload.config.get("graph", {}).get("decay_metres", 10)  # the paper's network uses no weights
    weight = softmax(-edges[:, 2] * 20 / decay_metres, index[1])
    return batch | {
        "edge_index": index,
        "edge_attr": edges,
        "edge_weight": weight,
        "graph": node // 22,
        "side": node // 11,
    }


def _gine(weights: Weights) -> gnn.GINEConv:
    layer = gnn.GINEConv(mlp(weights, "mlp"), train_eps=True, edge_dim=1)
    inner = affine("nn__0__", under(weights, "mlp.first")) | affine("nn__2__", under(weights, "mlp.second"))
    return loaded(layer, eps=weights["epsilon"], lin__weight=weights["edge"], lin__bias=weights["edge_bias"], **inner)


def convolution(settings: dict[str, Any], weights: Weights, depth: int) -> nn.Module:
    """PyG's layer for one of our backbones, with our weights."""
    width, heads = settings["width"], settings["heads"]

    def maps(**names: str) -> Weights:
        return {
            key: value
            for theirs, ours in names.items()
            for key, value in affine(f"{theirs}__", under(weights, ours)).items()
        }

    attention = {"heads": heads, "edge_dim": 1, "add_self_loops": False}
    match settings["backbone"]:
        case "attention":
            layer = gnn.TransformerConv(width, width // heads, heads, edge_dim=3)
            return loaded(
                layer,
                lin_edge__weight=weights["edge"],
                **maps(lin_query="query", lin_key="key", lin_value="value", lin_skip="skip"),
            )
        case "gcn":
            return loaded(gnn.GCNConv(width, width), lin__weight=weights["linear.kernel"], bias=weights["linear.bias"])
        case "gcnii":
            return loaded(
                gnn.GCN2Conv(width, settings["alpha"], settings["theta"], depth), weight1=weights["linear.kernel"].T
            )
        case "sage":
            return loaded(gnn.SAGEConv(width, width, aggr="max"), **maps(lin_l="neighbours", lin_r="own"))
        case "gat":
            vectors = {
                "att_dst": weights["to"],
                "att_src": weights["of"],
                "att_edge": weights["by"],
                "bias": weights["bias"],
            }
            return loaded(
                gnn.GATConv(width, width // heads, **attention),
                lin_edge__weight=weights["edge"],
                **vectors,
                **maps(lin="linear"),
            )
        case "gatv2":
            vectors = {"att": weights["by"], "bias": weights["bias"], "lin_edge__weight": weights["edge"]}
            return loaded(gnn.GATv2Conv(width, width // heads, **attention), **vectors, **maps(lin_l="of", lin_r="to"))
        case "gine":
            return _gine(weights)
    layer = gnn.GPSConv(width, None, heads, norm=None)
    joined = {
        f"attn__in_proj_{theirs}": np.concatenate([weights[f"{part}.{ours}"] for part in ("query", "key", "value")])
        for theirs, ours in (("weight", "kernel"), ("bias", "bias"))
    }
    loaded(layer, **joined, **maps(attn__out_proj="out", mlp__0="mlp.first", mlp__3="mlp.second")).conv = _gine(
        under(weights, "local")
    )
    return layer


class Block(nn.Module):
    def __init__(self, settings: dict[str, Any], weights: Weights, depth: int) -> None:
        super().__init__()
        self.kind, self.skip = settings["backbone"], settings["plus"] or settings["backbone"] in ("gat", "gatv2")
        self.layer = convolution(settings, under(weights, "layer"), depth)
        self.mlp = mlp(weights, "mlp") if settings["plus"] else None
        self.norms = nn.ModuleList(
            norm(weights, f"norms.{n}") if numbered(weights, "norms")[n:] else nn.Identity() for n in range(2)
        )

    def forward(self, x: Tensor, initial: Tensor, batch: Batch) -> Tensor:
        index, weight = batch["edge_index"], batch["edge_weight"]
        match self.kind:
            case "attention":
                y = self.layer(x, index, batch["edge_attr"])
            case "gcn":
                y = self.layer(x, index, weight)
            case "gcnii":
                y = self.layer(x, initial, index, weight)
            case "sage":
                y = self.layer(x, index)
            case "gps":
                y = self.layer(x, index, batch["graph"], edge_attr=weight[:, None])
            case _:
                y = self.layer(x, index, weight[:, None])
        y = self.norms[0](y).relu()
        y = x + y if self.skip else y
        return y if self.mlp is None else self.norms[1](y + self.mlp(y))


class DenseBlock(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            loaded(
                gnn.DenseSAGEConv(*own["own.kernel"].shape[::-1]),
                lin_rel__weight=own["neighbours.kernel"],
                **affine("lin_root__", under(own, "own")),
            )
            for own in numbered(weights, "layers")
        )

    def forward(self, x: Tensor, adjacency: Tensor) -> Tensor:
        for index, layer in enumerate(self.layers):
            x = layer(x.relu() if index else x, adjacency)
        return x


class DiffPool(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.embed, self.assign = (
            nn.ModuleList(map(DenseBlock, numbered(weights, name))) for name in ("embed", "assign")
        )

    def forward(self, x: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        x = x.unflatten(0, (-1, 22))
        adjacency = to_dense_adj(batch["edge_index"], batch["graph"], batch["edge_weight"], 22, len(x)).mT
        levels, penalty = [], x.new_zeros(len(x))
        for embed, assign in zip(self.embed, self.assign):
            own, logits = embed(x, adjacency).relu(), assign(x, adjacency)
            share = logits.softmax(-1)
            levels.append((own, share))
            # `dense_diff_pool` takes one norm over the batch; each step has its own here, as in jaxphase.
            link = torch.linalg.matrix_norm(adjacency - share @ share.mT) / share.shape[1] ** 2
            penalty = penalty + link - (share * (share + 1e-15).log()).sum(-1).mean(-1)
            x, adjacency, _, _ = gnn.dense_diff_pool(own, adjacency, logits)
        x = self.embed[-1](x, adjacency).relu()
        for own, share in reversed(levels):
            x = own + share @ x / share.shape[1]
        return x.flatten(0, 1), penalty


class Backbone(nn.Module):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        settings, weights = workload.config["graph"], under(workload.weights, "backbone")
        self.embed, self.join = linear(weights, "embed"), settings["join_layers"]
        self.blocks = nn.ModuleList(
            Block(settings, own, depth) for depth, own in enumerate(numbered(weights, "blocks"), 1)
        )
        self.diffpool = DiffPool(under(weights, "custom")) if settings["backbone"] == "diffpool" else None

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        outputs = [self.embed(batch["nodes"].flatten(0, 2)).relu()]
        if self.diffpool is not None:
            return self.diffpool(outputs[0], batch)
        for block in self.blocks:
            outputs.append(block(outputs[-1], outputs[0], batch))
        return torch.cat(outputs[1:], dim=-1) if self.join else outputs[-1], outputs[0].new_zeros(1)


class TeamEncoder(nn.Module):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        self.backbone = Backbone(workload)
        self.hidden, self.score = linear(workload.weights, "pooling.hidden"), linear(workload.weights, "pooling.score")

    def forward(self, batch: Batch) -> Tensor:
        x, teams = self.backbone(batch)[0], len(batch["side"]) // 11
        shares = softmax(self.score(self.hidden(x).tanh()), batch["side"], num_nodes=teams)
        pooled = gnn.global_add_pool(
            (x.unflatten(1, (shares.shape[1], -1)) * shares[..., None]).flatten(1), batch["side"], teams
        )
        return pooled.unflatten(0, (*batch["weight"].shape, 2)).mT


class MeanMessage(gnn.MessagePassing):
    """The paper's layer as it is written: the MLP runs on every edge."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(aggr="mean")
        first = np.hstack([weights["to.kernel"], weights["of.kernel"], weights["edge"]])
        self.first, self.out = linear({"a.kernel": first, "a.bias": weights["to.bias"]}, "a"), linear(weights, "out")

    def forward(self, batch: Batch) -> Tensor:
        nodes = self.propagate(batch["edge_index"], x=batch["nodes"].flatten(0, 2), edge_attr=batch["edge_attr"])
        return nodes.unflatten(0, batch["mask"].shape)

    def message(self, x_i: Tensor, x_j: Tensor, edge_attr: Tensor) -> Tensor:
        return self.out(F.leaky_relu(self.first(torch.cat([x_i, x_j, edge_attr], dim=-1)), 0.01))


class Shot(nn.Module):
    """Graph mode with a mean readout, and a GRU or LSTM."""

    def __init__(self, workload: Workload) -> None:
        super().__init__()
        weights, temporal = workload.weights, workload.config["temporal"]
        self.backbone, self.settings = Backbone(workload), workload.config["loss"]
        self.context, self.fuse, self.head = linear(weights, "context"), linear(weights, "fuse"), mlp(weights, "head")
        gates = {
            f"{theirs}_{side}_l0": weights[f"cell.{part}.{ours}"]
            for theirs, ours in (("weight", "kernel"), ("bias", "bias"))
            for side, part in (("ih", "input"), ("hh", "state"))
        }
        neck = {"gru": nn.GRU, "lstm": nn.LSTM}[temporal["neck"]]
        self.neck = loaded(neck(temporal["width"], temporal["width"], batch_first=True), **gates)

    def scores(self, batch: Batch) -> tuple[Tensor, Tensor]:
        nodes, penalty = self.backbone(batch)
        players = gnn.global_mean_pool(nodes, batch["graph"], batch["weight"].numel()).unflatten(
            0, batch["weight"].shape
        )
        x = self.fuse(torch.cat([players, self.context(batch["context"]).relu()], dim=-1))
        return self.head(x + self.neck(x)[0]).float(), penalty

    def forward(self, batch: Batch) -> Tensor:
        return self.scores(batch)[0]

    def loss(self, batch: Batch) -> Tensor:
        logits, penalty = self.scores(batch)
        errors = F.binary_cross_entropy_with_logits(logits, batch["outcomes"], reduction="none").flatten(0, 1)
        steps = errors[:, 0] + self.settings["auxiliary"] * errors[:, 1:].sum(-1) + self.settings["penalty"] * penalty
        return steps @ batch["weight"].flatten() / batch["weight"].sum()


def twin(workload: Workload) -> tuple[Any, Batch]:
    if workload.config["model"] == "tgan":
        return Tgan(workload, TeamEncoder(workload)), edge_lists(workload)
    if workload.config["model"] == "tgan-paper":
        graph = under(workload.weights, "graph")
        return Paper(workload, Pooled(graph, MeanMessage(under(graph, "message")))), edge_lists(workload)
    return Shot(workload), edge_lists(workload)
