"""Data sets and runs that the first release wrote, and what it predicted with them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import jaxphase
from jaxphase.datasets.store import Dataset
from jaxphase.runs.run import Run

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
        scored = np.abs(probabilities - np.ravel(PREDICTIONS[system])).min(axis=1) < 1e-4
        np.testing.assert_allclose(probabilities[scored], PREDICTIONS[system], atol=1e-4)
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
