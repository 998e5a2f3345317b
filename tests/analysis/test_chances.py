"""Shot probabilities, the value of actions, and what players' actions add up to."""

import numpy as np
import pandas as pd
import pytest
from helpers import cli, freeze_frames, table_folder

import jaxphase
from jaxphase.graphs.chains import find_chains

COLUMNS = "match_id event period time_s chain team player shot_probability shot_within_10s value".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def annotation():
    return jaxphase.annotate(jaxphase.synthetic_match(2, minutes=8), "shot")


def test_a_chains_values_lead_from_its_first_probability_to_its_outcome(annotation):
    chances, chains = annotation.chances, find_chains(annotation.match)
    assert list(chances) == COLUMNS
    by_chain, outcome = chances.groupby("chain"), chains.outcomes[np.cumsum(chains.lengths) - 1, 0]
    assert 0 < outcome.mean() < 1
    np.testing.assert_allclose(by_chain.shot_probability.first() + by_chain.value.sum(), outcome, atol=1e-3)
    assert (chances.shot_within_10s <= chances.shot_probability).all()


def test_players_are_a_recount_of_the_chances(annotation):
    players, recount = annotation.players.set_index("player"), annotation.chances.groupby("player").value
    np.testing.assert_allclose(players.value, recount.sum()[players.index], atol=2e-3)
    assert players.actions.to_dict() == recount.size().to_dict() and players.value.is_monotonic_decreasing


def test_players_over_many_matches(tmp_path):
    for seed in (0, 1):
        table, events = freeze_frames(jaxphase.synthetic_match(seed, minutes=4))
        events.to_csv(table_folder(tmp_path / "season" / f"m{seed}", table) / "events.csv", index=False)
    done = cli("players", tmp_path / "season", "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    players, chances = (pd.read_csv(tmp_path / "out" / f"{name}.csv") for name in ("players", "chances"))
    assert set(chances.match_id) == {"m0", "m1"} and players.matches.max() == 2
    assert players.actions.sum() == len(chances) and (tmp_path / "out" / "players.png").is_file()
    first = chances[chances.match_id == "m1"]
    assert first.player.tolist() == events.player[first.event].tolist()


def test_models_are_compared_with_paired_intervals(data, tmp_path):
    runs = [
        jaxphase.train(name, data, tmp_path / name, ["split.test=[synthetic-0]"]) for name in ("logistic", "ball-x")
    ]
    first, second = jaxphase.evaluate(runs, data)["models"].values()
    assert first["within_10s"]["auroc_difference"] == [0, 0]
    low, high = second["every_step"]["auroc_difference"]
    assert low < second["every_step"]["auroc"] - first["every_step"]["auroc"] < high
    assert second["every_step"]["auroc"] == jaxphase.evaluate(runs[1], data)["every_step"]["auroc"]


def test_phase_models_are_scored_side_by_side(data, run_folder):
    done = cli("evaluate", "rules", run_folder, "--data", data.folder, "--match", "synthetic-0")
    assert f"{jaxphase.evaluate(run_folder, data)['phases']['decoded']['frame_f1']:.3f}" in done.stdout, done.stderr
