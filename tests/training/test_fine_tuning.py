import json

import numpy as np
import pandas as pd
import pytest
from helpers import cli, long_table, table_folder

import jaxphase
from jaxphase.analysis.agreement import compare_files
from jaxphase.datasets.corpus import Corpus
from jaxphase.graphs.tensors import Features
from jaxphase.report.tables import evaluation_text
from jaxphase.taxonomy import load_taxonomy
from jaxphase.tracking.synthetic import synthetic_feed
from jaxphase.training.fine_tuning import Corrections


def phases(match, model):
    return jaxphase.annotate(match, model).frames.set_index("frame").phase


def test_corrections_are_followed_and_the_rest_stays(tmp_path):
    """The second match has rule labels, which must not be learned."""
    folders = [table_folder(tmp_path / "season" / f"m{n}", long_table(synthetic_feed(n, 12, 5)[0])) for n in (0, 1)]
    table = jaxphase.annotate(folders[0]).phases
    long = table[(table.end_s - table.start_s > 2) & (table.phase == "Progression")]
    corrected = long.sample(8, random_state=0).assign(phase="Counter Attack")
    corrected.to_csv(folders[0] / "corrections.csv", index=False)
    data = jaxphase.prepare(tmp_path / "season", tmp_path / "data")
    said = cli("train", "fine-tune", "--data", data.folder, "--out", tmp_path / "run").stdout

    after = phases(folders[0], tmp_path / "run")
    followed = sum(
        (after.loc[row.start_frame : row.end_frame - 1] == row.phase).mean() > 0.5 for row in corrected.itertuples()
    )
    assert followed >= 7 and f"{followed} of 8 corrections are followed" in said
    assert (phases(folders[1], "tgan") != phases(folders[1], tmp_path / "run")).mean() < 0.03


def test_a_table_corrected_throughout_is_learned(tmp_path):
    folder = table_folder(tmp_path / "match", long_table(synthetic_feed(minutes=3)[0]))
    jaxphase.save(jaxphase.annotate(folder), tmp_path / "out")
    corrected = pd.read_csv(tmp_path / "out" / "phases.csv").replace({"phase": {"Progression": "build up"}})
    corrected.to_csv(folder / "phases.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    data = jaxphase.prepare(folder, tmp_path / "data")
    tuned = jaxphase.train("fine-tune", data, tmp_path / "run")
    before, after = (jaxphase.evaluate(model, data)["phases"]["decoded"]["accuracy"] for model in ("tgan", tuned))
    assert data.manifest["labels"] == "user" and after > before + 0.05
    compared = compare_files(folder / "phases.csv", tmp_path / "out" / "phases.csv")
    assert compared["phases"]["decoded"]["accuracy"] == pytest.approx(before)


def test_it_starts_from_the_shipped_model_of_the_taxonomy(tmp_path):
    table = long_table(synthetic_feed(minutes=1)[0])
    folder = table_folder(tmp_path / "a", table)
    (folder / "labels.csv").write_text("start_frame,end_frame,phase\n0,50,set_play\n")
    data = jaxphase.prepare(folder, tmp_path / "data")
    run = jaxphase.train("fine-tune", data, tmp_path / "run", ["train.epochs=1", "train.learning_rate=1e-9"])
    assert run.config.train.init == "skillcorner"
    pd.testing.assert_series_equal(phases(folder, run), phases(folder, "skillcorner"))
    assert json.loads((tmp_path / "run" / "fine-tuning.json").read_text())["others_changed"] == 0

    seen = table_folder(tmp_path / "1886347", long_table(synthetic_feed(1, minutes=1)[0]))
    (seen / "labels.csv").write_text((folder / "labels.csv").read_text())
    text = evaluation_text(jaxphase.evaluate(run, jaxphase.prepare(seen, tmp_path / "seen")))
    assert "Not a test: its starting weights, those of 'skillcorner', had been trained on 1886347" in text


def test_rules_that_forbid_a_correction_give_way():
    """`set_play` only opens possessions and lasts 3 s, but the user has put 2 s of it after `create`."""
    eight = load_taxonomy("skillcorner")
    create, set_play = eight.find("create"), eight.find("set_play")
    corpus = Corpus(Features("tgan", 5, (), ()), np.array([30]), None)
    labels = np.repeat([-1, set_play], [20, 10])
    relaxed = Corrections(corpus, labels, np.full(30, create), by_user=True).permitting(eight)
    assert np.argwhere(relaxed.allowed != eight.allowed).tolist() == [[create, set_play]]
    assert relaxed.phases[set_play].min_seconds == 2 and relaxed.same_classes(eight)
    assert Corrections(corpus, labels, np.full(30, create), by_user=False).permitting(eight) == eight
