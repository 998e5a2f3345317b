import itertools
import json
from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from jaxphase import iotd
from jaxphase.metrics import overlap
from jaxphase.metrics.by_match import difference_interval
from jaxphase.metrics.overlap import temporal_iou
from jaxphase.metrics.phases import label_scores
from jaxphase.metrics.pieces import find_pieces
from jaxphase.metrics.ranking import binary_scores, bootstrap_counts, resampled_areas
from jaxphase.metrics.review import review_scores
from jaxphase.metrics.segments import segment_scores

CASES = [
    json.loads(line) for line in (Path(__file__).parents[1] / "data" / "iotd_cases.jsonl").read_text().splitlines()
]


@pytest.mark.parametrize("case", CASES)
def test_the_authors_values(case):
    result = iotd(*(np.repeat(*np.array(case[name]).T) for name in ("truth", "predicted")), case["num_classes"])
    np.testing.assert_allclose(result.recall, case["recall"], atol=2e-6)
    np.testing.assert_allclose(result.precision, case["precision"], atol=2e-6)


def plain_means(own, other, sequence, valid, classes, union):
    def segments(labels):
        keys = list(zip(labels.tolist(), sequence.tolist(), valid.tolist()))
        groups = itertools.groupby(range(len(labels)), keys.__getitem__)
        return [(label, set(frames)) for (label, _, counted), frames in groups if counted and label >= 0]

    others, rows = segments(other), [[] for _ in range(classes)]
    for label, frames in segments(own):
        shares = [
            (b, len(frames & theirs) / len(frames | theirs if union else frames))
            for b, theirs in others
            if not frames.isdisjoint(theirs)
        ]
        rows[label].append([max([share for b, share in shares if b == c], default=0) for c in range(classes)])
    return np.array([np.mean(row, axis=0) if row else np.zeros(classes) for row in rows])


def random_labels(rng, frames, run):
    def runs(low, high, mean):
        return np.repeat(rng.integers(low, high, frames), rng.geometric(1 / mean, frames))[:frames]

    return runs(-1, 3, 2 * run), runs(-1, 4, run), runs(-1, 6, 4 * run)


def check_against_plain_python(truth, predicted, sequence):
    valid = (truth >= 0) & (sequence >= 0)
    for measure, union in ((iotd, False), (temporal_iou, True)):
        result = measure(truth, predicted, 5, sequence)
        recall = plain_means(truth, predicted, sequence, valid, 5, union)
        precision = plain_means(predicted, truth, sequence, valid, 5, union).T
        np.testing.assert_allclose(result.recall, recall, atol=1e-5)
        np.testing.assert_allclose(result.precision, precision, atol=1e-5)
        np.testing.assert_allclose(result.f1, 2 * recall * precision / np.maximum(recall + precision, 1e-12), atol=1e-5)


@given(st.integers(0, 10**6), st.sampled_from([1, 33, 200]), st.integers(1, 20))
def test_padding_boundaries_and_absent_classes(seed, frames, run):
    check_against_plain_python(*random_labels(np.random.default_rng(seed), frames, run))


@pytest.mark.parametrize("run", [20, 60, 400])
def test_long_inputs_at_every_density_of_changes(run):
    check_against_plain_python(*random_labels(np.random.default_rng(run), 17_000, run))


def test_under_jit_and_vmap():
    rows = [random_labels(np.random.default_rng(seed), 200, 9) for seed in range(3)]
    batched = jax.jit(jax.vmap(lambda t, p, s: iotd(t, p, 5, s).f1))(*np.stack(rows, axis=1))
    np.testing.assert_allclose(batched, [iotd(t, p, 5, s).f1 for t, p, s in rows], atol=1e-6)
    with pytest.raises(ValueError, match="equally long"):
        iotd([0, 1], [0], 2)


@given(st.integers(0, 10**6))
def test_frame_f1_against_scikit_learn(seed):
    truth, predicted, sequence = random_labels(np.random.default_rng(seed), 300, 4)
    known = truth >= 0
    present = sorted({*truth[known], *predicted[known]} - {-1})
    expected = metrics.f1_score(truth[known], predicted[known], labels=present, average="macro")
    assert label_scores(truth, predicted, sequence + 1, list("abcde"))["frame_f1"] == pytest.approx(expected)


