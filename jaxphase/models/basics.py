"""Linear maps, normalisation and dropout, on arrays whose first axis is the channels."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from jaxphase.models.fusion import add_bias, apart, fused_sum

MASKED = -1e9
"""A finite stand-in for minus infinity, so that a softmax over nothing gives no NaN."""


class Scores(NamedTuple):
    """What a network says about one row."""

    logits: Float[Any, "steps outputs"]
    attention: Float[Any, "steps 22"]
    """Each player's pooling weight within his team."""
    penalty: Float[Any, " steps"]
    """The backbone's own losses."""


def uniform(rng: np.random.Generator, shape: tuple[int, ...], bound: float) -> nnx.Param:
    """Parameters are drawn by NumPy: building a model then compiles nothing."""
    return nnx.Param(rng.uniform(-bound, bound, shape).astype(np.float32))


def constant(shape: tuple[int, ...], value: float = 0.0) -> nnx.Param:
    return nnx.Param(np.full(shape, value, np.float32))


def along(values: Float[Array, "*channels"], like: Array) -> Array:
    """Per-channel values, shaped to broadcast over the remaining axes of `like`."""
    return values.reshape(values.shape + (1,) * (like.ndim - values.ndim))


class Linear(nnx.Module):
    """W x + b over the first axis."""

    def __init__(
        self, inputs: int, outputs: int, rng: np.random.Generator, bias: bool = True, gain: float = 1.0
    ) -> None:
        self.kernel = uniform(rng, (outputs, inputs), gain * (3 / inputs) ** 0.5)
        self.bias = constant((outputs,)) if bias else None

    def __call__(self, x: Float[Array, "inputs *rest"]) -> Float[Array, "outputs *rest"]:
        kernel = self.kernel.get_value()
        y = kernel @ x.astype(kernel.dtype).reshape(len(x), -1)
        return (y if self.bias is None else add_bias(y, self.bias.get_value())).reshape(-1, *x.shape[1:])


class MLP(nnx.Module):
    """Linear, ReLU, Linear."""

    def __init__(self, inputs: int, hidden: int, outputs: int, rng: np.random.Generator, gain: float = 1.0) -> None:
        self.first = Linear(inputs, hidden, rng)
        self.second = Linear(hidden, outputs, rng, gain=gain)

    def __call__(self, x: Float[Array, "inputs *rest"]) -> Float[Array, "outputs *rest"]:
        return self.second(jax.nn.relu(self.first(x)))


class Norm(nnx.Module):
    """Layer normalisation or, given a mask, normalisation of each channel over the players present."""

    def __init__(self, width: int) -> None:
        self.scale = constant((width,), 1.0)
        self.bias = constant((width,))

    def __call__(self, x: Float[Array, "width *rest"], mask: Float[Array, "22 steps"] | None = None) -> Array:
        def mean(values: Array) -> Array:
            if mask is None:
                return values.mean(axis=0, keepdims=True)
            return (values * mask[None]).sum(axis=1, keepdims=True) / jnp.maximum(mask.sum(axis=0), 1)[None, None]

        centred = x.astype(jnp.float32) - mean(x.astype(jnp.float32))
        unit = (centred * jax.lax.rsqrt(mean(centred * centred) + 1e-5)).astype(x.dtype)
        return add_bias(unit * along(self.scale.get_value(), x), self.bias.get_value())


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def masked_softmax(logits: Array, mask: Array, axis: int) -> Array:
    """Softmax in float32 over the entries where `mask` is 1. All zeros where there is none."""
    shifted = apart(logits.astype(jnp.float32) + (1 - mask.astype(jnp.float32)) * MASKED)
    top = jnp.expand_dims(apart(shifted.max(axis)), axis)
    exponentials = apart(jnp.exp(jnp.maximum(shifted - top, -60)) * mask)
    scale = apart(1 / jnp.maximum(exponentials.sum(axis), 1e-9))
    return (exponentials * jnp.expand_dims(scale, axis)).astype(logits.dtype)


def _softmax_forward(logits: Array, mask: Array, axis: int) -> tuple[Array, Array]:
    return (shares := masked_softmax(logits, mask, axis)), shares


def _softmax_backward(axis: int, shares: Array, cotangent: Array) -> tuple[Array, None]:
    mean = fused_sum(jnp.multiply, axis % shares.ndim, shares, cotangent)
    return shares * (cotangent - jnp.expand_dims(mean, axis)), None


masked_softmax.defvjp(_softmax_forward, _softmax_backward)


class Dropout:
    """Dropout for one row. Without a seed it does nothing.

    Masks come from a counter-based hash (MurmurHash3's finaliser), which fuses into its neighbours. On a CPU,
    `jax.random` would cost more than the layers that it regularises.
    """

    def __init__(self, seed: Array | None = None) -> None:
        self.seed, self.calls = seed, 0

    def keep(self, shape: tuple[int, ...], rate: float) -> Array | None:
        if self.seed is None or rate == 0:
            return None
        self.calls += 1
        count = jax.lax.iota(jnp.uint32, int(np.prod(shape))).reshape(shape)
        stream = _mix(self.seed + np.uint32(self.calls * 0x9E3779B9 % 2**32))
        return _mix(count * np.uint32(0x9E3779B1) ^ stream) >= np.uint32(rate * 2**32)

    def __call__(self, x: Array, rate: float) -> Array:
        keep = self.keep(x.shape, rate)
        return x if keep is None else jnp.where(keep, x / (1 - rate), 0)

    def at(self, step: Array) -> "Dropout":
        """Dropout for one step of a scan."""
        return Dropout(None if self.seed is None else _mix(self.seed + step.astype(jnp.uint32)))


def _mix(bits: Array) -> Array:
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)
