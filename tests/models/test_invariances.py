import jax
import numpy as np
import pytest

from bench import ours
from bench.cases import BACKBONES
from jaxphase.backend.arrays import half_turns
from jaxphase.backend.compiling import compiled
from jaxphase.models.dropout import Dropout
from jaxphase.models.neighbourhoods import EdgeList
from jaxphase.models.topology import Inputs, bipartite
from jaxphase.systems.estimators import fit_boosting, fit_forest, forest_probabilities, tree_sums

SMALL = ("graph.width=8", "graph.heads=2", "graph.layers=1", "temporal.width=8", "temporal.layers=1", "paper.width=8")
MODELS = {
    "tgan": ("tgan",),
    "tgan, all pairs": ("tgan", "graph.edges=all", "graph.backbone=gatv2"),
    "tgan, nearest": ("tgan", "graph.edges=nearest", "graph.neighbours=21"),
    "paper": ("tgan-paper",),
    "jraph": ("tgan-jraph", "network.width=8"),
    "transformer neck": ("soccerai-gcn", "temporal.neck=transformer", "graph.norm=graph", "temporal.readout=max"),
    "gconv_gru": ("soccerai-node-mode",),
    "gconv_lstm": ("soccerai-gcn", "temporal.neck=gconv_lstm", "temporal.readout=sum"),
} | {name: (f"soccerai-{name}",) for name in BACKBONES if name not in ("gcn", "gine", "gcn-plus")}
SEQUENCE = np.repeat([0, 1, -1], [9, 5, 2]).astype(np.int32)


def build(config, *overrides):
    """A row with absent players, and a function of a row that gives its logits and their gradient."""
    objective, flat, rows = ours.unpack(ours.make_workload(config, 1, 16, (*SMALL, *overrides)))
    row = jax.tree.map(lambda array: array[0], rows)._replace(sequence=SEQUENCE)
    row.graphs.mask[:, [3, 17]] = False

    def total(weights, row):
        outputs, _ = objective.network.apply(objective.network.leaves(flat._replace(weights=weights)), row)
        return (outputs.logits**2).mean() + (0 if outputs.penalty is None else outputs.penalty.mean()), outputs.logits

    program = compiled(jax.grad(total, has_aux=True))
    return row, lambda row: tuple(map(np.asarray, program(flat.weights, row)))[::-1], objective.network, flat


def changed(row, where):
    """The row with noise at the given steps."""
    rng, graphs = np.random.default_rng(0), row.graphs
    noise = [
        np.where(where.reshape(-1, *[1] * (a.ndim - 1)), rng.random(a.shape).astype(a.dtype), a) for a in graphs[:3]
    ]
    return row._replace(graphs=graphs._replace(nodes=noise[0], edges=noise[1], context=noise[2]))


@pytest.mark.parametrize("name", MODELS)
def test_what_must_not_matter(name):
    row, run, _, _ = build(*MODELS[name])
    graphs, logits, rng = row.graphs, run(row)[0], np.random.default_rng(1)

    def same(other, steps=slice(None), expected=logits):
        np.testing.assert_allclose(run(other)[0][steps], expected[steps], atol=2e-5)

    first, second = rng.permutation(11), rng.permutation(11)
    order = np.r_[first, 11 + second]
    permuted = {name: getattr(graphs, name)[:, order] for name in ("nodes", "mask", "role")}
    same(row._replace(graphs=graphs._replace(edges=graphs.edges[:, first][:, :, second], **permuted)))
    same(row._replace(graphs=graphs._replace(nodes=np.where(graphs.mask[..., None], graphs.nodes, np.float16(9)))))
    same(changed(row, SEQUENCE != 1), slice(9, 14))
    moved = row._replace(graphs=graphs.take(np.roll(np.arange(16), 7)), sequence=np.roll(SEQUENCE, 7))
    same(moved, slice(0, 5), np.roll(logits, 7, axis=0))
    assert np.abs(run(changed(row, SEQUENCE == 1))[0] - logits)[9:14].max() > 1e-3

    if MODELS[name][0].startswith("soccerai"):
        same(changed(row, np.arange(16) > 4), slice(0, 5))
    for hidden in (np.arange(22) < 11, np.arange(22) >= 11, np.ones(22, bool)):
        assert all(
            np.isfinite(part).all() for part in run(row._replace(graphs=graphs._replace(mask=graphs.mask & ~hidden)))
        )