def test_one_program_scores_matches_of_any_length():
    label_scores(*random_labels(np.random.default_rng(0), 50, 9), list("abcde"))
    programs = overlap._matrices._cache_size()
    for frames, names in ((7, "abcde"), (30_001, "abcdef"), (60_000, "abcd")):
        label_scores(*random_labels(np.random.default_rng(0), frames, 60), list(names))
    assert overlap._matrices._cache_size() == programs


def plain_f1_at(truth, predicted, sequence, threshold):
    def segments(labels):
        keys = list(zip(np.where((truth < 0) | (sequence < 0), -1, labels).tolist(), sequence.tolist()))
        groups = itertools.groupby(range(len(labels)), keys.__getitem__)
        return [(label, set(frames)) for (label, _), frames in groups if label >= 0]

    true, guessed = segments(truth), segments(predicted)
    left, hits = list(true), 0
    for label, frames in guessed:
        ious = [len(frames & own) / len(frames | own) * (kind == label) for kind, own in left]
        if max(ious, default=0) >= threshold:
            hits += bool(left.pop(int(np.argmax(ious))))
    return 2 * hits / max(len(true) + len(guessed), 1)


@given(st.integers(0, 10**6))
def test_f1_at_k_against_plain_python(seed):
    labels = random_labels(np.random.default_rng(seed), 200, 5)
    scores = segment_scores(find_pieces(*labels, 5))
    assert [scores[f"f1@{k}"] for k in (10, 25, 50)] == pytest.approx(
        [plain_f1_at(*labels, k) for k in (0.1, 0.25, 0.5)]
    )


def test_segment_scores_by_hand():
    truth, predicted = np.repeat([0, 1], [10, 10]), np.repeat([0, 2, 0, 1], [4, 1, 12, 3])
    # IoU with the true 0 is 0.4, then 5/17 with it already used; with the true 1 it is 0.3.
    expected = {"f1@10": 4 / 6, "f1@25": 4 / 6, "f1@50": 0, "edit": 0.5}
    assert segment_scores(find_pieces(truth, predicted, None, 3)) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_ranking_against_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    probability = rng.random(300).round(1)
    truth = rng.random(300) < probability
    scores = binary_scores(truth, probability, np.arange(300) // 3)
    assert scores["auroc"] == pytest.approx(metrics.roc_auc_score(truth, probability))
    assert scores["average_precision"] == pytest.approx(metrics.average_precision_score(truth, probability))
    assert scores["f1"] == pytest.approx(metrics.f1_score(truth, probability >= 0.5))
    assert scores["brier"] == pytest.approx(metrics.brier_score_loss(truth, probability))
    assert scores["auroc_interval"][0] < scores["auroc"] < scores["auroc_interval"][1]
    assert scores["calibration_error"] < 0.1


def test_resampled_areas_against_scikit_learn():
    rng, chain = np.random.default_rng(0), np.arange(300) // 3
    score = rng.random(300).round(1)
    truth = rng.random(300) < score
    for counts, areas in zip(next(bootstrap_counts(100))[:10], resampled_areas(truth, score, chain).T):
        references = metrics.roc_auc_score, metrics.average_precision_score
        assert areas == pytest.approx([own(truth, score, sample_weight=counts[chain]) for own in references])


def test_review_scores():
    predicted = np.repeat(np.arange(100) % 2, 4)
    truth = np.where(np.arange(400) < 40, 1 - predicted, predicted)
    truth[41] = 1 - truth[41]  # most of this segment is still right
    confidence = np.where(np.arange(400) < 40, 0.2, 0.9)
    scores = review_scores(truth, predicted, np.zeros(400, int), confidence, classes=2)
    assert (scores["right"], scores["calibration_error"]) == pytest.approx((0.9, 0.1 * 0.2 + 0.9 * 0.1))
    assert scores["least_sure"] == pytest.approx(399 / 400, abs=1e-4) and 0.9 < scores["random"] < 0.93


def test_intervals_by_match_against_scipy():
    own, other = np.random.default_rng(0).random((2, 5, 3))
    folds = [
        [{"match": str(id), "f1": value} for id, row in enumerate(scores) for value in row] for scores in (own, other)
    ]
    expected = stats.ttest_rel(own.mean(axis=1), other.mean(axis=1)).confidence_interval()
    assert difference_interval(*folds, "f1") == pytest.approx(list(expected))
