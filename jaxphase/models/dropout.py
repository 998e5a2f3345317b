"""Dropout for the built-in layers."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array

from jaxphase.models.basics import random_key


class Dropout:
    """Dropout for one row. Without a seed it does nothing.

    Masks come from a counter-based hash (MurmurHash3's finaliser), which fuses into its neighbours. On a CPU
    that makes a training step a little faster than `jax.random` does.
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


class DropoutSource(nnx.Module):
    """Gives each call of a model its `Dropout`, from a stock random stream. It follows `train()` and `eval()`."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.stream, self.deterministic = nnx.RngStream(random_key(rng.integers(2**32)), tag="dropout"), False

    def __call__(self) -> Dropout:
        return Dropout(None if self.deterministic else jax.random.key_data(self.stream())[0])
