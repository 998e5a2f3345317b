"""Ordinary array operations, each written in the form that compiles to fast loops on every device."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxphase.backend.compiling import barrier, on_cpu


def steps_last(values: Float[Array, "steps *rest"], dtype: jax.typing.DTypeLike) -> Float[Array, "*rest steps"]:
    """Equals `moveaxis(values, 0, -1)`, as one matrix transposition and not one inside every loop that reads it."""
    matrix = barrier(values.astype(dtype)).reshape(len(values), -1)
    return barrier(matrix.T.ravel()).reshape(*values.shape[1:], -1)


def flipped(values: Array, axis: int) -> Array:
    """Equals `flip(values, axis)`, done once."""
    return barrier(jnp.flip(barrier(values), axis))


def from_half_precision(values: Array) -> Array:
    """The same values, which float16 holds exactly. An accelerator keeps them in it, and so reads half the bytes."""
    if on_cpu() or values.dtype != jnp.float32:
        return barrier(values)
    return jax.lax.optimization_barrier(values.astype(jnp.float16)).astype(jnp.float32)


def concatenated(parts: Sequence[Array]) -> Array:
    """Equals `concatenate(parts)`, done once."""
    return barrier(jnp.concatenate(parts))


def in_stretches(function: Callable, *arrays: Float[Array, "steps *rest"], most: int = 10) -> Any:
    """Equals `function(*arrays)`, for a function that takes each step by itself.

    A CPU takes a few steps at a time, so that its work stays in the cache, and backwards computes again what it needs.
    """
    if not on_cpu():
        return function(*arrays)
    size = max(n for n in range(1, most + 1) if len(arrays[0]) % n == 0)
    stretches = [own.reshape(-1, size, *own.shape[1:]) for own in arrays]
    results = jax.lax.map(jax.checkpoint(lambda own: function(*own), prevent_cse=False), stretches)
    return jax.tree.map(lambda own: own.reshape(-1, *own.shape[2:]), results)


def half_turns(x: Array, y: Array) -> Array:
    """Equals `arctan2(y, x) / π` to 1e-5 (Abramowitz and Stegun 4.4.47). XLA's own is a scalar call on a CPU."""
    ratio = jnp.minimum(abs(x), abs(y)) / jnp.maximum(jnp.maximum(abs(x), abs(y)), 1e-9)
    square = ratio * ratio
    series = 0.9998660 + square * (-0.3302995 + square * (0.1801410 + square * (-0.0851330 + square * 0.0208351)))
    in_quadrant = jnp.where(abs(y) > abs(x), 0.5 - ratio * series / np.pi, ratio * series / np.pi)
    return barrier(jnp.where(x < 0, 1 - in_quadrant, in_quadrant) * jnp.where(y < 0, -1, 1).astype(y.dtype))
