import shutil

import jax
import numpy as np
import pytest
from helpers import TINY, history, stopped_after

import jaxphase
from bench import ours
from jaxphase.backend.devices import row_mesh
from jaxphase.errors import ConfigError, InputError, OutputError, TrainingError
from jaxphase.graphs.build import build_graphs
from jaxphase.report import score_figures, tables
from jaxphase.runs.run import Run
from jaxphase.systems.losses import class_weights
from jaxphase.systems.shot_system import ShotLossSettings, shot_targets
from jaxphase.training import loop
from jaxphase.training.checkpoints import Checkpoints
from jaxphase.training.lockstep import Lockstep
from jaxphase.training.step import make_steps


def test_it_learns_and_says_when_a_match_was_seen(run_folder, data):
    scores = jaxphase.evaluate(run_folder, data)
    assert (scores["matches"], scores["seen"]) == (["synthetic-0"], [])
    assert scores["phases"]["decoded"]["accuracy"] > 0.5
    assert "rules" in scores["labels"]
    assert "Not a test" in tables.evaluation_text(jaxphase.evaluate(run_folder, data, ["synthetic-1"]))


def test_the_step_compiles_once(data, tmp_path):
    compiled = []

    def listen(event, _, **details):
        compiled.extend([details.get("fun_name")] * event.endswith("jaxpr_to_mlir_module_duration"))

    jax.monitoring.register_event_duration_secs_listener(listen)
    jaxphase.train("tgan", data, tmp_path, [*TINY, "train.row=56", "train.tensorboard=true"])
    jax.monitoring.unregister_event_duration_listener(listen)
    assert sum("train_step" in name for name in compiled) == 1
    assert list((tmp_path / "tensorboard").rglob("events.*"))


def test_early_stopping_keeps_the_best_epoch(data, tmp_path, monkeypatch):
    scores = iter([0.2, 0.5, 0.3, 0.4, 0.9])
    monkeypatch.setattr("jaxphase.systems.scorers.macro_f1", lambda *_: next(scores))
    constant = [*TINY, "train.schedule=constant"]
    stopped = jaxphase.train("tgan", data, tmp_path / "a", [*constant, "train.patience=2", "train.epochs=9"])
    assert len(history(tmp_path / "a")) == 4
    scores = iter([0.2, 0.5])
    np.testing.assert_equal(
        stopped.weights, jaxphase.train("tgan", data, tmp_path / "b", [*constant, "train.epochs=2"]).weights
    )


def test_other_runs_and_foreign_folders_are_left_alone(run_folder, data, tmp_path):
    written = (run_folder / "weights.npz").stat().st_mtime_ns
    jaxphase.train("tgan", data, run_folder, [*TINY, "split.test=[synthetic-0]"])
    with pytest.raises(OutputError, match=r"train\.seed was 0, and is now 1"):
        jaxphase.train("tgan", data, run_folder, [*TINY, "split.test=[synthetic-0]", "train.seed=1"])
    assert (run_folder / "weights.npz").stat().st_mtime_ns == written
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(OutputError, match="not empty"):
        jaxphase.train("tgan", data, tmp_path, TINY)
    (tmp_path / "run.json").write_text("{}")
    with pytest.raises(OutputError, match="jaxphase did not write it"):
        jaxphase.train("tgan", data, tmp_path, TINY, overwrite=True)


def test_a_non_finite_loss_or_a_full_disk_leaves_the_last_checkpoint(data, tmp_path, monkeypatch):
    settings = [*TINY, "split.test=[synthetic-0]", "train.checkpoint_seconds=0", "train.epochs=2"]
    chosen, save = Lockstep._settings, Checkpoints.save
    with monkeypatch.context() as patch, pytest.raises(TrainingError, match="no longer finite"):
        patch.setattr(
            Lockstep, "_settings", lambda *given: chosen(*given)._replace(**{"clip": np.nan} if 3 in given[-1] else {})
        )
        jaxphase.train("tgan", data, tmp_path / "a", settings)

    def no_space(*_, **__):
        raise OSError(28, "No space left on device")

    def failing(checkpoints, *arguments):
        checkpoints.manager.save = no_space
        save(checkpoints, *arguments)

    with monkeypatch.context() as patch, pytest.raises(OutputError, match="No space left"):
        patch.setattr(Checkpoints, "save", failing)
        jaxphase.train("tgan", data, tmp_path / "a", settings)
    assert [path.name for path in (tmp_path / "a" / "checkpoints" / "phases.0").iterdir()] == ["3"]
    resumed, whole = (
        jaxphase.train("tgan", data, tmp_path / name, [*settings, "train.checkpoint_seconds=99"]) for name in "ab"
    )
    np.testing.assert_equal(resumed.weights, whole.weights)


