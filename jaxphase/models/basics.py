"""Linear maps and normalisation, on arrays whose first axis is the channels."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from jaxphase.backend.products import add_bias, per_row


def numpy_rng(rngs: nnx.Rngs) -> np.random.Generator:
    """Built-in layers draw their weights with NumPy, so that building a model compiles next to nothing.

    This advances the stream `params` as drawing a key would, but on the host.
    """
    key, count = rngs.params.key.get_value(), np.asarray(rngs.params.count.get_value())
    rngs.params.count.set_value(jax.device_put(count + np.uint32(1)))
    return np.random.default_rng([*np.asarray(jax.random.key_data(key)).tolist(), int(count)])


def random_key(seed: int | np.integer) -> Array:
    """Equals `jax.random.key(seed)` for a seed of 32 bits, and compiles nothing."""
    return jax.random.wrap_key_data(jax.device_put(np.array([0, seed], np.uint32)), impl="threefry2x32")


def uniform(rng: np.random.Generator, shape: tuple[int, ...], bound: float) -> nnx.Param:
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
        kernel = per_row(kernel, x) if x.ndim > 2 else kernel
        y = kernel @ x.astype(kernel.dtype).reshape(len(x), -1)
        return (y if self.bias is None else add_bias(y, self.bias.get_value())).reshape(-1, *x.shape[1:])

    @property
    def matrix(self) -> Float[Array, "outputs inputs+1"]:
        """The kernel, and the bias as one more column. It maps inputs that end in a 1."""
        kernel = self.kernel.get_value()
        return jnp.column_stack([kernel, jnp.zeros_like(kernel[:, 0]) if self.bias is None else self.bias.get_value()])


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