@pytest.mark.parametrize("backbone", ["attention", "gcnii", "sage", "gat", "gatv2", "gine", "diffpool"])
def test_the_edge_list_gives_the_dense_outputs_and_gradients(backbone):
    (row, dense, _, _), (_, listed, _, _) = (
        build("tgan", f"graph.backbone={backbone}", f"graph.form={form}") for form in ("dense", "edge_list")
    )
    for own, theirs in zip(dense(row), listed(row)):
        np.testing.assert_allclose(own, theirs, atol=1e-4)


def test_a_graphs_tuple_serves_as_the_topology():
    row, run, network, flat = build("tgan")
    inputs = Inputs.of(row.graphs)
    graph = bipartite(inputs).edge_list().to_jraph(inputs.nodes.T)
    assert graph.n_edge.tolist() == [242] * 16
    model = network.module(network.leaves(flat))
    logits = jax.jit(lambda: model(network.graphs(row), SEQUENCE, EdgeList.from_jraph(graph)))()
    np.testing.assert_allclose(logits, run(row)[0], atol=1e-4)


def test_both_layouts_and_the_graphs_tuple_hold_the_same_mirrored_graphs():
    row, _, network, _ = build("tgan")
    graphs = network.graphs(row._replace(mirror=np.True_))
    inputs, graph = graphs.steps_last(), graphs.to_jraph()
    np.testing.assert_array_equal(graphs.nodes, inputs.nodes.T)
    np.testing.assert_array_equal(graphs.edges, inputs.edges.transpose(3, 1, 2, 0))
    np.testing.assert_array_equal(graphs.nodes[:, 0, 1], -row.graphs.nodes[:, 0, 1])
    seen, place = np.asarray(graphs.mask).ravel(), graph.nodes[:, :2] * 2.5
    assert (seen[graph.senders] == seen[graph.receivers]).all() and seen[graph.senders].sum() == 16 * 200
    np.testing.assert_allclose(graph.edges[:, :2], place[graph.senders] - place[graph.receivers], atol=0.01)


def test_bfloat16_stays_near_float32():
    (row, exact, _, _), (_, rough, _, _) = build("tgan"), build("tgan", "train.precision=bfloat16")
    np.testing.assert_allclose(rough(row)[0], exact(row)[0], atol=0.05)
    assert rough(row)[1].dtype == np.float32


def test_dropout_keeps_its_share_independently():
    dropout = Dropout(jax.numpy.uint32(5))
    masks = np.array(
        [
            dropout.keep((200, 100), 0.3),
            dropout.keep((200, 100), 0.3),
            Dropout(jax.numpy.uint32(6)).keep((200, 100), 0.3),
        ]
    )
    np.testing.assert_allclose(masks.mean(axis=(1, 2)), 0.7, atol=0.01)
    np.testing.assert_allclose(np.corrcoef([*masks.reshape(3, -1), np.roll(masks[0], 1).ravel()]), np.eye(4), atol=0.03)


def test_half_turns():
    x, y = np.random.default_rng(0).normal(size=(2, 1000)).astype(np.float32)
    np.testing.assert_allclose(half_turns(x, y), np.arctan2(y, x) / np.pi, atol=1e-5)


def test_the_stored_forest_predicts_as_scikit_learn(monkeypatch):
    from sklearn.ensemble import RandomForestClassifier

    fitted, fit = [], RandomForestClassifier.fit
    monkeypatch.setattr(RandomForestClassifier, "fit", lambda self, *data: fitted.append(fit(self, *data)) or self)
    x = np.random.default_rng(0).normal(size=(400, 5)).astype(np.float32)
    weights = fit_forest(x, 2 * (x[:, 0] > x[:, 1]), classes=3, seed=0)
    np.testing.assert_allclose(forest_probabilities(weights, x)[:, [0, 2]], fitted[0].predict_proba(x), atol=1e-5)


@pytest.mark.parametrize("edges", [[1], [-1, 1]])
def test_the_stored_boosting_predicts_as_scikit_learn(edges, monkeypatch):
    from sklearn.ensemble import HistGradientBoostingClassifier as Boosting

    fitted, fit = [], Boosting.fit
    monkeypatch.setattr(Boosting, "fit", lambda self, *data: fitted.append(fit(self, *data)) or self)
    x = np.random.default_rng(0).normal(size=(1500, 5)).astype(np.float32)
    weights = fit_boosting(x, np.digitize(x[:, 0] - x[:, 1], edges), seed=0, max_iter=10)
    np.testing.assert_allclose(tree_sums(weights, x).squeeze(), fitted[0].decision_function(x), atol=1e-4)
