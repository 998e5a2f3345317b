"""GRU and LSTM cells, whose linear maps are matrices (graph mode) or graph convolutions (node mode)."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from jaxphase.models.basics import Linear
from jaxphase.models.layers import Chebyshev
from jaxphase.models.temporal import SequenceIds, Steps, openings

State = tuple[Array, ...]
"""The output first; an LSTM's memory second."""


class Cell(nnx.Module):
    """The gates are those of PyTorch's `GRUCell` and `LSTMCell`. Over a graph they are Seo et al.'s GConv cells."""

    def __init__(self, neck: str, inputs: int, width: int, rng: np.random.Generator) -> None:
        self.is_lstm, self.width = neck.endswith("lstm"), width
        linear: Any = Chebyshev if neck.startswith("gconv") else Linear
        self.input, self.state = (linear(size, (3 + self.is_lstm) * width, rng) for size in (inputs, width))

    def blank(self, dtype: jax.typing.DTypeLike, *shape: int) -> State:
        return (jnp.zeros((self.width, *shape), dtype),) * (1 + self.is_lstm)

    def __call__(self, driven: Float[Array, "gates *rest"], state: State, *graph: object) -> State:
        """One step, where `driven` is `self.input` of the step's input."""
        recurrent = self.state(state[0], *graph)
        if self.is_lstm:
            admit, retain, new, emit = jnp.split(driven + recurrent, 4)
            memory = jax.nn.sigmoid(retain) * state[1] + jax.nn.sigmoid(admit) * jnp.tanh(new)
            return jax.nn.sigmoid(emit) * jnp.tanh(memory), memory
        (reset, keep, new), (reset_, keep_, new_) = jnp.split(driven, 3), jnp.split(recurrent, 3)
        candidate = jnp.tanh(new + jax.nn.sigmoid(reset + reset_) * new_)
        return (candidate + jax.nn.sigmoid(keep + keep_) * (state[0] - candidate),)

    def scan(self, x: Steps, sequence: SequenceIds) -> Steps:
        """Run over a row, starting afresh with each sequence."""

        def step(state: State, inputs: tuple[Array, Array]) -> tuple[State, Array]:
            state = self(inputs[0], tuple(jnp.where(inputs[1], 0, part) for part in state))
            return state, state[0]

        return jax.lax.scan(step, self.blank(x.dtype), (self.input(x).T, openings(sequence)))[1].T