def test_other_taxonomies_features_and_pickles_are_refused(run_folder, data, tmp_path):
    with pytest.raises(ConfigError, match=r"taxonomy 'skillcorner'.*has 'paper'"):
        jaxphase.evaluate("skillcorner", data)
    with pytest.raises(ConfigError, match="5 Hz against 2 Hz"):
        jaxphase.evaluate(run_folder, jaxphase.prepare(jaxphase.synthetic_match(minutes=1), tmp_path / "data", rate=2))
    copy = shutil.copytree(run_folder, tmp_path / "run")
    np.savez(copy / "weights.npz", a=np.array([{}]))
    with pytest.raises(InputError, match=r"weights\.npz"):
        Run.open(copy)


def test_folds_under_vmap_train_as_they_do_alone(data, tmp_path):
    for together in (False, True):
        jaxphase.crossval(["tgan"], data, tmp_path / str(together), [*TINY, "train.epochs=2"], together=together)
    for alone in (tmp_path / "False" / "runs" / "tgan").iterdir():
        losses = [
            [line["loss"] for line in history(folder)]
            for folder in (alone, tmp_path / "True" / "runs" / "tgan" / alone.name)
        ]
        np.testing.assert_allclose(*losses, rtol=2e-3)


def test_crossval_of_the_paper_and_its_baselines(data, tmp_path):
    configs, small = (
        ["tgan-paper", "forest", "rules"],
        ["paper.width=8", "train.epochs=1"],
    )
    small.append("split.test=[synthetic-2]")
    summary = jaxphase.crossval(configs, data, tmp_path, small)
    rules = summary["models"]["rules"]
    assert rules["phases"]["raw"]["frame_f1"] == 1
    assert summary["models"]["forest"]["phases"]["raw"]["accuracy"] > 0.7
    assert set(rules["given_intention"]) == {"Invade Opponent Space", "Scoring"}
    assert [fold["match"] for fold in rules["folds"]] == data.matches[:2]
    assert len({line["network"] for line in history(tmp_path / "runs" / "tgan-paper" / "synthetic-0-seed0")}) == 3

    (tmp_path / "runs" / "forest" / "synthetic-1-seed0" / "weights.npz").unlink()
    assert jaxphase.crossval(configs, data, tmp_path, small) == summary
    assert all(name in tables.crossval_text(summary) for name in configs)
    for draw in (score_figures.class_f1, score_figures.iotd_differences, score_figures.fold_spread):
        assert draw(summary).axes[0].has_data()


def test_crossval_of_shot_models(data, tmp_path):
    summary = jaxphase.crossval(["ball-x", "logistic", "shot"], data, tmp_path, ["train.members=1", "train.epochs=10"])
    assert all(scores["last_step"]["auroc"] > 0.7 for scores in summary["models"].values())
    assert summary["models"]["ball-x"]["auroc_difference_interval"] == [0, 0]
    assert "Brier" in tables.crossval_text(summary)


def test_loss_weights():
    weights = shot_targets(np.zeros((4, 4)), np.array([3, 1]), ShotLossSettings(discount=0.1, per_chain=True))["weight"]
    np.testing.assert_allclose(weights, [0.01 / 1.11, 0.1 / 1.11, 1 / 1.11, 1])
    np.testing.assert_allclose(class_weights(np.array([0, 0, 0, 1, -1]), 2, power=1), [2 / 3, 2])


def test_an_old_run_goes_only_once_the_new_one_is_whole(run_folder, data, tmp_path, monkeypatch):
    out = shutil.copytree(run_folder, tmp_path / "run")
    settings, old = [*TINY, f"train.init={out}", "train.checkpoint_seconds=0"], Run.open(out).weights
    whole = jaxphase.train("tgan", data, tmp_path / "whole", settings)
    with stopped_after(30):
        jaxphase.train("tgan", data, out, settings, overwrite=True)
    np.testing.assert_equal(Run.open(out).weights, old)
    before = history(out / ".jaxphase-next")
    np.testing.assert_equal(jaxphase.train("tgan", data, out, settings, overwrite=True).weights, whole.weights)
    assert history(out)[: len(before)] == before and not list(out.glob(".*"))


def test_an_edited_config_is_kept(data, tmp_path):
    jaxphase.train("forest", data, tmp_path)
    edited = (tmp_path / "config.yaml").read_text().replace("seed: 0", "seed: 5  # mine")
    (tmp_path / "config.yaml").write_text(edited)
    with pytest.raises(OutputError, match=r"config\.yaml: has been edited"):
        jaxphase.train("forest", data, tmp_path, overwrite=True)
    assert jaxphase.train(tmp_path / "config.yaml", data, tmp_path, overwrite=True).config.train.seed == 5
    assert (tmp_path / "config.yaml").read_text() == edited


