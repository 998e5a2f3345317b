"""`evaluate`: a run's scores on matches of a data set."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxphase.datasets.origins import in_words
from jaxphase.datasets.store import Dataset
from jaxphase.errors import ConfigError
from jaxphase.metrics.phases import label_scores
from jaxphase.metrics.ranking import binary_scores
from jaxphase.runlength import find_runs
from jaxphase.taxonomy import UNLABELLED, Taxonomy
from jaxphase.training.run import Run
from jaxphase.training.splits import distinct

Outcome = dict[str, np.ndarray]
"""Truth and predictions, by frame or by step of a chain. `sequence` numbers the spells or chains."""


def outcome(run: Run, data: Dataset, matches: list[str]) -> Outcome:
    corpus = data.corpus(run.feature_set, matches)
    system = run.system(corpus.features, data.folder)
    if run.feature_set == "shot":
        if run.record["attributes"] != data.manifest["attributes"]:
            raise ConfigError(f"the model '{run.name}' and {data.folder} have other tables of player attributes")
        return {
            "truth": corpus.targets[:, 0] > 0.5,
            "sequence": corpus.sequence,
            "probability": system.predict(run.weights, corpus),
        }
    if not run.taxonomy.same_classes(data.taxonomy):
        raise ConfigError(
            f"the model '{run.name}' has the taxonomy '{run.taxonomy.name}' ({', '.join(run.taxonomy.names)}), "
            f"but {data.folder} has '{data.taxonomy.name}' ({', '.join(data.taxonomy.names)})"
        )
    free, given = (
        system.predict(run.weights, corpus, known) for known in (None, data.taxonomy.intention_of(corpus.targets))
    )
    frames = data.frames(matches)
    labellings = {"raw": free.raw, "decoded": free.decoded, "given_raw": given.raw, "given_decoded": given.decoded}
    predictions = {
        name: np.append(labels.astype(int), UNLABELLED)[frames.step].astype(np.int8)
        for name, labels in labellings.items()
    }
    return {"truth": frames.truth, "sequence": frames.spell} | predictions


def pooled(outcomes: list[Outcome]) -> Outcome:
    firsts = np.cumsum([0] + [own["sequence"].max(initial=-1) + 1 for own in outcomes])
    shifted = [own | {"sequence": own["sequence"] + first} for own, first in zip(outcomes, firsts)]
    return {key: np.concatenate([own[key] for own in shifted]) for key in outcomes[0]}


def scores_of(result: Outcome, taxonomy: Taxonomy) -> dict[str, Any]:
    truth, sequence = result["truth"], result["sequence"]
    if "probability" in result:
        last = find_runs(sequence)[1] - 1
        parts = {"every_step": slice(None), "last_step": last}
        return {
            name: binary_scores(truth[part], result["probability"][part], sequence[part])
            for name, part in parts.items()
        }

    whens = [when for when in ("raw", "decoded") if when in result]
    intention = taxonomy.intention_of(truth)
    scores: dict[str, Any] = {
        "frames": int((truth != UNLABELLED).sum()),
        "phases": {when: label_scores(truth, result[when], sequence, taxonomy.names) for when in whens},
        "intentions": {
            when: label_scores(intention, taxonomy.intention_of(result[when]), sequence, taxonomy.intentions)
            for when in whens
        },
    }
    if "given_raw" in result:
        scores["given_intention"] = {}
        for index in np.flatnonzero(np.bincount(taxonomy.parent) > 1):
            own = np.where(intention == index, truth, UNLABELLED)
            inside = {
                when: np.where(
                    taxonomy.intention_of(result[f"given_{when}"]) == index, result[f"given_{when}"], UNLABELLED
                )
                for when in whens
            }
            scores["given_intention"][taxonomy.intentions[index]] = {
                when: label_scores(own, labels, sequence, taxonomy.names) for when, labels in inside.items()
            }
    return scores


def evaluate(
    model: str | Path | Run, data: str | Path | Dataset, matches: Sequence[str] | None = None
) -> dict[str, Any]:
    """Scores as plain numbers, with the origin of the labels.

    By default the matches are the run's test matches, or else those that it has not seen, or else all. `seen` in the
    result lists those that the model, or the one that it started from, was trained or validated on.
    """
    run, data = Run.open(model), Dataset.open(data)
    usable, seen = distinct(data, run.feature_set), run.seen(data)
    tests = [id for id in run.config.split.test or () if id in data.usable(run.feature_set)]
    chosen = list(dict.fromkeys(matches or tests or [id for id in usable if id not in seen] or usable))
    if not chosen:
        raise ConfigError(f"{data.folder}: no match has labels to score against")
    data.require(chosen)
    return {
        "model": run.name,
        "matches": chosen,
        "seen": [id for id in chosen if id in seen],
        "seen_by_start": {id: run.config.train.init for id in chosen if seen.get(id) == "start"},
        "labels": in_words("events" if run.feature_set == "shot" else data.origins(chosen)),
    } | scores_of(outcome(run, data, chosen), data.taxonomy)
