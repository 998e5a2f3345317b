import contextlib
import json
import shutil
import signal
from pathlib import Path

import jax
import numpy as np
import pytest
from helpers import TINY

import jaxphase
from bench import ours
from jaxphase.datasets.store import Dataset
from jaxphase.errors import ConfigError, InputError, OutputError, TrainingError
from jaxphase.report import score_figures, tables
from jaxphase.training import loop
from jaxphase.training.config import LossSettings
from jaxphase.training.losses import class_weights, shot_targets
from jaxphase.training.run import Run
from jaxphase.training.step import initial_state, make_step

STORED = Path(__file__).parents[1] / "data" / "format-1"


def history(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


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
    jaxphase.train("tgan", data, tmp_path, [*TINY, "train.clip=0.9", "train.tensorboard=true"])
    jax.monitoring.unregister_event_duration_listener(listen)
    assert sum("train_step" in name for name in compiled) == 1
    assert list((tmp_path / "tensorboard").rglob("events.*"))


def test_early_stopping_keeps_the_best_epoch(data, tmp_path, monkeypatch):
    scores = iter([0.2, 0.5, 0.3, 0.4, 0.9])
    monkeypatch.setattr("jaxphase.training.tgan_system.macro_f1", lambda *_: next(scores))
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
    rate, save = loop.Job.learning_rate, loop.Checkpoints.save
    with monkeypatch.context() as patch, pytest.raises(TrainingError, match="no longer finite"):
        patch.setattr(loop.Job, "learning_rate", lambda job: np.nan if job.standing.batch == 3 else rate(job))
        jaxphase.train("tgan", data, tmp_path / "a", settings)

    def no_space(*_, **__):
        raise OSError(28, "No space left on device")

    def failing(checkpoints, *arguments):
        checkpoints.manager.save = no_space
        save(checkpoints, *arguments)

    with monkeypatch.context() as patch, pytest.raises(OutputError, match="No space left"):
        patch.setattr(loop.Checkpoints, "save", failing)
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


def test_format_1_keeps_opening():
    expected = json.loads((STORED / "scores.json").read_text())
    scores = jaxphase.evaluate(STORED / "run", STORED / "data")
    assert scores["phases"]["raw"]["accuracy"] == pytest.approx(expected["accuracy"], abs=0.01)
    data = Dataset.open(STORED / "data")
    assert all(len(data.corpus(name, data.matches).read(0).mask) for name in ("tgan", "paper", "shot"))
    assert len(jaxphase.annotate(jaxphase.synthetic_match(minutes=1), STORED / "run").phases)


def test_a_format_1_checkpoint_resumes(tmp_path):
    copy = shutil.copytree(STORED / "run", tmp_path / "run")
    (copy / "weights.npz").unlink()
    resumed = jaxphase.train(copy / "config.yaml", STORED / "data", copy)
    assert history(copy) == history(STORED / "run")
    for name, weights in Run.open(STORED / "run").weights.items():
        np.testing.assert_array_equal(resumed.weights[name], weights)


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
        ["tgan-paper", "graph-only", "transformer-only", "forest", "rules"],
        ["paper.width=8", "paper.epoch_share=0.02"],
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
    weights = shot_targets(np.zeros((4, 4)), np.array([3, 1]), LossSettings(discount=0.1, per_chain=True))["weight"]
    np.testing.assert_allclose(weights, [0.01 / 1.11, 0.1 / 1.11, 1 / 1.11, 1])
    np.testing.assert_allclose(class_weights(np.array([0, 0, 0, 1, -1]), 2, power=1), [2 / 3, 2])


@pytest.mark.parametrize("platform", ["tpu", "cuda"])
@pytest.mark.parametrize("config", ["tgan", "tgan-paper", "soccerai-gine"])
def test_lowers_for_accelerators(platform, config, monkeypatch):
    """This shows that the programs lower, with no call back to the host. It does not run them."""
    stage, flat, rows = ours.unpack(ours.make_workload(config, 8, 16, ("train.precision=bfloat16", "graph.layers=1")))
    monkeypatch.setattr(jax, "default_backend", lambda: platform)
    mesh, labels = jax.sharding.AbstractMesh((4,), ("rows",)), np.zeros(20_000, np.int32)

    def shapes(tree, *split):
        sharding = jax.NamedSharding(mesh, jax.P(*split))
        return jax.tree.map(lambda array: jax.ShapeDtypeStruct(np.shape(array), array.dtype, sharding=sharding), tree)

    programs = {
        make_step(stage.network, stage.loss, stage.settings, mesh): (
            shapes([initial_state(flat)]),
            shapes([rows], "rows"),
            shapes(np.float32([1])),
        ),
        stage.network.inference(mesh): (shapes(flat), shapes(rows, "rows")),
        jax.jit(lambda truth, predicted: jaxphase.iotd(truth, predicted, 6).f1): (labels, labels),
    }
    for program, arguments in programs.items():
        module = program.trace(*arguments).lower(lowering_platforms=(platform,)).as_text()
        assert "func.func public @main" in module and "callback" not in module


def test_an_old_run_goes_only_once_the_new_one_is_whole(run_folder, data, tmp_path, monkeypatch):
    out = shutil.copytree(run_folder, tmp_path / "run")
    settings, old = [*TINY, f"train.init={out}", "train.checkpoint_seconds=0"], Run.open(out).weights
    whole = jaxphase.train("tgan", data, tmp_path / "whole", settings)
    rate, steps, stops = loop.Job.learning_rate, [], []

    def counting(job):
        steps.append(job.standing.epoch)
        if len(steps) == 30:
            stops.append(signal.SIGTERM)
        return rate(job)

    monkeypatch.setattr(loop.Job, "learning_rate", counting)
    monkeypatch.setattr(loop, "_stop_requests", lambda: contextlib.nullcontext(stops))
    with pytest.raises(TrainingError, match="stopped on request"):
        jaxphase.train("tgan", data, out, settings, overwrite=True)
    np.testing.assert_equal(Run.open(out).weights, old)
    stops.clear()
    np.testing.assert_equal(jaxphase.train("tgan", data, out, settings, overwrite=True).weights, whole.weights)
    assert steps == sorted(steps) and not list(out.glob(".*"))


def test_an_edited_config_is_kept(data, tmp_path):
    jaxphase.train("rules", data, tmp_path)
    edited = (tmp_path / "config.yaml").read_text().replace("seed: 0", "seed: 5  # mine")
    (tmp_path / "config.yaml").write_text(edited)
    with pytest.raises(OutputError, match=r"config\.yaml: has been edited"):
        jaxphase.train("rules", data, tmp_path, overwrite=True)
    assert jaxphase.train(tmp_path / "config.yaml", data, tmp_path, overwrite=True).config.train.seed == 5
    assert (tmp_path / "config.yaml").read_text() == edited


def test_crossval_keeps_earlier_configs(data, tmp_path):
    first = jaxphase.crossval(["ball-x"], data, tmp_path)
    both = jaxphase.crossval(["logistic"], data, tmp_path)
    assert list(both["models"]) == ["ball-x", "logistic"] and both["models"]["ball-x"] == first["models"]["ball-x"]
    with pytest.raises(OutputError, match="holds results of 'ball-x' for other matches"):
        jaxphase.crossval(["rules"], data, tmp_path)


def test_running_out_of_memory_is_one_line(data, tmp_path, monkeypatch):
    monkeypatch.setattr(loop.Job, "next_batch", lambda _: jax.numpy.zeros((1 << 23, 1 << 23)).block_until_ready())
    with pytest.raises(TrainingError, match="does not fit in memory"):
        jaxphase.train("tgan", data, tmp_path, TINY)
