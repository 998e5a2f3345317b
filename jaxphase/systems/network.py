"""A Flax module as a pure function of one flat vector of weights and its other state."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, UInt32

from jaxphase.backend.compiling import barrier
from jaxphase.datasets.batch import Batch
from jaxphase.errors import ConfigError, InputError
from jaxphase.graphs.tensors import Features
from jaxphase.graphs.tgan_features import BALL_DISTANCE_SCALE
from jaxphase.models.basics import random_key
from jaxphase.models.contract import Outputs, RowGraphs

Weights = dict[str, np.ndarray]
"""Arrays by name, as a run folder keeps them."""
OCCLUDED_BY = "ball_distance"
"""The node feature by which players are hidden."""


class Variables(NamedTuple):
    """One vector makes the optimiser, the gradient exchange and the dispatch one operation each, not hundreds."""

    weights: Float[Any, " weights"]
    state: tuple[Any, ...] = ()
    """What a module keeps but does not learn by gradient, such as batch statistics."""


class Leaves(NamedTuple):
    """`Variables` with the weights in their own shapes."""

    weights: list[Any]
    state: tuple[Any, ...] = ()


def _by_name(state: Any) -> dict[str, Any]:
    return {
        ".".join(map(str, path)): leaf
        for (path, _), leaf in zip(nnx.to_flat_state(state), jax.tree.leaves(state), strict=True)
    }


def _split(module: nnx.Module) -> tuple[Any, ...]:
    """The module's structure, weights, random streams and other state."""
    return nnx.split(module, nnx.Param, nnx.RngState, ...)


@dataclasses.dataclass(frozen=True)
class Network:
    """Networks that are equal share their compiled programs."""

    model: Callable[..., nnx.Module]
    features: Features
    classes: int
    arguments: tuple[tuple[str, Any], ...]
    """The model's further keyword arguments."""
    precision: str
    matmul_precision: str

    def build(self, *seed: int) -> Any:
        rngs = nnx.Rngs(random_key(np.random.SeedSequence(seed).generate_state(1)[0] >> 1))
        module = self.model(self.features, self.classes, rngs=rngs, **dict(self.arguments))
        module.set_attributes(nnx.filterlib.OfType(nnx.MultiHeadAttention), decode=False, raise_if_not_found=False)
        return module

    @functools.cached_property
    def _template(self) -> tuple[dict[bool, Any], Any, Any, Any]:
        """The structure for training and for inference, and examples of the three kinds of state."""
        module = self.build(0)
        module.train()
        for_training = _split(module)[0]
        module.eval()
        for_inference, *states = _split(module)
        return {True: for_training, False: for_inference}, *states  # type: ignore[return-value]

    @functools.cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: leaf.shape for name, leaf in _by_name(self._template[1]).items()}

    @functools.cached_property
    def state_names(self) -> list[str]:
        return list(_by_name(self._template[3]))

    @functools.cached_property
    def decayed(self) -> Float[np.ndarray, " weights"]:
        """1 for the weights that decay: matrices, and not biases or the scales of norms."""
        marks = [
            np.full(int(np.prod(shape)), len(shape) > 1 and not name.endswith(("bias", "scale")), np.float32)
            for name, shape in self.shapes.items()
        ]
        return np.concatenate(marks)

    def initial(self, *seed: int) -> Variables:
        _, weights, _, state = _split(self.build(*seed))
        if not self.shapes:
            raise ConfigError(f"{self.model.__name__} has no weights to train")
        flat = np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(weights)], dtype=np.float32)
        return Variables(flat, tuple(np.asarray(jnp.asarray(leaf)) for leaf in jax.tree.leaves(state)))

    def leaves(self, variables: Variables) -> Leaves:
        split: Any = np.split if isinstance(variables.weights, np.ndarray) else jnp.split
        ends = np.cumsum([int(np.prod(shape)) for shape in self.shapes.values()])
        parts = split(variables.weights, ends[:-1])
        return Leaves([part.reshape(shape) for part, shape in zip(parts, self.shapes.values())], variables.state)

    def named(self, variables: Variables, prefix: str = "") -> Weights:
        weights, state = self.leaves(jax.tree.map(np.asarray, variables))
        return {prefix + name: leaf for name, leaf in zip([*self.shapes, *self.state_names], [*weights, *state])}

    def from_named(self, weights: Mapping[str, np.ndarray], prefix: str = "") -> Variables:
        state_shapes = {name: np.shape(leaf) for name, leaf in _by_name(self._template[3]).items()}
        for name, shape in (self.shapes | state_shapes).items():
            if prefix + name not in weights or weights[prefix + name].shape != shape:
                raise InputError(f"the weights do not fit the model: no '{prefix}{name}' of shape {shape}")
        flat = np.concatenate([weights[prefix + name].ravel() for name in self.shapes], dtype=np.float32)
        return Variables(flat, tuple(weights[prefix + name] for name in self.state_names))

    def module(self, leaves: Leaves, training: bool = False, seed: UInt32[Array, ""] | int = 0) -> Any:
        """The Flax module with these weights, in the type that it computes in. `seed` starts its random streams."""
        structures, weights, streams, state = self._template

        def restarted(number: int, leaf: Array) -> Array:
            if not jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key):
                return jnp.zeros_like(leaf)  # the count of keys drawn
            key = jax.random.wrap_key_data(jnp.stack([jnp.uint32(number), jnp.uint32(seed)]), impl="threefry2x32")
            return jax.random.split(key, leaf.shape) if leaf.shape else key

        filled = (
            [jnp.asarray(leaf, self.precision) for leaf in leaves.weights],
            [restarted(number, leaf) for number, leaf in enumerate(jax.tree.leaves(streams))],
            [jnp.asarray(leaf) for leaf in leaves.state],
        )
        states = (
            jax.tree.unflatten(jax.tree.structure(like), own) for like, own in zip((weights, streams, state), filled)
        )
        return nnx.merge(structures[training], *states)

    def graphs(self, row: Batch) -> RowGraphs:
        """One row as the model sees it: mirrored and occluded as the row says."""
        stored = row.graphs
        if OCCLUDED_BY in self.features.nodes:
            distance = stored.nodes[..., self.features.nodes.index(OCCLUDED_BY)].astype(jnp.float32)
            stored = stored._replace(mask=stored.mask & (distance * BALL_DISTANCE_SCALE <= row.radius))
        return RowGraphs(stored, row.mirror, self.features, jnp.dtype(self.precision))

    def apply(self, leaves: Leaves, row: Batch, training: bool = False) -> tuple[Outputs, tuple[Array, ...]]:
        """The outputs of one row, and the module's state after it."""
        row = barrier(row)
        module, graphs = self.module(leaves, training, row.seed), self.graphs(row)
        has_more = hasattr(module, "outputs")
        outputs = module.outputs(graphs, row.sequence) if has_more else Outputs(module(graphs, row.sequence))
        if (shape := getattr(outputs.logits, "shape", None)) != (len(row.sequence), self.classes):
            wanted = f"[steps, classes], here {len(row.sequence), self.classes}"
            raise ConfigError(f"{self.model.__name__} must give logits {wanted}, not {shape or type(outputs.logits)}")
        after = _by_name(_split(module)[3]) if self.state_names else {}
        return outputs._replace(logits=outputs.logits.astype(jnp.float32)), tuple(
            after[name] for name in self.state_names
        )


@functools.lru_cache(maxsize=32)
def shared(network: Network) -> Network:
    """The first of several equal networks, which has been built already."""
    return network
