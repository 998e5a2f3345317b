"""The parts of the PyTorch twins that have no graph in them. Channels are last, as is usual in PyTorch."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.workload import Workload

Batch = dict[str, Tensor]
Weights = dict[str, np.ndarray]


def under(weights: Weights, prefix: str) -> Weights:
    return {name.removeprefix(f"{prefix}."): value for name, value in weights.items() if name.startswith(f"{prefix}.")}


def numbered(weights: Weights, prefix: str) -> list[Weights]:
    own = under(weights, prefix)
    return [under(own, str(index)) for index in range(len({name.split(".")[0] for name in own}))]


def parameter(value: np.ndarray) -> nn.Parameter:
    return nn.Parameter(torch.tensor(value))


def loaded(module: Any, **values: np.ndarray) -> Any:
    """`module` with all its parameters set. Double underscores in a name stand for dots."""
    shapes = {name: tensor.shape for name, tensor in module.state_dict().items()}
    named = {name.replace("__", "."): value for name, value in values.items()}
    module.load_state_dict({name: torch.tensor(value).reshape(shapes[name]) for name, value in named.items()})
    return module


def affine(name: str, weights: Weights) -> Weights:
    """One of our linear maps as arguments of `loaded`."""
    return {f"{name}{'weight' if key == 'kernel' else key}": value for key, value in weights.items()}


def linear(weights: Weights, prefix: str) -> nn.Linear:
    own = under(weights, prefix)
    return loaded(nn.Linear(*own["kernel"].shape[::-1], bias="bias" in own), **affine("", own))


def mlp(weights: Weights, prefix: str) -> nn.Sequential:
    return nn.Sequential(linear(weights, f"{prefix}.first"), nn.ReLU(), linear(weights, f"{prefix}.second"))


def norm(weights: Weights, prefix: str) -> nn.LayerNorm:
    own = under(weights, prefix)
    return loaded(nn.LayerNorm(len(own["scale"])), weight=own["scale"], bias=own["bias"])


class Transformer(nn.Module):
    def __init__(self, weights: Weights, heads: int) -> None:
        super().__init__()
        self.heads, self.norm, self.mlp_norm = heads, norm(weights, "norm"), norm(weights, "mlp_norm")
        self.project, self.out, self.mlp = linear(weights, "project"), linear(weights, "out"), mlp(weights, "mlp")

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        query, key, value = self.project(self.norm(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(query, key, value, attn_mask=bias.to(query.dtype))
        x = x + self.out(attended.transpose(1, 2).flatten(2))
        return x + self.mlp(self.mlp_norm(x))


class Convolution(nn.Module):
    def __init__(self, weights: Weights, dilation: int) -> None:
        super().__init__()
        self.reach, self.norm, self.mlp = dilation, norm(weights, "norm"), mlp(weights, "mlp")

    def forward(self, x: Tensor) -> Tensor:
        padded = F.pad(self.norm(x), (0, 0, self.reach, self.reach))
        return x + self.mlp(torch.cat([padded[:, at * self.reach :][:, : x.shape[1]] for at in range(3)], dim=-1))


class Tgan(nn.Module):
    """`encoder` gives each team's pooled vector, `[rows, steps, width, 2]`."""

    def __init__(self, workload: Workload, encoder: nn.Module) -> None:
        super().__init__()
        weights = workload.weights
        heads = workload.config["temporal"]["heads"]
        steps = workload.batch["weight"].shape[1]
        self.encoder, self.settings, self.intentions = encoder, workload.config["loss"], max(workload.parent) + 1
        self.fuse, self.norm, self.head = mlp(weights, "fuse"), norm(weights, "norm"), linear(weights, "head")
        self.convolutions = nn.Sequential(
            *(Convolution(own, 2**n) for n, own in enumerate(numbered(weights, "convolutions")))
        )
        self.layers = nn.ModuleList(Transformer(own, heads) for own in numbered(weights, "layers"))
        seconds = (torch.arange(steps)[:, None] - torch.arange(steps)).abs() / workload.rate
        self.bias = nn.Buffer((-seconds / torch.logspace(0, 6, heads, base=2)[:, None, None])[None])
        self.parent = nn.Buffer(torch.tensor(workload.parent))

    def forward(self, batch: Batch) -> Tensor:
        x = self.convolutions(self.fuse(torch.cat([self.encoder(batch).flatten(2), batch["context"]], dim=-1)))
        for layer in self.layers:
            x = layer(x, self.bias)
        intention, phase, boundary = (
            self.head(self.norm(x)).float().split([self.intentions, len(self.parent), 1], dim=-1)
        )
        given = phase - torch.where(self.parent[:, None] == self.parent, phase[..., None, :], -1e9).logsumexp(-1)
        return torch.cat([intention.log_softmax(-1)[..., self.parent] + given, boundary], dim=-1)

    def loss(self, batch: Batch) -> Tensor:
        logits, change = self(batch), batch["change"]
        phases = logits[..., :-1]
        jumps = (phases[:, 1:] - phases[:, :-1].detach()).square().clamp(max=16).mean(-1) * (change[:, 1:] == 1)
        boundary = F.binary_cross_entropy_with_logits(
            logits[..., -1], (change == 2).float(), (change > 0).float(), reduction="sum"
        )
        picked = (batch["weight"] * phases.gather(-1, batch["label"][..., None])[..., 0]).sum()
        return (self.settings["smoothness"] * jumps.sum() + self.settings["boundary"] * boundary - picked) / batch[
            "weight"
        ].sum()


