"""The best plain PyTorch that we can write: dense, with all of jaxphase's algebra, for `torch.compile` to fuse.

Which layout is faster depends on the machine and the model, so both are tried. `lanes` puts frames last, as jaxphase
does; otherwise channels are last.
"""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.peers.common import Batch, Paper, Scorer, Tgan, Weights, linear, numbered, parameter, tensors, under
from bench.workload import Workload


def _mapped(layer: nn.Linear, x: Tensor) -> Tensor:
    """A linear layer over the first axis."""
    y = (
        layer.weight @ x.flatten(1)
        if layer.bias is None
        else torch.addmm(layer.bias[:, None], layer.weight, x.flatten(1))
    )
    return y.unflatten(1, x.shape[1:])


class Attention(nn.Module):
    def __init__(self, weights: Weights, heads: int) -> None:
        super().__init__()
        self.heads, self.edge = heads, parameter(weights["edge"].reshape(heads, -1, 3))
        self.query, self.key, self.value, self.skip = (
            linear(weights, name) for name in ("query", "key", "value", "skip")
        )

    def lanes(self, x: Tensor, edges: Tensor, pairs: Tensor) -> Tensor:
        """`x` is `[width, 2, 11, frames]`, `edges` `[3, 2, 11, 11, frames]`."""
        query, key, value = (
            _mapped(layer, x).unflatten(0, (self.heads, -1)) for layer in (self.query, self.key, self.value)
        )
        query_edge = (self.edge.mT @ query.flatten(2)).unflatten(2, x.shape[1:])
        logits = (query[..., None, :] * key.flip(2)[:, :, :, None]).sum(1) + (query_edge[..., None, :] * edges).sum(1)
        shares = (torch.where(pairs, logits / math.sqrt(query.shape[1]), -1e9).softmax(3) * pairs)[:, None]
        received = (shares * value.flip(2)[:, :, :, None]).sum(4).flatten(2) + self.edge @ (shares * edges).sum(
            4
        ).flatten(2)
        return _mapped(self.skip, x) + received.reshape(x.shape)

    def forward(self, x: Tensor, edges: Tensor, pairs: Tensor) -> Tensor:
        """`x` is `[frames, 2, 11, width]`, `edges` `[frames, 2, 11, 11, 3]`."""
        query, key, value = (
            layer(x).unflatten(-1, (self.heads, -1)).transpose(2, 3) for layer in (self.query, self.key, self.value)
        )
        query_edge = torch.einsum("fshid,hde->fshie", query, self.edge)
        logits = query @ key.flip(1).mT + (query_edge[..., None, :] * edges[:, :, None]).sum(-1)
        shares = (
            torch.where(pairs[:, :, None], logits / math.sqrt(query.shape[-1]), -1e9).softmax(-1) * pairs[:, :, None]
        )
        mean_edge = torch.einsum("fshie,hde->fshid", (shares[..., None] * edges[:, :, None]).sum(-2), self.edge)
        return self.skip(x) + (shares @ value.flip(1) + mean_edge).transpose(2, 3).flatten(3)


class TeamEncoder(nn.Module):
    def __init__(self, workload: Workload, lanes: bool) -> None:
        super().__init__()
        weights, self.lanes = workload.weights, lanes
        self.embed, self.hidden, self.score = (
            linear(weights, name) for name in ("backbone.embed", "pooling.hidden", "pooling.score")
        )
        heads = workload.config["graph"]["heads"]
        self.layers = nn.ModuleList(
            Attention(under(own, "layer"), heads) for own in numbered(weights, "backbone.blocks")
        )

    def forward(self, batch: Batch) -> Tensor:
        edges, pairs, present = batch["edges"], batch["pairs"], batch["present"]
        if self.lanes:
            x = _mapped(self.embed, batch["nodes"]).relu()
            for layer in self.layers:
                x = layer.lanes(x, edges, pairs).relu()
            shares = torch.where(present, _mapped(self.score, _mapped(self.hidden, x).tanh()), -1e9).softmax(2)
            pooled = (x.unflatten(0, (len(shares), -1)) * shares[:, None]).sum(3).flatten(0, 1).permute(2, 0, 1)
        else:
            x = self.embed(batch["nodes"]).relu()
            for layer in self.layers:
                x = layer(x, edges, pairs).relu()
            shares = torch.where(present[..., None], self.score(self.hidden(x).tanh()), -1e9).softmax(2)
            pooled = (x.unflatten(-1, (shares.shape[-1], -1)) * shares[..., None]).sum(2).flatten(2).mT
        return pooled.unflatten(0, batch["weight"].shape)


