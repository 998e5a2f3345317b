"""Programs compiled for H100s on a machine that has none. Nothing here runs them."""

import importlib.util
import math
import re
from typing import Any

import jax
import numpy as np
from jax.experimental import topologies

from bench.ours import make_workload, step_arguments, unpack
from jaxphase.backend.devices import ROWS, SPLIT, WHOLE
from jaxphase.datasets.packing import Rows
from jaxphase.systems.prediction import inference
from jaxphase.training.step import make_steps
from jaxphase.training.validation import make_count, make_predict

CARD = """
platform_name: "CUDA" device_description_str: "NVIDIA H100 80GB HBM3"
runtime_version { major: 12 minor: 9 } dnn_version_info { major: 9 minor: 7 }
gpu_device_info {
  cuda_compute_capability { major: 9 } core_count: 132 fpus_per_core: 128 clock_rate_ghz: 1.98
  threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  registers_per_block_limit: 65536 registers_per_core_limit: 65536
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 232448 shared_memory_per_core: 233472
  l2_cache_size: 52428800 device_memory_size: 84929347584 memory_bandwidth: 3352320000000
}
"""
# Autotuning needs the card, and without it some products find no Triton tiling.
OPTIONS = {"xla_gpu_autotune_level": 0, "xla_gpu_enable_triton_gemm": False}
_NO_KERNEL = ("parameter", "constant", "bitcast", "tuple", "get-tuple-element", "while", "partition-id", "replica-id")
_INSTRUCTION = re.compile(r"^\s+(?:ROOT )?(%\S+) = (.*?) ([a-z][\w-]*)\(([^)]*)\)(.*)$", re.MULTILINE)


def _mesh(devices: int) -> jax.sharding.Mesh:
    for name in ("jax_cuda12_plugin", "nvidia", "nvidia.cuda_nvcc"):
        if (spec := importlib.util.find_spec(name)) is None:
            raise ModuleNotFoundError(name=name)
    assert spec and spec.submodule_search_locations
    OPTIONS["xla_gpu_cuda_data_dir"] = next(iter(spec.submodule_search_locations))  # type: ignore[assignment]
    jax.config.update("jax_platforms", "cpu")
    cards = topologies.get_topology_desc("h100", "cuda", target_config=CARD, topology=f"1x1x{devices}").devices
    return jax.sharding.Mesh(np.array(cards), (ROWS,))


def _compile(program: Any, mesh: jax.sharding.Mesh, *arguments: tuple[Any, Any]) -> Any:
    """Each argument comes with the way in which it is split."""

    def shapes(tree: Any, spec: Any) -> Any:
        sharding = jax.NamedSharding(mesh, spec)
        return jax.tree.map(lambda own: jax.ShapeDtypeStruct(own.shape, own.dtype, sharding=sharding), tree)

    return program.lower(*(shapes(*own) for own in arguments)).compile(OPTIONS)


def _arrays(shape: str) -> list[tuple[int, int]]:
    """The elements and the bytes of each array in an HLO shape."""
    found = re.findall(r"\b(pred|[a-z]+(\d+))\[([\d,]*)\]", shape)
    counts = [math.prod(int(size) for size in sizes.split(",") if size) for _, _, sizes in found]
    return [(count, count * int(bits or 8) // 8) for count, (_, bits, _) in zip(counts, found)]


def kernels(hlo: str) -> list[dict[str, Any]]:
    """Those of one training step, which is the largest loop's body. Operands and results count whole, and once."""
    names = re.findall(r"body=(%[\w.-]+)", hlo)
    bodies = [re.search(rf"^{re.escape(name)} .*?^}}", hlo, re.MULTILINE | re.DOTALL) for name in names]
    instructions = max((_INSTRUCTION.findall(body[0]) for body in bodies if body), key=len)
    shapes, found = {name: shape for name, shape, *_ in instructions}, []
    for name, shape, operation, operands, rest in instructions:
        if operation not in _NO_KERNEL:
            # A library call's last result is its workspace.
            results = _arrays(shape)[: -1 if operation == "custom-call" and "s8[" in shape else None]
            read = [own for operand in set(re.findall(r"%[\w.-]+", operands)) for own in _arrays(shapes[operand])]
            moved, largest = sum(size for _, size in results + read), max((count for count, _ in results), default=0)
            found.append({"name": name, "shape": shape, "bytes": moved, "largest": largest, "rest": rest})
    return found


def _training(name: str, rows: int, steps: int, devices: int, *overrides: str) -> tuple[Any, Any, Any, tuple]:
    mesh, (objective, variables, batch) = _mesh(devices), unpack(make_workload(name, rows, steps, overrides))
    arguments = step_arguments(objective, variables, batch, devices)
    program = make_steps(objective.network, objective.loss, mesh, True)
    return _compile(program, mesh, *zip(arguments, (WHOLE, WHOLE, SPLIT, WHOLE))), objective, batch, arguments


def traffic(name: str, rows: int, steps: int, precision: str) -> dict[str, Any]:
    """The training step's kernels, the memory traffic that they add up to, and the largest array that one stores."""
    compiled = _training(name, rows, steps, 1, f"train.precision={precision}")[0]
    found, frames = kernels(compiled.as_text()), rows * steps
    return {
        "kernels": len(found),
        "kb_per_frame": sum(own["bytes"] for own in found) / frames / 1000,
        "largest_per_frame": max(own["largest"] for own in found) / frames,
        "step_mb": compiled.memory_analysis().temp_size_in_bytes / 2**20,
    }


def compiles(name: str, devices: int) -> dict[str, Any]:
    """A config's programs for training, validation and inference."""
    compiled, objective, batch, (state, table, page, _) = _training(name, 8, 128, devices)
    mesh, network, validation = _mesh(devices), objective.network, objective.validation
    _compile(inference(network, mesh), mesh, (network.initial(0), WHOLE), (batch._replace(targets={}), SPLIT))
    table, rows = jax.tree.map(lambda own: own[:-1], table), Rows(page.step, page.sequence, page.step >= 0)
    predictions = np.zeros((len(table.graphs.mask), 1, network.classes + 1), np.float32)
    given = (predictions, SPLIT), (state.variables, WHOLE), (table, SPLIT), (rows, SPLIT), (np.int32(0), WHOLE)
    _compile(make_predict(network, mesh), mesh, *given)
    settings = {key: np.zeros(1, np.float32) for key in validation.settings}
    given_to_count = (predictions, SPLIT), (np.zeros(predictions.shape[:2], np.int8), SPLIT), (rows, SPLIT)
    _compile(make_count(validation.scorer, mesh), mesh, *given_to_count, (settings, WHOLE))
    return {"kernels": len(kernels(compiled.as_text()))}
