"""Sums over pair tensors that are never stored, forwards or backwards."""

import functools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array

from jaxphase.backend.compiling import barrier, on_cpu


@functools.partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def fused_sum(function: Callable[..., Array], axis: int, *operands: Array) -> Array:
    """`function(*operands).sum(axis)` for an elementwise function of operands that broadcast.

    The sum is one loop over the small operands. So is each gradient, which computes the function again instead of
    reading it from memory.
    """
    shape = jnp.broadcast_shapes(*(operand.shape for operand in operands))
    return _loop(function, operands, shape, [axis], tag=-1).squeeze(axis)


def _loop(
    function: Callable[..., Array], operands: Sequence[Array], shape: tuple[int, ...], axes: list[int], tag: int
) -> Array:
    """One fused loop over `shape` that sums `axes`, which are kept with length 1.

    Axes of length 1 are removed outside the barriers, because a reshape inside stops the loop from vectorising. `tag`
    makes the barrier distinct, so that two loops never share a stored summand.
    """
    long = [axis for axis, size in enumerate(shape) if size > 1]
    # An accelerator's compiler fuses products well, but stores a longer summand that several loops share.
    apart = jax.lax.optimization_barrier if on_cpu() or len(operands) > 3 else lambda values: values
    squeezed, mark = apart(([operand.squeeze() for operand in operands], jnp.int32(tag)))
    spread = [
        jax.lax.broadcast_in_dim(
            small, [shape[axis] for axis in long], [i for i, axis in enumerate(long) if full.shape[axis] > 1]
        )
        for small, full in zip(squeezed, operands)
    ]
    summed = [long.index(axis) for axis in axes if axis in long]
    if not summed:
        return function(*spread).reshape(shape)
    first = summed.pop(-2 if len(summed) > 1 and summed[-1] == len(long) - 1 else -1)
    size = shape[long[first]]
    # LLVM vectorises across steps only once the sum is unrolled, and does not unroll long bodies by itself.
    if on_cpu() and size <= 32 and size * len(operands) > 100:
        terms = [function(*(jax.lax.index_in_dim(x, at, first, False) for x in spread)) for at in range(size)]
        total = barrier(functools.reduce(jnp.add, terms))
    else:
        total = function(*spread).sum(first)
        total = apart(total if on_cpu() else jnp.where(mark == tag, total, 0))  # there, an unused mark is dropped
    if summed:
        total = barrier(total.sum([axis - (axis > first) for axis in summed]))
    return total.reshape([1 if axis in axes else size for axis, size in enumerate(shape)])


def _forward(function: Callable[..., Array], axis: int, *operands: Array) -> tuple[Array, tuple[Array, ...]]:
    return fused_sum(function, axis, *operands), operands


def _backward(
    function: Callable[..., Array], axis: int, operands: tuple[Array, ...], cotangent: Array
) -> tuple[Array, ...]:
    shape = jnp.broadcast_shapes(*(operand.shape for operand in operands))

    def gradient(index: int) -> Array:
        def summand(outer: Array, *own: Array) -> Array:
            return jax.vjp(lambda operand: function(*own[:index], operand, *own[index + 1 :]), own[index])[1](outer)[0]

        spread_over = [dimension for dimension, size in enumerate(operands[index].shape) if size == 1]
        return _loop(summand, [jnp.expand_dims(cotangent, axis), *operands], shape, spread_over, tag=index)

    return tuple(gradient(index) for index in range(len(operands)))


fused_sum.defvjp(_forward, _backward)
