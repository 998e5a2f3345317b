import dataclasses
import json
import os
import shlex
from pathlib import Path

import jax.numpy as jnp
import jraph
import numpy as np
import pytest
from flax import nnx
from helpers import TINY, blocks, cli, skillcorner_files, stopped_after, write_files

import jaxphase
from jaxphase.errors import ConfigError, OutputError
from jaxphase.registry import FEATURES, MODELS
from jaxphase.tracking.synthetic import synthetic_feed

PAGE = Path(__file__).parents[1] / "docs" / "extending.md"


def test_the_page_runs_from_a_file_outside_the_package(tmp_path):
    """Each command is a fresh process."""
    (tmp_path / "mine.py").write_text("\n".join(blocks(PAGE, "python")))
    for id in (1, 2):
        write_files(tmp_path / "matches" / str(id), skillcorner_files(synthetic_feed(id, minutes=1)[0], id))
    for line in blocks(PAGE, "sh")[0].splitlines():
        done = cli(*shlex.split(line)[1:], cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        assert "evaluate" not in line or "Frame F1" in done.stdout

    record = (tmp_path / "run" / "run.json").read_text()
    assert "mine.py" not in record and "pressure" in json.loads(record)["features"]["context"]
    assert "no model 'mine' is registered" in cli("evaluate", "run", "--data", "data", cwd=tmp_path).stderr

    installed = {"METADATA": "Name: mine\nVersion: 1\n", "entry_points.txt": "[jaxphase.plugins]\nmine = mine\n"}
    write_files(tmp_path / "mine-1.dist-info", installed)
    done = cli("evaluate", "run", "--data", "data", cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert "Frame F1" in done.stdout


class Stateful(nnx.Module):
    """Stock parts with random streams, batch statistics and a counter."""

    def __init__(self, features, classes, *, rngs, rate=0.2):
        self.edge = nnx.Linear(3 + 2 * len(features.nodes) + len(features.context), 4, rngs=rngs)
        self.norm, self.dropout = nnx.BatchNorm(4 + len(features.context), rngs=rngs), nnx.Dropout(rate, rngs=rngs)
        self.attention = nnx.MultiHeadAttention(1, 4 + len(features.context), 4, dropout_rate=0.1, rngs=rngs)
        self.head = nnx.Linear(4 + len(features.context), classes, rngs=rngs)
        self.calls = nnx.Variable(jnp.zeros((), jnp.int32))

    def __call__(self, graphs, sequence):
        self.calls[...] += 1
        network = jraph.GraphNetwork(jraph.concatenated_args(self.edge), lambda nodes, sent, received, _: received)
        nodes = network(graphs.to_jraph()).nodes.reshape(len(sequence), 22, -1)
        x = self.dropout(self.norm(jnp.concatenate([nodes.mean(axis=1), graphs.context], axis=1)))
        return self.head(x + self.attention(x, mask=sequence[:, None] == sequence[None]))


def test_stock_modules_keep_their_state_and_resume_exactly(data, tmp_path, registries, monkeypatch):
    jaxphase.register_model("stateful")(Stateful)
    settings = [TINY[2], "split.test=[synthetic-0]"]
    whole = jaxphase.train("stateful", data, tmp_path / "whole", settings)
    with stopped_after(4):
        jaxphase.train("stateful", data, tmp_path / "broken", settings)
    np.testing.assert_equal(jaxphase.train("stateful", data, tmp_path / "broken", settings).weights, whole.weights)

    module = jaxphase.load_network(whole)
    assert module.calls[...] > 10 and np.abs(module.norm.mean[...]).max() > 0.05
    assert jaxphase.evaluate(whole, data)["phases"]["decoded"]["accuracy"] > 0.5
    with pytest.raises(ConfigError, match="gives no embeddings"):
        _ = jaxphase.annotate(jaxphase.synthetic_match(minutes=1), whole).embeddings

    MODELS["stateful"].__dict__["digest"] = "edited"
    with pytest.raises(OutputError, match="the code of the model stateful has changed"):
        jaxphase.train("stateful", data, tmp_path / "whole", settings)


def test_a_model_for_shots_and_a_layer_of_stock_parts(data, tmp_path, registries):
    @jaxphase.register_layer("stock")
    class Stock(nnx.Module):
        def __init__(self, width, *, rngs, rate: float = 0.1):
            self.linear, self.dropout = nnx.Linear(width, width, rngs=rngs), nnx.Dropout(rate, rngs=rngs)

        def __call__(self, x, graph):
            return self.dropout(self.linear(graph.aggregate(graph.weight, graph.sender(x)).T).T)

    @jaxphase.register_model("linear", task="shots")
    class Linear(nnx.Module):
        def __init__(self, features, classes, *, rngs):
            self.head = nnx.Linear(len(features.context), classes, rngs=rngs)

        def __call__(self, graphs, sequence):
            return self.head(graphs.context)

    for config, own in (("linear", "train.learning_rate=0.1"), ("shot", "graph={backbone: stock, rate: 0.2}")):
        run = jaxphase.train(config, data, tmp_path / config, [own, "loss.name=focal", "split.test=synthetic-0"])
        assert jaxphase.evaluate(run, data)["last_step"]["auroc"] > 0.7


def test_a_new_column_breaks_no_stored_run(match, registries):
    before, part = jaxphase.annotate(match).frames, FEATURES["tgan"]

    def with_more(scene):
        own = part.code(scene)
        return jaxphase.Columns({"new": np.ones(22), **own.nodes}, {"new": scene.team, **own.context})

    FEATURES.parts["tgan"] = dataclasses.replace(part, code=with_more)
    assert jaxphase.annotate(match).frames.equals(before)


def test_faulty_parts_are_named(match, data, tmp_path, registries):
    with pytest.raises(ConfigError, match="'tgan' is already registered"):
        jaxphase.register_model("tgan")(Stateful)
    jaxphase.register_features("broken")(lambda scene: jaxphase.Columns(context={"huge": scene.clock * np.inf}))
    with pytest.raises(ConfigError, match="'huge' is NaN or too large"):
        jaxphase.prepare(match, tmp_path / "data")
    with pytest.raises(ConfigError, match="has no features 'broken'; prepare it again"):
        jaxphase.train("tgan", data, tmp_path / "run", ["features=broken"])
    jaxphase.register_loss("mean")(lambda logits, labels: logits.mean())
    with pytest.raises(ConfigError, match="must give a value for each step"):
        jaxphase.train("tgan", data, tmp_path / "run", [*TINY, "loss.name=mean"])
