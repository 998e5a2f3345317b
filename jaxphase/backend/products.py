"""Matrix products over the first axis, in the forms that move the least memory."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxphase.backend.arrays import concatenated
from jaxphase.backend.compiling import barrier, on_cpu


@jax.custom_vjp
def add_bias(x: Float[Array, "channels *rest"], bias: Float[Array, " channels"]) -> Float[Array, "channels *rest"]:
    """Its gradient is a matrix-vector product, since XLA's CPU sums along the last axis do not vectorise."""
    return x + bias.reshape(-1, *(1,) * (x.ndim - 1))


def _channel_sums(x: Float[Array, "channels *rest"]) -> Float[Array, " channels"]:
    rows = x.reshape(len(x), -1)
    return rows @ barrier(jnp.ones(rows.shape[1], rows.dtype))


add_bias.defvjp(lambda x, bias: (add_bias(x, bias), None), lambda _, cotangent: (cotangent, _channel_sums(cotangent)))


def per_row(weights: Array, row: Array) -> Array:
    """The same weights. Under `vmap` each row gets a copy, so that an accelerator multiplies the rows where they lie.

    With shared weights it would first transpose the row's array, which for nodes is far larger than they are.
    """
    if on_cpu():
        return weights
    return jnp.append(weights.ravel(), row[(0,) * row.ndim].astype(weights.dtype))[:-1].reshape(weights.shape)


def linear_maps(x: Float[Array, "inputs *rest"], matrices: Sequence[Float[Array, "_ inputs+1"]]) -> list[Array]:
    """Equals `[kernel @ x + bias ...]` for matrices whose last column is the bias, which then costs no pass."""
    with_ones = concatenated([x, jnp.ones_like(x[:1])]).reshape(len(x) + 1, -1)
    return [
        product.reshape(-1, *x.shape[1:]) for product in _products(with_ones, [per_row(own, x) for own in matrices])
    ]


def _as_one_product(x: Array, matrices: list[Array]) -> list[Array]:
    return jnp.split(barrier(jnp.concatenate(matrices) @ x), np.cumsum([len(own) for own in matrices])[:-1])


@jax.custom_vjp
def _products(x: Array, matrices: list[Array]) -> list[Array]:
    """One product is faster, except forwards on an accelerator, where it would be copied in order to split it."""
    if on_cpu():
        return _as_one_product(x, matrices)
    return [matrix @ x for matrix in matrices]


_products.defvjp(
    lambda *given: (_products(*given), given), lambda given, cotangents: jax.vjp(_as_one_product, *given)[1](cotangents)
)


def _by_blocks(kernel: Array, x: Array) -> Array:
    blocks = jnp.einsum("hoi,hg->hogi", kernel, jnp.eye(len(kernel), dtype=kernel.dtype))
    matrix = blocks.reshape(-1, len(kernel) * kernel.shape[2])
    return (matrix @ x.reshape(matrix.shape[1], -1)).reshape(*kernel.shape[:2], *x.shape[2:])


@jax.custom_vjp
def narrow_map(kernel: Float[Array, "heads outputs inputs"], x: Float[Array, "heads inputs *rest"]) -> Array:
    """Equals `kernel @ x` for each head, with so few inputs that the sum is written out and joins the next loop."""
    spread = kernel.reshape(*kernel.shape, *(1,) * (x.ndim - 2))
    return functools.reduce(jnp.add, (spread[:, :, at] * x[:, None, at] for at in range(x.shape[1])))


narrow_map.defvjp(
    lambda *given: (narrow_map(*given), given), lambda given, cotangent: jax.vjp(_by_blocks, *given)[1](cotangent)
)
