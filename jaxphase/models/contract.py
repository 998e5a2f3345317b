"""What every model is given, and what it may give back."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxphase.backend.compiling import barrier
from jaxphase.graphs.tensors import EDGE_NAMES, SLOTS, Features, Graphs, mirror_signs
from jaxphase.models.basics import along
from jaxphase.models.topology import Inputs
from jaxphase.tracking.match import SIDE


class Outputs(NamedTuple):
    """All that a model says about one row. A model gives more than logits through a method `outputs`."""

    logits: Float[Any, "steps classes"]
    boundary: Float[Any, " steps"] | None = None
    """The logit that a new phase starts at the step."""
    attention: Float[Any, "steps 22"] | None = None
    """Each player's pooling weight within his team."""
    penalty: Float[Any, " steps"] | None = None
    """A loss of the model's own."""
    steps: Float[Any, "steps width"] | None = None
    players: Float[Any, "steps 22 player_width"] | None = None
    """Embeddings of each step, and of each player in it."""


@functools.partial(
    jax.tree_util.register_dataclass, data_fields=["stored", "mirror"], meta_fields=["features", "dtype"]
)
@dataclasses.dataclass(frozen=True)
class RowGraphs:
    """The graphs of one row, channels last and in the compute type. Absent players and padding are zero.

    Slots 0 to 10 are the team in possession, attacking towards +x. A batch has a leading axis of rows, for `vmap`.
    """

    stored: Graphs
    mirror: Bool[Any, ""]
    """Whether the pitch is seen mirrored."""
    features: Features
    dtype: Any = jnp.float32

    def _signs(self, names: tuple[str, ...]) -> Float[Array, "*rows features"]:
        return jnp.where(jnp.expand_dims(self.mirror, -1), mirror_signs(names), 1).astype(self.dtype)

    @property
    def mask(self) -> Bool[Array, "steps 22"]:
        """Which players are seen."""
        return jnp.asarray(self.stored.mask)

    @property
    def role(self) -> Int[Array, "steps 22"]:
        """Goalkeeper, back, winger, midfielder or forward, from 0."""
        return jnp.asarray(self.stored.role, jnp.int32)

    @property
    def nodes(self) -> Float[Array, "steps 22 node_features"]:
        signs = self._signs(self.features.nodes)[..., None, None, :]
        return jnp.asarray(self.stored.nodes, self.dtype) * signs * self.mask[..., None]

    @property
    def edges(self) -> Float[Array, "steps 11 11 3"]:
        """From each attacker to each opponent: the offset in x and y, and the distance."""
        both_seen = self.mask[..., :SIDE, None] & self.mask[..., None, SIDE:]
        signs = self._signs(EDGE_NAMES)[..., None, None, None, :]
        return jnp.asarray(self.stored.edges, self.dtype) * signs * both_seen[..., None]

    @property
    def context(self) -> Float[Array, "steps context_features"]:
        return jnp.asarray(self.stored.context, self.dtype) * self._signs(self.features.context)[..., None, :]

    def steps_last(self) -> Inputs:
        """The same graphs with channels first and steps last, as the built-in layers take them."""
        inputs = Inputs.of(self.stored, self.dtype)
        names = {"nodes": self.features.nodes, "edges": EDGE_NAMES, "context": self.features.context}
        values = {key: getattr(inputs, key) for key in names}
        return barrier(
            inputs._replace(**{key: own * along(self._signs(names[key]), own) for key, own in values.items()})
        )

    def to_jraph(self) -> Any:
        """A `jraph.GraphsTuple` with a graph for each step: 22 nodes, 242 edges, and the context as its globals.

        Each player receives from each opponent, and the edge holds the sender's offset and distance. An edge with an
        absent end is a loop on that absent player, so that no player who is seen hears from one who is not.
        """
        import jraph

        steps, edges, seen = len(self.mask), self.edges, self.mask.ravel()
        to_opponents = jnp.swapaxes(edges, 1, 2) * jnp.array([-1, -1, 1], self.dtype)
        first_node = SLOTS * np.arange(steps)[:, None, None]
        receivers = np.broadcast_to(first_node + np.arange(SLOTS)[:, None], (steps, SLOTS, SIDE)).ravel()
        senders = (first_node + np.arange(SIDE) + SIDE * (np.arange(SLOTS) < SIDE)[:, None]).ravel()
        return jraph.GraphsTuple(
            nodes=self.nodes.reshape(steps * SLOTS, -1),
            edges=jnp.concatenate([edges, to_opponents], axis=1).reshape(len(senders), -1),
            receivers=jnp.where(seen[senders], receivers, senders),
            senders=jnp.where(seen[receivers] | ~seen[senders], senders, receivers),
            globals=self.context,
            n_node=jnp.full(steps, SLOTS),
            n_edge=jnp.full(steps, SLOTS * SIDE),
        )
