"""Spreading a batch's rows over every device of every host."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from jaxphase.backend.compiling import barrier, compiled, on_cpu

ROWS = "rows"
CPU_CHUNK_STEPS = 64


def is_cpu(mesh: Mesh) -> bool:
    return mesh.devices.flat[0].platform == "cpu"


def is_main() -> bool:
    """Whether this is the process that writes files and prints."""
    return jax.process_index() == 0


@functools.cache
def row_mesh(local: bool = False) -> Mesh:
    devices = jax.local_devices() if local else jax.devices()
    return Mesh(np.array(devices), (ROWS,), axis_types=(AxisType.Auto,))


def local_rows(batch: int) -> slice:
    """This host's part of a batch that is padded to a multiple of the devices."""
    share = math.ceil(batch / jax.device_count()) * jax.local_device_count()
    return slice(share * jax.process_index(), share * (jax.process_index() + 1))


def place(tree: Any, mesh: Mesh, split: bool) -> Any:
    """Host arrays on the mesh: split by rows, each host giving its own, or whole on every device."""
    sharding = NamedSharding(mesh, PartitionSpec(ROWS) if split else PartitionSpec())
    if sharding.is_fully_addressable:
        return jax.device_put(tree, sharding)
    return jax.tree.map(lambda array: jax.make_array_from_process_local_data(sharding, np.asarray(array)), tree)


def fetch(tree: Any) -> Any:
    """Host copies of arrays that are whole on every device."""
    return jax.tree.map(lambda array: np.array(array.addressable_data(0)), tree)


def all_hosts_here(name: str) -> None:
    """Wait until every host has got this far."""
    if jax.process_count() > 1:
        multihost_utils.sync_global_devices(name)


def chunked(function: Callable, rows: Any) -> tuple[Callable, Any]:
    """`function` vmapped over a chunk of rows, and a device's rows as chunks to scan over.

    An accelerator takes them all at once. A CPU core takes few enough that their activations stay in its cache.
    """
    count, length = rows.sequence.shape
    most = max(1, CPU_CHUNK_STEPS // length) if on_cpu() else count
    size = max(n for n in range(1, min(most, count) + 1) if count % n == 0)
    chunks = jax.tree.map(lambda array: array.reshape(count // size, size, *array.shape[1:]), rows)
    if size > 1:
        return jax.vmap(function, in_axes=(None, 0)), chunks

    def alone(shared: Any, chunk: Any) -> Any:
        return jax.tree.map(lambda array: array[None], function(shared, jax.tree.map(lambda array: array[0], chunk)))

    return alone, chunks


def over_rows(function: Callable, shared: Callable, mesh: Mesh) -> Callable:
    """A compiled program of (weights, rows) that gives `function(shared(weights), row)` for every row."""

    def on_device(weights: Any, rows: Any) -> Any:
        mapped, chunks = chunked(function, rows)
        ready = barrier(shared(weights))
        results = jax.lax.map(lambda chunk: mapped(ready, chunk), chunks)
        return jax.tree.map(lambda array: array.reshape(-1, *array.shape[2:]).astype(np.float32), results)

    whole, split = PartitionSpec(), PartitionSpec(ROWS)
    return compiled(
        jax.shard_map(on_device, mesh=mesh, in_specs=(whole, split), out_specs=split, check_vma=False), mesh
    )
