"""The cases. A side is a function, named so that it can run in a process of its own, with its arguments."""

from typing import Any, NamedTuple

from bench.formats import FORMATS

COMPILED = "compiled, not run"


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
    """Each variant in one process, and in one process for each core or GPU."""
    both = [variant + more for variant in variants for more in ("", " processes")]
    return [Side("peers.harness.run", {"task": task, "variant": variant}, variant) for variant in both]


def _model(task: str, config: str, rows: int, steps: int, *overrides: str, default: bool = True) -> Case:
    peers = {"pyg": _torch(task, "pyg eager", "pyg compiled")}
    if not config.startswith("soccerai"):
        peers["torch"] = _torch(
            task, "dense compiled", "dense compiled lanes", "dense compiled chunked", "dense compiled lanes chunked"
        )
    workload = {"name": config, "rows": rows, "steps": steps, "overrides": overrides}
    return Case("frames/s", Side(f"ours.{task}", {}), peers, workload, default)


def _plain(function: str, peer: str, default: bool = True, **arguments: Any) -> Case:
    ours, theirs = (Side(f"pipeline.{function}", {"side": side} | arguments) for side in ("ours", peer))
    return Case("frames/s", ours, {peer: [theirs]}, default=default)


def _alone(unit: str, function: str, default: bool = True, **arguments: Any) -> Case:
    return Case(unit, Side(function, arguments), {}, default=default)


def _annotate(side: str) -> Case:
    return Case(
        "matches/s",
        Side("pipeline.annotate", {"side": side}),
        {"kloppy load": [Side("pipeline.annotate", {"side": "kloppy"})]},
    )


def _library(function: str, unit: str, peer: str, **arguments: Any) -> Case:
    ours, theirs = (Side(f"libraries.{function}", {"side": side} | arguments) for side in ("ours", peer))
    return Case(unit, ours, {peer: [theirs]}, default=False)


BACKBONES = ("gcn", "sage", "gat", "gatv2", "gcnii", "gine", "gps", "gcn-plus", "gine-plus", "diffpool")
_SYSTEMS = ("tgan", "tgan-jraph", "tgan-paper", "shot")
_WIDE = ("graph.width=128", "graph.heads=4", "temporal.width=256")
CASES = {
    "train-tgan": _model("train", "tgan", 8, 128),
    "train-paper": _model("train", "tgan-paper", 4, 200),
    "train-tgan-jraph": Case(
        "frames/s",
        Side("ours.train_config", {"name": "tgan-jraph"}),
        {"tgan": [Side("ours.train_config", {"name": "tgan"})]},
    ),
    "infer-tgan": _model("infer", "tgan", 8, 128),
    "infer-paper": _model("infer", "tgan-paper", 4, 200),
    "loop": _alone("frames/CPU-s", "loop.feeding", gigabytes=None),
    "loop-streaming": _alone("frames/CPU-s", "loop.feeding", gigabytes=0.6),
    "epoch": _alone("frames/s", "loop.epoch", matches=5),
    "h100-tgan": _alone(COMPILED, "h100.traffic", name="tgan", rows=64, steps=128),
    "h100-paper": _alone(COMPILED, "h100.traffic", name="tgan-paper", rows=32, steps=200),
    "epoch-season": _alone("frames/s", "loop.epoch", default=False, matches=70),
    **{
        f"h100-compiles-{name}-{devices}": _alone(COMPILED, "h100.compiles", False, name=name, devices=devices)
        for names, counts in ((_SYSTEMS, (1, 8)), ([f"soccerai-{own}" for own in (*BACKBONES, "node-mode")], (8,)))
        for name in names
        for devices in counts
    },
    "graphs": Case("graphs/s", Side("pipeline.graphs", {}), {}),
    "iotd": _plain("iotd", "numpy", frames=500_000, mean_run=60),
    "decode": _plain("decode", "numpy", sequences=1400),
    "annotate": _annotate("first"),
    "annotate-new": _annotate("new"),
    "live": _alone("steps/s", "pipeline.live", minutes=20),
    "similar": _alone("searches/s", "pipeline.similar", matches=380, from_disk=False),
    "similar-from-disk": _alone("searches/s", "pipeline.similar", matches=380, from_disk=True),
    "annotate-again": _annotate("again"),
    **{
        f"read-{format}{name}": _alone("frames/s", "reading.read", not name, format=format, **more)
        for format in FORMATS
        for name, more in (("", {}), ("-gz", {"compression": ".gz"}), ("-tenth", {"minutes": 9}))
    },
    "read-pff-bz2": _alone("frames/s", "reading.read", False, format="pff", minutes=9, compression=".bz2"),
    "read-table": _alone("frames/s", "reading.long_table", False, minutes=90),
    "read-table-tenfold": _alone("frames/s", "reading.long_table", False, minutes=900),
    "compare-files": Case("commands/s", Side("pipeline.compare_files", {"matches": 1}), {}, default=False),
    "compare-seasons": Case("commands/s", Side("pipeline.compare_files", {"matches": 300}), {}, default=False),
    "train-tgan-small": _model("train", "tgan", 2, 64, default=False),
    "train-tgan-large": _model("train", "tgan", 64, 128, default=False),
    "train-tgan-long": _model("train", "tgan", 2, 512, default=False),
    "train-tgan-wide": _model("train", "tgan", 8, 128, *_WIDE, default=False),
    "iotd-flickering": _plain("iotd", "numpy", default=False, frames=500_000, mean_run=3),
    "decode-match": _plain("decode", "numpy", default=False, sequences=200),
    **{f"train-{name}": _model("train", f"soccerai-{name}", 8, 64, default=False) for name in BACKBONES},
    "own-transformer": _library("transformer", "frames/s", "flax"),
    "own-dropout": _library("dropout", "frames/s", "jax.random"),
    "own-vector": _library("optimiser", "steps/s", "tree"),
    "own-frame-f1": _library("frame_f1", "frames/s", "scikit-learn"),
    "own-records": _library("records", "frames/s", "tfds"),
    "own-bootstrap": _library("bootstrap", "resamples/s", "scikit-learn"),
    "explain": Case(
        "chains/s",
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
