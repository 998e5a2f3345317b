"""Layers over time. A row holds several sequences, and nothing crosses from one to another."""

import math

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from jaxphase.backend.arrays import concatenated
from jaxphase.backend.compiling import barrier
from jaxphase.backend.softmax import attention
from jaxphase.models.basics import MLP, Linear, Norm
from jaxphase.models.dropout import Dropout

Steps = Float[Array, "width steps"]
SequenceIds = Int[Array, " steps"]


def openings(sequence: SequenceIds) -> Bool[Array, " steps"]:
    """Whether each step is the first of its sequence."""
    return jnp.concatenate([jnp.ones(1, bool), sequence[1:] != sequence[:-1]])


def visibility(sequence: SequenceIds, causal: bool = False) -> Bool[Array, "keys queries"]:
    same = sequence[:, None] == sequence[None]
    return jnp.triu(same) if causal else same


def sinusoids(sequence: SequenceIds, width: int) -> Steps:
    """Sinusoidal encodings of each step's place in its sequence."""
    place = visibility(sequence, causal=True).sum(axis=0) - 1
    angles = np.exp(-math.log(10_000) * np.arange(0, width, 2) / width).astype(np.float32)[:, None] * place[None]
    return jnp.concatenate([jnp.sin(angles), jnp.cos(angles)])


def distance_bias(steps: int, heads: int, rate: float) -> Float[Array, "heads keys queries"]:
    """Each head's attention fades over its own span of time, from 1 s to 64 s (ALiBi, Press et al. 2022)."""
    seconds = jnp.abs(jnp.arange(steps)[:, None] - jnp.arange(steps)[None]) / rate
    return barrier(-seconds[None] / np.geomspace(1, 64, heads, dtype=np.float32)[:, None, None])


class Convolution(nnx.Module):
    """A residual block with a dilated kernel of three steps."""

    def __init__(self, width: int, dilation: int, dropout: float, rng: np.random.Generator) -> None:
        self.dilation, self.dropout = dilation, dropout
        self.norm, self.mlp = Norm(width), MLP(3 * width, width, width, rng, gain=0.5)

    def __call__(self, x: Steps, sequence: SequenceIds, dropout: Dropout, causal: bool = False) -> Steps:
        reach, steps = self.dilation, len(sequence)
        margins = (2 * reach, 0) if causal else (reach, reach)
        padded, ids = jnp.pad(self.norm(x), ((0, 0), margins)), jnp.pad(sequence, margins, constant_values=-2)
        taps = [padded[:, at : at + steps] * (ids[at : at + steps] == sequence)[None] for at in (0, reach, 2 * reach)]
        return x + dropout(self.mlp(concatenated(taps)), self.dropout)


class Transformer(nnx.Module):
    """One pre-norm Transformer layer, whose feed-forward block is twice as wide as the layer."""

    def __init__(self, width: int, heads: int, dropout: float, rng: np.random.Generator) -> None:
        self.heads, self.dropout = heads, dropout
        self.norm, self.mlp_norm = Norm(width), Norm(width)
        self.project, self.out = Linear(width, 3 * width, rng), Linear(width, width, rng, gain=0.5)
        self.mlp = MLP(width, 2 * width, width, rng, gain=0.5)

    def __call__(
        self,
        x: Steps,
        visible: Bool[Array, "keys queries"],
        bias: Float[Array, "heads keys #queries"],
        dropout: Dropout,
    ) -> Steps:
        query, key, value = jnp.unstack(self.project(self.norm(x)).reshape(3, self.heads, -1, x.shape[1]))
        attended = attention(query / math.sqrt(query.shape[1]), key, value, bias, visible)
        x = x + dropout(self.out(attended.reshape(x.shape)), self.dropout)
        return x + dropout(self.mlp(self.mlp_norm(x)), self.dropout)