def test_crossval_keeps_earlier_configs(data, tmp_path):
    first = jaxphase.crossval(["ball-x"], data, tmp_path)
    both = jaxphase.crossval(["logistic"], data, tmp_path)
    assert list(both["models"]) == ["ball-x", "logistic"] and both["models"]["ball-x"] == first["models"]["ball-x"]
    with pytest.raises(OutputError, match="holds results of 'ball-x' for other matches"):
        jaxphase.crossval(["rules"], data, tmp_path)


def test_running_out_of_memory_is_one_line(data, tmp_path, monkeypatch):
    monkeypatch.setattr(Lockstep, "train", lambda *_: jax.numpy.zeros((1 << 23, 1 << 23)).block_until_ready())
    with pytest.raises(TrainingError, match="does not fit in memory"):
        jaxphase.train("tgan", data, tmp_path, TINY)


def test_a_sweep_on_one_split_trains_together_as_it_does_alone(run_folder, data, tmp_path, monkeypatch):
    sizes, fit = [], loop.fit
    monkeypatch.setattr(
        "jaxphase.training.train.fit", lambda trainers, *rest: sizes.append(len(trainers)) or fit(trainers, *rest)
    )
    sweep = [*TINY, "split.test=[synthetic-0]", "train.learning_rate=0.01,1e-5", "loss.smoothness=[0.15,1]"]
    summary = jaxphase.crossval(["tgan", "rules"], data, tmp_path, sweep, one_split=True, together=True)
    assert sizes == [4] and summary["matches"] == ["synthetic-2"]
    table = tables.crossval_table(summary)
    assert table["train.learning_rate"].fillna("").tolist() == ["0.01", "0.01", "1e-5", "1e-5", ""]
    assert table.frame_f1[:2].min() > table.frame_f1[2:4].max()
    same = tmp_path / "runs" / "tgan+train.learning_rate=0.01+loss.smoothness=0.15" / "one-split-seed0"
    np.testing.assert_allclose(*([line["loss"] for line in history(own)] for own in (same, run_folder)), rtol=2e-3)
    with pytest.raises(ConfigError, match=r"'rules' has no setting graph\.width"):
        jaxphase.crossval(["rules", "forest"], data, tmp_path, ["graph.width=8,16"])


def test_norms_and_biases_do_not_decay():
    objective, variables, rows = ours.unpack(ours.make_workload("tgan", 2, 16, TINY[:2]))
    rows.targets["weight"][:], rows.targets["change"][:] = 0, 0
    *arguments, settings = ours.step_arguments(objective, variables, rows, 2)
    settings.learning_rate[:], settings.weight_decay[:] = 0.1, 1.0
    state = make_steps(objective.network, objective.loss, row_mesh(), True)(*arguments, settings)
    before = objective.network.named(variables)
    after = objective.network.named(variables._replace(weights=state.variables.weights[0]))
    for name, own in before.items():
        np.testing.assert_allclose(after[name], own * (1 if name.endswith(("bias", "scale")) else 0.9), rtol=1e-4)


def test_batches_hold_every_step_once_and_the_module_gives_the_run_s_answer(run_folder, data):
    batches = list(jaxphase.batches(data, ["synthetic-0"], model=run_folder, rows=2, steps=256))
    labels = np.concatenate([batch.labels[batch.sequence >= 0] for batch in batches])
    assert sorted(labels) == sorted(data.corpus("tgan", ["synthetic-0"]).labels)

    match, network = jaxphase.synthetic_match(minutes=1), jax.jit(jaxphase.load_network(run_folder).outputs)
    annotation, sequences = jaxphase.annotate(match, run_folder), build_graphs(match)
    first = np.flatnonzero(sequences.lengths <= 64)[0]
    steps = np.flatnonzero(annotation.scene.sequence == first)
    images = [jaxphase.RowGraphs(sequences.graphs.take(steps), mirror, sequences.features) for mirror in (False, True)]
    mean = jax.tree.map(lambda a, b: (a + b) / 2, *(network(graphs, 0 * steps) for graphs in images))
    np.testing.assert_allclose(jax.nn.softmax(mean.logits), annotation.steps.probabilities[steps], atol=1e-4)
    np.testing.assert_allclose(mean.steps, annotation.embeddings.steps[steps], atol=1e-4)
    np.testing.assert_allclose(mean.players, annotation.embeddings.players[steps], atol=1e-4)
    assert set(annotation.embeddings.player_ids[0]) == set(match.player_ids)
