"""The cases. A side is a function, named so that it can run in a process of its own, with its arguments."""

from typing import Any, NamedTuple


class Side(NamedTuple):
    function: str
    arguments: dict[str, Any]
    setting: str = ""


class Case(NamedTuple):
    unit: str
    ours: Side
    peers: dict[str, list[Side]]
    """Each peer's settings. Its best counts."""
    workload: dict[str, Any] | None = None
    """Arguments of `make_workload`."""
    default: bool = True


def _torch(task: str, *variants: str) -> list[Side]:
    return [Side("peers.harness.run", {"task": task, "variant": variant}, variant) for variant in variants]


def _model(task: str, config: str, rows: int, steps: int, *overrides: str, default: bool = True) -> Case:
    peers = {"pyg": _torch(task, "pyg eager", "pyg compiled")}
    if not config.startswith("soccerai"):
        peers["torch"] = _torch(
            task, "dense compiled", "dense compiled lanes", "dense compiled chunked", "dense compiled lanes chunked"
        )
    workload = {"name": config, "rows": rows, "steps": steps, "overrides": overrides}
    return Case("frames", Side(f"ours.{task}", {}), peers, workload, default)


def _plain(function: str, peer: str, default: bool = True, **arguments: Any) -> Case:
    ours, theirs = (Side(f"pipeline.{function}", {"side": side} | arguments) for side in ("ours", peer))
    return Case("frames", ours, {peer: [theirs]}, default=default)


def _annotate(side: str) -> Case:
    return Case(
        "matches",
        Side("pipeline.annotate", {"side": side}),
        {"kloppy load": [Side("pipeline.annotate", {"side": "kloppy"})]},
    )


def _library(function: str, unit: str, peer: str, **arguments: Any) -> Case:
    ours, theirs = (Side(f"libraries.{function}", {"side": side} | arguments) for side in ("ours", peer))
    return Case(unit, ours, {peer: [theirs]}, default=False)


BACKBONES = ("gcn", "sage", "gat", "gatv2", "gcnii", "gine", "gps", "gcn-plus", "gine-plus", "diffpool")
_WIDE = ("graph.width=128", "graph.heads=4", "temporal.width=256")
CASES = {
    "train-tgan": _model("train", "tgan", 8, 128),
    "train-paper": _model("train", "tgan-paper", 4, 200),
    "train-tgan-jraph": Case(
        "frames",
        Side("ours.train_config", {"name": "tgan-jraph"}),
        {"tgan": [Side("ours.train_config", {"name": "tgan"})]},
    ),
    "infer-tgan": _model("infer", "tgan", 8, 128),
    "infer-paper": _model("infer", "tgan-paper", 4, 200),
    "epoch": Case(
        "frames",
        Side("pipeline.epoch", {"matches": 5}),
        {"bare step": [Side("ours.train", {})]},
        {"name": "tgan", "rows": 4, "steps": 128},
    ),
    "graphs": Case("graphs", Side("pipeline.graphs", {}), {}),
    "iotd": _plain("iotd", "numpy", frames=500_000, mean_run=60),
    "decode": _plain("decode", "numpy", sequences=1400),
    "annotate": _annotate("first"),
    "annotate-again": _annotate("again"),
    "compare-files": Case("commands", Side("pipeline.compare_files", {"matches": 1}), {}, default=False),
    "compare-seasons": Case("commands", Side("pipeline.compare_files", {"matches": 300}), {}, default=False),
    "train-tgan-small": _model("train", "tgan", 2, 64, default=False),
    "train-tgan-large": _model("train", "tgan", 64, 128, default=False),
    "train-tgan-long": _model("train", "tgan", 2, 512, default=False),
    "train-tgan-wide": _model("train", "tgan", 8, 128, *_WIDE, default=False),
    "iotd-flickering": _plain("iotd", "numpy", default=False, frames=500_000, mean_run=3),
    "decode-match": _plain("decode", "numpy", default=False, sequences=200),
    **{f"train-{name}": _model("train", f"soccerai-{name}", 8, 64, default=False) for name in BACKBONES},
    "own-transformer": _library("transformer", "frames", "flax"),
    "own-dropout": _library("dropout", "frames", "jax.random"),
    "own-vector": _library("optimiser", "steps", "tree"),
    "own-frame-f1": _library("frame_f1", "frames", "scikit-learn"),
    "own-bootstrap": _library("bootstrap", "resamples", "scikit-learn"),
    "explain": Case(
        "chains",
        Side("ours.explain", {}),
        {
            "pyg": [
                Side("peers.harness.explain", {"variant": variant}, variant) for variant in ("one at a time", "batched")
            ]
        },
        {"name": "soccerai-gine", "rows": 100, "steps": 5, "overrides": ("graph.layers=2", "graph.width=32")},
        default=False,
    ),
}
