"""Ordinary array operations, each written in the form that compiles to fast loops on every device."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxphase.backend.compiling import barrier
from jaxphase.backend.fusion import fused_sum

MASKED = -1e9
"""A finite stand-in for minus infinity, so that a softmax over nothing gives no NaN."""


def steps_last(values: Float[Array, "steps *rest"], dtype: jax.typing.DTypeLike) -> Float[Array, "*rest steps"]:
    """Equals `moveaxis(values, 0, -1)`, as one matrix transposition and not one inside every loop that reads it."""
    matrix = barrier(values.astype(dtype)).reshape(len(values), -1)
    return barrier(matrix.T.ravel()).reshape(*values.shape[1:], -1)


def flipped(values: Array, axis: int) -> Array:
    """Equals `flip(values, axis)`, done once."""
    return barrier(jnp.flip(barrier(values), axis))


def concatenated(parts: Sequence[Array]) -> Array:
    """Equals `concatenate(parts)`, done once."""
    return barrier(jnp.concatenate(parts))


@jax.custom_vjp
def add_bias(x: Float[Array, "channels *rest"], bias: Float[Array, " channels"]) -> Float[Array, "channels *rest"]:
    """Its gradient is a matrix-vector product, since XLA's CPU sums along the last axis do not vectorise."""
    return x + bias.reshape(-1, *(1,) * (x.ndim - 1))


def _channel_sums(x: Float[Array, "channels *rest"]) -> Float[Array, " channels"]:
    rows = x.reshape(len(x), -1)
    return rows @ barrier(jnp.ones(rows.shape[1], rows.dtype))


add_bias.defvjp(lambda x, bias: (add_bias(x, bias), None), lambda _, cotangent: (cotangent, _channel_sums(cotangent)))


def linear_maps(x: Float[Array, "inputs *rest"], maps: Sequence[tuple[Array, Array]]) -> list[Array]:
    """Equals `[kernel @ x + bias for kernel, bias in maps]`, as one matrix product."""
    kernel, bias = (jnp.concatenate(parts) for parts in zip(*maps))
    joined = barrier(add_bias(kernel @ x.reshape(len(x), -1), bias)).reshape(-1, *x.shape[1:])
    return jnp.split(joined, np.cumsum([len(own) for _, own in maps])[:-1])


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def masked_softmax(logits: Array, mask: Array, axis: int) -> Array:
    """Softmax in float32 over the entries where `mask` is 1. All zeros where there is none."""
    shifted = barrier(logits.astype(jnp.float32) + (1 - mask.astype(jnp.float32)) * MASKED)
    top = jnp.expand_dims(barrier(shifted.max(axis)), axis)
    exponentials = barrier(jnp.exp(jnp.maximum(shifted - top, -60)) * mask)
    scale = barrier(1 / jnp.maximum(exponentials.sum(axis), 1e-9))
    return (exponentials * jnp.expand_dims(scale, axis)).astype(logits.dtype)


def _softmax_forward(logits: Array, mask: Array, axis: int) -> tuple[Array, Array]:
    return (shares := masked_softmax(logits, mask, axis)), shares


def _softmax_backward(axis: int, shares: Array, cotangent: Array) -> tuple[Array, None]:
    mean = fused_sum(jnp.multiply, axis % shares.ndim, shares, cotangent)
    return shares * (cotangent - jnp.expand_dims(mean, axis)), None


masked_softmax.defvjp(_softmax_forward, _softmax_backward)


def half_turns(x: Array, y: Array) -> Array:
    """Equals `arctan2(y, x) / π` to 1e-5 (Abramowitz and Stegun 4.4.47). XLA's own is a scalar call on a CPU."""
    ratio = jnp.minimum(abs(x), abs(y)) / jnp.maximum(jnp.maximum(abs(x), abs(y)), 1e-9)
    square = ratio * ratio
    series = 0.9998660 + square * (-0.3302995 + square * (0.1801410 + square * (-0.0851330 + square * 0.0208351)))
    in_quadrant = jnp.where(abs(y) > abs(x), 0.5 - ratio * series / np.pi, ratio * series / np.pi)
    return barrier(jnp.where(x < 0, 1 - in_quadrant, in_quadrant) * jnp.where(y < 0, -1, 1).astype(y.dtype))
