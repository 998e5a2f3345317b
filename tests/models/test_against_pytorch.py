"""The same weights give the same outputs and gradients in PyTorch Geometric and in the benchmark's dense twins."""

import dataclasses

import jax
import numpy as np
import pytest

from bench import ours
from jaxphase.backend.compiling import compiled
from jaxphase.graphs.tensors import Graphs
from jaxphase.models.dropout import Dropout
from jaxphase.models.layers import Chebyshev
from jaxphase.models.settings import GraphSettings
from jaxphase.models.topology import Inputs, connect

REASON = "PyTorch Geometric is not installed: pip install '.[bench]'"
torch = pytest.importorskip("torch", reason=REASON)
torch_geometric = pytest.importorskip("torch_geometric", reason=REASON)

from bench.cases import BACKBONES  # noqa: E402
from bench.peers import common, dense, geometric  # noqa: E402

SMALL = ("graph.width=8", "graph.heads=2", "graph.layers=2", "temporal.width=8", "temporal.layers=1", "paper.width=8")


def compare(workload, make_twin):
    """Logits, the loss, and the gradient of every weight, which is told by how the twin's weights depend on ours."""
    objective, variables, rows = ours.unpack(workload)

    def loss(weights):
        outputs, _ = jax.vmap(objective.network.apply, (None, 0))(objective.network.leaves(weights), rows)
        losses = jax.vmap(objective.loss, (0, 0, None))(outputs, rows, objective.loss_weights)
        return losses.sum() / rows.targets["weight"].sum(), ours.all_logits(outputs)

    (value, logits), gradient = compiled(jax.value_and_grad(loss, has_aux=True))(variables)
    model, batch = make_twin(workload)
    theirs = model.loss(batch)
    theirs.backward()
    np.testing.assert_allclose(logits, model(batch).detach(), atol=1e-4)
    assert float(value) == pytest.approx(theirs.item(), abs=1e-4)
    # Loading only moves values about, so loading our gradient as weights lays it out as the twin's.
    laid_out = make_twin(dataclasses.replace(workload, weights=objective.network.named(gradient)))[0]
    for (name, parameter), expected in zip(model.named_parameters(), laid_out.parameters(), strict=True):
        np.testing.assert_allclose(expected.detach(), parameter.grad, atol=1e-4, err_msg=name)
    assert sum(parameter.numel() for parameter in model.parameters()) == len(variables.weights)


@pytest.mark.parametrize("backbone", BACKBONES)
def test_shot_backbones(backbone):
    neck = "temporal.neck=lstm" if backbone == "gine" else "temporal.neck=gru"
    compare(ours.make_workload(f"soccerai-{backbone}", 2, 5, (*SMALL, neck, "loss.auxiliary=1")), geometric.twin)


@pytest.mark.parametrize("config", ["tgan", "tgan-paper"])
@pytest.mark.parametrize(
    "twin",
    [geometric.twin, lambda w: dense.twin(w, False), lambda w: dense.twin(w, True)],
    ids=["pyg", "dense", "lanes"],
)
def test_phase_models(config, twin):
    compare(ours.make_workload(config, 2, 20, SMALL), twin)


def test_the_graph_convolution_of_node_mode():
    workload = ours.make_workload("soccerai-gcn", 1, 3, SMALL)
    inputs = Inputs.of(Graphs(*(workload.batch[name][0] for name in Graphs._fields)))
    layer, batch = Chebyshev(len(inputs.nodes), 4, np.random.default_rng(0)), geometric.edge_lists(workload)
    own, neighbours = layer.own.kernel.get_value(), layer.neighbours.kernel.get_value()
    twin = common.loaded(
        torch_geometric.nn.ChebConv(len(inputs.nodes), 4, 2, bias=False),
        lins__0__weight=own,
        lins__1__weight=neighbours,
    )
    graph = connect(inputs, GraphSettings(), Dropout())
    # PyG takes degrees at the senders and we at the receivers, which is the same for symmetric weights.
    graph, x = graph.replace(weight=graph.edges[2]), batch["nodes"].flatten(0, 2).requires_grad_()
    expected = twin(x, batch["edge_index"], batch["edge_attr"][:, 2], lambda_max=torch.tensor(2.0))
    expected.square().sum().backward()
    np.testing.assert_allclose(layer(inputs.nodes, graph).T.reshape(-1, 4), expected.detach(), atol=1e-4)
    gradient = jax.grad(lambda nodes: (layer(nodes, graph) ** 2).sum())(inputs.nodes)
    np.testing.assert_allclose(gradient.T.reshape(x.shape), x.grad, atol=1e-4)
