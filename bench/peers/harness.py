"""Timing a PyTorch twin. Its batch is made once and already lies on the device, as ours does."""

import contextlib
import dataclasses
import multiprocessing
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from bench.timing import STEPS, measure
from bench.workload import Workload

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
CHUNK_FRAMES = 256
REPEATS = STEPS if DEVICE == "cuda" else 1
"""On a GPU, waiting after each step would slow the peer."""


def _twin(workload: Workload, variant: str) -> tuple[Any, dict[str, torch.Tensor]]:
    if variant.startswith("pyg"):
        from bench.peers.geometric import twin

        model, batch = twin(workload)
    else:
        from bench.peers import dense

        model, batch = dense.twin(workload, lanes="lanes" in variant)
    return model.to(DEVICE), {name: tensor.to(DEVICE) for name, tensor in batch.items()}


def _rows(workload: Workload, start: int, count: int) -> Workload:
    return dataclasses.replace(
        workload, batch={name: array[start : start + count] for name, array in workload.batch.items()}
    )


def _step_mb(call: Callable[[], object]) -> float:
    """The most that PyTorch's allocator holds during a call, beyond what it held before."""
    if DEVICE == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        call()
        return (torch.cuda.max_memory_allocated() - before) / 2**20
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as profile:
        call()
    events = sorted(
        (e for e in profile.profiler.kineto_results.events() if e.name() == "[memory]"), key=lambda e: e.start_ns()
    )
    return float(torch.tensor([0] + [event.nbytes() for event in events]).cumsum(0).max()) / 2**20


def _calls(task: str, workload: Workload, variant: str, weight: float) -> tuple[Callable[[], None], list[float]]:
    """A call that takes `REPEATS` steps, and the list to which each call adds its share of the check.

    A `chunked` variant takes a few rows at a time, so that they stay in the cache. `weight` is the whole batch's.
    """
    torch.set_float32_matmul_precision("high")  # TF32 on GPUs, as is ours
    rows, steps = workload.batch["weight"].shape
    size = max(1, CHUNK_FRAMES // steps) if "chunked" in variant else rows
    models, batches = zip(*(_twin(_rows(workload, start, size), variant) for start in range(0, rows, size)))
    model, settings = models[0], workload.config["train"]
    shares = [float(batch["weight"].sum() / weight) for batch in batches]
    function = model.loss if task == "train" else model.eval()
    if "compiled" in variant:
        graphs = DEVICE == "cuda" and len(batches) == 1
        function = torch.compile(function, dynamic=False, mode="reduce-overhead" if graphs else None)
    optimiser = torch.optim.AdamW(model.parameters(), 1e-4, weight_decay=settings["weight_decay"], fused=True)
    precision = torch.autocast(DEVICE, torch.bfloat16, enabled=settings["precision"] == "bfloat16")
    checks: list[float] = []

    def train() -> torch.Tensor:
        optimiser.zero_grad()
        total = torch.zeros((), device=DEVICE)
        for batch, share in zip(batches, shares):
            with precision:
                loss = function(batch) * share
            loss.backward()
            total += loss.detach()
        torch.nn.utils.clip_grad_norm_(model.parameters(), settings["clip"], foreach=True)
        optimiser.step()
        return total

    def infer() -> torch.Tensor:
        with torch.no_grad(), precision:
            return torch.cat([function(batch) for batch in batches]).abs().mean()

    def call() -> None:
        results = [train() for _ in range(REPEATS)] if task == "train" else [infer()]
        checks.append(results[0].item())

    return call, checks


def _serve(pipe: Any, device: int, *arguments: Any) -> None:
    """Make a call whenever asked to, on one core or one GPU."""
    if DEVICE == "cuda":
        torch.cuda.set_device(device)
    else:
        torch.set_num_threads(1)
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[device]})
    call, checks = _calls(*arguments)
    while pipe.recv():
        call()
        pipe.send(checks[0])


def _in_processes(task: str, workload: Workload, variant: str, devices: int, frames: int) -> dict[str, Any]:
    """Each device has a process and its own rows. They exchange no gradients, which favours the peer."""
    context, rows, pipes = multiprocessing.get_context("spawn"), len(workload.batch["weight"]), []
    size = -(-rows // devices)
    parts = [_rows(workload, start, size) for start in range(0, rows, size)]
    for device, part in enumerate(parts):
        ours, theirs = context.Pipe()
        context.Process(target=_serve, args=(theirs, device, task, part, variant, workload.weight)).start()
        theirs.close()
        pipes.append(ours)
    checks: list[list[float]] = []

    def call() -> None:
        for pipe in pipes:
            pipe.send(True)
        checks.append([pipe.recv() for pipe in pipes])

    try:
        result = measure(call, frames)
    finally:
        for pipe in pipes:
            with contextlib.suppress(OSError):
                pipe.send(False)
    check = sum(checks[0]) if task == "train" else np.average(checks[0], weights=[part.frames for part in parts])
    return result | {"check": float(check), "peak_mb": None, "devices": [DEVICE, len(parts)]}


def run(task: str, workload: Workload, variant: str) -> dict[str, Any]:
    """`task` is `train` or `infer`."""
    frames = workload.frames * (REPEATS if task == "train" else 1)
    devices = torch.cuda.device_count() or torch.get_num_threads()
    if "processes" in variant:
        return _in_processes(task, workload, variant, devices, frames)
    call, checks = _calls(task, workload, variant, workload.weight)
    used = [DEVICE, 1 if DEVICE == "cuda" else devices]
    return measure(call, frames) | {"check": checks[0], "step_mb": _step_mb(call), "devices": used}


def matrix_flops(task: str, workload: Workload) -> float:
    """The FLOPs of a frame's matrix products, by PyTorch's counter, in the form with fewest."""
    model, batch = _twin(_rows(workload, 0, 1), "pyg" if workload.config["model"] == "shot" else "dense")
    with FlopCounterMode(display=False) as counter:
        loss = model.loss(batch)
        if task == "train":
            loss.backward()
    return counter.get_total_flops() / batch["weight"].numel()


def explain(workload: Workload, variant: str) -> dict[str, Any]:
    """PyG's `GNNExplainer`, 200 epochs. `batched` gives it all chains as one graph; otherwise it gets one at a time."""
    from torch_geometric.explain import Explainer, GNNExplainer

    class LastLogits(torch.nn.Module):
        def __init__(self, model: torch.nn.Module) -> None:
            super().__init__()
            self.model = model

        def forward(self, x: torch.Tensor, edge_index: torch.Tensor, batch: dict[str, torch.Tensor]) -> torch.Tensor:
            return self.model(batch | {"nodes": x.reshape(batch["nodes"].shape), "edge_index": edge_index})[:, -1, 0]

    model, whole = _twin(workload, "pyg")
    # One at a time is slow and even, so a few chains stand for all.
    batches = [whole] if "batched" in variant else [_twin(_rows(workload, row, 1), "pyg")[1] for row in range(3)]
    task = {"mode": "regression", "task_level": "graph", "return_type": "raw"}
    explainer = Explainer(
        LastLogits(model.requires_grad_(False)), GNNExplainer(epochs=200), "model", task, "attributes", "object"
    )

    def call() -> None:
        for batch in batches:
            explainer(batch["nodes"].flatten(0, 2), batch["edge_index"], batch=batch).edge_mask.cpu()

    with torch.backends.cudnn.flags(enabled=False):  # cuDNN's GRU has no gradient in evaluation mode
        result = measure(call, sum(len(batch["weight"]) for batch in batches), runs=2)
    return result | {"check": model(whole).abs().mean().item()}
