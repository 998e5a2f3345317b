import dataclasses

import numpy as np
import pandas as pd
import pytest

import jaxphase
from jaxphase.analysis.explainer import gated_logits, learn_masks
from jaxphase.datasets.corpus import Corpus
from jaxphase.graphs.tensors import Features, Graphs, Sequences
from jaxphase.metrics.ranking import auroc
from jaxphase.systems.catalogue import system_of
from jaxphase.systems.config_files import load_config
from jaxphase.taxonomy import load_taxonomy
from jaxphase.training.loop import fit
from jaxphase.training.trainer import Trainer


def planted(chains, seed):
    """Chains of three steps of noise. A shot follows if, at the second, one player has the feature `cause`."""
    rng = np.random.default_rng(seed)
    nodes = rng.normal(0, 0.3, (chains, 3, 22, 5)) * [1, 1, 1, 1, 0.1]
    shot, culprit = np.arange(chains) % 2 == 0, rng.integers(22, size=chains)
    nodes[shot, 1, culprit[shot], 4] = 4
    arrays = nodes.reshape(-1, 22, 5), rng.random((3 * chains, 11, 11, 3)), rng.normal(size=(3 * chains, 1))
    graphs = Graphs(
        *(a.astype(np.float16) for a in arrays), np.ones((3 * chains, 22), bool), np.zeros((3 * chains, 22), np.int8)
    )
    features = Features("shot", 0, ("x", "y", "a", "b", "cause"), ("noise",))
    labels = np.tile(np.repeat(shot, 3)[:, None], 4).astype(np.float32)
    return Corpus.in_memory(Sequences(features, graphs, np.full(chains, 3), None, None), labels), shot, culprit


def test_the_explainer_finds_a_planted_cause(tmp_path):
    config = load_config(
        "soccerai-gine", ["graph={layers: 1, width: 16, norm: none}", "temporal.width=16", "train.learning_rate=0.01"]
    )
    train, (test, shot, culprit) = planted(800, 0)[0], planted(40, 1)
    system = system_of(config, train.features, load_taxonomy("paper"))
    objective = system.objectives[0]
    job = Trainer(objective, train, None, objective.network.initial(0), 0, tmp_path, lambda _: None)
    fit([job], "", show_progress=False)
    assert auroc(test.targets[:, 0] > 0.5, system.logits([job.best], test)[:, 0]) > 0.8

    masks = learn_masks(system, [job.best], test)
    nodes = masks.nodes.reshape(40, 3, 22, 5)[shot]
    found = np.array(np.unravel_index(nodes.reshape(20, -1).argmax(axis=1), nodes.shape[1:])).T
    assert np.mean([own.tolist() == [1, slot, 4] for own, slot in zip(found, culprit[shot])]) >= 0.9
    assert (masks.edges.reshape(40, 3, 22, 22)[shot, 1].sum(axis=1).argmax(axis=1) == culprit[shot]).mean() >= 0.9

    top = masks.edges >= np.quantile(masks.edges, 0.975, axis=(1, 2), keepdims=True)
    chance = np.random.default_rng(0).random(top.shape) < 0.05
    whole, *cut = gated_logits(system, [job.best], test, [np.ones(top.shape), ~top, ~chance])
    assert np.abs(cut[0] - whole)[shot].mean() > 2 * np.abs(cut[1] - whole)[shot].mean()
    alone = learn_masks(system, [job.best], dataclasses.replace(test, lengths=test.lengths[:1]))
    np.testing.assert_allclose(alone.nodes, masks.nodes[:3], atol=0.05)


def test_explaining_a_shot_model(tmp_path):
    jaxphase.save(jaxphase.explain(jaxphase.synthetic_match(minutes=2), "shot"), tmp_path)
    chains = pd.read_csv(tmp_path / "contributions.csv").groupby("chain")
    assert (chains.size() == 22).all()
    np.testing.assert_allclose(chains.contribution.sum(), 1, atol=2e-3)
    assert list(tmp_path.glob("chain-*-no-shot.png"))


def test_attention_by_role(match, tmp_path):
    attention = jaxphase.explain(match)
    for _, own in attention.table.groupby(["phase", "side"], observed=True):
        assert np.average(own.attention, weights=own.sightings) == pytest.approx(1, abs=0.01)
        assert own.attention.is_monotonic_decreasing
    jaxphase.save(attention, tmp_path)
    assert (tmp_path / "attention.png").is_file()
