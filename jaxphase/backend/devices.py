"""Spreading a batch's rows over every device of every host."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import jax
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from jaxphase.backend.compiling import barrier, compiled, on_cpu, platform_of

ROWS = "rows"
SPLIT, WHOLE = PartitionSpec(ROWS), PartitionSpec()
CPU_CHUNK_STEPS = 64
Item = TypeVar("Item")


def is_cpu(mesh: Mesh) -> bool:
    return platform_of(mesh) == "cpu"


@functools.cache
def row_mesh(local: bool = False) -> Mesh:
    """Each host's devices are side by side."""
    devices = jax.local_devices() if local else sorted(jax.devices(), key=lambda device: device.process_index)
    return Mesh(np.array(devices), (ROWS,), axis_types=(AxisType.Auto,))


def place(tree: Any, mesh: Mesh, split: bool) -> Any:
    """Host arrays on the mesh: split by rows, each host giving its own, or whole on every device."""
    sharding = NamedSharding(mesh, SPLIT if split else WHOLE)
    if sharding.is_fully_addressable:
        return jax.device_put(tree, sharding)
    return jax.tree.map(lambda array: jax.make_array_from_process_local_data(sharding, np.asarray(array)), tree)


def on_every_device(tree: Any, mesh: Mesh) -> Any:
    """Arrays of which each host has one stretch of the first axis, whole on every device."""
    if jax.process_count() == 1:
        return place(tree, mesh, split=False)
    return jax.jit(lambda own: own, out_shardings=NamedSharding(mesh, WHOLE))(place(tree, mesh, split=True))


def fetch(tree: Any) -> Any:
    """Host copies of arrays that are whole on every device."""
    return jax.tree.map(lambda array: np.array(array.addressable_data(0)), tree)


def one_ahead(items: Iterable[Item]) -> Iterator[Item]:
    """Each item only once the next has been made, so that the devices work while the host does."""
    waiting: list[Item] = []
    for item in items:
        yield from waiting
        waiting = [item]
    yield from waiting


def on_each_device(
    function: Callable, mesh: Any, inputs: tuple, outputs: Any, matmul_precision: str | None = None, **options: Any
) -> Callable:
    """A compiled program that every device runs on its own part of the arguments that are `SPLIT`."""

    @functools.wraps(function)
    def program(*arguments: Any) -> Any:
        # A CPU multiplies in float32 whatever is asked for.
        with jax.default_matmul_precision(None if on_cpu() else matmul_precision):
            return jax.shard_map(function, mesh=mesh, in_specs=inputs, out_specs=outputs, check_vma=False)(*arguments)

    return compiled(program, mesh, **options)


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


def over_rows(function: Callable, shared: Callable, mesh: Mesh, matmul_precision: str) -> Callable:
    """A compiled program of (weights, rows) that gives `function(shared(weights), row)` for every row."""

    def on_device(weights: Any, rows: Any) -> Any:
        mapped, chunks = chunked(function, rows)
        ready = barrier(shared(weights))
        results = jax.lax.map(lambda chunk: mapped(ready, chunk), chunks)
        return jax.tree.map(lambda array: array.reshape(-1, *array.shape[2:]).astype(np.float32), results)

    return on_each_device(on_device, mesh, (WHOLE, SPLIT), SPLIT, matmul_precision)
