"""Softmax under a mask, and attention, in few passes over their arrays."""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxphase.backend.compiling import barrier
from jaxphase.backend.fusion import fused_sum

MASKED = -1e9
"""A finite stand-in for minus infinity, so that a softmax over nothing gives no NaN."""


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def masked_softmax(logits: Array, mask: Array, axis: int) -> Array:
    """Softmax in float32 over the entries where `mask` is 1. All zeros where there is none."""
    shifted = jax.lax.optimization_barrier(logits.astype(jnp.float32) + (1 - mask.astype(jnp.float32)) * MASKED)
    top = jnp.expand_dims(barrier(shifted.max(axis, initial=MASKED / 2)), axis)
    exponentials = barrier(_exp(shifted - top))
    scale = barrier(1 / jnp.maximum(exponentials.sum(axis), 1e-9))
    return (exponentials * jnp.expand_dims(scale, axis)).astype(logits.dtype)


def _softmax_forward(logits: Array, mask: Array, axis: int) -> tuple[Array, Array]:
    return (shares := masked_softmax(logits, mask, axis)), shares


def _softmax_backward(axis: int, shares: Array, cotangent: Array) -> tuple[Array, None]:
    mean = fused_sum(jnp.multiply, axis % shares.ndim, shares, cotangent)
    return shares * (cotangent - jnp.expand_dims(mean, axis)), None


masked_softmax.defvjp(_softmax_forward, _softmax_backward)


def attention(
    query: Float[Array, "heads channels queries"],
    key: Float[Array, "heads channels keys"],
    value: Float[Array, "heads channels keys"],
    bias: Float[Array, "heads keys #queries"],
    visible: Bool[Array, "keys queries"],
) -> Float[Array, "heads channels queries"]:
    """Equals the values' mean under `softmax(key · query + bias)` over visible keys, of which each query has one.

    The softmax's denominator is one more channel of the product with the values. Only the small result is divided, so
    the arrays of keys by queries are passed over half as often, forwards and backwards.
    """
    logits = jnp.einsum("hdk,hdq->hkq", key, query).astype(jnp.float32) + bias
    logits = barrier(logits + barrier(jnp.where(visible, 0.0, MASKED))[None])
    top = barrier(jax.lax.stop_gradient(logits).max(axis=1))
    weights = barrier(_exp(logits - top[:, None])).astype(value.dtype)
    counted = jnp.concatenate([value, jnp.ones_like(value[:, :1])], axis=1)
    sums = jnp.einsum("hdk,hkq->hdq", counted, weights)
    return sums[:, :-1] / sums[:, -1:]


@jax.custom_jvp
def _exp(x: Array) -> Array:
    """Zero below e^-40, since a CPU is slow with the subnormal numbers that smaller values lead to."""
    return jnp.where(x > -40, jnp.exp(jnp.maximum(x, -40)), 0)


_exp.defjvps(lambda tangent, result, _: tangent * result)
