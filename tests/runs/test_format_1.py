"""Data sets and runs that the first release wrote, and what it predicted with them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import jaxphase
from jaxphase import cli
from jaxphase.datasets.store import Dataset
from jaxphase.runs.run import Run
from jaxphase.systems.catalogue import system_of

STORED = Path(__file__).parents[1] / "data" / "format-1"
PREDICTIONS = json.loads((STORED / "systems" / "predictions.json").read_text())


def test_a_data_set_and_its_run_keep_opening():
    expected = json.loads((STORED / "scores.json").read_text())
    scores = jaxphase.evaluate(STORED / "run", STORED / "data")
    assert scores["phases"]["raw"]["accuracy"] == pytest.approx(expected["accuracy"], abs=0.01)
    data = Dataset.open(STORED / "data")
    assert all(len(data.corpus(name, data.matches).read(0).mask) for name in ("tgan", "paper", "shot"))


@pytest.mark.parametrize("system", PREDICTIONS)
def test_every_system_predicts_the_same(system):
    frames = jaxphase.annotate(jaxphase.synthetic_match(5, minutes=1), STORED / "systems" / system).frames
    probabilities = frames.filter(regex="^p_|shot_probability").to_numpy()
    if "shot_probability" in frames:  # the first release left out short chains
        remaining = iter(probabilities[:, 0])
        assert all(any(abs(own - old) < 1e-4 for own in remaining) for (old,) in PREDICTIONS[system])
    else:
        np.testing.assert_allclose(probabilities[::25], PREDICTIONS[system], atol=1e-4)


def test_a_checkpoint_resumes_from_the_run_s_own_config(tmp_path):
    copy = shutil.copytree(STORED / "run", tmp_path / "run")
    (copy / "weights.npz").unlink()
    resumed = jaxphase.train(copy / "config.yaml", STORED / "data", copy)
    assert (copy / "metrics.jsonl").read_text() == (STORED / "run" / "metrics.jsonl").read_text()
    for name, weights in Run.open(STORED / "run").weights.items():
        np.testing.assert_array_equal(resumed.weights[name], weights)


def test_settings_that_the_paper_s_system_ignored_stay_without_effect():
    assert Run.open(STORED / "systems" / "tgan-paper").config.train.epochs is None


def test_a_cross_validation_takes_another_config_and_keeps_its_tables(data, tmp_path):
    def crossval(config):
        result = CliRunner().invoke(cli.app, ["crossval", config, "--data", str(data.folder), "--out", str(tmp_path)])
        assert result.exit_code == 0, result.exception
        return json.loads((tmp_path / "crossval.json").read_text())

    summary = crossval("rules")
    del summary["train"]
    (tmp_path / "crossval.json").write_text(json.dumps(summary))
    for name in (".jaxphase-written.json", "results.csv"):
        (tmp_path / name).unlink()
    (tmp_path / "results.md").write_text("with my notes")
    assert list(crossval("forest")["models"]) == ["rules", "forest"]
    assert (tmp_path / "results-of-0.1.0" / "results.md").read_text() == "with my notes"


def test_diffpool_s_weights_open_under_their_old_names(tmp_path):
    copy = shutil.copytree(STORED / "systems" / "shot", tmp_path / "run")
    record = json.loads((copy / "run.json").read_text())
    record["config"]["graph"] |= {"backbone": "diffpool"}
    record["config"]["train"]["members"] = 1
    (copy / "run.json").write_text(json.dumps(record))
    run = Run.open(copy)
    network = system_of(run.config, run.features, run.taxonomy).network
    weights = network.named(network.initial(0), "shots.0.")
    np.savez(copy / "weights.npz", **{name.replace(".custom.", ".diffpool."): own for name, own in weights.items()})
    assert jaxphase.load_network(copy).backbone.custom is not None