class PaperGraph(nn.Module):
    """The layer's last map is folded into the scorer and applied after pooling, and teammates into the senders."""

    def __init__(self, weights: Weights, lanes: bool) -> None:
        super().__init__()
        self.lanes, self.edge, self.scorer = lanes, parameter(weights["message.edge"].T.copy()), Scorer(weights)
        self.receive, self.send, self.out = (linear(weights, f"message.{name}") for name in ("to", "of", "out"))
        self.teammate = nn.Buffer(torch.eye(2).repeat_interleave(11, 1))

    def forward(self, batch: Batch) -> Tensor:
        nodes, edges, pairs = batch["nodes"], batch["edges"], batch["pairs"]
        by_team = self.teammate[..., None] * self.edge[0]
        if self.lanes:
            senders = _mapped(self.send, nodes)[:, None] + by_team.permute(2, 0, 1)[..., None]
            hidden = _mapped(self.receive, nodes).unflatten(1, (2, 11))[:, :, :, None] + senders[:, :, None]
            hidden = hidden + sum(
                w.view(-1, 1, 1, 1, 1) * e.unflatten(0, (2, 11)) for w, e in zip(self.edge[1:], edges[1:])
            )
            total = (F.leaky_relu(hidden, 0.01) * pairs.unflatten(0, (2, 11))).sum(3).flatten(1, 2)
            mean = (total / pairs.sum(1).clamp(min=1)).permute(2, 1, 0)
        else:
            hidden = (
                self.receive(nodes).unflatten(1, (2, 11))[:, :, :, None]
                + (self.send(nodes)[:, None] + by_team)[:, :, None]
            )
            hidden = hidden + sum(w * edges[..., e, None].unflatten(1, (2, 11)) for e, w in enumerate(self.edge[1:], 1))
            total = (F.leaky_relu(hidden, 0.01) * pairs.unflatten(1, (2, 11))[..., None]).sum(3).flatten(1, 2)
            mean = total / pairs.sum(2, keepdim=True).clamp(min=1)
        mean, scorer = mean.unflatten(0, batch["weight"].shape), self.scorer.hidden
        shares = self.scorer(F.linear(mean, scorer.weight @ self.out.weight, scorer(self.out.bias)), batch)
        return F.linear((shares * mean).sum(2), self.out.weight, 2 * self.out.bias)


def twin(workload: Workload, lanes: bool) -> tuple[Any, Batch]:
    """The model, and its batch already in the layout that it wants."""
    batch, is_paper = tensors(workload), workload.config["model"] == "tgan-paper"
    graphs = {name: batch[name].flatten(0, 1) for name in ("nodes", "edges", "pairs")}
    graphs["present"] = batch["mask"].flatten(0, 1).unflatten(1, (2, 11))
    if not is_paper:
        graphs["nodes"] = graphs["nodes"].unflatten(1, (2, 11))
    if lanes:
        graphs = {
            name: (x.transpose(0, -1) if x.is_floating_point() else x.movedim(0, -1)) for name, x in graphs.items()
        }
    batch |= {name: x.contiguous() for name, x in graphs.items()}
    if is_paper:
        return Paper(workload, PaperGraph(under(workload.weights, "graph"), lanes)), batch
    return Tgan(workload, TeamEncoder(workload, lanes)), batch
