"""A Flax module as a pure function of one flat vector of weights, and running it over a corpus."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.sharding import Mesh
from jaxtyping import Array, Float

from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.loader import Rows, plain_rows
from jaxphase.datasets.packing import Piece, fill, pack
from jaxphase.errors import InputError
from jaxphase.graphs.tensors import EDGE_NAMES, Features, mirror_signs
from jaxphase.graphs.tgan_features import BALL_DISTANCE_SCALE
from jaxphase.models.basics import Dropout, Scores, along
from jaxphase.models.fusion import apart
from jaxphase.models.topology import Inputs
from jaxphase.training.devices import on_cpu, over_rows, place, row_mesh

Flat = Float[Any, " weights"]
Weights = dict[str, np.ndarray]


class Network:
    """One vector makes the optimiser, the gradient exchange and the dispatch one operation each, not hundreds."""

    def __init__(self, build: Callable[[np.random.Generator], nnx.Module], features: Features, precision: str) -> None:
        self.build, self.features, self.dtype = build, features, jnp.dtype(precision)
        self.graphdef, state = nnx.split(build(np.random.default_rng(0)))
        leaves, self.structure = jax.tree.flatten(state)
        self.shapes = {
            ".".join(map(str, path)): leaf.shape for (path, _), leaf in zip(nnx.to_flat_state(state), leaves)
        }
        self.sizes = [leaf.size for leaf in leaves]

    def initial(self, *seed: int) -> Flat:
        leaves = jax.tree.leaves(nnx.state(self.build(np.random.default_rng(seed))))
        return np.concatenate([leaf.ravel() for leaf in leaves])

    def leaves(self, flat: Flat) -> list[Any]:
        split: Any = np.split if isinstance(flat, np.ndarray) else jnp.split
        return [
            part.reshape(shape) for part, shape in zip(split(flat, np.cumsum(self.sizes)[:-1]), self.shapes.values())
        ]

    def named(self, flat: Flat, prefix: str = "") -> Weights:
        return {prefix + name: leaf for name, leaf in zip(self.shapes, self.leaves(np.asarray(flat)))}

    def flat(self, weights: Mapping[str, np.ndarray], prefix: str = "") -> Flat:
        for name, shape in self.shapes.items():
            if prefix + name not in weights or weights[prefix + name].shape != shape:
                raise InputError(f"the weights do not fit the model: no '{prefix}{name}' of shape {shape}")
        return np.concatenate([weights[prefix + name].ravel() for name in self.shapes], dtype=np.float32)

    def module(self, leaves: list[Array]) -> Any:
        """The Flax module with these weights, in the precision that it computes in."""
        return nnx.merge(
            self.graphdef, jax.tree.unflatten(self.structure, [leaf.astype(self.dtype) for leaf in leaves])
        )

    def apply(self, leaves: list[Array], row: Rows, training: bool = False) -> Scores:
        """The scores of one row, mirrored and occluded as it says."""
        row = apart(row)
        graphs = row.graphs
        if self.features.name == "tgan":
            distance = graphs.nodes[..., self.features.nodes.index("ball_distance")].astype(jnp.float32)
            graphs = graphs._replace(mask=graphs.mask & (distance * BALL_DISTANCE_SCALE <= row.radius))
        inputs = Inputs.of(graphs, self.dtype)
        columns = {"nodes": self.features.nodes, "edges": EDGE_NAMES, "context": self.features.context}
        signs = {
            key: jnp.where(row.mirror, mirror_signs(names), 1).astype(self.dtype) for key, names in columns.items()
        }
        mirrored = {key: getattr(inputs, key) * along(sign, getattr(inputs, key)) for key, sign in signs.items()}
        return self.module(leaves)(
            apart(inputs._replace(**mirrored)), row.sequence, Dropout(row.seed if training else None)
        )

    def inference(self, mesh: Mesh) -> Callable[[Flat, Rows], Scores]:
        """The compiled forward pass over a batch, split over the mesh."""
        return over_rows(self.apply, self.leaves, mesh)

    @functools.cached_property
    def infer(self) -> Callable[[Flat, Rows], Scores]:
        return self.inference(row_mesh(local=True))

    def predict(self, members: list[Flat], corpus: Corpus, pieces: list[Piece], length: int, mirror: bool) -> Scores:
        """Scores for every step that a piece keeps, averaged over members and mirror images; zero for other steps."""
        mesh = row_mesh(local=True)
        batch = mesh.size * max(1, (512 if on_cpu() else 8192) // length)
        members, rows = place(members, mesh, split=False), pack(pieces, length)
        flips = [place(np.full(batch, flip), mesh, split=True) for flip in (False, True)[: 1 + mirror]]

        def dispatch(chosen: list[list[Piece]]) -> list[Scores]:
            graphs, sequence, _ = fill(corpus, chosen + [[]] * (batch - len(chosen)), length)
            placed = place(plain_rows(graphs, sequence), mesh, split=True)
            return [self.infer(flat, placed._replace(mirror=flip)) for flat in members for flip in flips]

        batches = [rows[start : start + batch] for start in range(0, len(rows), batch)] or [[]]
        totals, running = None, dispatch(batches[0])
        for chosen, following in zip(batches, [*batches[1:], None]):
            finished, running = running, dispatch(following) if following else []
            means = [np.mean([np.asarray(part) for part in parts], axis=0) for parts in zip(*finished)]
            totals = totals or [np.zeros((len(corpus.sequence), *mean.shape[2:]), np.float32) for mean in means]
            for row, own in enumerate(chosen):
                at = 0
                for start, stop, keep in own:
                    for total, mean in zip(totals, means):
                        total[keep.start : keep.stop] = mean[row, at + keep.start - start : at + keep.stop - start]
                    at += stop - start
        assert totals
        return Scores(*totals)