class Scorer(nn.Module):
    """The paper's pooling weights, from the result of `hidden` for each player, his role and his team."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.role, self.team = (parameter(weights[f"{name}.kernel"].T) for name in ("role", "team"))
        self.who, self.hidden, self.score = (
            linear(weights, name) for name in ("who", "pooling.hidden", "pooling.score")
        )

    def forward(self, hidden: Tensor, batch: Batch) -> Tensor:
        team = self.team.repeat_interleave(11, 0).expand(*hidden.shape[:3], -1)
        who = torch.cat([F.embedding(batch["role"], self.role), team], dim=-1)
        scores = self.score(torch.tanh(hidden + self.who(who))).masked_fill(~batch["mask"][..., None], -1e9)
        return scores.unflatten(2, (2, 11)).softmax(3).flatten(2, 3)


class Pooled(nn.Module):
    """`message` gives the players' embeddings, `[rows, steps, 22, width]`."""

    def __init__(self, weights: Weights, message: nn.Module) -> None:
        super().__init__()
        self.message, self.scorer = message, Scorer(weights)

    def forward(self, batch: Batch) -> Tensor:
        nodes = self.message(batch)
        return (self.scorer(self.scorer.hidden(nodes), batch) * nodes).sum(2)


class Paper(nn.Module):
    """The intention network. `graph` gives the pooled players, `[rows, steps, width]`."""

    def __init__(self, workload: Workload, graph: nn.Module) -> None:
        super().__init__()
        weights, steps = workload.weights, workload.batch["weight"].shape[1]
        self.graph, self.transformer = graph, Transformer(under(weights, "transformer"), 2)
        self.kind = parameter(weights["events.kind.kernel"].T)
        self.embed = mlp(weights, "events.embed")
        self.gate = mlp(weights, "events.gate")
        self.bias = parameter(weights["events.bias"])
        self.project, self.norm, self.head = linear(weights, "project"), norm(weights, "norm"), mlp(weights, "head")
        width = self.project.out_features
        angles = torch.arange(steps)[:, None] * torch.exp(-math.log(10_000) * torch.arange(0, width, 2) / width)
        self.positions = nn.Buffer(torch.cat([angles.sin(), angles.cos()], dim=-1))

    def forward(self, batch: Batch) -> Tensor:
        pooled, context = self.graph(batch), batch["context"]
        present = context[..., 26:27]
        event = self.embed(torch.cat([F.embedding(context[..., 17].long(), self.kind), context[..., 18:28]], dim=-1))
        x = self.project(torch.cat([context[..., :17], pooled, event * present], dim=-1)) + self.positions
        x = x * (1 + self.gate(event).sigmoid() * present)
        return self.head(self.norm(self.transformer(x, (present * self.bias).mT[:, :, None]))).float()

    def loss(self, batch: Batch) -> Tensor:
        log_p = self(batch).log_softmax(-1).gather(-1, batch["label"][..., None])[..., 0]
        return -(batch["weight"] * (1 - log_p.exp()) * log_p).sum() / batch["weight"].sum()


def tensors(workload: Workload) -> Batch:
    """The batch in PyTorch's usual types, with every edge feature precomputed."""
    kinds: dict[str, Callable[[Tensor], Tensor]] = {"f": Tensor.float, "i": Tensor.long, "b": Tensor.bool}
    batch = {name: kinds[array.dtype.kind](torch.tensor(array)) for name, array in workload.batch.items()}
    if workload.config["model"] == "tgan-paper":
        dx, dy = (2.5 * (batch["nodes"][..., None, :, :2] - batch["nodes"][..., None, :2])).unbind(-1)
        team = torch.arange(22) // 11
        batch["edges"] = torch.stack(
            [(team[:, None] == team).expand_as(dx), dx.hypot(dy), dy.atan2(dx) / math.pi], dim=-1
        )
        batch["pairs"] = batch["mask"][..., None] & batch["mask"][..., None, :] & ~torch.eye(22, dtype=torch.bool)
    else:
        batch["edges"] = torch.stack(
            [batch["edges"], batch["edges"].transpose(2, 3) * torch.tensor([-1, -1, 1])], dim=2
        )
        teams = batch["mask"].unflatten(2, (2, 11))
        batch["pairs"] = teams[..., None] & teams.flip(2)[..., None, :]
    return batch
