"""GNNExplainer (Ying et al. 2019) on the temporal shot model, for many chains at once.

Soft masks on every step's node features, global features and edges are learned so that they are small, while the
probability at the chain's last step stays what it was. Chains share a row but no mask, and Adam works elementwise,
so each chain's result is what it would be alone.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from jaxphase.backend.compiling import barrier, compiled
from jaxphase.backend.devices import over_rows, place, row_mesh
from jaxphase.datasets.batch import Batch, plain_batch
from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.packing import PADDING, Rows, Spans, pack
from jaxphase.graphs.tensors import SLOTS, Graphs
from jaxphase.models.temporal import openings, visibility
from jaxphase.models.topology import Inputs
from jaxphase.systems.network import Leaves, Variables
from jaxphase.systems.shot_system import ShotNetworkSystem

STEPS = 200
LEARNING_RATE = 0.05
SIZE_WEIGHT = 0.02
"""What keeping all of one kind of mask costs, in nats."""


class Masks(NamedTuple):
    """From 0 (not needed) to 1."""

    nodes: Float[Any, "steps 22 features"]
    context: Float[Any, "steps features"]
    edges: Float[Any, "steps receivers senders"]


def _masked_logits(
    system: ShotNetworkSystem, members: list[Leaves], inputs: Inputs, sequence: Array, masks: Masks
) -> Array:
    """The ensemble's shot logit at each step. Masks have their steps last here."""
    masked = inputs._replace(nodes=inputs.nodes * masks.nodes, context=inputs.context * masks.context, gate=masks.edges)
    logits = [system.network.module(own).from_inputs(barrier(masked), sequence).logits for own in members]
    return jnp.mean(jnp.stack(logits), axis=0) @ jnp.array(system.blend)


def _explain_row(system: ShotNetworkSystem, steps: int, members: list[Leaves], row: Batch) -> Masks:
    stored, sequence = Inputs.of(row.graphs, jnp.dtype(system.network.precision)), row.sequence
    inputs = system.network.module(members[0]).columns(stored)
    logits = functools.partial(_masked_logits, system, members, inputs, sequence)
    start = Masks(
        jnp.zeros(inputs.nodes.shape), jnp.zeros(inputs.context.shape), jnp.zeros((SLOTS, *inputs.mask.shape))
    )
    whole = jax.nn.sigmoid(logits(jax.tree.map(jnp.ones_like, start)))
    last = openings(sequence[::-1])[::-1] & (sequence != PADDING)
    per_step = SIZE_WEIGHT / visibility(sequence).sum(axis=0)
    optimiser = optax.adam(LEARNING_RATE, eps=1e-12)

    def step(carry: tuple[Masks, optax.OptState], _: None) -> tuple[tuple[Masks, optax.OptState], None]:
        raw, moments = carry
        masks = barrier(jax.tree.map(jax.nn.sigmoid, raw))
        error = barrier(jax.grad(lambda own: optax.sigmoid_binary_cross_entropy(logits(own), whole) @ last)(masks))

        def gradient(mask: Array, pull: Array) -> Array:
            size = jnp.broadcast_to(per_step * len(sequence) / mask.size, mask.shape)
            return (pull + size) * mask * (1 - mask)

        updates, moments = optimiser.update(jax.tree.map(gradient, masks, error), moments)
        return (optax.apply_updates(raw, updates), moments), None

    nodes, context, edges = jax.tree.map(
        jax.nn.sigmoid, jax.lax.scan(step, (start, optimiser.init(start)), length=steps)[0][0]
    )
    return Masks(
        (nodes * inputs.mask[None]).T, context.T, (edges * inputs.mask[None] * inputs.mask[:, None]).transpose(2, 0, 1)
    )


@functools.lru_cache(maxsize=4)
def _program(system: ShotNetworkSystem, steps: int) -> Callable[[list[Variables], Batch], Masks]:
    explain_row = functools.partial(_explain_row, system, steps)
    network, mesh = system.network, row_mesh(local=True)
    return over_rows(explain_row, lambda members: list(map(network.leaves, members)), mesh, network.matmul_precision)


def _packed(system: ShotNetworkSystem, corpus: Corpus, multiple: int = 1) -> tuple[Graphs, Rows]:
    length = system.config.train.row
    rows = pack(Spans.whole(np.maximum(corpus.starts, corpus.stops - length), corpus.stops), length, multiple)
    return corpus.take(rows.step), rows


def learn_masks(system: ShotNetworkSystem, members: list[Variables], corpus: Corpus, steps: int = STEPS) -> Masks:
    """Masks for every step of the corpus. Of a chain longer than a row, only the end is explained."""
    mesh = row_mesh(local=True)
    graphs, (step, sequence, kept) = _packed(system, corpus, mesh.size)
    found = _program(system, steps)(
        place(members, mesh, split=False), place(plain_batch(graphs, sequence), mesh, split=True)
    )
    masks = Masks(*(np.zeros((len(corpus.sequence), *mask.shape[2:]), np.float32) for mask in found))
    for into, mask in zip(masks, found):
        into[step[kept]] = np.asarray(mask)[kept]
    return masks


def gated_logits(
    system: ShotNetworkSystem, members: list[Variables], corpus: Corpus, gates: list[Float[np.ndarray, "steps 22 22"]]
) -> Float[np.ndarray, "gates chains"]:
    """Each chain's last logit with its messages multiplied by each of `gates`, to check an explanation."""
    graphs, (step, sequence, kept) = _packed(system, corpus)

    def row(scanned: tuple) -> Array:
        own, ids, gate = scanned
        masks = Masks(jnp.ones(()), jnp.ones(()), gate.transpose(1, 2, 0))
        leaves = [system.network.leaves(member) for member in members]
        return _masked_logits(system, leaves, system.network.module(leaves[0]).columns(Inputs.of(own)), ids, masks)

    program, logits = compiled(lambda *rows: jax.lax.map(row, rows)), np.zeros((len(gates), len(corpus.sequence)))
    for into, gate in zip(logits, gates):
        in_rows = np.asarray(program(graphs, sequence, gate[step].astype(np.float32)))
        into[step[kept]] = in_rows[kept]
    return logits[:, corpus.stops - 1]
