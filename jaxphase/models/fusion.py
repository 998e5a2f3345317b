"""Sums over pair tensors that are never stored, forwards or backwards."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


def _cpu_options() -> dict[str, Any]:
    # Where each core is a device, threads within an operation only get in each other's way.
    shared = jax.local_device_count() == 1
    # On jax 0.12.1, INDIVIDUAL_DOT leaves some bfloat16 products to an emitter that cannot do them.
    products = "INDIVIDUAL_DOT" if jax.__version_info__ < (0, 11) else "DOT"
    return {
        # XLA otherwise drops barriers before it fuses, and folds reshapes into the sums, which then do not vectorise.
        "xla_disable_hlo_passes": "cse_barrier_expander" + ("" if shared else ",cpu-parallel-task-assigner"),
        "xla_cpu_multi_thread_eigen": shared,
        # YNNPACK gets only matrix products. It would take the sums too, and store their summands.
        "xla_cpu_experimental_ynn_fusion_type": f"LIBRARY_FUSION_TYPE_{products}",
        "xla_cpu_prefer_vector_width": 512,
    }


def fast_jit(function: Callable, **options: Any) -> Callable:
    """`jax.jit` with the compiler options that the models are tuned for."""
    return jax.jit(function, compiler_options=_cpu_options() if jax.default_backend() == "cpu" else None, **options)


def apart(values: Any) -> Any:
    """Keep XLA's CPU back end from fusing across this point."""
    return jax.lax.optimization_barrier(values) if jax.default_backend() == "cpu" else values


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
    squeezed, _ = apart(([operand.squeeze() for operand in operands], jnp.int32(tag)))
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
    if jax.default_backend() == "cpu" and size <= 32 and size * len(operands) > 100:
        terms = [function(*(jax.lax.index_in_dim(x, at, first, False) for x in spread)) for at in range(size)]
        total = apart(functools.reduce(jnp.add, terms))
    else:
        total = apart(function(*spread).sum(first))
    if summed:
        total = apart(total.sum([axis - (axis > first) for axis in summed]))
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


@jax.custom_vjp
def add_bias(x: Float[Array, "channels *rest"], bias: Float[Array, " channels"]) -> Float[Array, "channels *rest"]:
    """Its gradient is a matrix-vector product, since XLA's CPU sums along the last axis do not vectorise."""
    return x + bias.reshape(-1, *(1,) * (x.ndim - 1))


def _channel_sums(x: Float[Array, "channels *rest"]) -> Float[Array, " channels"]:
    rows = x.reshape(len(x), -1)
    return rows @ apart(jnp.ones(rows.shape[1], rows.dtype))


add_bias.defvjp(lambda x, bias: (add_bias(x, bias), None), lambda _, cotangent: (cotangent, _channel_sums(cotangent)))
