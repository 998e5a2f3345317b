"""Every setting that a shipped config accepts takes effect.

Changing it must change the traced loss of a row, the weights, the targets, the batches, the values that the
compiled step is given, or what is predicted. Nothing is compiled for this.
"""

import functools
import hashlib
import typing

import jax
import numpy as np
import pytest

import jaxphase
from jaxphase.bundled import bundled
from jaxphase.datasets.batch import Augmentation, Batch
from jaxphase.datasets.corpus import Corpus
from jaxphase.graphs.build import build_graphs
from jaxphase.graphs.chains import find_chains
from jaxphase.models.contract import Outputs
from jaxphase.systems.catalogue import feature_set, system_of, task_of
from jaxphase.systems.config_files import load_config
from jaxphase.systems.system import Objective
from jaxphase.taxonomy import load_taxonomy
from jaxphase.training import trainer
from jaxphase.training.lockstep import Lockstep

PAPER = load_taxonomy("paper")
# These are read for every system alike. The tests of `training` show their effect.
IN_THE_LOOP = ("name", "model", "features", "split.", "train.init", "train.patience", "train.members")
IN_THE_LOOP += (
    "train.checkpoint_seconds",
    "train.tensorboard",
    "loss.corrections",
    "train.data_gb",
    "train.matmul_precision",
)
OTHERS = {"graph.backbone": "sage", "loss.name": "focal", "temporal.neck": "none", "graph.edges": "all"}


@functools.cache
def corpus_for(features, has_classes):
    match = jaxphase.synthetic_match(minutes=4 if has_classes else 30)
    sequences = build_graphs(match, features)
    phases = np.random.default_rng(0).choice(6, len(sequences.clock), p=[0.4, 0.2, 0.1, 0.1, 0.1, 0.1])
    return Corpus.in_memory(sequences, np.sort(phases)[::-1] if has_classes else find_chains(match).outcomes)


def another_value(config, path):
    group, key = path.split(".")
    value, kind = config.get(path), type(getattr(config, group)).model_fields[key].annotation
    if path in OTHERS:
        return OTHERS[path] if OTHERS[path] != value else "gcn"
    if typing.get_origin(kind) is typing.Literal:
        return next(choice for choice in typing.get_args(kind) if choice != value)
    if isinstance(value, bool):
        return not value
    if value is None:
        return 0.25 if float in typing.get_args(kind) else 3
    return (value * 2 or 1) if isinstance(value, int) else (value / 4 or 0.25)


@functools.cache
def traced(network, loss, shapes):
    """The loss of a row as a program without its dead code."""
    row, weights = shapes.row, shapes.weights

    def of_row(variables, row, weights):
        return loss(network.apply(network.leaves(variables), row, training=True)[0], row, weights)

    return jax.jit(of_row, keep_unused=True).lower(network.initial(0), row, weights).as_text()


class Shapes:
    """Equal whenever the arrays' names and shapes are."""

    def __init__(self, row, weights):
        self.row, self.weights, self.key = row, weights, repr(jax.tree.map(np.shape, (row, weights)))

    def __hash__(self):
        return hash(self.key)

    def __eq__(self, other):
        return self.key == other.key


def effects(config, tmp_path):
    """Digests of all that a config decides, the cheap ones first."""
    corpus = corpus_for(feature_set(config), task_of(config).has_classes)
    system, weights = system_of(config, corpus.features, PAPER), {"frequency": np.arange(1, 7) / 21}
    for objective in system.objectives[:1]:
        own = trainer.Trainer(objective, corpus, None, objective.network.initial(0), 0, tmp_path, lambda _: None)
        group = Lockstep([own])
        ready = next(group.feed.pages())
        yield (
            objective.settings.epochs,
            group._settings(ready, 0, range(1))._replace(loss_weights=None),
            ready.page,
            ready.table.targets,
        )
    weights = weights if system.objectives else system.finish({}, corpus, None)
    if config.model == "boosting":  # it has learned these labels by heart, which leaves its decoder nothing to do
        weights["shares"] = np.random.default_rng(config.train.seed).normal(size=weights["shares"].shape)
    if not system.objectives or hasattr(system, "decoded"):
        yield system.predict(weights, corpus)
    elif hasattr(system, "logits"):
        yield system.logits([], corpus)
    for objective in system.objectives[:1]:
        step = np.arange(objective.settings.row)
        targets = {name: values[step] for name, values in objective.targets(corpus).items()}
        row = Batch(corpus.take(step), 0 * step, *Augmentation.none(), targets)
        yield traced(objective.network, objective.loss, Shapes(row, objective.loss_weights))
        yield objective.loss_weights


def digest(values):
    return hashlib.sha256(b"".join(np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(values))).hexdigest()


def noise(objective, members, corpus, *_, **__):
    rng, steps = np.random.default_rng(0), len(corpus.sequence)
    return Outputs(rng.normal(size=(steps, objective.network.classes)), rng.normal(size=steps))


SHOWN = set()
"""Settings whose effect has been shown, with all that could keep them from having one."""


@pytest.mark.parametrize("name", bundled("configs"))
def test_every_accepted_setting_takes_effect(name, tmp_path, monkeypatch):
    monkeypatch.setattr(Objective, "predict", noise)
    monkeypatch.setattr(Objective, "members", lambda *_: [])
    monkeypatch.setattr(trainer, "Checkpoints", lambda _: type("None", (), {"restore": lambda *_: None})())
    config = load_config(name)
    expected = functools.cache(lambda: list(map(digest, effects(config, tmp_path))))
    for path in [path for path in config.flat() if not path.startswith(IN_THE_LOOP)]:
        group = path.partition(".")[0]
        shape = {"graph": ("graph.backbone",), "temporal": ("temporal.neck",), "paper": ("paper.transformer",)}
        case = config.model, path, *map(config.get, shape.get(group, ()))
        if case not in SHOWN:
            other = effects(load_config(name, {path: another_value(config, path)}), tmp_path)
            assert any(digest(own) != before for own, before in zip(other, expected())), path
            SHOWN.add(case)
    assert config.flat()["name"] == name
