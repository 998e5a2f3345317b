"""What reaches the devices, however the data is laid out, and what validation makes of it there."""

import jax
import numpy as np
import pytest
from helpers import TINY, column, stopped_after
from sklearn.metrics import f1_score, roc_auc_score

import jaxphase
from jaxphase.backend.devices import place, row_mesh
from jaxphase.datasets.packing import random_cuts
from jaxphase.runs.run import Run
from jaxphase.systems.catalogue import feature_set, system_of
from jaxphase.systems.config_files import load_config
from jaxphase.training.plans import PAGE, Plan, rows_per_device, schedules
from jaxphase.training.shards import Room, Shards
from jaxphase.training.step import stacked
from jaxphase.training.validation import Validator


@pytest.mark.parametrize("batch", [1, 5])
@pytest.mark.parametrize("share", [2.0, 0.7, 0.3], ids=["copied", "split", "streamed"])
def test_each_member_gets_each_of_its_steps_once(data, share, batch):
    corpora = [data.corpus("tgan", matches) for matches in (data.matches[:2], data.matches[:0:-1])]
    targets = [{"number": 1 + np.arange(len(corpus.sequence), dtype=np.int32)} for corpus in corpora]
    room = share * 1400 * data.steps(data.matches, "tgan").sum()
    shards, rng = Shards(corpora, targets, rows_per_device(batch), Room(room, 2 * room), True), np.random.default_rng(0)
    assert shards.is_copied == (share > 1) and (shards.blocks == 1) == (share > (0.6 if batch == 5 else 1))
    deal, seen = shards.deal(3), [[], []]
    spans = [random_cuts(corpus.starts, corpus.stops, 16, rng) for corpus in corpora]
    contexts = [corpus.collect(lambda graphs: graphs.context) for corpus in corpora]
    for block, own in enumerate(
        zip(*(schedules(shards, deal, *member, batch, 16, rng) for member in enumerate(spans)))
    ):
        table, plan = shards.table(deal, block), Plan(own, batch, 16)
        for first in range(0, plan.batches.max(), PAGE):
            step = plan.rows(first).step
            assert (step[batch:] == -1).all()
            for device, rows in enumerate(np.split(step, 2)):
                here = jax.tree.map(lambda array, device=device: np.asarray(array.addressable_data(device)), table)
                for member in (0, 1):
                    number = here.targets["number"][rows[:, :, member], member]
                    context = here.gather(rows[:, :, member], corpora[0].features).context
                    np.testing.assert_array_equal(context, contexts[member][number - 1] * (number > 0)[..., None])
                    seen[member] += number[number > 0].tolist()
    assert [sorted(own) for own in seen] == [own["number"].tolist() for own in targets]


@pytest.mark.parametrize(("name", "room"), [("tgan", 1e9), ("tgan", 1e6), ("shot", 1e9), ("tgan-paper", 1e9)])
def test_validation_on_the_devices_equals_scikit_learn_s_score_of_the_predictions(run_folder, data, name, room):
    small = {"tgan": TINY, "tgan-paper": ["paper.width=8"]}.get(name, [])
    config = load_config(name, [*small, "train.mirror=false"])
    corpora = [data.corpus(feature_set(config), matches) for matches in (data.matches[:1], data.matches[1:])]
    system = system_of(config, corpora[0].features, data.taxonomy)
    objective = system.objectives[-1]
    trained = objective.members(Run.open(run_folder).weights) if name == "tgan" else [objective.network.initial(1)]
    members, expected = [*trained, objective.network.initial(2)], []
    for member, corpus in zip(members, corpora):
        outputs, truth = (
            objective.predict([member], corpus, objective.validation.spans(corpus)),
            objective.validation.labels(corpus),
        )
        if name == "shot":
            expected.append(roc_auc_score(truth, outputs.logits @ system.blend))
        else:
            labels = system.decoded(outputs, corpus).decoded if name == "tgan" else outputs.logits.argmax(axis=1)
            expected.append(f1_score(truth[truth >= 0], labels[truth >= 0], average="macro"))
    validator = Validator([objective] * 2, corpora, Room(room, 2 * room))
    assert (validator.shards.blocks > 1) == (room < 1e9)
    assert validator.scores(place(stacked(members), row_mesh(), split=False)) == pytest.approx(expected, abs=2e-3)


def test_a_streamed_run_learns_and_resumes_exactly(run_folder, data, tmp_path):
    settings = [*TINY, "split.test=[synthetic-0]", "train.data_gb=0.001"]
    whole = jaxphase.train("tgan", data, tmp_path / "whole", settings)
    assert min(column(tmp_path / "whole", "blocks")) > 2
    assert column(tmp_path / "whole", "steps") == column(run_folder, "steps")
    assert column(tmp_path / "whole")[-1] < 1.1 * column(run_folder)[-1]
    for dispatches in (4, 5):
        with stopped_after(dispatches):
            jaxphase.train("tgan", data, tmp_path / "broken", settings)
    np.testing.assert_equal(jaxphase.train("tgan", data, tmp_path / "broken", settings).weights, whole.weights)


def test_members_that_are_at_different_places_carry_on_together(data, tmp_path):
    settings = [*TINY, "train.members=2", "train.epochs=2"]
    whole = jaxphase.train("tgan", data, tmp_path / "whole", settings, together=True)
    with stopped_after(2):
        jaxphase.train("tgan", data, tmp_path / "broken", settings, together=False)
    resumed = jaxphase.train("tgan", data, tmp_path / "broken", settings, together=True)
    assert sorted(column(tmp_path / "broken")) == pytest.approx(sorted(column(tmp_path / "whole")), rel=1e-3)
    assert resumed.weights.keys() == whole.weights.keys()
